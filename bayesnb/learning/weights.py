"""Non-negative weights on log likelihood terms, by penalised log loss."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

# Each weight is pulled toward its view's mean. How hard is left to the rows: each strength counts by its evidence.
_RIDGES = (128.0, 32.0, 8.0, 2.0, 0.5)
_PULL_ON_MEAN = 0.5  # Without it, separable classes would push every weight to infinity.
_MOST_FOR_NEWTON = 500


class Point(NamedTuple):
    """The penalised loss at some weights."""

    weights: np.ndarray
    loss: float
    slope: np.ndarray
    shares: np.ndarray  # The probability of each (member, class), for each row.


@dataclass(frozen=True)
class Problem:
    """Terms of shape (weights, members, classes, rows), with each row's class and frequency."""

    terms: np.ndarray
    log_prior: np.ndarray
    labels: np.ndarray
    frequencies: np.ndarray
    neutral: float  # The weight that rows which say nothing leave.
    views: np.ndarray  # Of each weight, numbered from 0.

    @cached_property
    def sizes(self) -> np.ndarray:
        """For each weight, how many its view has."""
        return np.bincount(self.views)[self.views]

    def at(self, weights: np.ndarray, ridge: float) -> Point:
        """Evaluate the loss."""
        flat, truth = self.terms.reshape(len(weights), -1), (slice(None), self.labels, np.arange(len(self.labels)))
        scores = (weights @ flat).reshape(self.terms.shape[1:]) + self.log_prior[:, None]
        (everything, shares), (right, right_shares) = _log_sum(scores, (0, 1)), _log_sum(scores[truth], (0,))
        errors = shares.copy()
        errors[truth] -= right_shares
        means = np.bincount(self.views, weights)[self.views] / self.sizes
        pull = ridge * (weights - means) + _PULL_ON_MEAN * (means - self.neutral) / self.sizes
        loss = self.frequencies @ (everything - right) + pull @ (weights - self.neutral)
        slope = flat @ (errors * self.frequencies).ravel() + 2 * pull
        return Point(weights, loss, slope, shares)

    def curvature(self, point: Point, ridge: float) -> np.ndarray:
        """The Fisher information plus the penalty's Hessian, which is positive definite."""
        count, of_class = len(point.weights), point.shares.sum(axis=0)
        if len(point.shares) == 1:
            slopes = self.terms[:, 0]
        else:
            slopes = np.einsum("wmcr,mcr->wcr", self.terms, point.shares / np.maximum(of_class, 1e-300))
        centred = slopes - np.einsum("wcr,cr->wr", slopes, of_class)[:, None]
        centred *= np.sqrt(of_class * self.frequencies)
        centred = centred.reshape(count, -1)
        mean = (self.views[:, None] == self.views) / self.sizes
        return centred @ centred.T + 2 * ridge * (np.eye(count) - mean) + 2 * _PULL_ON_MEAN * mean / self.sizes


def _log_sum(scores: np.ndarray, axes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The log of the sum of exponentials, and each one's share of it."""
    best = scores.max(axis=axes)
    shares = np.exp(scores - best)
    total = shares.sum(axis=axes)
    return best + np.log(total), shares / total


def best_weights(problem: Problem) -> tuple[np.ndarray, float]:
    """The weights, and their penalised loss."""
    count = len(problem.terms)
    spreads = count - 1 - problem.views.max()
    weights = np.zeros(count)
    if count > _MOST_FOR_NEWTON:
        bounds = optimize.Bounds(0, np.inf)
        found = optimize.minimize(
            lambda own: problem.at(own, _RIDGES[1])[1:3], weights, jac=True, method="L-BFGS-B", bounds=bounds
        )
        return found.x, float(found.fun)
    points, log_evidence = [], []
    for ridge in _RIDGES if spreads else _RIDGES[:1]:
        point, curvature = _newton(problem, ridge, weights)
        weights = point.weights
        points.append(point)
        # Laplace's approximation.
        log_evidence.append(-point.loss - np.linalg.slogdet(curvature)[1] / 2 + spreads * np.log(ridge) / 2)
    shares = special.softmax(log_evidence)
    return shares @ [point.weights for point in points], float(shares @ [point.loss for point in points])


def _newton(problem: Problem, ridge: float, start: np.ndarray) -> tuple[Point, np.ndarray]:
    """Newton's method. It converges to rounding, so that the order and the grouping of the rows leave no trace."""
    point = problem.at(start, ridge)
    for _ in range(100):
        curvature = problem.curvature(point, ridge)
        # The minimum of the local quadratic among weights ≥ 0, as non-negative least squares.
        root = np.linalg.cholesky(curvature + 1e-12 * np.diag(curvature.diagonal())).T
        target = root @ point.weights - np.linalg.solve(root.T, point.slope)
        step = optimize.nnls(root, target, maxiter=30 * len(target))[0] - point.weights
        if np.abs(step).max() < 1e-9:
            break
        trials = (problem.at(point.weights + step / 2**halvings, ridge) for halvings in range(40))
        better = next((trial for trial in trials if trial.loss <= point.loss * (1 + 1e-13)), None)
        if better is None:
            break
        point = better
    return point, curvature
