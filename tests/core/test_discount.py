"""`discount`, beyond the law that it equals smaller weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesnb as bnb
from tests.core.cases import FIXED, LEARNED, assert_same_model


def test_a_discounted_model_is_a_power_prior():
    case = FIXED["mixed"]
    X, y = case.rows()
    old, new = case.model().fit(X[:30], y[:30]), case.model().fit(X[30:], y[30:])
    assert_same_model(old.discount(0.3).merge(new), case.model().fit(X, y, np.repeat([0.3, 1], [30, 15])), X)


def test_a_long_stream_follows_a_drift_far_from_zero():
    X, y = 1e9 + np.arange(120.0)[:, None], np.arange(120) % 2
    model = bnb.GaussianNB().fit(X[:4], y[:4])
    for start in range(4, 120, 4):
        model = model.discount(0.5).partial_fit(X[start : start + 4], y[start : start + 4])
    weights = 0.5 ** (29 - np.arange(120) // 4)
    assert_allclose(model.theta_[0] - 1e9, np.average(np.arange(0, 120, 2), weights=weights[::2]), rtol=1e-7)
    assert_allclose(model.var_[0], np.cov(np.arange(0, 120, 2), aweights=weights[::2], ddof=0), rtol=1e-5)


def test_learned_settings_stay():
    case = LEARNED["tan"]
    model = case.model().fit(*case.rows())
    discounted = model.discount(0.1)
    assert (discounted.parents_, discounted.families_) == (model.parents_, model.families_)


@pytest.mark.parametrize("factor", [0, -0.5, 1.01, np.nan, "half", True, None])
def test_a_factor_out_of_range(factor):
    with pytest.raises(bnb.BayesNBError, match="factor"):
        bnb.NaiveBayes().fit([["a"], ["b"]], [0, 1]).discount(factor)
