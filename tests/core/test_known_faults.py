"""Faults that users have reported in other naive Bayes libraries, each cut down to a small input."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.metrics import log_loss

import bayesnb as bnb
from tests.core.cases import FIXED, GIVEN, assert_same_model, forest, over

Y = [0, 0, 1, 1]


def counts_model(X, y, **params):
    return bnb.NaiveBayes(columns=bnb.Multinomial(), **params).fit(X, y)


def test_an_unseen_level_is_skipped_with_one_warning():
    model = bnb.NaiveBayes(columns=bnb.Categorical()).fit([[0, 0], [1, 0], [1, 1], [1, 1]], Y)
    with pytest.warns(bnb.UnseenLevelWarning) as caught:
        proba = model.predict_proba([[2, 0], [3, 7], [2, 0]])
    assert_allclose(proba[:, 0], [3 / 4, 1 / 2, 3 / 4])
    assert [own.filename for own in caught] == [__file__]


def test_a_row_of_gaps_gets_the_priors_interval():
    X, y = forest(10, gaps=0)
    model = FIXED["mixed"].model().fit(X, y)
    interval = model.predict_interval([[None] * 7], draws=20_000)
    alpha = np.array([5, 4, 4])
    assert_allclose(interval.proba[0], alpha / 13)
    assert_allclose([interval.lower[0], interval.upper[0]], stats.beta(alpha, 13 - alpha).interval(0.9), atol=0.01)


@over(FIXED, without=("gaussian-reference", "gaussian-mle"))
def test_a_column_missing_for_a_whole_class_stays_finite(case):
    X, y = case.rows()
    X.loc[y == "ash", case.names[0]] = None
    interval = case.model().fit(X, y).predict_interval(case.rows(12, gaps=0)[0], draws=100)
    assert np.isfinite([interval.proba, interval.lower, interval.upper]).all()


@pytest.mark.parametrize(
    ("family", "predictive"),
    [
        (bnb.Categorical([1, 2, 3, 4]), np.log(1 / 4)),
        (bnb.Categorical([1, 2, 3, 4], concentration=0), np.log(1 / 4)),
        (bnb.Binned([1, 2]), np.log(1 / 3)),
        (bnb.Bernoulli(), np.log(1 / 2)),
        (bnb.Gaussian(GIVEN), stats.t.logpdf(2, 4, 1, np.sqrt(3 * 1.5 / (2 * 0.5)))),
        (bnb.Poisson(2, 3), stats.nbinom.logpmf(2, 2, 3 / 4)),
    ],
)
def test_a_class_without_a_column_uses_the_prior_predictive(family, predictive):
    model = bnb.NaiveBayes(columns=family).fit([[None], [None], [2], [3]], Y)
    assert model.predict_joint_log_proba([[2]])[0, 0] == pytest.approx(np.log(1 / 2) + predictive)


def test_a_stream_of_single_rows():
    X, y = forest(18, gaps=0.2)
    X, y = X.iloc[np.argsort(y)], np.sort(y)
    model, whole = (bnb.NaiveBayes(columns={"note": bnb.Text(), "nests": bnb.Poisson()}) for _ in range(2))
    for row in range(18):
        model.partial_fit(X[row : row + 1], y[row : row + 1])
        assert_allclose(model.predict_proba(X[: row + 1]).sum(axis=1), 1)
    assert_same_model(model, whole.fit(X, y), X)


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e9), (1e60, 0), (1e-60, 0)])
@pytest.mark.parametrize("predictive", ["posterior", "plugin"])
def test_units_change_no_probability(factor, offset, predictive):
    X, y = FIXED["gaussian"].rows()
    X = (X * 1024).round() / 1024  # So that the offset itself rounds nothing.
    changed = X.assign(height=X.height * factor + offset)
    plain, other = (bnb.NaiveBayes(predictive=predictive).fit(own, y) for own in (X, changed))
    assert_allclose(other.predict_proba(changed), plain.predict_proba(X), atol=1e-6)
    assert_allclose(other.loo(changed, y).proba, plain.loo(X, y).proba, atol=1e-6)
    assert_allclose(other.predict_interval(changed).lower, plain.predict_interval(X).lower, atol=1e-5)


@pytest.mark.parametrize(
    ("X", "y", "weights"),
    [
        ([[1], [1], [2], [3]], Y, None),
        ([[1], [2], [3]], [0, 1, 1], None),
        ([[1], [1], [2], [3]], Y, [0.2, 0.3, 1, 1]),
    ],
    ids=["equal values", "one row", "less than one row"],
)
def test_a_class_without_spread(X, y, weights):
    model = bnb.NaiveBayes().fit(X, y, weights)
    assert np.isfinite(model.predict_log_proba([[1], [2.5], [1e6]])).all()
    assert model.predict([[1]]).tolist() == [0]


@pytest.mark.parametrize(("family", "constant"), [(bnb.Gaussian(), 0.1), (bnb.Poisson(), 0)])
def test_a_constant_column_is_as_if_absent(family, constant):
    X, y = FIXED["gaussian"].rows(300)
    without = bnb.NaiveBayes().fit(X[["height"]], y)
    model = bnb.NaiveBayes(columns={"girth": family}).fit(X.assign(girth=constant), y)
    assert_same_model(model, without, X[:9].assign(girth=1e6))


def test_five_thousand_columns_do_not_underflow():
    X = np.random.default_rng(0).normal(size=(8, 5000)) + np.array(Y * 2)[:, None]
    model = bnb.NaiveBayes().fit(X, Y * 2)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert np.isfinite(model.predict_log_proba(X)).all()
    assert model.predict_log_proba(X).min() < -1000


@pytest.mark.parametrize("predictive", ["posterior", "plugin"])
def test_a_document_of_a_hundred_thousand_words_does_not_underflow(predictive):
    model = bnb.NaiveBayes(columns=bnb.Text(), predictive=predictive).fit(["a b", "a a", "b c", "c c"], Y)
    document = ["a a a b " * 25_000]
    interval = model.predict_interval(document)
    assert interval.proba.sum() == pytest.approx(1)
    assert np.isfinite([model.predict_log_proba(document), interval.lower, interval.upper]).all()


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_feature_never_seen_on(form):
    model = bnb.NaiveBayes(columns=bnb.Bernoulli()).fit(form([[0], [0], [0], [0]]), [0, 0, 0, 1])
    assert model.predict_proba(form([[1]]))[0, 0] == pytest.approx(6 / 11)


def test_one_class():
    X = [[1.0], [2.0], [4.0], [5.0]]
    model = bnb.NaiveBayes().fit(X, [1, 1, 1, 1])
    interval = model.predict_interval(X)
    for found in (model.predict_proba(X), interval.lower, interval.upper, model.loo(X, [1] * 4).proba):
        assert found.tolist() == [[1.0]] * 4


def test_a_declared_class_with_no_rows():
    model = counts_model([[1, 0], [1, 0]], [0, 0], classes=[0, 1])
    assert_allclose(model.predict_proba([[0, 1]]), [[3 / 5, 2 / 5]])


def test_an_undeclared_label_is_not_credited_to_another():
    model = counts_model([[1, 0], [0, 1]], [0, 1], classes=[0, 1])
    with pytest.raises(bnb.InvalidValueError, match="label 2"):
        model.partial_fit([[1, 0], [5, 5]], [0, 2])
    assert_allclose(model.predict_proba([[1, 0]]), [[2 / 3, 1 / 3]])


@pytest.mark.parametrize("predictive", ["posterior", "plugin"])
def test_no_smoothing_gives_exact_zeros(predictive):
    X = [[2, 0], [0, 2]]
    model = counts_model(X, [0, 1], concentration=0, predictive=predictive)
    interval = model.predict_interval(X)
    for found in (model.predict_proba(X), interval.lower, interval.upper):
        assert found.tolist() == [[1, 0], [0, 1]]


def test_a_fixed_class_prior_may_be_off_by_rounding():
    model = counts_model(np.eye(10), range(10), class_prior=dict.fromkeys(range(10), 0.1))
    assert_allclose(model.predict_proba(np.zeros((1, 10))), 0.1)


@pytest.mark.parametrize(("prior", "message"), [({0: -0.1, 1: 1.1}, "-0.1"), ({0: 0.4, 1: 0.5}, "sum to 0.9")])
def test_a_fixed_class_prior_must_be_probabilities(prior, message):
    with pytest.raises(bnb.InvalidValueError, match=message):
        counts_model(np.eye(2), [0, 1], class_prior=prior)


@pytest.mark.parametrize(("predictive", "expected"), [("posterior", 26 / 27), ("plugin", 1024 / 1025)])
def test_a_repeated_word_is_not_fresh_evidence(predictive, expected):
    model = counts_model([[3, 1], [1, 3]], [0, 1], predictive=predictive)
    assert model.predict_proba([[10, 0]])[0, 0] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("weighting", ["count", "tfidf"])
def test_unknown_words_give_the_class_prior(weighting):
    model = bnb.NaiveBayes(columns=bnb.Text(weighting=weighting)).fit(["a b", "a", "c d e"], [0, 0, 1])
    assert_allclose(model.predict_proba(["x y z", "", " ?! "]), [[3 / 5, 2 / 5]] * 3)


def test_why_this_class():
    terms = counts_model([[3, 1], [1, 3]], [0, 1], predictive="plugin").explain([[1, 0]])
    assert_allclose(terms.loc[0, "counts", "x0"], np.log([2 / 3, 1 / 3]))


def test_costly_misses():
    model = counts_model(np.eye(3), range(3), class_prior={0: 0.6, 1: 0.3, 2: 0.1})
    decision = model.decide([[0, 0, 0]], loss=[[0, 1, 20], [1, 0, 20], [1, 1, 0]])
    assert_allclose(decision.risk, [[2.3, 2.6, 0.9]])
    assert decision.action.tolist() == [2]


@pytest.mark.parametrize(
    ("dependence", "expected"),
    [({1: 0}, 11 / 12), (bnb.SuperParent("x1"), 11 / 12), ("tan", 11 / 12), ("aode", 11 / 12), (None, 1 / 2)],
)
def test_interacting_columns(dependence, expected):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = bnb.NaiveBayes(columns=bnb.Categorical(), dependence=dependence).fit(X * 10, y * 10)
    assert_allclose(model.predict_proba(X)[range(4), y], expected)


@pytest.mark.parametrize("calibration", ["weights", "temperature"])
def test_copied_columns_do_not_inflate_confidence(calibration):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=4000)
    single = rng.normal(y)[:, None]

    def held_out(X, **params):
        return log_loss(y[2000:], bnb.NaiveBayes(**params).fit(X[:2000], y[:2000]).predict_proba(X[2000:]))

    copies = np.tile(single, 10)
    assert held_out(copies) > held_out(single) + 0.5
    assert held_out(copies, calibration=calibration) == pytest.approx(held_out(single), abs=0.01)


@pytest.mark.parametrize("estimator", [bnb.NaiveBayes, bnb.AutoNaiveBayes])
def test_an_identifier_gets_a_warning(estimator):
    X = pd.DataFrame({"ticket": [f"T{row}" for row in range(1000)], "deck": ["a", "b"] * 500})
    with pytest.warns(bnb.BayesNBWarning, match=r"'ticket'.*\"drop\".*Text\(\)") as caught:
        estimator().fit(X, Y * 250)
    assert len(caught) == 1
