"""How well a probability sorts the rows of one class above the rest: the AUC and the ROC curve."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from bayesnb.analysis.bootstrap import JEFFREYS, Estimate, alike, dirichlet, from_draws, mean_draws, tails
from bayesnb.errors import InvalidValueError
from bayesnb.shapes import Floats, Mask, Places

_PRIOR = JEFFREYS / 2  # The two sides share it.
_CURVES, _GRID = 1_000, 201


def auc(
    chance: Floats,
    positive: Mask,
    weights: Floats,
    fold: Places,
    prob: float,
    rng: np.random.Generator,
) -> Estimate:
    """The share of pairs of a positive and a negative row, within a fold, that are in the right order.

    It is the mean of each positive row's share of right pairs, and of each negative row's too. To first order its
    error is the sum of the errors of those two means.
    """
    right, pairs = np.zeros((2, len(chance)))
    for number in np.unique(fold):
        inside = fold == number
        right[inside], pairs[inside] = _pairs(chance[inside], positive[inside], weights[inside])
    if not pairs.any():
        raise InvalidValueError("There are too few rows to compare any two that one model scored, as an AUC does.")
    value = weights @ right / (weights @ pairs)
    draws = -value
    for side in (positive & (pairs > 0), ~positive & (pairs > 0)):
        shares = weights[side] * pairs[side] / np.average(pairs[side], weights=weights[side])
        draws = draws + mean_draws(right[side] / pairs[side], shares, (0, 1), _PRIOR, rng)
    return from_draws(value, draws.clip(0, 1), prob)


def _pairs(chance: Floats, positive: Mask, weights: Floats) -> tuple[Floats, Floats]:
    """How many of each row's pairs are in the right order, with a tie as half, and how many it has."""
    rank = np.unique(chance, return_inverse=True)[1]
    positives, negatives = np.bincount(rank, weights * positive), np.bincount(rank, weights * ~positive)
    negatives_below = negatives.cumsum() - negatives / 2
    positives_above = positives[::-1].cumsum()[::-1] - positives / 2
    right = np.where(positive, negatives_below[rank], positives_above[rank])
    return right, np.where(positive, negatives.sum(), positives.sum())


def roc(
    chance: Floats, positive: Mask, weights: Floats, prob: float, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The curve's corners, and an interval on the true positive rate at each of a grid of false positive rates."""
    false, true, _ = roc_curve(positive, chance, sample_weight=weights)
    step = alike(-chance)
    # Each class has a prior row's share above all the scores, and one below.
    counts = np.array([[_PRIOR, *np.bincount(step, weights * side), _PRIOR] for side in (~positive, positive)])
    grid = np.linspace(0, 1, _GRID)
    curves = [np.interp(grid, *rates) for rates in dirichlet(counts, _CURVES, rng).cumsum(axis=2)]
    lower, upper = np.quantile(curves, tails(prob), axis=0)
    seen = np.interp(grid, false, true)
    band = {"false": grid, "lower": np.minimum(lower, seen), "upper": np.maximum(upper, seen)}
    return pd.DataFrame({"false": false, "true": true}), pd.DataFrame(band)
