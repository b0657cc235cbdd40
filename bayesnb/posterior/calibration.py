"""What a calibrated model has learned on top of its statistics: score = ln P(class) + intercept + Σ weight · term."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

from bayesnb.families.block import Block
from bayesnb.posterior import nonnegative
from bayesnb.shapes import Classes, Floats

INTERCEPT = "(intercept)"
_TRIAL_DRAWS = 2000


@dataclass(frozen=True, eq=False)
class Calibration:
    """A Normal posterior of the coefficients: the weights, and then one intercept for each of the `classes`."""

    positions: dict[tuple[str, str], int]  # Of each weight, by the name of its view and the key of its feature.
    classes: Classes
    estimate: Float[np.ndarray, " coefficients"]
    root: Float[np.ndarray, "coefficients rank"]  # The covariance is root @ root.T.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Calibration) and self._by_name() == other._by_name()

    def _by_name(self) -> tuple[dict[tuple[str, str], float], Classes, list[float]]:
        weights = {factor: self.estimate[position] for factor, position in self.positions.items()}
        return weights, self.classes, self.intercepts(self.classes, self.estimate).tolist()

    @property
    def _count(self) -> int:
        """The number of weights."""
        return len(self.estimate) - len(self.classes)

    @cached_property
    def sd(self) -> Floats:
        """Of each weight's draws: the Normal's standard deviation, times what the bound leaves of it in a trial."""
        free = self.deviations((_TRIAL_DRAWS,), np.random.default_rng(0))
        bounded, unbounded = (self.allowed(self.estimate + free) - self.estimate).std(axis=0), free.std(axis=0)
        return (np.linalg.norm(self.root, axis=1) * bounded / np.where(unbounded > 0, unbounded, 1))[: self._count]

    def deviations(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        """Normal draws about 0, with the coefficients along a new last axis."""
        return rng.standard_normal((*shape, self.root.shape[1])) @ self.root.T

    def allowed(self, coefficients: Floats) -> Floats:
        """No weight is below 0: a negative one would turn evidence against a class into evidence for it."""
        if self.root.shape[1] == len(self.root):
            return nonnegative.projected(coefficients, self.root @ self.root[: self._count].T)
        return nonnegative.censored(coefficients, self.estimate[: self._count], self.root[: self._count])

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        """Draws of shape (coefficients, *shape)."""
        return np.moveaxis(self.allowed(self.estimate + self.deviations(shape, rng)), -1, 0)

    def weights(self, block: Block, coefficients: Floats) -> Floats:
        """A block's share of the estimate, the standard deviations or the draws."""
        return coefficients[[self.positions[block.view, feature.key] for feature in block.features]]

    def intercepts(self, classes: Classes, coefficients: Floats) -> Floats:
        """The same for some classes. One that came after the calibration has 0."""
        known = dict(zip(self.classes, coefficients[self._count :], strict=True))
        return np.array([known.get(label, np.zeros(coefficients.shape[1:])) for label in classes])
