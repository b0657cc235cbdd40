"""Weights on the factors, and the concentration, chosen by the log loss of exact leave-one-out terms."""

import numpy as np
from scipy import optimize

from bayesnb.learning.leave_one_out import LeaveOneOut
from bayesnb.learning.weights import Problem, best_weights
from bayesnb.posterior.calibration import Calibration
from bayesnb.posterior.factors import Structure

_FLOOR = 1e4  # A term further below its row's best is as good as impossible, and must stay finite.


def calibrate(held_out: LeaveOneOut, method: str) -> Calibration:
    """Learn the weights."""
    positions = _positions(held_out.structure, method)
    weights = best_weights(_problem(held_out, positions))[0].tolist()
    return Calibration({factor: weights[position] for factor, position in positions.items()})


def best_concentration(held_out: LeaveOneOut, *, with_temperature: bool) -> float:
    """The λ of least leave-one-out log loss. If weights will follow, it needn't be the one to curb overconfidence."""
    positions = _positions(held_out.structure, "temperature")

    def loss(exponent: float) -> float:
        trial = held_out.with_concentration(10.0**exponent)
        if with_temperature:
            return best_weights(_problem(trial, positions))[1]
        return -trial.training.weights @ trial.log_probabilities().clip(-_FLOOR)

    grid = np.linspace(-3, 2, 11)
    losses = np.array([loss(exponent) for exponent in grid])
    best = min(grid[losses <= losses.min() + 1e-9], key=abs)
    around = (max(best - 0.5, grid[0]), min(best + 0.5, grid[-1]))
    refined = optimize.minimize_scalar(loss, bounds=around, method="bounded", options={"xatol": 0.02})
    return float(f"{10 ** (refined.x if refined.fun < losses.min() - 1e-9 else best):.3g}")


def _positions(structure: Structure, method: str) -> dict[tuple[str, str], int]:
    """Which weight each (view, feature) takes. AODE's members share a column's weight."""
    factors = dict.fromkeys((part.name, factor.feature) for part in structure.parts for factor in part.factors)
    return {factor: 0 if method == "temperature" else position for position, factor in enumerate(factors)}


def _problem(held_out: LeaveOneOut, positions: dict[tuple[str, str], int]) -> Problem:
    """The leave-one-out terms that each weight multiplies."""
    structure, (_, labels, frequencies), log_prior = held_out.structure, held_out.training, held_out.log_prior
    terms = np.zeros((max(positions.values()) + 1, len(structure.members) or 1, len(log_prior), len(labels)))
    for block, member, rows, found in held_out.terms():
        for factor, feature in enumerate(block.features):
            terms[positions[block.view, feature.key], slice(None) if member is None else member][..., rows] += found[
                ..., factor
            ]
    best = terms.max(axis=(1, 2), keepdims=True)
    terms = np.maximum(terms - np.where(np.isfinite(best), best, 0), -_FLOOR)
    views = np.unique(
        list({position: view for (view, _), position in positions.items()}.values()), return_inverse=True
    )[1]
    return Problem(terms, log_prior.clip(-_FLOOR), labels, frequencies, 1 / len(structure.views), views)
