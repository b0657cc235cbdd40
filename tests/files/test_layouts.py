"""However a table was saved, it reads as the clean one does."""

import datetime
import gzip

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bayesnb.errors import BayesNBError, LimitError
from bayesnb.files import delimited

CLEAN = "site,mass,y\nnorth,1250.5,a\nsouth,2.25,b\n,-3,a\nnorth,,b\n"
EXPECTED = {"site": ["north", "south", None, "north"], "mass": [1250.5, 2.25, -3, None], "y": ["a", "b", "a", "b"]}
ROWS = [["site", "mass", "y"], *map(list, zip(*EXPECTED.values(), strict=True))]
SEMICOLONS = CLEAN.replace(",", ";")

SAVED_AS = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzipped": gzip.compress(CLEAN.encode()),
    "no last line end": CLEAN.rstrip(),
    "semicolons": SEMICOLONS,
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1250", "1.250"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1250", "1\N{NARROW NO-BREAK SPACE}250"),
    "money": CLEAN.replace("1250.5", '"$1,250.50"').replace("2.25", "$2.25").replace("-3", "($3.00)"),
    "typography": CLEAN.replace("-3", "\N{MINUS SIGN}3").replace("2.25", "２.２５"),
    "spaces": CLEAN.replace(",", " , ").replace("\n", "\N{NO-BREAK SPACE}\n"),
    "spaces before quotes": CLEAN.replace(",a", ', "a"').replace("1250.5", ' "1,250.5"'),
    "title": "Birds, spring survey\n\n" + CLEAN,
    "padded title": "Birds,,\n,,\n" + CLEAN,
    "title that names the target": "target,y\n" + CLEAN,
    "group names": "where,what,what\n" + CLEAN,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "units row": CLEAN.replace("y\n", "y\n,g,\n"),
    "empty rows": CLEAN.replace("a\n", "a\n\n,,\n   \n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after rows": CLEAN.replace("a\n", "a,\n").replace("b\n", "b,\n"),
    "separator after header": CLEAN.replace("y\n", "y,\n"),
    "index": pd.DataFrame(EXPECTED).to_csv(),
    "header again": CLEAN.replace("a\nsouth", "a\nSite,Mass,Y\nsouth"),
    "totals": CLEAN + "Total,1249.75,4\n",
    "written gaps": CLEAN.replace("\n,", "\nNA,").replace(",,", ",#DIV/0!,"),
    "another case": CLEAN.replace("north,,", "North.,,"),
}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("way", SAVED_AS)
def test_each_way_of_saving_gives_the_clean_table(cells, way):
    assert cells(SAVED_AS[way]) == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp1252", ["forêt", "vallée"]), ("gb18030", ["青绿颜色", "乌黑的西瓜"]), ("big5", ["綠色的西瓜", "這個顏色"])],
)
def test_an_encoding_is_found_and_told(read, encoding, words):
    table = read(("site,y\n" + f"{words[0]},a\n{words[1]},b\n" * 8).encode(encoding))
    assert list(table.sample(1)["site"][:2]) == words
    assert encoding in table.notes[0]


def test_accents_after_a_long_plain_head_are_never_garbled(cells, monkeypatch):
    monkeypatch.setattr(delimited, "_HEAD_CHARACTERS", 100)
    content = "site,y\n" + "north,a\n" * 3000 + "forêt,b\n"
    assert cells(content)["site"][-1] == "forêt"
    with pytest.raises(BayesNBError, match="--encoding"):
        cells(content.encode("cp1252"))
    assert cells(content.encode("cp1252"), encoding="cp1252")["site"][-1] == "forêt"


def test_a_workbook_with_notes_first_and_a_title(cells, tmp_path):
    glossary = [["column", "meaning"], ["site", "where"], ["y", "the class"]]
    data = [["Birds"], [], *([None, *row] for row in ROWS)]
    assert cells(workbook(tmp_path / "misnamed.csv", Notes=glossary, Data=data)) == EXPECTED


def test_two_likely_sheets_need_a_flag(cells, tmp_path):
    path = workbook(tmp_path / "birds.xlsx", Spring=ROWS[:3], Autumn=ROWS)
    with pytest.raises(BayesNBError, match=r"'Spring', 'Autumn'.*--sheet"):
        cells(path)
    with pytest.raises(BayesNBError, match="Did you mean 'Autumn'"):
        cells(path, sheet="Autum")
    assert cells(path, sheet="autumn") == EXPECTED


