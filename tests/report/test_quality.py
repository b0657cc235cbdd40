"""Verdicts on scores that are written by hand."""

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, log_loss

from bayesnb import Scores
from bayesnb.report.quality import check_calibration, judge, share_of, tabulate_confusion


def scores_of(*groups):
    """Each group is (the probability given to 'b', rows of 'a', rows of 'b')."""
    chance = np.concatenate([[given] * (a + b) for given, a, b in groups])
    truth = np.concatenate([[0] * a + [1] * b for _, a, b in groups]).astype(int)
    with np.errstate(divide="ignore"):
        return Scores(np.log([1 - chance, chance]).T, np.array(["a", "b"]), truth, np.ones(len(truth)))


def test_a_share_has_wilsons_interval():
    z_squared = 1.6448536**2
    assert share_of(10, 10) == pytest.approx((1, 10 / (10 + z_squared), 1))
    assert share_of(0, 10) == pytest.approx((0, 0, z_squared / (10 + z_squared)))


@pytest.mark.parametrize(
    ("groups", "outcome", "useful"),
    [
        ([(0.1, 90, 10), (0.9, 10, 70)], "better", True),
        ([(0.45, 5500, 4500), (0.6, 200, 300)], "slightly", True),
        ([(0.01, 495, 5), (0.3, 70, 30)], "ranks", True),
        ([(0.3, 6, 3), (0.7, 3, 5)], "unclear", False),
        ([(0.1, 90, 10)], "no better", False),
        ([(0.3, 40, 10), (0.7, 40, 10)], "worse", False),
    ],
)
def test_the_verdict_against_guessing(groups, outcome, useful):
    verdict = judge(scores_of(*groups))
    assert (verdict.outcome, verdict.useful) == (outcome, useful)


def test_guessing_answers_the_commonest_class():
    scores = scores_of((0.1, 20, 10), (0.9, 10, 60))
    verdict = judge(scores)
    assert (verdict.commonest, verdict.hits, verdict.guess_accuracy.value) == ("b", 80, 0.7)
    assert verdict.guess.log_loss == pytest.approx(log_loss(scores.truth, [0.7] * 100))


def test_a_true_class_that_was_ruled_out_is_never_sharper():
    assert not judge(scores_of((0.0, 99, 1), (1.0, 0, 100))).sharper


@pytest.mark.parametrize(
    ("groups", "outcome"),
    [
        ([(0.75, 26, 74), (0.05, 94, 6)], "sound"),
        ([(0.75, 22_000, 78_000)], "sound"),
        ([(0.75, 35 * 3, 65 * 3), (0.05, 950, 50)], "close"),
        ([(0.95, 30, 70)], "too sure"),
        ([(0.999, 30, 970)], "too sure"),
        ([(0.65, 10, 190)], "too modest"),
        ([(0.75, 3, 7)], "unknown"),
        ([(0.99, 10, 10)], "too sure"),
        ([(1.0, 0, 200)], "sound"),
    ],
)
def test_calibration(groups, outcome):
    assert check_calibration(scores_of(*groups)).outcome == outcome


def test_thin_bands_are_pooled():
    bands = check_calibration(scores_of((0.55, 1, 1), (0.65, 0, 2), (0.75, 1, 3), (0.95, 5, 95))).bands
    found = [(band.rows, band.claimed, band.observed.value) for band in bands]
    assert found == [(8, pytest.approx(0.675), 0.75), (100, pytest.approx(0.95), 0.95)]


def test_the_confusion_table_is_scikit_learns():
    rng = np.random.default_rng(0)
    proba, truth = rng.dirichlet(np.ones(4), 300), rng.integers(3, size=300)
    results = tabulate_confusion(Scores(np.log(proba), np.arange(4), truth, np.ones(300)))
    expected = confusion_matrix(truth, proba.argmax(axis=1))
    found = [[(own.taken_for | {own.label: own.hits}).get(said, 0) for said in range(4)] for own in results]
    assert found == expected.tolist()
    assert [(own.rows, own.answered) for own in results] == list(zip(expected.sum(1), expected.sum(0), strict=True))
    assert list(results[0].taken_for.values()) == sorted(expected[0, 1:], reverse=True)
