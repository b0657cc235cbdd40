"""Draws of P(class | row, θ), conditioned on the row.

In a generative model a new row is itself evidence about θ, so drawing θ from the posterior of the training rows alone
is wrong. Instead: draw the row's class from the prediction, and θ from the posterior updated with the row in it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayesnb import limits
from bayesnb.data.schema import Encoded
from bayesnb.engine.kernels import chunk_size, run
from bayesnb.engine.variates import Variates
from bayesnb.families.base import Drawn
from bayesnb.posterior.bootstrap import Resampled
from bayesnb.posterior.model import Posterior
from bayesnb.posterior.training import Training
from bayesnb.shapes import DrawnWeights, Floats, Mask, Places
from bayesnb.threads import for_slices, slices

Result = TypeVar("Result")

_CHUNK_ROWS = (8, 256)
_PREDICTED_NUMBERS = 2**21


class Sampler:
    """Draws class probabilities for chunks of rows, all from the same variates."""

    def __init__(self, posterior: Posterior, draws: int, seed: int, training: Training | None = None) -> None:
        limits.refuse_many_draws(draws, len(posterior.classes))
        rng = np.random.default_rng(seed)
        self.posterior = posterior if training is None else Resampled.of(posterior, training, draws, rng)
        copies = self.posterior.class_prior.counts.shape[:-1]
        self.draws, self.variates = draws, Variates((seed,), -(-draws // np.prod(copies, dtype=int)))
        self.weights, intercepts = _draw_calibration(
            posterior, (*copies, self.variates.draws), np.random.default_rng([seed, 1])
        )
        self.class_prior = tuple(
            logs + intercepts for logs in self.posterior.class_prior.draw(self.variates.draws, rng)
        )
        # One uniform in each of `draws` equal strata: each is still uniform, and the classes' shares vary less.
        count = np.prod(copies, dtype=int) * self.variates.draws
        self.uniforms = ((rng.permutation(count) + rng.random(count)) / count).reshape(*copies, -1)

    def map(self, encoded: Encoded, summarise: Callable[[Floats, slice], Result]) -> list[Result]:
        """Apply `summarise` to each chunk's draws, of shape (rows, classes, draws)."""
        classes = len(self.posterior.classes)
        if not encoded.rows:
            return [summarise(np.empty((0, classes, self.draws)), slice(0, 0))]
        size = chunk_size(encoded.rows, classes * self.uniforms.size, _CHUNK_ROWS)

        def of_chunk(first: int, edges: Floats, ruled_out: Mask, rows: slice) -> Result:
            # The last chunk is filled up with repeats, so that its kernel has a known shape.
            filled = np.arange(rows.start, rows.start + size).clip(max=rows.stop - 1)
            variates = replace(self.variates, row_classes=cache(partial(_classes, edges[..., filled], self.uniforms)))
            drawn = self.posterior.likelihood.draw(encoded.take(first + filled), self.weights, variates)
            if ruled_out[rows].any():
                drawn = Drawn(*np.where(ruled_out[filled, None], 0, drawn))
            shares = run(_probabilities, drawn, self.class_prior, edges[..., filled], self.uniforms).swapaxes(0, 1)
            return summarise(
                shares[: rows.stop - rows.start, :, : self.draws], slice(first + rows.start, first + rows.stop)
            )

        results = []
        for batch in slices(encoded.rows, max(size, _PREDICTED_NUMBERS // self.posterior.class_prior.counts.size)):
            work = partial(of_chunk, batch.start, *self._edges(encoded.take(batch)))
            results += for_slices(work, batch.stop - batch.start, size)
        return results

    def _edges(self, encoded: Encoded) -> tuple[Floats, Mask]:
        """Where a uniform passes from one class to the next, of shape (*copies, classes, rows); and impossible rows."""
        log_prior = self.posterior.class_prior.log_probability + self.posterior.intercepts
        joint = self.posterior.likelihood.log_likelihood(encoded, plugin=False) + log_prior
        ruled_out = np.isinf(joint).reshape(encoded.rows, -1).all(axis=1)
        joint[ruled_out] = log_prior
        below = np.exp(joint - joint.max(axis=-1, keepdims=True)).cumsum(axis=-1)
        return np.moveaxis(below / below[..., -1:], 0, -1), ruled_out


def _draw_calibration(
    posterior: Posterior, shape: tuple[int, ...], rng: np.random.Generator
) -> tuple[dict[str, DrawnWeights], Floats]:
    """Each block's weights, and intercepts of shape (*copies, classes, draws). Each draw has its own."""
    calibration, ones = posterior.calibration, (1,) * len(shape)
    if calibration is None:
        return {key: weights.reshape(-1, 1, *ones) for key, weights in posterior.weights.items()}, np.zeros(1)
    drawn = calibration.draw(shape, rng)
    weights = {key: calibration.weights(fitted.block, drawn)[..., None, :] for key, fitted in posterior.blocks.items()}
    return weights, np.moveaxis(calibration.intercepts(posterior.classes, drawn), 0, -2)


def _probabilities(
    drawn: Drawn, class_prior: tuple[Array, Array], edges: Array, uniforms: Array
) -> Float[Array, "classes rows draws"]:
    """The class probabilities, each under parameters that have learned the row in its drawn class."""
    if uniforms.ndim > 1:
        by_copy = jax.vmap(_probabilities, out_axes=2)(drawn, class_prior, edges, uniforms)
        return by_copy.reshape(*by_copy.shape[:2], -1)
    lower = jnp.concatenate([jnp.zeros_like(edges[:1]), edges[:-1]])
    chosen = (lower[..., None] <= uniforms) & (uniforms < edges[..., None])
    without_row, with_row = (terms + prior[:, None] for terms, prior in zip(drawn, class_prior, strict=True))
    return jax.nn.softmax(jnp.where(chosen, with_row, without_row), axis=0)


def _classes(edges: Floats, uniforms: Floats) -> Places:
    """The class that `_probabilities` chooses, for a family in which one class's row moves the others too."""
    return (edges[..., :-1, :, None] <= uniforms[..., None, None, :]).sum(axis=-3)
