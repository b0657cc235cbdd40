"""Where to cut a measurement into bins."""

import numpy as np


def quantile_cuts(values: np.ndarray, weights: np.ndarray, bins: int | None = None) -> tuple[float, ...]:
    """Cuts between neighbouring values that give the bins about equal weight."""
    points, where = np.unique(values, return_inverse=True)
    mass = np.bincount(where, weights)
    bins = bins or int(np.clip(round(np.cbrt(mass.sum())), 3, 16))
    if len(points) <= bins:
        gaps = np.arange(len(points) - 1)
    else:
        below = np.cumsum(_capped(mass, bins))
        targets = below[-1] * np.arange(1, bins) / bins
        nearest = np.searchsorted((below[:-1] + below[1:]) / 2, targets)
        gaps = np.unique(np.minimum(nearest, len(points) - 2))
    low, high = points[gaps], points[gaps + 1]
    middle = (low + high) / 2
    return tuple(np.where(middle > low, middle, high).tolist())


def _capped(mass: np.ndarray, bins: int) -> np.ndarray:
    """Each value's weight, capped at one bin's share, so that a spike at 0 takes one bin and leaves the others."""
    heaviest = np.sort(mass)[::-1]
    lighter = np.cumsum(heaviest[::-1])[::-1]
    shares = lighter[:bins] / np.arange(bins, 0, -1)
    return np.minimum(mass, shares[np.argmax(heaviest[:bins] <= shares)])
