"""Tuned kernels for columns of levels: counting them, and adding up their log probabilities."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayesnb import threads
from bayesnb.engine.cells import Cells
from bayesnb.engine.kernels import map_rows, padded, roomy
from bayesnb.engine.layout import Layout
from bayesnb.shapes import CellTable, Frequencies, Joint, Labels

_COLUMNS_A_STEP = 5  # The running sum stays in cache, and each step is still one simple loop.


def count_levels(layout: Layout, cells: Cells, labels: Labels, weights: Frequencies, classes: int) -> CellTable:
    """`categorical.summarise` for every class, stratum and factor."""
    by_copy = np.ascontiguousarray(weights.reshape(len(weights), np.prod(weights.shape[1:], dtype=int)).T)
    counts, labels = np.empty((len(by_copy), classes, layout.size)), labels.astype(np.intp)

    def count(factors: slice) -> None:
        for factor in range(factors.start, factors.stop):
            # Missing cells fall into a level in front, and missing parents into stratum 0.
            shape = (layout.strata[factor], layout.widths[factor] + 1, classes)
            groups = (cells.values[:, factor] + np.intp(1)) * classes + labels
            if cells.parents is not None:
                groups += (cells.parents[:, factor] + np.intp(1)) * (shape[1] * classes)
            for table, frequencies in zip(counts, by_copy, strict=True):
                found = np.bincount(groups, frequencies, np.prod(shape)).reshape(shape)[:, 1:]
                found[0] = found.sum(axis=0)
                table[:, layout.span(factor)] = found.reshape(-1, classes).T

    threads.for_slices(count, len(layout.widths), max(1, 2**18 // max(1, weights.size)))
    return counts.reshape(*weights.shape[1:], classes, layout.size)


def sum_at_levels(table: CellTable, layout: Layout, cells: Cells) -> Joint:
    """Each row's sum of a table's entries at its cells."""
    by_cell = padded(table.reshape(-1, layout.size).T, roomy(layout.size + 1, 256))
    shared = by_cell, layout.starts[:-1].astype(np.int32), layout.widths.astype(np.int32)
    return map_rows(_sum_at_levels, shared, cells, len(layout.widths) + by_cell.shape[1]).reshape(-1, *table.shape[:-1])


def _sum_at_levels(table: Float[Array, "cells classes"], starts: Array, widths: Array, cells: Cells) -> Array:
    places, zero = starts + cells.values, len(table) - 1
    if cells.parents is not None:
        places += widths * (cells.parents + 1)
    places = jnp.where(cells.values >= 0, places, zero).T
    steps = jnp.pad(places, ((0, -len(places) % _COLUMNS_A_STEP), (0, 0)), constant_values=zero)

    def add(total: Array, columns: Array) -> tuple[Array, None]:
        entries = (table.at[column].get(mode="promise_in_bounds", wrap_negative_indices=False) for column in columns)
        return sum(entries, total), None

    rows = len(cells.values)
    return jax.lax.scan(add, jnp.zeros((rows, table.shape[1])), steps.reshape(-1, _COLUMNS_A_STEP, rows))[0]
