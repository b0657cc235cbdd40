"""ROC and decision curves show the numbers of `Scores`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score, roc_curve

import bayesnb as bnb
from bayesnb import plots


@pytest.fixture(scope="module")
def scores():
    rng = np.random.default_rng(0)
    chance = rng.random(400)
    truth = (rng.random(400) < chance) * 1
    return bnb.Scores(np.log([1 - chance, chance]).T, np.array(["no", "yes"]), truth, np.ones(400))


def test_the_roc_curve_is_scikit_learns_inside_a_band_around_the_true_one(scores):
    ax = plots.roc(scores)
    assert_allclose(ax.lines[-1].get_xydata().T, roc_curve(scores.truth, scores.proba[:, 1])[:2])
    assert f"AUC {roc_auc_score(scores.truth, scores.proba[:, 1]):.2f}" in ax.get_title()
    thresholds, [band] = np.linspace(0.1, 0.9, 17), ax.collections[0].get_paths()
    true_curve = np.transpose([(1 - thresholds) ** 2, 1 - thresholds**2])
    assert band.contains_points(true_curve).mean() > 0.7
    assert not band.contains_points(true_curve - [0, 0.2]).any()


def test_the_roc_curve_of_loo_has_a_yes_or_no_tests_one_corner():
    X = pd.DataFrame({"test": np.repeat(["pos", "neg", "pos", "neg"], [30, 10, 15, 45])})
    y = np.repeat(["ill", "well"], [40, 60])
    ax = plots.roc(bnb.NaiveBayes().fit(X, y).loo(X, y), "ill")
    assert_allclose(ax.lines[-1].get_xydata(), [[0, 0], [0.25, 0.75], [1, 1]])


def test_the_decision_curve_is_the_net_benefit(scores):
    table = scores.net_benefit("yes", [0.1, 0.3, 0.5])
    model, everyone, no_one = (line.get_ydata() for line in plots.decision_curve(scores, "yes", [0.5, 0.1, 0.3]).lines)
    assert_allclose([model, everyone], table[["estimate", "treat_all"]].T)
    assert not any(no_one)


def test_curves_that_would_mislead_are_refused(scores):
    others = bnb.Scores(scores.log_proba, scores.classes, scores.truth, 1.0 + scores.truth)
    with pytest.raises(bnb.InvalidValueError, match="not equally common"):
        plots.decision_curve({"here": scores, "there": others}, thresholds=[0.2, 0.4])
    with pytest.raises(bnb.InvalidValueError, match="Name one of 0, 1, 2"):
        plots.roc(bnb.Scores(np.log(np.full((3, 3), 1 / 3)), np.arange(3), np.arange(3), np.ones(3)))
