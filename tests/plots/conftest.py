from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import pandas as pd
import pytest

import bayesnb as bnb

mpl.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def table():
    rows = pd.read_csv(Path(__file__).parents[1] / "data" / "li-hang.csv", dtype={"x1": str})
    return rows[["x1", "x2"]], rows["y"]


@pytest.fixture(scope="session")
def model(table):
    return bnb.NaiveBayes().fit(*table)