def test_a_workbook_s_real_numbers_ignore_the_decimal_mark_of_its_text(cells, tmp_path):
    path = workbook(tmp_path / "t.xlsx", Data=[["real", "typed", "y"], [1.234, "2,5", 1], [5.678, 3.5, 2]])
    assert cells(path) == {"real": [1.234, 5.678], "typed": [2.5, 3.5], "y": [1, 2]}


def test_workbook_rows_are_numbered_as_on_screen(cells, tmp_path):
    path = workbook(tmp_path / "t.xlsx", Data=[[], ["Birds"], *ROWS, ["south", datetime.date(2024, 3, 1), "a"]])
    with pytest.raises(BayesNBError, match="'mass' holds '2024-03-01' in row 8"):
        cells(path)


@pytest.mark.parametrize("group_rows", [1, 3, 100])
def test_parquet(cells, tmp_path, small_batches, group_rows):
    frame = pd.concat([pd.DataFrame(EXPECTED)] * 5).astype({"site": "category"})
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=group_rows)
    assert cells(tmp_path / "t.parquet") == {name: column * 5 for name, column in EXPECTED.items()}


def test_a_nested_parquet_column_is_refused_until_it_is_dropped(cells, tmp_path):
    pq.write_table(pa.table({**EXPECTED, "tags": [[1], [2], [], None]}), tmp_path / "t.parquet")
    with pytest.raises(BayesNBError, match=r"'tags'.*--drop"):
        cells(tmp_path / "t.parquet")
    assert cells(tmp_path / "t.parquet", drop=["tags"]) == EXPECTED


def test_later_files_may_order_and_spell_their_columns_differently(cells):
    both = cells(CLEAN, "Y;MASS;Site\nb;7,5;south\n")
    assert [column[-1] for column in both.values()] == ["south", 7.5, "b"]
    with pytest.raises(BayesNBError, match=r"table1\.csv has no column 'mass'"):
        cells(CLEAN, "site,y\nsouth,a\n")
    with pytest.raises(BayesNBError, match="lacks: 'wing'"):
        cells(CLEAN, "site,mass,wing,y\nsouth,1,2,a\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("site,y\n", "no rows with a label"),
        ("y\na\nb\n", "no column to learn 'y' from"),
        (CLEAN.replace("y\n", "yy\n"), "Did you mean 'yy'"),
        (CLEAN.replace("site", "mass"), "repeats the name 'mass', in columns 1 and 2"),
        (CLEAN.replace("2.25", "2,25"), "Row 3 of .* has 4 cells, but the header has 3"),
        (CLEAN.replace("2.25,", ""), "Row 3 of .* has 2 cells, but the header has 3"),
        (CLEAN.replace("north,1250.5", "north,1250.5,,"), "Row 2 of .* has 5 cells"),
        (CLEAN.replace("south", '"south').replace("north,,", '"north",,'), "Row 3 of .* opens a quote"),
        (CLEAN.replace(",b\n,", ',"b\n,'), "Row 3 of .* opens a quote"),
        ("Title\n\n" + CLEAN.replace("\nsouth", '\n\n"so\nuth"').replace("-3", "x"), "'x' in row 7 "),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
        (b"PK\x03\x04 and no more", "can't be read as a workbook"),
        (b"PAR1\x15 and no more", "can't be read as Parquet"),
    ],
)
def test_a_fault_is_named(cells, content, message):
    with pytest.raises(BayesNBError, match=message):
        cells(content)


def test_a_label_is_not_taken_for_a_column_name(cells):
    with pytest.raises(BayesNBError, match="no column 'a'"):
        cells(CLEAN, target="a")


def test_total_is_a_level_unless_its_row_adds_up(cells):
    assert cells("knee,age,y\nPartial,60,a\nPartial,70,b\nTotal,65,a\n")["knee"][-1] == "Total"


def test_an_endless_row_is_refused(cells, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROW_CHARACTERS", 1000)
    with pytest.raises(LimitError):
        cells("x,y\n" + "1," * 600_000)
