"""Tuned kernels for Gaussian columns."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy import sparse

from bayesnb import threads
from bayesnb.conjugate.gaussian import Moments
from bayesnb.engine.kernels import map_rows
from bayesnb.shapes import CellTable, Floats, Frequencies, Joint, Labels

Values = Float[np.ndarray, "rows columns"]

_CACHED_ROWS = 128  # Their running totals stay in the fastest cache.
_CACHED_CELLS, _SAMPLED_ROWS = 2**19, 2000


def moments(values: Values, labels: Labels, weights: Frequencies, classes: int) -> Moments:
    """`gaussian.summarise` for every class and column: one pass about the means of a sample, and no sorting.

    If those lay too far off for the squares to keep their digits, a second pass is about the true means.
    """
    sample = slice(None, None, 1 + len(labels) // _SAMPLED_ROWS)
    centre = _about(np.zeros((classes, values.shape[1])), values[sample], labels[sample], weights[sample])[1]
    count, mean, squares = found = _about(centre, values, labels, weights)
    too_far = count * (mean - centre) ** 2 > 10 * squares
    return Moments(*(_about(mean, values, labels, weights) if too_far.any() else found))  # type: ignore[arg-type]


def _about(centre: CellTable, values: Values, labels: Labels, weights: Frequencies) -> tuple[CellTable, ...]:
    size = max(4 * len(centre), _CACHED_CELLS // values.shape[1])

    def add_up(part: slice) -> Floats:
        sums = np.zeros((3, *centre.shape))
        for rows in threads.slices(part.stop - part.start, size):
            of_rows, frequencies = labels[part][rows], weights[part][rows]
            by_class = sparse.csc_array(
                (frequencies, of_rows, np.arange(len(of_rows) + 1, dtype=np.int32)), (len(centre), len(of_rows))
            )
            gaps = centre.take(of_rows, axis=0, mode="clip")
            total, count = (
                by_class @ np.subtract(values[part][rows], gaps, out=gaps),
                np.bincount(of_rows, frequencies, len(centre))[:, None],
            )
            if np.isnan(total).any():
                missing = np.isnan(gaps)
                gaps[missing] = 0
                total, count = by_class @ gaps, by_class @ (1.0 - missing)
            sums += np.broadcast_arrays(count, total, by_class @ np.square(gaps, out=gaps))
        return sums

    count, gaps, squares = np.sum(
        threads.for_slices(add_up, len(labels), max(size, threads.even_size(len(labels)))), axis=0
    )
    shift = np.divide(gaps, count, out=np.zeros_like(gaps), where=count > 0)
    return count, np.where(count > 0, centre + shift, 0), np.maximum(squares - gaps * shift, 0)


class Bells(NamedTuple):
    """Log densities peak − power · ln(1 + d²), or without a power peak − d², for d = (x − centre) · sharpness."""

    peak: CellTable
    centre: CellTable
    sharpness: CellTable
    power: CellTable | None

    @np.errstate(over="ignore")
    def at(self, row: Floats) -> CellTable:
        """The terms of one row."""
        distance = ((row - self.centre) * self.sharpness) ** 2
        terms = self.peak - (distance if self.power is None else self.power * np.log1p(distance))
        return np.where(np.isnan(row), 0, terms)


def sum_of_bells(bells: Bells, values: Values, gaps: bool = False) -> Joint:
    """Each row's sum. Columns that share their power need one logarithm a row, whose argument may overflow.

    Allowing for `gaps` slows the kernel, so only the rows that have some are done again with it.
    """
    tables, width = (bells.centre.T, bells.sharpness.T), values.shape[1] + len(bells.peak)
    total = map_rows(_distances, tables, values, width, compound=bells.power is not None, gaps=gaps)

    def finish(rows: slice) -> None:
        distance = total[rows]
        if bells.power is not None:
            np.log1p(distance, out=distance)  # XLA's logarithm isn't vectorised.
            distance *= bells.power[:, 0]
        np.subtract(~np.isnan(values[rows]) @ bells.peak.T if gaps else bells.peak.sum(axis=1), distance, out=distance)

    threads.for_slices(finish, len(values), max(1, _CACHED_CELLS // width))
    if not gaps and (again := np.isnan(total[:, 0])).any():
        total[again] = sum_of_bells(bells, values[again], gaps=True)
    return total


def _distances(centre: Array, sharpness: Array, values: Array, *, compound: bool, gaps: bool) -> Array:
    """Σ d² over each row's cells, or Π (1 + d²) − 1, without losing the digits of small distances."""

    def include(total: Array, column: tuple[Array, Array, Array]) -> tuple[Array, None]:
        centre, sharpness, x = column
        distance = ((x - centre[:, None]) * sharpness[:, None]) ** 2
        return total + jnp.where(gaps and jnp.isnan(x), 0, distance) * (1 + total if compound else 1), None

    def of_rows(values: Array) -> Array:
        return jax.lax.scan(include, jnp.zeros((centre.shape[1], len(values))), (centre, sharpness, values.T))[0].T

    by_run = values.reshape(-1, min(_CACHED_ROWS, len(values)), values.shape[1])
    return jax.lax.map(of_rows, by_run).reshape(len(values), -1)
