"""Draws of P(class | row, θ), conditioned on the row.

In a generative model a new row is itself evidence about θ, so drawing θ from the posterior of the training rows alone
is wrong. Instead: draw the row's class from the prediction, and θ from the posterior updated with the row in it.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from bayesnb import limits
from bayesnb.data.schema import Encoded
from bayesnb.engine.kernels import chunk_size, kernel
from bayesnb.families.base import Drawn, Family
from bayesnb.families.noise import Noise
from bayesnb.families.special import over_classes
from bayesnb.posterior.class_prior import ClassPrior
from bayesnb.posterior.model import Posterior
from bayesnb.posterior.training import Training
from bayesnb.threads import for_slices, slices

Result = TypeVar("Result")

_CHUNK_ROWS = (8, 256)
_PREDICTED_NUMBERS = 2**21
_COPIES = 200
_RESAMPLED_NUMBERS = 2**24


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
        """Apply `summarise` to each chunk's draws, of shape (rows, classes, draws)."""
        classes = len(self.posterior.classes)
        if not encoded.rows:
            return [summarise(np.empty((0, classes, self.draws)), slice(0, 0))]
        size = chunk_size(encoded.rows, classes * self.uniforms.size, _CHUNK_ROWS)

        def of_chunk(first: int, edges: np.ndarray, ruled_out: np.ndarray, rows: slice) -> Result:
            # The last chunk is filled up with repeats, so that its kernels have a known shape.
            own = np.arange(rows.start, rows.start + size).clip(max=rows.stop - 1)
            shares = self._probabilities(encoded.take(first + own), edges[..., own], ruled_out[own]).swapaxes(0, 1)
            return summarise(
                shares[: rows.stop - rows.start, :, : self.draws], slice(first + rows.start, first + rows.stop)
            )

        results = []
        outcomes = classes * self.copies * len(self.posterior.members)
        for batch in slices(encoded.rows, max(size, _PREDICTED_NUMBERS // outcomes)):
            work = partial(of_chunk, batch.start, *self._edges(encoded.take(batch)))
            results += for_slices(work, batch.stop - batch.start, size)
        return results

    def _probabilities(self, encoded: Encoded, edges: np.ndarray, ruled_out: np.ndarray) -> np.ndarray:
        members = self.posterior.members
        # Each draw's class and member, as one number.
        outcome = np.zeros((self.copies, encoded.rows, self.noise.draws), dtype=np.min_scalar_type(len(edges) + 1))
        for edge in edges:
            outcome += (self.uniforms[:, None] >= edge[..., None]).view(np.uint8)
        if len(members) == 1:
            label, drawn = outcome, self._drawn(encoded, members[0])
        else:
            label, member = np.divmod(outcome, len(members))
            drawn = self._averaged(encoded, label, np.tile(member, (len(self.posterior.classes), 1, 1)))
        if ruled_out.any():
            drawn = Drawn(*(np.where(ruled_out[:, None], 0, own) for own in drawn))
        return kernel(_shares)(drawn, self.class_prior, label)

    def _edges(self, encoded: Encoded) -> tuple[np.ndarray, np.ndarray]:
        """Where a uniform passes from one (class, member) to the next, for each copy and row; and impossible rows."""
        joints = np.stack(list(self.posterior.member_joints(encoded, plugin=False)), axis=-1)
        ruled_out = np.isinf(joints).all(axis=(1, 2))
        joints[ruled_out] = self.posterior.class_prior.log_probability[:, None]
        joints = joints.reshape(encoded.rows, -1, self.copies, joints.shape[-1]).transpose(1, 3, 2, 0)
        joints = joints.reshape(-1, self.copies, encoded.rows)
        below = np.cumsum(np.exp(joints - joints.max(axis=0)), axis=0)
        return below[:-1] / below[-1], ruled_out

    def _drawn(self, encoded: Encoded, keys: Collection[str]) -> Drawn:
        """The sum over some blocks. Each has noise of its own."""
        families = enumerate(self.posterior.families.items())
        used = [(branch, own) for branch, (key, own) in families if key in keys and own.block.weights.any()]
        if not used:
            return Drawn(*np.zeros((2, len(self.class_prior[0]), encoded.rows, self.noise.draws)))
        parts = (
            own.draw(own.block.cells(encoded), own.block.weights, self.noise.branch(branch)) for branch, own in used
        )
        return reduce(Drawn.plus, parts)

    def _averaged(self, encoded: Encoded, label: np.ndarray, member: np.ndarray) -> Drawn:
        """The sum of the members' likelihoods. A row updates only the member that was drawn, and what all share."""
        members = self.posterior.members
        shared = set(members[0]).intersection(*members)
        chosen = (label == np.arange(len(self.posterior.classes))[:, None, None, None]).reshape(member.shape)
        each = (self._drawn(encoded, set(keys) - shared) for keys in members)
        scores = (np.where(chosen & (member == number), own.updated, own.as_it_is) for number, own in enumerate(each))
        total = reduce(np.logaddexp, scores)
        return self._drawn(encoded, shared).plus(Drawn(total, total))


def _shares(drawn: Drawn, class_prior: tuple[Array, Array], label: Array) -> Array:
    """Class probabilities of shape (classes, rows, draws), each with the updated posterior in its drawn class."""
    as_it_is, updated = (
        (own + prior[:, None]).reshape(-1, *label.shape) for own, prior in zip(drawn, class_prior, strict=True)
    )
    joints = jnp.where(label == jnp.arange(len(updated), dtype=label.dtype)[:, None, None, None], updated, as_it_is)
    shares = jnp.exp(joints - over_classes(joints, jnp.maximum))
    shares /= over_classes(shares)
    return shares.swapaxes(1, 2).reshape(len(joints), label.shape[1], -1)
