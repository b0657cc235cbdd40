"""Normal draws of coefficients, made to respect that the first few, the weights, are at least 0."""

import numpy as np
from jaxtyping import Float
from scipy import special

from bayesnb.shapes import Floats

Coefficients = Float[np.ndarray, "*draws coefficients"]

_STEPS, _PENALTY, _RELAXATION = 40, 3.0, 1.7


def projected(draws: Coefficients, covariance: Float[np.ndarray, "coefficients weights"]) -> Coefficients:
    """The nearest allowed point to each draw, in the Normal's own metric.

    A weight that is raised to 0 lowers those of the columns that say the same, so the scores hardly move. One exact
    solution a draw would take seconds, so over-relaxed ADMM steps solve them all at once.
    """
    count, found = covariance.shape[1], draws.copy()
    outside = (draws[..., :count] < 0).any(axis=-1)
    slack = np.diag(covariance.diagonal().clip(min=1e-300) / _PENALTY)
    gain = np.linalg.solve(covariance[:count] + slack, covariance.T)
    start = nearest = draws[outside]
    state = start[:, :count].copy()  # Its positive part is the bounded point, and its negative part the multiplier.
    for _ in range(_STEPS):
        nearest = start + (np.abs(state) - start[:, :count]) @ gain
        state += _RELAXATION * (nearest[:, :count] - state.clip(0))
    nearest[:, :count] = state.clip(0)
    found[outside] = nearest
    return found


def censored(draws: Coefficients, weights: Floats, root: Float[np.ndarray, "weights rank"]) -> Coefficients:
    """For a covariance that is known in only a few directions, which have no room for a projection.

    Setting negative weights to 0 raises their mean, so all are scaled by the factor that brings it nearest to the
    estimate. That stops at a half, so that weights which are all near 0 keep their uncertainty.
    """
    scale = np.linalg.norm(root, axis=1)
    z = np.divide(weights, scale, out=np.zeros_like(scale), where=scale > 0).clip(max=40)
    means = weights + scale * (np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) - z * special.ndtr(-z))
    target, raised = np.linalg.lstsq(root, np.column_stack([weights, means]))[0].T
    factor = np.clip(target @ raised / (raised @ raised), 0.5, 1) if raised.any() else 1.0
    return np.where(np.arange(draws.shape[-1]) < len(weights), factor * draws.clip(0), draws)
