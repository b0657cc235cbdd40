"""The calibration and the concentration, chosen by the log loss of exact leave-one-out terms."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import optimize

from bayesnb.learning.leave_one_out import LeaveOneOut
from bayesnb.learning.weights import Problem, solve
from bayesnb.posterior.calibration import Calibration
from bayesnb.posterior.factors import Structure
from bayesnb.shapes import Classes

_FLOOR = 1e4  # A term further below its row's best is as good as impossible, and must stay finite.


def calibrate(held_out: LeaveOneOut, method: str, classes: Classes) -> Calibration:
    """Learn the weights and the intercepts."""
    positions = weight_positions(_factors(held_out.structure), method)
    return Calibration(positions, classes, *solve(regression(held_out, positions))[:2])


def best_concentration(held_out: LeaveOneOut, *, with_temperature: bool) -> float:
    """The λ of least leave-one-out log loss. If weights will follow, it needn't be the one to curb overconfidence."""
    positions = weight_positions(_factors(held_out.structure), "temperature")

    def loss(exponent: float) -> float:
        trial = held_out.with_concentration(10.0**exponent)
        if with_temperature:
            return solve(regression(trial, positions)).loss
        return -trial.training.weights @ trial.log_probabilities().clip(-_FLOOR)

    grid = np.linspace(-3, 2, 11)
    losses = np.array([loss(exponent) for exponent in grid])
    best = min(grid[losses <= losses.min() + 1e-9], key=abs)
    around = (max(best - 0.5, grid[0]), min(best + 0.5, grid[-1]))
    refined = optimize.minimize_scalar(loss, bounds=around, method="bounded", options={"xatol": 0.02})
    return float(f"{10 ** (refined.x if refined.fun < losses.min() - 1e-9 else best):.3g}")


def _factors(structure: Structure) -> Iterator[tuple[str, str]]:
    return ((part.name, factor.feature) for part in structure.parts for factor in part.factors)


def weight_positions(factors: Iterable[tuple[str, str]], method: str | None) -> dict[tuple[str, str], int]:
    """Which weight each (view, feature) takes. AODE's members share a column's weight."""
    return {
        factor: 0 if method == "temperature" else position for position, factor in enumerate(dict.fromkeys(factors))
    }


def regression(held_out: LeaveOneOut, positions: dict[tuple[str, str], int]) -> Problem:
    """The leave-one-out terms that each weight multiplies. Factors that `positions` doesn't name are left out."""
    (_, labels, frequencies), offset = held_out.training, held_out.log_prior.clip(-_FLOOR)
    terms = np.zeros((max(positions.values(), default=0) + 1, *offset.shape[:2], len(labels)))
    for block, member, rows, found in held_out.terms():
        for factor, feature in enumerate(block.features):
            if (position := positions.get((block.view, feature.key))) is not None:
                terms[position, slice(None) if member is None else member][..., rows] += found[..., factor]
    best = terms.max(axis=(1, 2), keepdims=True)
    terms -= np.where(np.isfinite(best), best, 0)
    names = list({position: view for (view, _), position in positions.items()}.values()) or [""]
    views = np.unique(names, return_inverse=True)[1]
    return Problem(
        terms.clip(-_FLOOR, out=terms), offset, labels, frequencies, 1 / len(held_out.structure.views), views
    )
