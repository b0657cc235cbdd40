"""The uncertainty of a mean or a proportion over scored rows: the Bayesian bootstrap, under a proper prior."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from bayesnb.shapes import Floats, Places

DRAWS = 2_000
JEFFREYS = 0.5  # The prior's imagined rows on each side of a proportion.
_GROUPS = 128


class Estimate(NamedTuple):
    """A number and its interval."""

    value: float
    lower: float
    upper: float


def tails(prob: float) -> Floats:
    """The quantiles between which an interval of this mass lies."""
    return np.array([1 - prob, 1 + prob]) / 2


def bounded(value: float, lower: float, upper: float) -> Estimate:
    """An estimate inside its interval, which the prior keeps from reaching 0 or 1 by itself."""
    return Estimate(float(value), float(np.fmin(lower, value)), float(np.fmax(upper, value)))


def from_draws(value: float, draws: Floats, prob: float) -> Estimate:
    """An estimate with the interval of its posterior draws."""
    return bounded(value, *np.quantile(draws, tails(prob)))


def proportion(hits: float, misses: float, prob: float) -> Estimate:
    """A share with Jeffreys' interval, by which 12 of 12 is no certainty. Without rows it is NaN, from 0 to 1."""
    if hits + misses == 0:
        return Estimate(np.nan, 0.0, 1.0)
    return bounded(hits / (hits + misses), *betaincinv(hits + JEFFREYS, misses + JEFFREYS, tails(prob)))


def dirichlet(concentration: Floats, draws: int, rng: np.random.Generator) -> Floats:
    """Draws of the shares along the last axis. The draws go on a new first one."""
    gammas = rng.standard_gamma(concentration, (draws, *concentration.shape)) + np.finfo(float).tiny
    return gammas / gammas.sum(axis=-1, keepdims=True)


def mean_draws(
    values: Floats, weights: Floats, ends: tuple[float, float], prior: float, rng: np.random.Generator
) -> Floats:
    """Posterior draws of a mean. The prior is that many rows at each of two ends, for extremes not yet seen."""
    groups = alike(values)
    rows, sums = np.bincount(groups, weights), np.bincount(groups, weights * values)
    return dirichlet(np.append(rows, [prior, prior]), DRAWS, rng) @ np.append(sums / rows, ends)


def alike(values: Floats) -> Places:
    """Number the groups of values that are close in both rank and size, from the lowest up.

    A sum of Dirichlet weights is a Dirichlet weight, so a group can stand for its rows, and draws cost no more for a
    million rows than for a few hundred.
    """
    distinct, groups = np.unique(values, return_inverse=True)
    if len(distinct) <= 2 * _GROUPS:
        return groups
    steps = np.linspace(0, 1, _GROUPS)
    edges = np.sort([*np.quantile(values, steps), *distinct[0] + steps * np.ptp(distinct)])
    return np.unique(np.searchsorted(edges, distinct), return_inverse=True)[1][groups]


def as_table(estimates: Mapping[Any, Estimate], index: str) -> pd.DataFrame:
    """The form in which every estimate is published."""
    names = pd.Index(list(estimates), name=index)
    return pd.DataFrame(list(estimates.values()), names, ["estimate", "lower", "upper"], dtype=float)
