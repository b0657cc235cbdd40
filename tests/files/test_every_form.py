"""The same rows give the same model, whichever library or file holds them."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

import bayesnb as bnb
from bayesnb.cli import main

COLUMNS = {"code": bnb.Categorical(), "note": bnb.Text()}
LEVELS = ["north", "far, south", 'the "west"', "东", "two\nlines", "é;è"]
WORDS = ["win", "cash", '"lunch', "İzmir", "好吃", "soft\xadware", "a,b", "x\ty"]
LABELS = [["ham", "spam", "other"], [-1, 0, 10], [False, True]]


def random_table(seed):
    """Every type of column that all the forms have, with gaps, as Arrow holds it."""
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(30, 60))
    columns = {
        "size": rng.normal(size=rows) * 10.0 ** rng.integers(-9, 9),
        "count": rng.integers(-5, 10 ** rng.integers(1, 12), rows),
        "flag": rng.random(rows) < 0.5,
        "site": rng.choice(LEVELS, rows),
        "code": rng.choice([1, 2, 30, 10**14 + 1], rows),
        "note": np.array([" ".join(rng.choice(WORDS, rng.integers(1, 5))) for _ in range(rows)]),
    }
    columns["size"] = np.array([float(f"{value:.12g}") for value in columns["size"]])  # As a workbook keeps it.
    cells = {name: pa.array(values, mask=rng.random(rows) < rng.choice([0, 0.2])) for name, values in columns.items()}
    cells["y"] = pa.array(rng.choice(LABELS[seed % len(LABELS)], rows))
    return pa.table({str(name): cells[name] for name in rng.permutation(list(cells))})


def in_pieces(table, rng):
    """In any order and cuts, empty ones too."""
    table, cuts = table.sample(frac=1, random_state=rng), np.sort(rng.integers(len(table), size=3))
    parts = [table.iloc[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]
    return dd.from_delayed([dask.delayed(part) for part in parts], meta=table.iloc[:0])


def in_memory(table, rng):
    frame = table.to_pandas().convert_dtypes()
    X, y, lazy = frame.drop(columns="y"), frame["y"], in_pieces(frame, rng)
    yield "pandas", X, y
    yield "arrow", table.drop_columns("y"), table["y"]
    yield "polars", pl.from_arrow(table).drop("y"), pl.from_arrow(table)["y"]
    yield "dicts", [{k: v for k, v in row.items() if v is not None and k != "y"} for row in table.to_pylist()], list(y)
    yield "dask", lazy.drop(columns="y"), lazy["y"]
    yield "dask, cut apart", in_pieces(X, rng), in_pieces(y, rng)
    yield "dask, sorted", dd.from_pandas(X.sample(frac=1, random_state=rng), npartitions=2), y[::-1]


def in_files(table):
    frame = table.to_pandas().convert_dtypes()
    frame.to_csv("t.csv", index=False)
    frame.to_csv("t.tsv", sep="\t", index=False)
    frame.to_excel("t.xlsx", index=False)
    pq.write_table(table, "t.parquet", row_group_size=17)
    return "t.csv", "t.tsv", "t.xlsx", "t.parquet"


def command(line):
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    assert stop.value.code == 0


@pytest.mark.parametrize("seed", range(6))
def test_every_form_gives_the_same_model(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, rng = random_table(seed), np.random.default_rng(seed)
    X = table.to_pandas()
    y = X.pop("y")
    reference = bnb.NaiveBayes(columns=COLUMNS).fit(X, y)
    joint, proba = reference.predict_joint_log_proba(X), reference.predict_proba(X)

    def assert_same(model, form):
        assert repr(model.classes_.tolist()) == repr(reference.classes_.tolist()), form
        assert model.families_ == reference.families_, form
        assert_allclose(model.predict_joint_log_proba(X), joint, rtol=1e-9, err_msg=form)

    with dask.config.set(scheduler="synchronous"):
        for form, rows, labels in in_memory(table, rng):
            assert_same(bnb.NaiveBayes(columns=COLUMNS).fit(rows, labels), form)
            assert reference.score(rows, labels) == pytest.approx((reference.predict(X) == y).mean()), form
    for path in in_files(table):
        command(f"fit {path} --target y --categorical code --text note -o m.bnb")
        assert_same(bnb.load("m.bnb"), path)
        command(f"predict m.bnb {path} --no-intervals -o answers.csv")
        assert_allclose(pd.read_csv("answers.csv").iloc[:, 1:], proba, atol=1e-9, err_msg=path)
