"""Each predictive, evidence and summary, against the same mathematics written out with SciPy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayesnb as bnb
from tests.core.cases import FIXED, LEARNED, over
from tests.core.oracle import Oracle

IMPROPER = ("gaussian-reference", "gaussian-mle")


@over(FIXED)
@pytest.mark.parametrize("predictive", ["posterior", "plugin"])
def test_every_prediction(case, predictive):
    (X, y), (query, truth) = case.rows(), case.rows(9, seed=1, gaps=0.25)
    joint = Oracle(X, y, case.columns, **case.params).log_joint(query, plugin=predictive == "plugin")
    model = case.model(predictive=predictive).fit(X, y)
    assert_allclose(model.predict_joint_log_proba(query), joint, rtol=1e-10)
    assert_allclose(model.predict_proba(query), special.softmax(joint, axis=1), rtol=1e-9)
    assert_allclose(model.predict_log_proba(query), special.log_softmax(joint, axis=1), atol=1e-9)
    assert_allclose(model.score_samples(query), special.logsumexp(joint, axis=1), atol=1e-9)
    chosen = np.searchsorted(model.classes_, model.predict(query))
    assert_allclose(joint[np.arange(9), chosen], joint.max(axis=1))
    assert model.score(query, truth) == np.mean(model.classes_[chosen] == truth)


@over(FIXED, without=IMPROPER)
def test_the_evidence_is_the_product_of_the_predictives(case):
    X, y = case.rows(24)
    expected = Oracle(X, y, case.columns, **case.params).log_evidence()
    assert case.model().fit(X, y).log_evidence_ == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    "params",
    [{"gaussian_prior": "reference"}, {"gaussian_prior": "mle"}, {"concentration": 0}, {"class_concentration": 0}],
)
def test_an_improper_prior_has_no_evidence(params):
    assert bnb.NaiveBayes(**params).fit(*FIXED["aode"].rows()).log_evidence_ is None


def figures(distribution, prob):
    return np.column_stack([distribution.mean(), distribution.std(), *distribution.interval(prob)])


@over(FIXED, without=("parents", "super-parent", "aode", "multivariate", "multivariate-shared"))
def test_the_summary(case):
    X, y = case.rows(40)
    oracle, summary = Oracle(X, y, case.columns, **case.params), case.model().fit(X, y).summary(prob=0.8)
    assert list(summary) == ["column", "parameter", "label", "level", "mean", "sd", "lower", "upper"]
    expected = {("(prior)", "prevalence", None): oracle.prior.marginals(None, oracle.labels)["probability"]}
    for key, factor in oracle.factors.items():
        for label in oracle.classes:
            for parameter, distribution in factor.marginals(label, oracle.seen(key, label)).items():
                expected["counts" if isinstance(key, tuple) else key, parameter, label] = distribution
    checked = 0
    for (column, parameter, label), distribution in expected.items():
        rows = summary[(summary.column == column) & (summary.parameter == parameter)]
        rows = rows if label is None else rows[rows.label == label]
        assert_allclose(rows[["mean", "sd", "lower", "upper"]], figures(distribution, 0.8), rtol=1e-8)
        checked += len(rows)
    assert checked == len(summary)


def test_the_summary_of_a_child_is_by_its_parents_level():
    case = FIXED["parents"]
    X, y = case.rows()
    oracle, summary = Oracle(X, y, case.columns, **case.params), case.model().fit(X, y).summary()
    for child, parameter in [("slope", "probability"), ("height", "mean")]:
        expected = oracle.factors[child].marginals("birch", oracle.seen(child, "birch", "soil", "loam"))[parameter]
        rows = summary.query("column == @child and parameter == @parameter and label == 'birch'")
        rows = rows[rows.given == "soil = loam"]
        assert_allclose(rows[["mean", "sd", "lower", "upper"]], figures(expected, 0.9), rtol=1e-8)


def test_a_moment_that_does_not_exist_is_infinite():
    prior = bnb.NormalInverseGamma(0, 1, 0.25, 1)
    summary = bnb.NaiveBayes(gaussian_prior=prior).fit([[1.0], [2.0], [3.0], [5.0]], [0, 1, 1, 1]).summary()
    rows = summary[summary.column == "x0"].set_index(["parameter", "label"])
    assert np.isinf(rows.loc["variance", "mean"]).tolist() == [True, False]  # The shapes are 0.75 and 1.75.
    assert np.isinf(rows.loc["variance", "sd"]).tolist() == [True, True]
    assert np.isinf(rows.loc["mean", "sd"]).tolist() == [True, False]
    assert np.isfinite(rows[["lower", "upper"]]).all(axis=None)


@pytest.mark.parametrize(
    "by_class",
    [
        pytest.param([[1, 1, 1], [2, 3, 7], [4, 6]], id="a class without spread"),
        pytest.param([[1], [2, 3, 7], [4, 6]], id="a class of one row"),
        pytest.param([[0.1] * 100, [0.7] * 100, [0.3]], id="no class with spread"),
        pytest.param([[1], [2], [5]], id="one row each"),
        pytest.param([[0, 1e-3, 2e-3], [100, 101, 103], [-40, 0, 90]], id="far apart"),
    ],
)
def test_the_corners_of_the_auto_prior(by_class):
    X = pd.DataFrame({"x": np.concatenate(by_class).astype(float)})
    y, query = np.repeat([0, 1, 2], [len(own) for own in by_class]), pd.DataFrame({"x": [0.1, 1, 2.5, 60]})
    expected = Oracle(X, y, {"x": bnb.Gaussian()}).log_joint(query)
    assert_allclose(bnb.NaiveBayes().fit(X, y).predict_joint_log_proba(query), expected, rtol=1e-9)


@pytest.mark.parametrize("weight", [1e-3, 1e6, 1e12])
def test_counts_of_any_size_keep_their_digits(weight):
    model = bnb.NaiveBayes(columns=bnb.Poisson(2, 1), class_prior={0: 0.5, 1: 0.5})
    model.fit([[3], [700]], [0, 1], sample_weight=[weight] * 2)
    shape, rate, query = 2 + np.array([3, 700]) * weight, 1 + weight, np.array([[0], [4], [650]])
    expected = stats.poisson(shape / rate) if weight > 1e9 else stats.nbinom(shape, rate / (rate + 1))
    assert_allclose(model.predict_joint_log_proba(query), np.log(0.5) + expected.logpmf(query), rtol=1e-6)


def test_a_learned_tree_predicts_as_those_parents_would():
    case = LEARNED["tan"]
    (X, y), (query, _) = case.rows(), case.rows(9, seed=1, gaps=0.25)
    model = case.model().fit(X, y)
    expected = Oracle(X, y, case.columns, dependence=model.parents_).log_joint(query)
    assert len(model.parents_) == 3
    assert_allclose(model.predict_joint_log_proba(query), expected, rtol=1e-10)
