"""Files of other programs, and files without quoting or a header."""

import bz2
import csv
import gzip
import io
import random
import zipfile

import openpyxl
import pandas as pd
import pytest

from bayesnb.errors import BayesNBError
from bayesnb.files import arff, delimited
from bayesnb.files.options import FileOptions
from bayesnb.files.queries import QueryTable
from bayesnb.files.readings import AsNumbers
from bayesnb.files.spellings import gaps_among_numbers
from tests.files.test_layouts import CLEAN, EXPECTED, ROWS, workbook

MESSAGES = ['"Are you there', "see you, then", 'he said no"', '"Hi" she said, "go', '5" nails', '"', "bye", '"again']


@pytest.mark.parametrize("batch", [1, 40, 10_000])
@pytest.mark.parametrize("order", [("y", "note"), ("note", "y"), ("y", "note", "n")])
@pytest.mark.parametrize("notes", [MESSAGES, MESSAGES[:3]], ids=["broken", "valid-by-chance"])
def test_each_line_of_an_unquoted_tsv_is_a_row(cells, monkeypatch, batch, order, notes):
    monkeypatch.setattr(delimited, "BATCH_CHARACTERS", batch)
    columns = {"note": notes, "y": list("abababab")[: len(notes)], "n": [*range(len(notes))]}
    columns = {name: columns[name] for name in order}
    lines = ["\t".join(map(str, row)) + "\r\n" for row in zip(*columns.values(), strict=True)]
    assert cells("\t".join(order) + "\n" + "".join(lines), text=["note"]) == columns
    label, note = f"x{order.index('y')}", f"x{order.index('note')}"
    assert cells("".join(lines), target=label, text=[note], no_header=True)[note] == notes


@pytest.mark.parametrize("batch", [1, 10_000])
@pytest.mark.parametrize("order", [("y", "note"), ("note", "y"), ("y", "note", "n")])
def test_a_quoted_tsv_keeps_its_line_breaks(cells, monkeypatch, batch, order):
    monkeypatch.setattr(delimited, "BATCH_CHARACTERS", batch)
    table = pd.DataFrame({"note": ["one\ntwo", '"so"', "a\tb", "x\n\ny"], "y": list("abab"), "n": 1})[list(order)]
    assert cells(table.to_csv(sep="\t", index=False), text=["note"]) == table.to_dict("list")


@pytest.mark.parametrize("form", ["commas", "semicolons", "empty rows", "workbook"])
def test_without_a_header(cells, tmp_path, form):
    body = CLEAN.partition("\n")[2]
    content = {
        "commas": body,
        "semicolons": body.replace(",", ";").replace(".", ",").replace("-3", "-3,0"),
        "empty rows": "\n,,\n" + body,
        "workbook": workbook(tmp_path / "t.xlsx", Data=[[], *([None, *row] for row in ROWS[1:])]),
    }[form]
    expected = dict(zip(["x0", "x1", "x2"], EXPECTED.values(), strict=True))
    assert cells(content, target="x2", no_header=True) == expected
    with pytest.raises(BayesNBError, match="add --no-header"):
        cells(content, target="x2")


def test_a_first_row_with_gaps_is_data_too(cells):
    assert cells(",,a\n1,2,b\n3,4,a\n", target="x2", no_header=True)["x2"] == ["a", "b", "a"]


def test_a_header_that_is_a_row_of_data_is_told(read):
    assert "--no-header" in read("red,ham\nblue,spam\ngreen,ham\ngreen,ham\n", target="ham").notes[0]


ORANGE = {
    "short": "d\tc\td\td\td\n\t\tclass\tmeta\ti\n",
    "long": "discrete\tcontinuous\ta b\tstring\tdiscrete\n\t\tclass\tmeta\tignore\n",
    "letters": "d\tc\td\ts\td\n\t\tc\tm\tw\n",
}


@pytest.mark.parametrize("rows", ORANGE.values(), ids=ORANGE)
def test_orange_s_types_and_roles_are_obeyed(cells, rows):
    content = "legs\tmass\ty\tname\tpen\n" + rows + "2\t1.5\ta\then\t1\n4\t?\tb\tcow\t2\n"
    assert cells(content) == {"legs": [2, 4], "mass": [1.5, None], "y": ["a", "b"]}
    assert cells(content, categorical=["name"])["name"] == ["hen", "cow"]


def test_orange_s_roles_may_be_empty_and_letters_may_be_data(cells):
    assert cells("x\ty\nc\td\n\n1\ta\n2\tb\n") == {"x": [1, 2], "y": ["a", "b"]}
    assert cells("x\ty\nc\td\nm\tc\nc\tc\n") == {"x": ["c", "m", "c"], "y": ["d", "c", "c"]}


ARFF = """% Birds, seen in spring
@RELATION birds

@attribute 'the site'\t{north, 'far south' } % Where.
@ATTRIBUTE\tmass\tINTEGER
@attribute brood {1,2}
@attribute seen date "yyyy-MM-dd"
@attribute y{a,b}
@data
north,1.234,2,"2024-01-05",a
% A comment.
'far south', ?, 1, 2024-01-06, b
{1 2.5, 3 2024-01-07, 4 b}
"""


