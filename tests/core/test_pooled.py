"""The pooled Dirichlet prior."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.base import clone

import bayesnb as bnb
from tests.core.cases import COUNTS, LEVELS, Case, assert_same_model, each, over

pytestmark = pytest.mark.filterwarnings("ignore::bayesnb.errors.UnseenLevelWarning")

POOLED = {"concentration": "pooled"}
CASES = {
    "parent": Case(each(LEVELS, bnb.Categorical()), POOLED | {"dependence": {"slope": "soil"}}),
    "one column": Case(
        {"soil": bnb.Categorical(**POOLED), "slope": bnb.Categorical(), COUNTS: bnb.Multinomial(**POOLED)}
    ),
    "text": Case({"note": bnb.Text()}, POOLED),
    "presences": Case({"note": bnb.Text("bernoulli")}, POOLED),
}


def expected_strength(counts):
    """The formula of the manual, with SciPy's Dirichlet-multinomial."""
    pseudo_counts = counts.sum(axis=0) + 1
    priors = 2.0 ** np.arange(-30, 15)[:, None] * pseudo_counts
    logs = np.log2(priors.mean(axis=1))
    evidence = np.prod([stats.dirichlet_multinomial.pmf(group, priors, group.sum()) for group in counts], axis=0)
    return len(pseudo_counts) * 2 ** np.average(logs, weights=evidence * stats.triang(0.5, -5, 16).pdf(logs))


def pulled(counts, centre):
    posterior = counts + expected_strength(counts) * centre
    return posterior / posterior.sum(axis=1, keepdims=True)


def test_classes_are_pulled_to_their_column_and_sites_to_their_class():
    counts = np.array([[[30, 9, 1], [4, 8, 2], [0, 1, 0]], [[5, 20, 7], [6, 18, 9], [2, 0, 0]]])
    label, site, test = np.indices(counts.shape).reshape(3, -1)
    table = pd.DataFrame({"site": site, "test": test}).astype(str)
    model = bnb.NaiveBayes("pooled", dependence={"test": "site"}).fit(table, label, counts.ravel())
    by_class = pulled(counts.sum(axis=1), (counts.sum(axis=(0, 1)) + 1) / (counts.sum() + 3))
    expected = np.array([pulled(*pair) for pair in zip(counts, by_class, strict=True)])
    assert_allclose(np.exp(model.explain(table[:9]).xs("test", level="column")).T, expected.reshape(2, -1))
    assert_allclose(np.exp(model.explain(table[:3].assign(site=None)).xs("test", level="column")).T, by_class)


def test_a_small_site_without_cases_is_no_riskier_than_the_rest():
    counts = {"site": {"ill": {"large": 100, "small": 0}, "well": {"large": 897, "small": 3}}}
    model = bnb.NaiveBayes.from_counts({"ill": 100, "well": 900}, counts, concentration="pooled")
    assert model.predict_proba([["small"]])[0, 0] < 0.1
    assert model.with_prior(concentration=1).predict_proba([["small"]])[0, 0] == pytest.approx(0.199, abs=0.001)
    assert "pooled" in str(model)


@over(CASES)
@pytest.mark.parametrize("predictive", ["posterior", "plugin"])
def test_loo_equals_refitting(case, predictive):
    X, y = case.rows(14, seed=3)
    X.iloc[0, 0] = "unique"  # A level, a parent's level or a word that goes with its row.
    weights = np.resize([1, 1, 2.5, 0.4, 1, 0, 1], 14)
    model = case.model(predictive=predictive, classes=set(y)).fit(X, y, weights)
    without = np.maximum(weights - np.eye(len(y)), 0)
    refits = [clone(model).fit(X, y, left).predict_proba(X[row : row + 1])[0] for row, left in enumerate(without)]
    scores = model.loo(X, y, weights)
    assert scores.exact
    assert_allclose(scores.proba, refits, rtol=1e-8)


@over(CASES)
def test_streams_merges_and_files_equal_one_fit(case, tmp_path):
    X, y = case.rows()
    whole, first = case.model().fit(X, y), case.model().fit(X[:10], y[:10])
    whole.save(tmp_path / "model.bnb")
    merged = first.merge(case.model().fit(X[10:], y[10:]))
    for model in (merged, first.partial_fit(X[10:], y[10:]), bnb.load(tmp_path / "model.bnb")):
        assert_same_model(model, whole, X)


def test_presences_are_pooled_alike_in_a_sparse_matrix_and_in_columns():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=30)
    X = (rng.random((30, 4)) < 0.1 + 0.25 * y[:, None]).astype(float)
    model = bnb.NaiveBayes("pooled", columns=bnb.Bernoulli())
    assert_allclose(
        model.fit(sparse.csr_array(X), y).predict_proba(sparse.csr_array(X)), model.fit(X, y).predict_proba(X)
    )


def test_columns_of_noise_nearly_drop_out():
    rng = np.random.default_rng(0)
    X, y = rng.choice(list("abcde"), (560, 20), p=[0.6, 0.2, 0.1, 0.05, 0.05]), rng.random(560) < 0.2
    spread = [bnb.NaiveBayes(prior).fit(X[:60], y[:60]).predict_proba(X[60:]).std(axis=0)[0] for prior in ("pooled", 1)]
    assert spread[0] < spread[1] / 3


@pytest.mark.parametrize(
    "make",
    [
        lambda: bnb.NaiveBayes(class_concentration="pooled"),
        lambda: bnb.NaiveBayes(columns=bnb.Categorical(concentration=bnb.ByClass({0: "pooled", 1: 1}))),
        lambda: bnb.MultinomialNB(alpha="pooled"),
    ],
)
def test_it_is_refused_where_it_has_no_meaning(make):
    with pytest.raises(bnb.InvalidValueError, match="shared by all the classes"):
        make().fit([[0], [1]], [0, 1])
