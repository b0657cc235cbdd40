"""Tuned kernels for long tables of Gaussian columns without parents."""

from functools import partial, reduce

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayesnb import threads
from bayesnb.conjugate import gaussian
from bayesnb.conjugate._arithmetic import ratio
from bayesnb.conjugate.gaussian import Moments
from bayesnb.engine.kernels import chunk_size, elementwise, map_rows, padded, run
from bayesnb.shapes import CellTable, Frequencies, Joint, Labels

Values = Float[np.ndarray, "rows columns"]

_CACHED_ROWS = 64  # Their running totals stay in the fastest cache.


def moments(values: Values, labels: Labels, weights: Frequencies, classes: int) -> Moments:
    """`gaussian.summarise` for every class and column, in one pass over the rows and without sorting them."""
    size = max(16, chunk_size(len(labels), values.shape[1], (4096, 16384)))

    def fold(part: slice) -> Moments:
        running = Moments(*np.zeros((3, classes, values.shape[1])))
        for chunk in threads.slices(part.stop - part.start, size):
            running = run(_add_rows, running, [padded(array[part][chunk], size) for array in (values, weights, labels)])
        return running

    parts = threads.for_slices(fold, len(labels), max(size, -(-len(labels) // threads.WORKERS)))
    return reduce(partial(elementwise, gaussian.merge), parts)


def _add_rows(running: Moments, rows: list[Array]) -> Moments:
    """One pass about the running mean, and a second about the rows' own if the first lay too far to keep its digits."""
    row_of = partial(jax.lax.dynamic_index_in_dim, keepdims=False, allow_negative_indices=False)
    power = np.arange(3)[:, None]

    def about(centre: Array) -> Moments:
        def add(sums: Array, row: list[Array]) -> tuple[Array, None]:
            values, weight, label = row
            gaps = values - row_of(centre, label)
            terms = weight * jnp.where(power == 0, 1, jnp.where(power == 1, gaps, gaps**2))
            grown = row_of(sums, label) + jnp.where(jnp.isnan(values), 0, terms)
            return jax.lax.dynamic_update_index_in_dim(sums, grown, label, 0, allow_negative_indices=False), None

        count, gaps, squares = jax.lax.scan(add, jnp.zeros((len(centre), 3, centre.shape[1])), rows)[0].swapaxes(0, 1)
        shift = ratio(gaps, count)
        return Moments(count, centre + shift, jnp.maximum(squares - gaps * shift, 0))

    rough = about(running.mean)
    too_far = rough.count * (rough.mean - running.mean) ** 2 > 10 * rough.squares
    return gaussian.merge(running, jax.lax.cond(too_far.any(), about, lambda _: rough, rough.mean))


def sum_of_bells(
    peak: CellTable,
    centre: CellTable,
    sharpness: CellTable,
    power: Float[np.ndarray, " classes"] | None,
    values: Values,
) -> Joint:
    """Each row's sum of peak − power · ln(1 + d²), or without a power of peak − d², for d = (x − centre) · sharpness.

    Columns that share their power need one logarithm a row, not one a cell. The product under it may overflow.
    """
    return map_rows(_sum_of_bells, (peak.T, centre.T, sharpness.T, power), values, values.shape[1] + len(peak))


def _sum_of_bells(peak: Array, centre: Array, sharpness: Array, power: Array | None, values: Array) -> Array:
    def include(total: Array, column: tuple[Array, Array, Array]) -> tuple[Array, None]:
        centre, sharpness, x = column
        distance = jnp.where(jnp.isnan(x), 0, ((x - centre[:, None]) * sharpness[:, None]) ** 2)
        # (1 + total)(1 + distance) − 1, without losing the digits of small distances.
        return total + distance * (1 if power is None else 1 + total), None

    def of_rows(values: Array) -> Array:
        return jax.lax.scan(include, jnp.zeros((peak.shape[1], len(values))), (centre, sharpness, values.T))[0].T

    by_run = values.reshape(-1, min(_CACHED_ROWS, len(values)), values.shape[1])
    total = jax.lax.map(of_rows, by_run).reshape(len(values), -1)
    peaks = jax.lax.cond(
        jnp.isnan(values.sum()),
        lambda: jnp.where(jnp.isnan(values), 0.0, 1.0) @ peak,
        lambda: jnp.broadcast_to(peak.sum(axis=0), total.shape),
    )
    return peaks - (total if power is None else power * jnp.log1p(total))
