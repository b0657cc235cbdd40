"""Weights on the factors, and the concentration, chosen by the log loss of exact leave-one-out terms."""

from dataclasses import replace

import numpy as np
from scipy import optimize

from bayesnb.learning.rehearsal import Rehearsal
from bayesnb.learning.weights import Problem, best_weights
from bayesnb.posterior.structure import Structure

_FLOOR = 1e4  # A term further below its row's best is as good as impossible, and must stay finite.


def calibrated(rehearsal: Rehearsal, method: str) -> Structure:
    """The model's structure, with learned weights."""
    structure = rehearsal.tally.structure
    slots = _weight_slots(structure, method)
    weights = best_weights(_problem(rehearsal, slots))[0].tolist()
    views = (
        tuple(factor._replace(weight=weights[slots[number, factor.feature]]) for factor in view)
        for number, view in enumerate(structure.views)
    )
    return replace(structure, views=tuple(views))


def best_concentration(rehearsal: Rehearsal, *, with_temperature: bool) -> float:
    """The λ of least leave-one-out log loss. If weights will follow, it needn't be the one to curb overconfidence."""
    slots = _weight_slots(rehearsal.tally.structure, "temperature")

    def loss(exponent: float) -> float:
        trial = rehearsal.with_concentration(10.0**exponent)
        if with_temperature:
            return best_weights(_problem(trial, slots))[1]
        return -trial.training.weights @ trial.log_probabilities().clip(-_FLOOR)

    grid = np.linspace(-3, 2, 11)
    losses = np.array([loss(exponent) for exponent in grid])
    best = min(grid[losses <= losses.min() + 1e-9], key=abs)
    around = (max(best - 0.5, grid[0]), min(best + 0.5, grid[-1]))
    refined = optimize.minimize_scalar(loss, bounds=around, method="bounded", options={"xatol": 0.02})
    return float(f"{10 ** (refined.x if refined.fun < losses.min() - 1e-9 else best):.3g}")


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


def _problem(rehearsal: Rehearsal, slots: dict[tuple[int, str], int]) -> Problem:
    """The leave-one-out terms that each weight multiplies."""
    structure, (_, labels, weights) = rehearsal.tally.structure, rehearsal.training
    members = len(structure.views) if structure.averaged else 1
    terms = np.zeros((max(slots.values()) + 1, members, len(rehearsal.tally.classes), len(labels)))
    for view, feature, rows, own in rehearsal.terms():
        terms[slots[view, feature], view * structure.averaged][:, rows] += own.T
    best = terms.max(axis=(1, 2), keepdims=True)
    terms = np.maximum(terms - np.where(np.isfinite(best), best, 0), -_FLOOR)
    views = np.array(list({slot: view * (not structure.averaged) for (view, _), slot in slots.items()}.values()))
    neutral = members / len(structure.views)
    return Problem(terms, rehearsal.log_prior.clip(-_FLOOR), labels, weights, neutral, views)
