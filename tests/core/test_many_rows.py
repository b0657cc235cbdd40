"""Long tables take faster kernels than short ones. Both must give the same answers."""

import numpy as np
import pytest
from scipy import stats

import bayesnb as bnb
from bayesnb.posterior.intervals import bounds

ROWS = 9000


def in_short_batches(method, X):
    return np.concatenate([method(X[start : start + 3000]) for start in range(0, len(X), 3000)])


def test_gaussian_moments_survive_offsets_drift_and_gaps():
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(3, size=ROWS))
    X = rng.normal(size=(ROWS, 3)) + np.column_stack([np.full(ROWS, 1e9), np.arange(ROWS) // 4096 * 1e7, y])
    X[rng.random(ROWS) < 0.1, 2] = np.nan
    model = bnb.GaussianNB(var_smoothing=0).fit(X, y)
    np.testing.assert_allclose(model.theta_, [np.nanmean(X[y == c], axis=0) for c in range(3)], rtol=1e-12)
    np.testing.assert_allclose(model.var_, [np.nanvar(X[y == c], axis=0) for c in range(3)], rtol=1e-6)


def test_a_long_constant_column_is_ignored():
    rng = np.random.default_rng(0)
    X, y = np.column_stack([rng.normal(size=(ROWS, 2)), np.full(ROWS, 0.1)]), rng.integers(3, size=ROWS)
    model = bnb.NaiveBayes().fit(X, y, sample_weight=rng.random(ROWS))
    assert set(model.summary()["column"]) == {"(prior)", "x0", "x1"}


@pytest.mark.parametrize("predictive", ["posterior", "plugin"])
def test_one_logarithm_a_row_equals_scipy_with_gaps_and_overflow(predictive):
    rng = np.random.default_rng(0)
    train, y, query = rng.normal(size=(30, 3)), np.arange(30) % 3, rng.normal(size=(ROWS, 3))
    query[5, 1], query[8000] = np.nan, 1e90
    model = bnb.NaiveBayes(gaussian_prior="reference", predictive=predictive).fit(train, y)
    expected = []
    for own in (train[y == c] for c in range(3)):
        mean, sd = own.mean(axis=0), own.std(axis=0, ddof=1)
        density = stats.norm(mean, sd) if predictive == "plugin" else stats.t(9, mean, sd * np.sqrt(1.1))
        expected.append(np.log(1 / 3) + np.nansum(density.logpdf(query), axis=1))
    np.testing.assert_allclose(model.predict_joint_log_proba(query), np.transpose(expected), rtol=1e-12)


@pytest.mark.filterwarnings("ignore::bayesnb.errors.UnseenLevelWarning")
@pytest.mark.parametrize("params", [{"concentration": 0}, {"dependence": "tan", "calibration": "weights"}], ids=str)
def test_long_arrays_of_integer_levels_equal_short_ones(params):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=ROWS)
    X = 3 * (rng.integers(4, size=(ROWS, 17)) + y[:, None] * (np.arange(17) < 3))
    query = np.where(rng.random(X.shape) < 0.02, 100, X)
    model = bnb.NaiveBayes(columns=bnb.Categorical(), **params).fit(X, y)
    assert model.families_["x0"].levels == (0, 3, 6, 9, 12, 15)
    expected = in_short_batches(model.predict_joint_log_proba, query)
    np.testing.assert_allclose(model.predict_joint_log_proba(query), expected, rtol=1e-12)


@pytest.mark.parametrize("ordered", [False, True], ids=["shuffled", "sorted"])
@pytest.mark.parametrize(("draws", "prob"), [(1000, 0.9), (1000, 0.999), (4000, 0.8), (1000, 0.2), (777, 0.9)])
def test_bounds_are_numpys_quantiles(draws, prob, ordered):
    sample = np.random.default_rng(0).random((50, 2, draws))
    sample = np.sort(sample) if ordered else sample
    expected = np.quantile(sample, [(1 - prob) / 2, (1 + prob) / 2], axis=-1)
    np.testing.assert_allclose(bounds(sample, np.median(sample, axis=-1), prob), expected, rtol=1e-9)


@pytest.mark.parametrize("draws", [1000, 2000, 777])
def test_bounds_shift_to_a_point_in_a_tail(draws):
    sample = np.random.default_rng(0).permuted(np.tile(np.arange(float(draws)), (4, 1)), axis=1)
    last, width = draws - 1, 0.9 * (draws - 1)
    lower, upper = bounds(sample, np.array([-1.0, 10, last - 10, last + 1]), 0.9)
    np.testing.assert_allclose(lower, [-1, 10, last - 10 - width, last - width])
    np.testing.assert_allclose(upper, [width, 10 + width, last - 10, last + 1])


def test_many_classes_draw_and_leave_out_as_few_do():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 12
    X = rng.normal(size=(60, 2)) + y[:, None] / 3
    model = bnb.NaiveBayes().fit(X, y)
    np.testing.assert_allclose(model.sample_proba(X[:4], 4000).mean(axis=0), model.predict_proba(X[:4]), atol=0.015)
    refitted = bnb.NaiveBayes().fit(X[1:], y[1:]).predict_proba(X[:1])
    np.testing.assert_allclose(model.loo(X, y).proba[:1], refitted, rtol=1e-9)
