"""Cuts, trees, calibration weights and the "auto" concentration."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special
from sklearn.metrics import log_loss, mutual_info_score

import bayesnb as bnb
from tests.core.cases import FIXED, LABELS, LEARNED, MIXED, forest, over
from tests.core.oracle import Oracle


@pytest.mark.parametrize(("family", "bins"), [(bnb.Binned(bins=4), 4), (bnb.Binned(), 6)])
def test_quantile_bins_hold_equal_shares(family, bins):
    values = np.random.default_rng(0).lognormal(size=216)
    model = bnb.NaiveBayes(columns=family).fit(values[:, None], [0, 1] * 108)
    cuts = model.families_["x0"].cuts
    assert np.bincount(np.digitize(values, cuts)).tolist() == [216 // bins] * bins
    assert model.partial_fit([[-5.0], [1e6]], [0, 1]).families_["x0"].cuts == cuts


def test_a_column_with_few_values_keeps_them_apart():
    values = np.array([0] * 97 + [1, 2, 2])
    cuts = bnb.NaiveBayes(columns=bnb.Binned()).fit(values[:, None], [0, 1] * 50).families_["x0"].cuts
    assert np.digitize([0, 1, 2], cuts).tolist() == [0, 1, 2]


@pytest.mark.parametrize("seed", range(4))
def test_the_tree_has_the_most_conditional_information(seed):
    rng = np.random.default_rng(seed)
    y, X = rng.integers(2, size=200), rng.integers(3, size=(200, 4))
    for column in range(1, 4):
        X[:, column] = np.where(rng.random(200) < 0.4, (X[:, rng.integers(column)] + y) % 3, X[:, column])
    information = {
        frozenset([f"x{i}", f"x{j}"]): sum(
            np.mean(y == c) * mutual_info_score(X[y == c, i], X[y == c, j]) for c in (0, 1)
        )
        for i, j in combinations(range(4), 2)
    }
    trees = [set(edges) for edges in combinations(information, 3) if len(frozenset.union(*edges)) == 4]
    parents = bnb.NaiveBayes(columns=bnb.Categorical(), dependence="tan").fit(X, y).parents_
    assert set(map(frozenset, parents.items())) == max(trees, key=lambda edges: sum(map(information.get, edges)))


@pytest.mark.parametrize("dependence", ["tan", "aode"])
def test_a_learned_dependence_bins_only_undeclared_numbers(dependence):
    model = bnb.NaiveBayes(columns={"girth": bnb.Gaussian()}, dependence=dependence).fit(*FIXED["aode"].rows())
    assert [type(own) for own in model.families_.values()] == [bnb.Binned, bnb.Gaussian, *[bnb.Categorical] * 2]


def test_an_unseen_parent_is_like_a_missing_one():
    case = FIXED["super-parent"]
    X, y = case.rows()
    with pytest.warns(bnb.UnseenLevelWarning):
        found = case.model().fit(X, y).predict_joint_log_proba(X[:9].assign(soil="peat"))
    assert_allclose(found, Oracle(X, y, case.columns).log_joint(X[:9].assign(soil=None)))


def weights_of(model, plain, query):
    """Each column's weight: how its term compares with the same term of an uncalibrated model."""
    ratios = (model.explain(query).drop("(intercept)", level="column") / plain.explain(query)).droplevel(
        ["row", "term"]
    )
    assert_allclose(ratios.loc["(prior)"], 1)
    ratios = ratios.drop("(prior)").stack().groupby("column", sort=False)
    assert_allclose(ratios.min(), ratios.max())
    return ratios.mean().to_numpy()


