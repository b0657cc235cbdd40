"""Rows to predict, loss tables, and the CSV that goes out."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from bayesnb.columns import Categorical, Gaussian, Text
from bayesnb.errors import BayesNBError
from bayesnb.files.losses import read_losses
from bayesnb.files.options import FileOptions
from bayesnb.files.queries import QueryTable, reading_for
from bayesnb.files.writing import csv_rows


def query(path, keep=(), **families):
    return QueryTable(
        path, {name: reading_for(own, FileOptions()) for name, own in families.items()}, keep, FileOptions()
    )


@pytest.mark.parametrize(
    ("family", "written", "expected"),
    [
        (Categorical([1, 2]), ["1", "1.0", "02", "NA"], [1, 1, 2, None]),
        (Categorical(["1", "01"]), ["1", "01"], ["1", "01"]),
        (Categorical(["1", "S"]), ["1.0", "S"], ["1", "S"]),
        (Categorical([0.5, 1]), ["0.50", "1"], [0.5, 1]),
        (Categorical([False, True]), ["TRUE", "false", "1"], [True, False, True]),
        (Categorical([1, "many"]), ["1", "Many"], [1, "many"]),
        (Categorical(["NA", "Asia"]), ["NA", " asia", "N/A"], ["NA", "Asia", None]),
        (Categorical(["AA", "Aa"]), ["Aa", "aa"], ["Aa", None]),
        (Gaussian(), ["007", "-"], [7, None]),
        (Text(), ["645", ""], ["645", None]),
    ],
)
def test_the_model_decides_how_cells_are_read(save, family, written, expected):
    ((frame, _),) = query(save("X,extra\n" + "".join(f"{cell},junk\n" for cell in written)), x=family).batches()
    assert [None if pd.isna(cell) else cell for cell in frame["x"]] == expected


def test_unseen_levels_are_told_once(save, small_batches):
    table = query(save("x\n" + "red\n" * 40 + "teal\nred\n" * 20), x=Categorical(["red"]))
    assert sum(frame["x"].isna().sum() for frame, _ in table.batches()) == 20
    unseen, blank = table.notes
    assert "20 rows" in unseen
    assert "'teal' in row 42" in unseen
    assert "class prior to 20 rows" in blank


def test_a_word_where_the_model_takes_numbers(save):
    with pytest.raises(BayesNBError, match="'x' holds 'big' in row 3"):
        list(query(save("x\n1\nbig\n"), x=Gaussian()).batches())


def test_kept_columns_are_copied_as_written(save):
    ((_, kept),) = query(save("id,x\n007,1\nNA,2\n,3\n"), keep=["ID"], x=Gaussian()).batches()
    assert kept["id"].tolist() == ["007", "NA", ""]


def test_losses_are_matched_to_classes_by_name(save):
    loss = read_losses(save(";10;2.0\n2;1,5;0\n10;0;20\nreview;0,5;0,5\n"), [2, 10], FileOptions())
    assert loss.to_dict("split") == {
        "index": [2, 10, "review"],
        "columns": [2, 10],
        "data": [[0, 1.5], [20, 0], [0.5, 0.5]],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ill,well\n0,1\n9,0\n", "actions in its first column"),
        ("do,ill,wel\nill,0,1\n", "costs for 'ill', 'wel', but the classes are 'ill', 'well'"),
        ("do,ill,well\nill,0,1\nwell,,0\n", "'ill' holds nothing in row 3"),
        ("do,ill,well\nill,0,1\nIll,9,0\n", "the action 'ill' again in row 3"),
        ("do,ill,well\n", "no rows"),
    ],
)
def test_a_faulty_loss_table(save, content, message):
    with pytest.raises(BayesNBError, match=message):
        read_losses(save(content), ["ill", "well"], FileOptions())


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-1\n=1"]
    harmless = ["-1", "-0.5", "+3", "-1e-05", "-1,5", "-", "a=b", 'say "hi", twice', -7]
    written = [row[0] for row in csv.reader(io.StringIO(csv_rows([formulas + harmless])))]
    assert written == [f"'{cell}" for cell in formulas] + list(map(str, harmless))
    assert csv_rows([np.array([1 / 3, -2e-300])]).split() == [repr(1 / 3), "-2e-300"]
