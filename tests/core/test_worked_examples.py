"""The textbooks' own numbers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesnb as bnb

TEXTBOOK = {"concentration": 0, "gaussian_prior": "reference", "predictive": "plugin"}


def table(name):
    rows = pd.read_csv(Path(__file__).parents[1] / "data" / f"{name}.csv", encoding="utf-8")
    return rows.iloc[:, :-1], rows.iloc[:, -1]


def joint(model, row):
    return np.exp(model.predict_joint_log_proba([row]))[0]


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"concentration": 0}, [1 / 15, 1 / 45]),
        ({}, [28 / 459, 5 / 153]),
        ({"predictive": "plugin"}, [28 / 459, 5 / 153]),
        ({"dependence": {"x2": "x1"}}, [14 / 255, 5 / 153]),
    ],
)
def test_li_hang_joints(params, expected):
    model = bnb.NaiveBayes(columns=bnb.Categorical(), **params).fit(*table("li-hang"))
    assert model.classes_.tolist() == [-1, 1]
    assert_allclose(joint(model, [2, "S"]), expected, rtol=1e-12)


def test_li_hang_interval_and_evidence():
    model = bnb.NaiveBayes(columns=bnb.Categorical()).fit(*table("li-hang"))
    interval = model.predict_interval([[2, "S"]], draws=20_000)
    assert interval.proba[0, 0] == pytest.approx(28 / 43, rel=1e-12)
    assert_allclose([interval.lower[0, 0], interval.upper[0, 0]], [0.23, 0.95], atol=0.015)
    assert model.log_evidence_ == pytest.approx(-47.743133, abs=1e-6)


def test_body_joints():
    model = bnb.NaiveBayes(**TEXTBOOK).fit(*table("body"))
    assert_allclose(joint(model, [6, 130, 8]), [5.377909e-4, 6.197072e-9], rtol=1e-6)


@pytest.mark.parametrize(
    ("params", "male", "tolerance"),
    [(TEXTBOOK, 0.0000115, 5e-8), (TEXTBOOK | {"predictive": "posterior"}, 0.026612, 5e-7), ({}, 0.010631, 5e-7)],
)
def test_body_probabilities(params, male, tolerance):
    model = bnb.NaiveBayes(**params).fit(*table("body"))
    assert model.predict_proba([[6, 130, 8]])[0, 1] == pytest.approx(male, abs=tolerance)


def test_watermelon():
    X, y = table("watermelon")
    model = bnb.NaiveBayes(**TEXTBOOK).fit(X, y)
    assert model.classes_.tolist() == ["否", "是"]
    assert_allclose(np.exp(model.predict_joint_log_proba(X[:1])), [[6.858424e-5, 0.05237872]], rtol=1e-6)


def test_watermelon_density():
    X, y = table("watermelon")
    model = bnb.NaiveBayes(**TEXTBOOK).fit(X[["密度"]], y)
    below, centre, above = model.predict_joint_log_proba([[-1.0], [0.0], [1.0]])[:, 1]
    variance = 1 / (2 * centre - below - above)  # A Normal's log density is a parabola.
    assert (round(variance * (above - below) / 2, 3), round(variance**0.5, 3)) == (0.574, 0.129)


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"concentration": 0}, [0, 1 / 9, 0]),
        ({"class_concentration": 0}, [1 / 45, 3 / 35, 1 / 36]),
        ({}, [4 / 135, 8 / 105, 1 / 36]),
    ],
)
def test_a_sneezing_builder(params, expected):
    model = bnb.NaiveBayes(**params).fit(*table("symptoms"))
    assert_allclose(joint(model, ["sneezing", "builder"]), expected, rtol=1e-12)
    assert_allclose(model.predict_proba([["sneezing", "builder"]])[0], np.divide(expected, sum(expected)), rtol=1e-12)


def test_a_sneezing_student_is_skipped():
    model = bnb.NaiveBayes().fit(*table("symptoms"))
    with pytest.warns(bnb.UnseenLevelWarning, match="'student' in column 'job'"):
        assert_allclose(joint(model, ["sneezing", "student"]), [4 / 27, 4 / 15, 1 / 12], rtol=1e-12)


def test_a_sneezing_student_is_declared():
    jobs = bnb.Categorical(["nurse", "farmer", "builder", "teacher", "student"])
    model = bnb.NaiveBayes(columns={"job": jobs}).fit(*table("symptoms"))
    assert_allclose(joint(model, ["sneezing", "student"]), [2 / 81, 1 / 30, 1 / 84], rtol=1e-12)


@pytest.mark.parametrize("row", [[0.1, 0.2, 0], [0.05, 0.1, 0]], ids=["inside", "on the cuts"])
def test_fake_accounts(row):
    model = bnb.NaiveBayes.from_counts(
        {"real": 8900, "fake": 1100},
        {
            "posts": {"real": [2670, 4450, 1780], "fake": [880, 110, 110]},
            "friends": {"real": [890, 6230, 1780], "fake": [770, 220, 110]},
            "photo": {"real": [1780, 7120], "fake": [990, 110]},
        },
        columns={"posts": bnb.Binned([0.05, 0.2]), "friends": bnb.Binned([0.1, 0.8]), "photo": bnb.Categorical([0, 1])},
        concentration=0,
    )
    assert_allclose(joint(model, row), [0.00198, 0.0623], rtol=1e-12)