@pytest.mark.parametrize(
    "content",
    [ARFF, ARFF.replace("\n", "\r\n").encode("utf-8-sig"), gzip.compress(ARFF.encode())],
    ids=["plain", "windows", "gzipped"],
)
def test_arff(read, cells, monkeypatch, content):
    monkeypatch.setattr(arff, "BATCH_CELLS", 5)
    found = cells(content)
    sites = ["north", "far south", "north"]
    assert found == {"the site": sites, "mass": [1.234, None, 2.5], "brood": [2, 1, 1], "y": ["a", "b", "b"]}
    table = read(content)
    assert table.choices["brood"].kind.startswith("categorical")
    assert [next(start()).rows.tolist() for start in table.survey.starts] == [[10, 12], [13]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF.replace("north,1.234", "east,1.234"), "Line 10 .* ARFF: bad nominal value"),
        (ARFF.replace("1.234", "heavy"), "Line 10 .* ARFF: bad numerical value"),
        (ARFF.replace("1.234,", ""), "Line 10 .* ARFF"),
        (ARFF.replace("{1,2}", "{" + "a," * 60 + "b c}"), "Line 6 .* ARFF: bad attribute type"),
        ("+1 1:0.5 3:-1e-3\n-1 2:1\n", "libsvm"),
        ("# Made by a program\n0\n1,2 qid:4 10:1 # first\n", "libsvm"),
        ('[{"x": 1, "y": "a"}]', "JSON"),
        ("<html><table>", "HTML"),
        (bz2.compress(CLEAN.encode()), "Unpack it"),
        (b"$FL2@(#) IBM SPSS", "SPSS"),
    ],
)
def test_a_fault_or_a_format_is_named(cells, content, message):
    with pytest.raises(BayesNBError, match=message):
        cells(content)


def merged(path, rows, *ranges):
    book = openpyxl.load_workbook(workbook(path, Data=rows))
    for area in ranges:
        book.active.merge_cells(area)
    book.save(path)
    return path


def test_merged_cells_give_their_value_to_each_row(read, cells, tmp_path):
    rows = [["Birds"], ["site", "size", None, "y"], [None, "mass", "wing"], ["north", 1, 5, "a"], [None, 2, 6]]
    rows += [[None, 3, None, "b"], ["south", 4, 8, "b"], [], ["Weighed at dawn"]]
    tall = [f"{column}7:{column}8" for column in "ABCD"]
    path = merged(tmp_path / "t.xlsx", rows, "A1:D1", "A2:A3", "B2:C2", "D2:D3", "A4:A6", "D4:D5", "B6:C6", *tall)
    sites = ["north", "north", "north", "south"]
    assert cells(path) == {"site": sites, "mass": [1, 2, 3, 4], "wing": [5, 6, None, 8], "y": list("aabb")}
    assert any("1 cell merged across" in note and "row 6" in note for note in read(path).notes)


@pytest.mark.parametrize("form", ["xlsx", "csv"])
@pytest.mark.parametrize("flags", [{}, {"number": ["ratio"]}, {"text": ["ratio"]}, {"categorical": ["ratio"]}])
def test_a_spreadsheet_s_errors_are_counted(read, save, tmp_path, form, flags):
    rows = [["ratio", "y"], [1, "a"], ["#DIV/0!", "b"], [None, "a"], ["#DIV/0!", "a"], ["#REF!", "b"], [2, "#N/A"]]
    rows = [[], [], *([None, *row] for row in rows)]
    if form == "xlsx":
        path = workbook(tmp_path / "t.xlsx", Data=rows)
    else:
        csv.writer(text := io.StringIO()).writerows(rows)
        path = save(text.getvalue())
    notes = " ".join(read(path, **flags).notes)
    assert "'#DIV/0!' as missing in 2 cells of column 'ratio' (the first is row 5 " in notes
    assert "'#REF!' as missing in 1 cell" in notes
    assert "'#N/A' as missing in 1 cell of column 'y'" in notes
    queries = QueryTable(path, {"ratio": AsNumbers(gaps_among_numbers(FileOptions()))}, [], FileOptions())
    list(queries.batches())
    assert "as missing in 3 rows of column 'ratio' (the first is row 5 " in " ".join(queries.notes)


def test_merged_cells_of_opendocument_are_told(read, tmp_path):
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    rows = [cell("site") + cell("y"), cell("north", 'table:number-rows-spanned="2"') + cell("a")]
    rows.append("<table:covered-table-cell/>" + cell("b"))
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<office:body><table:table table:name="Data">{table}</table:table></office:body>'
        )
    assert "has merged cells" in read(tmp_path / "t.ods").notes[0]


def among_numbers(words):
    rng = random.Random(0)
    return "a,b,y\n" + "".join(f"{rng.random():.3f},{rng.random():.3f},{word}\n" for word in words * 40)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gb18030", ["是", "否"]),
        ("gb18030", ["阳性", "阴性"]),
        ("gb18030", ["高", "中", "低"]),
        ("big5", ["男", "女"]),
        ("shift_jis", ["はい", "いいえ"]),
        ("shift_jis", ["陽性", "陰性"]),
        ("cp1252", ["Größe", "süß"]),
        ("utf-16-le", ["sí", "no"]),
        ("utf-8-sig", ["是", "否"]),
        ("utf-8", ["é", "e"]),
    ],
)
def test_a_few_words_among_numbers_show_the_encoding(cells, encoding, words):
    assert cells(among_numbers(words).encode(encoding))["y"] == words * 40


def test_another_encoding_shows_in_the_words_as_read(read, cells):
    content = among_numbers(["да", "нет"]).encode("cp1251")
    table = read(content)
    assert all(text in table.notes[0] for text in (*table.sample(1)["y"][:2], "--encoding"))
    assert cells(content, encoding="cp1251")["y"][:2] == ["да", "нет"]


def test_an_encoding_that_fails_is_not_offered_as_the_cure(cells):
    with pytest.raises(BayesNBError, match=r"is not cp1252 text.*--encoding.*cp932") as refused:
        cells(among_numbers(["東京", "大阪", "、"]).encode("shift_jis"), encoding="cp1252")
    assert str(refused.value).count("cp1252") == 1
