"""Draws of P(class | row, θ), conditioned on the row.

In a generative model a new row is itself evidence about θ, so drawing θ from the posterior of the training rows alone
is wrong. Instead: draw the row's class from the prediction, and θ from the posterior updated with the row in it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TypeVar

import numpy as np

from bayesnb import limits
from bayesnb.data.schema import Encoded
from bayesnb.engine.kernels import chunk_size
from bayesnb.families.base import Family
from bayesnb.families.noise import Noise
from bayesnb.posterior.class_prior import ClassPrior
from bayesnb.posterior.model import Posterior
from bayesnb.posterior.training import Training
from bayesnb.threads import for_slices, slices

Result = TypeVar("Result")

_COPIES = 200
_RESAMPLED_NUMBERS = 2**24
_CACHED_NUMBERS = 2**15


@dataclass(frozen=True, eq=False)
class Resampled(Posterior):
    """The posteriors of reweighted copies of the training rows, as one in which each class stands `copies` times."""

    original: Posterior
    training: Training
    weights: np.ndarray  # (rows, copies)

    @classmethod
    def of(cls, posterior: Posterior, training: Training, draws: int, rng: np.random.Generator) -> "Resampled":
        """The Bayesian bootstrap. A row of weight w gets what its w repeats would get together."""
        cells = sum(family.statistics.count.size for family in posterior.families.values())
        copies = min(draws, _COPIES, max(20, _RESAMPLED_NUMBERS // max(cells, len(training.labels))))
        advice = "Leave out resample, or use fewer levels or words."
        limits.refuse_above(limits.TABLE_CELLS, cells * copies, "The number of cells in the resampled tables", advice)
        gammas = np.maximum(rng.standard_gamma(training.weights[:, None], (len(training.weights), copies)), 1e-300)
        return cls(
            posterior.tally, posterior.priors, posterior, training, gammas / gammas.sum(0) * training.weights.sum()
        )

    @cached_property
    def class_prior(self) -> ClassPrior:
        """P(class) in each copy."""
        counts = [np.bincount(self.training.labels, own, minlength=len(self.classes)) for own in self.weights.T]
        return ClassPrior(self.priors, self.classes, np.array(counts))

    @cached_property
    def families(self) -> dict[str, Family]:
        """Each block, refitted under all the weightings at once."""
        encoded, labels, _ = self.training
        return {
            key: own.resampled(own.tally(own.block, own.block.cells(encoded), labels, self.weights, len(self.classes)))
            for key, own in self.original.families.items()
        }


class Sampler:
    """Draws class probabilities for chunks of rows, all from the same noise."""

    def __init__(self, posterior: Posterior, draws: int, seed: int, training: Training | None = None) -> None:
        limits.refuse_many_draws(draws, len(posterior.classes))
        rng = np.random.default_rng(seed)
        self.posterior = posterior if training is None else Resampled.of(posterior, training, draws, rng)
        self.draws, self.copies = draws, len(self.posterior.class_prior.counts)
        self.noise = Noise((seed,), -(-draws // self.copies))
        self.class_prior = self.posterior.class_prior.draw(self.noise.draws, rng)
        # One uniform in each of `draws` equal strata: each is still uniform, and the classes' shares vary less.
        count = self.copies * self.noise.draws
        self.uniforms = ((rng.permutation(count) + rng.random(count)) / count).reshape(self.copies, -1)

    def map(self, encoded: Encoded, summarise: Callable[[np.ndarray, slice], Result]) -> list[Result]:
        """Apply `summarise` to each chunk's draws, of shape (rows, classes, draws), which it may overwrite."""
        size = chunk_size(encoded.rows, len(self.posterior.classes) * self.uniforms.size)
        _ = self.posterior.families
        return for_slices(lambda rows: summarise(self._probabilities(encoded.take(rows)), rows), encoded.rows, size)

    def _probabilities(self, encoded: Encoded) -> np.ndarray:
        posterior, classes = self.posterior, len(self.posterior.classes)
        if not encoded.rows:
            return np.empty((0, classes, self.draws))
        outcome, ruled_out = self._outcomes(encoded)
        label, member = (outcome, None) if len(posterior.members) == 1 else np.divmod(outcome, len(posterior.members))
        shape = (encoded.rows, classes * self.copies, self.noise.draws)
        chosen = (label[:, None] == np.arange(classes, dtype=label.dtype)[:, None, None]).reshape(shape)
        scores = reduce(
            np.logaddexp, (self._member(encoded, number, chosen, member) for number in range(len(posterior.members)))
        )
        scores = np.ascontiguousarray(scores)
        scores[ruled_out] = 0
        for rows in slices(encoded.rows, max(1, _CACHED_NUMBERS // scores[0].size)):
            scores[rows] += np.where(chosen[rows], *self.class_prior[::-1])
            _softmax(scores[rows].reshape(-1, classes, self.uniforms.size))
        return scores.reshape(encoded.rows, classes, -1)[..., : self.draws]

    def _outcomes(self, encoded: Encoded) -> tuple[np.ndarray, np.ndarray]:
        """Each draw's class and member as one number, of shape (rows, copies, draws); and the impossible rows."""
        joints = np.stack(list(self.posterior.member_joints(encoded, plugin=False)), axis=-1)
        ruled_out = np.isinf(joints).all(axis=(1, 2))
        joints[ruled_out] = self.posterior.class_prior.log_probability[:, None]
        joints = joints.reshape(encoded.rows, -1, self.copies, joints.shape[-1]).transpose(1, 3, 0, 2)
        joints = joints.reshape(-1, encoded.rows, self.copies)
        below = np.cumsum(np.exp(joints - joints.max(axis=0)), axis=0)
        outcome = np.zeros((encoded.rows, *self.uniforms.shape), dtype=np.min_scalar_type(len(below)))
        for edge in below[:-1] / below[-1]:
            outcome += self.uniforms >= edge[..., None]
        return outcome, ruled_out

    def _member(self, encoded: Encoded, number: int, chosen: np.ndarray, member: np.ndarray | None) -> np.ndarray:
        """One member's log likelihoods. The row updates only the member that was drawn, and what all members share."""
        total = None
        for branch, (key, family) in enumerate(self.posterior.families.items()):
            if key in self.posterior.members[number]:
                updated = chosen
                if member is not None and not all(key in others for others in self.posterior.members):
                    updated = chosen & np.tile(member == number, (1, len(self.posterior.classes), 1))
                terms = family.draw(
                    family.block.cells(encoded), family.block.weights, updated, self.noise.branch(branch)
                )
                total = terms if total is None else np.add(total, terms, out=total)
        return np.zeros(chosen.shape) if total is None else total


def _softmax(scores: np.ndarray) -> None:
    """Normalise over the second axis, in place."""
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
