"""Likelihood ratios, simulated rows and the printed model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import bayesnb as bnb
from tests.core.cases import CASES, FIXED, GIVEN, over
from tests.core.oracle import Oracle

COUNTS = {"test": {"a": [8, 1], "b": [2, 6], "c": [0, 3]}}


@pytest.mark.parametrize(("against", "others"), [(None, [1, 2]), ("c", [2])])
def test_likelihood_ratios(against, others):
    model = bnb.NaiveBayes.from_counts({"a": 9, "b": 8, "c": 3}, COUNTS)
    table = model.likelihood_ratios("a", against, prob=0.8, draws=40_000)
    assert list(table) == ["column", "level", "ratio", "lower", "upper"]
    assert (table.column.tolist(), table.level.tolist()) == (["test"] * 2, [0, 1])
    rng, alpha, rows = np.random.default_rng(0), np.array([[9, 2], [3, 7], [1, 4]]), np.array([10, 9, 4])[others]
    means = alpha / alpha.sum(axis=1, keepdims=True)
    assert_allclose(table.ratio, means[0] / (rows @ means[others] / rows.sum()))
    chances = np.stack([rng.dirichlet(own, 100_000) for own in alpha], axis=1)
    ratios = chances[:, 0] / (rng.dirichlet(rows, 100_000)[..., None] * chances[:, others]).sum(axis=1)
    assert_allclose([table.lower, table.upper], np.quantile(ratios, [0.1, 0.9], axis=0), rtol=0.06)


@pytest.mark.parametrize(("event", "expected"), [("multinomial", [5 / 2, 5 / 6, 5 / 12]), ("bernoulli", [2, 1, 1 / 2])])
def test_the_telling_words(event, expected):
    model = bnb.NaiveBayes(columns=bnb.Text(event)).fit(["win now win", "now lunch"], ["spam", "ham"])
    table = model.likelihood_ratios("spam").set_index("level").loc[["win", "now", "lunch"]]
    assert_allclose(table.ratio, expected)
    assert ((table.lower < table.ratio) & (table.ratio < table.upper)).all()


def test_ratios_without_smoothing_are_never_nan():
    model = bnb.NaiveBayes(0, columns=bnb.Categorical(["a", "b", "c"])).fit(["a", "b"], [0, 1])
    assert model.likelihood_ratios(0)[["ratio", "lower", "upper"]].to_numpy().T.tolist() == [[np.inf, 0, 1]] * 3


@over(CASES)
def test_a_sample_can_be_read_back_and_is_fixed_by_its_seed(case):
    model = case.model().fit(*case.rows())
    X, y = model.sample(200, seed=1)
    assert list(X) == case.names
    assert model.score(X, y) > 0.38
    pd.testing.assert_frame_equal(model.sample(200, seed=1)[0], X)
    assert not model.sample(200, seed=2)[0].equals(X)


def test_a_sample_follows_the_posterior_predictive():
    case = FIXED["parents"]
    X, y = case.rows(14, gaps=0)
    oracle = Oracle(X, y, case.columns, **case.params)
    drawn, labels = case.model().fit(X, y).sample(30_000)
    assert stats.chisquare(np.unique(labels, return_counts=True)[1], np.array([6, 6, 5]) / 17 * 30_000).pvalue > 1e-3
    own = drawn[(labels == "birch") & (drawn.soil == "loam")]
    m, k, a, b = oracle.factors["height"].posterior("birch", oracle.seen("height", "birch", "soil", "loam"))
    assert stats.kstest(own.height, stats.t(2 * a, m, np.sqrt(b * (k + 1) / (a * k))).cdf).pvalue > 1e-3
    for key, value, parent in [("slope", "flat", "soil"), ("scars", 0, None), ("scars", 3, None)]:
        chance = np.exp(oracle.term({key: value, "soil": "loam"}, key, "birch", parent))
        assert stats.binomtest(int((own[key] == value).sum()), len(own), chance).pvalue > 1e-3


def test_sampled_counts_are_dirichlet_multinomial():
    X, _ = bnb.NaiveBayes().fit(sparse.csr_array([[1, 3]]), [0]).sample(30_000)
    first = X.toarray()[X.sum(axis=1) == 4, 0].astype(int)
    assert stats.chisquare(np.bincount(first), stats.betabinom.pmf(range(5), 4, 2, 4) * len(first)).pvalue > 1e-3


def test_sampled_bins_fall_between_their_cuts():
    X, _ = bnb.NaiveBayes(columns=bnb.Binned([0, 10])).fit([[-1], [5], [5], [5]], [0] * 4).sample(7000)
    assert stats.chisquare(np.bincount(np.digitize(X[:, 0], [0, 10])), [2000, 4000, 1000]).pvalue > 1e-3


def test_printing_shows_each_family_and_its_resolved_prior():
    X = pd.DataFrame({"auto": [0.0, 2, 4, 6], "given": 1.0, "level": list("uuvv"), "count": [1, 3, 0, 4], "id": 0})
    columns = {"given": bnb.Gaussian(GIVEN), "count": bnb.Poisson(3), "id": "drop"}
    model = bnb.NaiveBayes(0.5, columns=columns).fit(X, [0, 0, 1, 1])
    for text in (str(model), model._repr_html_()):
        for expected in ("mean=3, strength=0.004, shape=1, scale=2", "mean=1, strength=0.5, shape=2, scale=3"):
            assert f"NormalInverseGamma({expected})" in text
        for expected in (
            "Gaussian",
            "Categorical",
            "Dirichlet(λ=0.5)",
            "Poisson",
            "Gamma(shape=3, rate=1.5)",
            "dropped",
        ):
            assert expected in text


def test_a_users_text_stays_text_in_a_notebook():
    model = bnb.NaiveBayes().fit(pd.DataFrame({"<b>": ["<i>", "x"]}), ["<u>", "y"])
    for html in (model._repr_html_(), model.predict_interval([["x"]])._repr_html_()):
        assert "&lt;u&gt;" in html
        assert not any(tag in html for tag in ("<b>", "<i>", "<u>"))


def test_changing_a_result_does_not_change_the_model():
    X, y = FIXED["gaussian"].rows()
    model = bnb.GaussianNB().fit(X, y)
    before = model.predict_proba(X).copy()
    for result in (model.class_count_, model.class_log_prior_, model.theta_, model.predict_joint_log_proba(X)):
        result[:] = 0
    assert_array_equal(model.with_prior().predict_proba(X), before)
