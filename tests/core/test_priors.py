"""Prior knowledge, and models made without rows."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayesnb as bnb
from tests.core.cases import FIXED, assert_same_model

STUDY = pd.DataFrame({"test": ["pos", "pos", "neg", "neg"], "marker": [15.0, 13.0, 9.0, 11.0]})
STATE = ["ill", "ill", "ill", "well"]


def joint(model, row):
    return np.exp(model.predict_joint_log_proba([row]))[0]


def test_a_guess_is_worth_its_rows():
    assert astuple(bnb.NormalInverseGamma.from_guess(mean=14, sd=3, rows=10)) == (14, 10, 5, 45)


def test_a_case_control_study():
    tests = bnb.ByClass({"well": {"pos": 2, "neg": 18}, "ill": {"neg": 2, "pos": 18}})
    markers = bnb.ByClass({"ill": bnb.NormalInverseGamma(14, 1, 2, 3), "well": bnb.NormalInverseGamma(11, 3, 4, 5)})
    model = bnb.NaiveBayes(
        columns={"test": bnb.Categorical(concentration=tests), "marker": bnb.Gaussian(markers)},
        class_prior=bnb.Prevalence({"well": 0.98, "ill": 0.02}, rows=100),
    ).fit(STUDY, STATE)
    assert_allclose(joint(model, ["pos", None]), [0.02 * 20 / 23, 0.98 * 2 / 21])
    ill = stats.t.pdf(12, 7, 51 / 4, np.sqrt((3 + 28 / 3 + 25 / 24) * 5 / (3.5 * 4)))
    well = stats.t.pdf(12, 9, 11, np.sqrt(5 * 5 / (4.5 * 4)))
    assert_allclose(joint(model, [None, 12]), [0.02 * ill, 0.98 * well])


def test_a_prevalence_is_as_sure_as_its_rows_whatever_the_labels_say():
    model = bnb.NaiveBayes(class_prior=bnb.Prevalence({"ill": 0.2, "well": 0.8}, rows=50)).fit(STUDY, STATE)
    expected = stats.beta(10, 40).interval(0.9)
    interval = model.predict_interval([[None, None]], draws=20_000)
    assert_allclose([interval.lower[0, 0], interval.upper[0, 0]], expected, atol=0.004)
    assert_allclose(model.summary().loc[0, ["mean", "lower", "upper"]].tolist(), [0.2, *expected])


def test_a_fixed_class_prior_has_no_uncertainty():
    model = bnb.NaiveBayes(class_prior={"well": 0.8, "ill": 0.2}).fit(STUDY[["test"]], STATE)
    interval = model.predict_interval([[None]])
    assert_allclose([interval.lower[0], interval.upper[0]], [[0.2, 0.8]] * 2)
    assert model.log_evidence_ == pytest.approx(np.log(0.2**3 * 0.8 * special.beta(3, 2) * special.beta(1, 2)))


def test_a_class_of_probability_zero_is_never_predicted():
    model = bnb.NaiveBayes(class_prior={"ill": 0, "well": 1}).fit(STUDY, STATE)
    assert model.predict_interval(STUDY).upper.tolist() == [[0, 1]] * 4


@pytest.mark.parametrize(
    ("params", "expected"),
    [({"concentration": 3}, 6 / 10), ({"concentration": 3, "class_concentration": 0.5}, 3.5 / 5)],
)
def test_the_class_concentration_follows_the_others_unless_given(params, expected):
    model = bnb.NaiveBayes(**params).fit(STUDY, STATE)
    assert joint(model, [None, None])[0] == pytest.approx(expected)
    assert joint(model, ["pos", None])[0] == pytest.approx(expected * 5 / 9)


def test_each_class_may_have_its_own_poisson_prior():
    family = bnb.Poisson(bnb.ByClass({0: 2, 1: 5}), bnb.ByClass({0: 1, 1: 3}))
    model = bnb.NaiveBayes(columns=family).fit([[1], [4]], [0, 1])
    assert_allclose(joint(model, [2]), stats.nbinom.pmf(2, [3, 9], [2 / 3, 4 / 5]) / 2)


def test_each_count_may_have_its_own_concentration():
    model = bnb.NaiveBayes(columns=bnb.Multinomial({"x1": 3, "x0": 1})).fit([[2, 0], [1, 5]], [0, 1])
    assert_allclose(joint(model, [1, 0]), [3 / 6 / 2, 2 / 10 / 2])


def test_a_row_that_every_class_rules_out_gets_the_class_prior():
    model = bnb.NaiveBayes(0).fit([["a", "a"], ["a", "a"], ["b", "b"]], [0, 0, 1])
    with pytest.warns(bnb.BayesNBWarning, match="rules out 1 row.*row 1"):
        interval = model.predict_interval([["a", "a"], ["a", "b"]])
    assert_allclose(interval.proba, [[1, 0], [2 / 3, 1 / 3]])
    assert_allclose([interval.lower[1, 0], interval.upper[1, 0]], stats.beta(2, 1).interval(0.9), atol=0.04)


@pytest.mark.parametrize(
    "params",
    [
        {"class_prior": {"ash": 0.1, "birch": 0.2, "cedar": 0.7}},
        {"class_concentration": 9},
        {"columns": {"soil": bnb.Categorical(concentration={"clay": 1, "loam": 2, "peat": 3, "sand": 4})}},
        {"columns": {"height": bnb.Gaussian("reference"), "nests": bnb.Poisson(3, 2)}},
    ],
    ids=str,
)
def test_with_prior_changes_only_what_it_names(params):
    case = FIXED["mixed"]
    X, y = case.rows()
    refitted = case.model(**params | {"columns": case.columns | params.get("columns", {})}).fit(X, y)
    revised = case.model().fit(X, y).with_prior(**params)
    assert_same_model(revised, refitted, X)
    assert_same_model(revised.fit(X, y), refitted, X)


def test_with_prior_keeps_nothing_of_the_old_prior():
    named = bnb.Categorical(concentration={"pos": 1, "neg": 1, "unclear": 1})
    model = bnb.NaiveBayes(columns={"test": named}).fit(STUDY, STATE)
    assert_same_model(model.with_prior(columns={"test": bnb.Categorical()}), bnb.NaiveBayes().fit(STUDY, STATE), STUDY)


@pytest.mark.parametrize("name", ["categorical", "binned", "bernoulli"])
def test_from_counts_equals_fitting_and_can_go_on_learning(name):
    case = FIXED[name]
    X, y = case.rows()
    levels = {
        "categorical": lambda column: X[column],
        "binned": lambda column: pd.cut(X[column], [-np.inf, *case.columns[column].cuts, np.inf], right=False),
        "bernoulli": lambda column: X[column].dropna() > case.columns[column].threshold,
    }[name]
    tables = {column: pd.crosstab(levels(column), pd.Series(y)) for column in case.names}
    counts = {column: own.to_dict("dict" if name == "categorical" else "list") for column, own in tables.items()}
    model = bnb.NaiveBayes.from_counts(dict.fromkeys(y, 15), counts, columns=case.columns, **case.params)
    assert_same_model(model, case.model().fit(X, y), X)
    assert_same_model(model.partial_fit(X, y), case.model().fit(X, y, np.full(45, 2)), X)


def test_from_counts_numbers_undeclared_levels():
    model = bnb.NaiveBayes.from_counts({"b": 4, "a": 2}, {"x": {"a": [1, 1, 0], "b": [0, 1, 3]}})
    assert_allclose(joint(model, [2]), [3 / 8 * 1 / 5, 5 / 8 * 4 / 7])
