"""What a calibrated model has learned on top of its statistics: score = ln P(class) + intercept + Σ weight · term."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float
from scipy import special

from bayesnb.families.block import Block
from bayesnb.shapes import Classes, Floats

INTERCEPT = "(intercept)"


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

    def _censored(self) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of each weight's Normal, censored at 0."""
        count = len(self.estimate) - len(self.classes)
        scale = np.linalg.norm(self.root[:count], axis=1)
        z = np.divide(self.estimate[:count], scale, out=np.zeros(count), where=scale > 0).clip(max=40)
        below, density = special.ndtr(-z), np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        lift = density - z * below
        return self.estimate[:count] + scale * lift, scale * np.sqrt(1 - below - lift * (z + lift))

    @cached_property
    def _shrinkage(self) -> float:
        """Censoring only ever raises a weight, which would make draws surer than predictions.

        This factor brings their mean nearest to the estimate, in the posterior's own metric, so a weight counts by how
        much it moves the scores. It stops at a half, so that weights which are all near 0 keep their uncertainty.
        """
        means = self._censored()[0]
        both = np.column_stack([self.estimate[: len(means)], means])
        target, raised = np.linalg.lstsq(self.root[: len(means)], both)[0].T
        return float(np.clip(target @ raised / (raised @ raised), 0.5, 1)) if raised.any() else 1.0

    @property
    def sd(self) -> Floats:
        """The standard deviation of each weight's draws."""
        return self._shrinkage * self._censored()[1]

    def deviations(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        """Normal draws about 0, with the coefficients along a new last axis."""
        return rng.standard_normal((*shape, self.root.shape[1])) @ self.root.T

    def allowed(self, coefficients: Floats) -> Floats:
        """No weight is below 0: a negative one would turn evidence against a class into evidence for it."""
        is_weight = np.arange(len(self.estimate)) < len(self.estimate) - len(self.classes)
        return np.where(is_weight, self._shrinkage * coefficients.clip(0), coefficients)

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        """Draws of shape (coefficients, *shape)."""
        return np.moveaxis(self.allowed(self.estimate + self.deviations(shape, rng)), -1, 0)

    def weights(self, block: Block, coefficients: Floats) -> Floats:
        """A block's share of the estimate, the standard deviations or the draws."""
        return coefficients[[self.positions[block.view, feature.key] for feature in block.features]]

    def intercepts(self, classes: Classes, coefficients: Floats) -> Floats:
        """The same for some classes. One that came after the calibration has 0."""
        known = dict(zip(self.classes, coefficients[len(coefficients) - len(self.classes) :], strict=True))
        return np.array([known.get(label, np.zeros(coefficients.shape[1:])) for label in classes])
