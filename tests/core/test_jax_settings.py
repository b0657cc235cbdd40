"""A user's own JAX settings change no result, and stay as they are."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import bayesnb as bnb
from tests.storage.examples import EXAMPLES

STRICT = {
    "jax_debug_nans": True,
    "jax_debug_infs": True,
    "jax_numpy_dtype_promotion": "strict",
    "jax_numpy_rank_promotion": "raise",
    "jax_transfer_guard": "disallow",
}


@pytest.fixture
def make_strict():
    """Set them for the whole process, so that they reach the threads too."""
    before = {name: getattr(jax.config, name) for name in STRICT}

    def set_all(settings=STRICT):
        for name, value in settings.items():
            jax.config.update(name, value)

    yield set_all
    after = {name: getattr(jax.config, name) for name in STRICT}
    set_all(before)
    assert after == STRICT


def answers(model, X, y):
    model = clone(model).fit(X, y)
    interval, resampled = model.predict_interval(X, draws=20), model.sample_proba(X, draws=20, resample=(X, y))
    summary = model.summary().select_dtypes("number")
    return interval.proba, interval.lower, resampled, model.loo(X, y).proba, model.explain(X), summary


@pytest.mark.parametrize("name", ["plain", "auto", "bernoulli-nb"])
def test_the_same_answers(name, make_strict):
    expected = answers(*EXAMPLES[name])
    make_strict()
    for found, wanted in zip(answers(*EXAMPLES[name]), expected, strict=True):
        assert_array_equal(found, wanted)


def test_a_jax_array_of_many_rows(make_strict):
    X, y = np.random.default_rng(0).normal(size=(20_000, 4)).astype(np.float32), np.arange(20_000) % 2
    expected, on_device = bnb.NaiveBayes().fit(X, y).predict_proba(X), jax.device_put((X, y))
    make_strict()
    assert_array_equal(bnb.NaiveBayes().fit(*on_device).predict_proba(on_device[0]), expected)


@pytest.mark.slow
def test_arviz_and_the_mcmc_check(make_strict):
    X, y = [[1.0], [2.0], [None], [5.0], [7.0], [6.0]], [0, 0, 0, 1, 1, 1]
    model = bnb.NaiveBayes().fit(X, y)
    expected = model.to_arviz(X, y, draws=5).log_likelihood["y"]
    make_strict()
    assert_array_equal(model.to_arviz(X, y, draws=5).log_likelihood["y"], expected)
    assert model.check_mcmc(X, y, progress=False).passed


def test_settings_of_a_block():
    expected = answers(*EXAMPLES["plain"])[0]
    with jax.debug_nans(True), jax.numpy_dtype_promotion("strict"), jax.transfer_guard("disallow_explicit"):
        assert_array_equal(answers(*EXAMPLES["plain"])[0], expected)
