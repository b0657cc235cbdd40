"""From probabilities and costs to actions."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bayesnb as bnb
from tests.core.cases import FIXED, LABELS

LOSS = np.array([[0, 1, 9], [2, 0, 9], [1, 1, 0]])


@pytest.fixture(scope="module")
def model():
    return FIXED["gaussian"].model().fit(*FIXED["gaussian"].rows())


@pytest.fixture(scope="module")
def query():
    return FIXED["gaussian"].rows(16, seed=1)[0]


def test_the_default_loss_gives_predict(model, query):
    decision, proba = model.decide(query), model.predict_proba(query)
    assert_array_equal(decision.action, model.predict(query))
    assert_allclose(decision.risk, 1 - proba)
    assert decision.overall_risk == pytest.approx(1 - proba.max(axis=1).mean())
    assert decision.certainty is None


def test_a_loss_matrix_is_by_action_then_class(model, query):
    decision, risk = model.decide(query, LOSS), model.predict_proba(query) @ LOSS.T
    assert_allclose(decision.risk, risk)
    assert_array_equal(decision.action, LABELS[risk.argmin(axis=1)])
    assert decision.overall_risk == pytest.approx(risk.min(axis=1).mean())


def test_a_frame_is_matched_by_name_and_may_add_an_action(model, query):
    loss = pd.DataFrame(1 - np.eye(3), LABELS, LABELS)
    loss.loc["review"] = 0.35
    expected = np.where(model.predict_proba(query).max(axis=1) < 0.65, "review", model.predict(query))
    assert 0 < np.mean(expected == "review") < 1
    assert_array_equal(model.decide(query, loss.iloc[::-1, [1, 2, 0]]).action, expected)


def test_a_polars_loss_is_matched_by_name(model, query):
    loss = pl.DataFrame(LOSS, schema=LABELS.tolist(), orient="row").select(LABELS[::-1].tolist())
    assert_allclose(model.decide(query, loss).risk, model.predict_proba(query) @ LOSS.T)


def test_numeric_classes_stay_numbers_beside_a_named_action():
    model = bnb.NaiveBayes().fit([["a"], ["a"], ["b"], ["b"]], [0, 0, 1, 1])
    loss = pd.DataFrame([[0, 1], [1, 0], [0.3, 0.3]], index=[0, 1, "review"])
    assert model.decide([["a"], [None], ["b"]], loss).action.tolist() == [0, "review", 1]


def test_each_row_may_have_its_own_stakes(model, query):
    loss = np.random.default_rng(0).uniform(size=(16, 3, 3))
    decision = model.decide(query, loss, draws=500, seed=4)
    risk = (loss * model.predict_proba(query)[:, None]).sum(axis=-1)
    assert_allclose(decision.risk, risk)
    best = (loss * model.sample_proba(query, draws=500, seed=4)[:, :, None]).sum(axis=-1).argmin(axis=-1)
    assert_allclose(decision.certainty, (best == risk.argmin(axis=1)).mean(axis=0))


def test_certainty_is_the_posterior_chance_that_the_action_is_best():
    model = bnb.NaiveBayes().fit([["a"]] * 10, [0] * 8 + [1] * 2)
    decision = model.decide([[None]], [[0, 4], [1, 0]], draws=20_000)
    assert decision.action.tolist() == [1]
    assert decision.certainty[0] == pytest.approx(stats.beta(3, 9).sf(1 / 5), abs=0.012)
