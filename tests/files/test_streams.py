"""A file in many batches reads as it does in one."""

import gzip

import pandas as pd
import pytest

from bayesnb.errors import BayesNBError

pytestmark = pytest.mark.usefixtures("small_batches")


def column(values):
    return "x;k;y\n" + "".join(f"{value};k;a\n" for value in values)


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [("2", "2.6", [2, 2.6]), ("2", "2,6", [2, 2.6]), ("", "7", [None, 7]), ("", "red", [None, "red"])],
)
def test_a_late_change_of_type(cells, early, late, expected):
    found = cells(column([early] * 300 + [late]))["x"]
    assert [found[0], found[-1]] == expected


def test_a_late_word_among_numbers_is_named(cells):
    with pytest.raises(BayesNBError, match="'high' in row 302 "):
        cells(column(["2"] * 300 + ["high"]))


def test_late_numbers_after_a_word_are_not_made_levels(cells):
    with pytest.raises(BayesNBError, match="'pending' in row 2 "):
        cells(column(["pending"] * 300 + [1.5, 2.5, 3.5]))


def test_a_late_word_makes_all_labels_text(cells):
    assert cells("x,y\n" + "1,1\n" * 300 + "2,other\n")["y"] == ["1"] * 300 + ["other"]


def test_a_sample_spans_a_sorted_file_and_leaves_exactly_the_rest(read):
    table = read("x,y\n" + "".join(f"{row},{row // 100}\n" for row in range(400)))
    sample, rest = table.sample(0.2), pd.concat(rest for _, rest in table.split(0.2))
    assert set(sample["y"]) == {0, 1, 2, 3}
    assert sorted([*sample["x"], *rest["x"]]) == list(range(400))


@pytest.mark.parametrize("form", ["utf-8", "utf-16", "gb18030", "gzip", "parquet"])
def test_dask_partitions_are_the_batches(read, tmp_path, form):
    frame = pd.DataFrame({"x": [row / 4 for row in range(30)], "note": ['一\n"二"', "三"] * 15, "y": [1, 2, 3] * 10})
    if form == "parquet":
        frame.to_parquet(tmp_path / "t.parquet", row_group_size=16)
        table = read(tmp_path / "t.parquet")
    elif form == "gzip":
        table = read(gzip.compress(frame.to_csv(index=False).encode()))
    else:
        table = read(frame.to_csv(index=False).encode(form), encoding=form)
    partitioned = table.to_dask()
    assert partitioned.npartitions > 3
    assert partitioned.compute(scheduler="sync").to_dict("list") == frame.to_dict("list")
