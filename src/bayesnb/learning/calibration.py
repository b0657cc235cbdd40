"""Weights on the factors, and the concentration, chosen by the log loss of exact leave-one-out terms."""

from dataclasses import replace

import numpy as np
from scipy import optimize

from bayesnb.learning.weights import Problem, best_weights
from bayesnb.posterior.model import Posterior
from bayesnb.posterior.structure import Structure
from bayesnb.posterior.training import Training

_FLOOR = 1e4  # A term further below its row's best is as good as impossible, and must stay finite.
_MOST_TERMS, _MOST_ROWS, _LEAST_ROWS = 2**24, 200_000, 500


def calibrated(posterior: Posterior, training: Training, method: str) -> Structure:
    """The posterior's structure, with learned weights."""
    structure = posterior.tally.structure
    posterior, training = _for_learning(posterior, training)
    slots = _weight_slots(structure, method)
    weights = best_weights(_problem(posterior, training, slots))[0].tolist()
    views = (
        tuple(factor._replace(weight=weights[slots[number, factor.feature]]) for factor in view)
        for number, view in enumerate(structure.views)
    )
    return replace(structure, views=tuple(views))


def best_concentration(posterior: Posterior, training: Training, *, with_temperature: bool) -> float:
    """The λ of least leave-one-out log loss. If weights will follow, it needn't be the one to curb overconfidence."""
    posterior, training = _for_learning(posterior, training)
    slots = _weight_slots(posterior.tally.structure, "temperature")

    def loss(exponent: float) -> float:
        trial = replace(posterior, priors=replace(posterior.priors, concentration=10.0**exponent))
        if with_temperature:
            return best_weights(_problem(trial, training, slots))[1]
        logs = trial.normalised(trial.joint(training.encoded, left_out=training.left_out), log=True, quiet=True)
        return -training.weights @ logs[np.arange(len(logs)), training.labels].clip(-_FLOOR)

    grid = np.linspace(-3, 2, 11)
    losses = np.array([loss(exponent) for exponent in grid])
    best = min(grid[losses <= losses.min() + 1e-9], key=abs)
    around = (max(best - 0.5, grid[0]), min(best + 0.5, grid[-1]))
    refined = optimize.minimize_scalar(loss, bounds=around, method="bounded", options={"xatol": 0.02})
    return float(f"{10 ** (refined.x if refined.fun < losses.min() - 1e-9 else best):.3g}")


def _for_learning(posterior: Posterior, training: Training) -> tuple[Posterior, Training]:
    """A bounded number of rows, at their own class frequencies: weights would fight a given class prior."""
    factors = sum(map(len, posterior.tally.structure.views))
    sample = training.at_most(int(np.clip(_MOST_TERMS // (factors * len(posterior.classes)), _LEAST_ROWS, _MOST_ROWS)))
    tally = posterior.tally if sample is training else posterior.tally.counted(*sample)
    return Posterior(tally, replace(posterior.priors, class_prior=None)), sample


def _weight_slots(structure: Structure, method: str) -> dict[tuple[int, str], int]:
    """Which weight each (view, feature) takes. AODE's members share a column's weight."""
    owners = {
        (number, factor.feature): None
        if method == "temperature"
        else (number * (not structure.averaged), factor.feature)
        for number, view in enumerate(structure.views)
        for factor in view
    }
    numbering = {owner: slot for slot, owner in enumerate(dict.fromkeys(owners.values()))}
    return {key: numbering[owner] for key, owner in owners.items()}


def _problem(posterior: Posterior, training: Training, slots: dict[tuple[int, str], int]) -> Problem:
    """The leave-one-out terms that each weight multiplies."""
    structure = posterior.tally.structure
    shape = (max(slots.values()) + 1, len(posterior.members), len(posterior.classes), len(training.labels))
    terms = np.zeros(shape)
    for number, view in enumerate(posterior.tally.plan.views):
        for family in map(posterior.families.__getitem__, view):
            own = family.score(family.block.cells(training.encoded), None, posterior.plugin, training.left_out)
            for factor, feature in enumerate(family.block.features):
                terms[slots[number, feature.key], number * structure.averaged] += own[:, factor].T
    best = terms.max(axis=(1, 2), keepdims=True)
    terms = np.maximum(terms - np.where(np.isfinite(best), best, 0), -_FLOOR)
    neutral = 1 if structure.averaged else 1 / len(structure.views)
    return Problem(
        terms, posterior.class_prior.log_probability.clip(-_FLOOR), training.labels, training.weights, neutral
    )