@pytest.fixture(scope="module")
def left_out_terms():
    """Rows, and the log loss of their leave-one-out terms as a function of the weights, at the best intercepts."""
    X, y = forest(60, gaps=0)
    oracles = [Oracle(X.drop(row), np.delete(y, row), MIXED) for row in range(60)]
    terms = np.array(
        [[[own.term(X.loc[row], key, label) for key in MIXED] for label in LABELS] for row, own in enumerate(oracles)]
    )

    def loss(weights):
        def given(intercepts):
            logs = special.log_softmax(terms @ np.broadcast_to(weights, 6) + intercepts, axis=1)
            return intercepts @ intercepts / 2 - logs[y[:, None] == LABELS].sum()

        return optimize.minimize(given, np.zeros(3), tol=1e-9).fun

    return X[list(MIXED)], y, loss


def test_the_temperature_minimises_the_log_loss_of_left_out_terms(left_out_terms):
    X, y, loss = left_out_terms
    model, plain = (bnb.NaiveBayes(columns=MIXED, calibration=own).fit(X, y) for own in ("temperature", None))
    assert_allclose(weights_of(model, plain, X[:5]), optimize.minimize_scalar(loss).x, atol=0.02)


def test_weights_lie_between_one_temperature_and_the_free_minimum(left_out_terms):
    X, y, loss = left_out_terms
    model, plain = (bnb.NaiveBayes(columns=MIXED, calibration=own).fit(X, y) for own in ("weights", None))
    weights, free = weights_of(model, plain, X[:5]), optimize.minimize(loss, np.ones(6), bounds=[(0, None)] * 6)
    assert weights.min() >= 0
    assert 0 < weights.std() < free.x.std()
    assert free.fun < loss(weights) < optimize.minimize_scalar(loss).fun
    assert_allclose(model.score_samples(X), plain.score_samples(X))
    assert model.log_evidence_ == pytest.approx(plain.log_evidence_)


@over({name: LEARNED[name] for name in ("temperature", "weights", "stacked", "auto-concentration")})
def test_a_given_class_prior_is_applied_after_the_learning(case):
    X, y = case.rows()
    given = {"ash": 0.9, "birch": 0.07, "cedar": 0.03}
    shift = case.model(class_prior=given).fit(X, y).predict_joint_log_proba(X)
    shift -= case.model().fit(X, y).predict_joint_log_proba(X)
    assert_allclose(shift, np.tile(np.log(3 * np.array(list(given.values()))), (45, 1)), atol=1e-9)


def test_the_auto_concentration_has_the_least_left_out_log_loss():
    X, y = FIXED["text"].rows()
    model = FIXED["text"].model(concentration="auto").fit(X, y)

    def loss(concentration):
        return FIXED["text"].model(concentration=concentration).fit(X, y).loo(X, y).log_loss

    assert loss(model.concentration_) <= min(map(loss, np.geomspace(0.002, 50, 15))) + 1e-4
    assert model.concentration == "auto"


def test_auto_naive_bayes_learns_what_the_plain_model_cannot():
    rng = np.random.default_rng(0)
    y, flips, sign = rng.integers(2, size=(3, 2000))
    humps = (2 * sign - 1) * np.where(y, np.abs(rng.normal(size=2000)), rng.normal(1, 0.1, 2000))
    X = pd.DataFrame({"a": flips == 1, "b": flips ^ y ^ (rng.random(2000) < 0.2) == 1, "humps": humps})
    models = (bnb.NaiveBayes(), bnb.AutoNaiveBayes())
    plain, auto = (log_loss(y[1000:], own.fit(X[:1000], y[:1000]).predict_proba(X[1000:])) for own in models)
    assert plain > 0.65
    assert auto < 0.35


@pytest.mark.parametrize(
    "model",
    [
        bnb.AutoNaiveBayes(),
        bnb.NaiveBayes(dependence="tan", calibration="temperature"),
        bnb.NaiveBayes(dependence="tan", concentration="auto"),
    ],
    ids=repr,
)
@pytest.mark.slow
def test_a_tree_picked_from_noise_is_not_believed(model):
    rng = np.random.default_rng(0)
    X, y = rng.choice(list("abc"), (1200, 60)), rng.integers(2, size=1200)
    assert log_loss(y[200:], model.fit(X[:200], y[:200]).predict_proba(X[200:])) < np.log(2) + 0.06
