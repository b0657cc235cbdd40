"""Normal draws of coefficients, made to respect that the first few, the weights, are at least 0."""

import numpy as np
from jaxtyping import Float

Coefficients = Float[np.ndarray, "*draws coefficients"]

_STEPS, _PENALTY, _RELAXATION = 40, 3.0, 1.7


def nearest_nonnegative(draws: Coefficients, covariance: Float[np.ndarray, "coefficients weights"]) -> Coefficients:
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
