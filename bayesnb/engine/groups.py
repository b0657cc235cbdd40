"""The statistics of many groups of rows, from a family's `summarise` and `merge` alone."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayesnb.engine.cells import Cells
from bayesnb.engine.kernels import chunk_size, elementwise, padded, run
from bayesnb.engine.layout import Layout
from bayesnb.shapes import Frequencies, Labels, Places
from bayesnb.threads import for_slices, slices

Statistics = Any  # The family's own NamedTuple, with a table in each field.

_RUN = 32  # Rows of one group that are summarised together.
_MOST_SUMMARIES = 2**21


class Summariser(NamedTuple):
    """A family's two verbs."""

    summarise: Callable[[Array, Array], object]
    merge: Callable[..., object]


def by_stratum(
    of_groups: Callable[..., Statistics],
    layout: Layout,
    cells: Cells,
    labels: Labels,
    weights: Frequencies,
    classes: int,
) -> Statistics:
    """Tables of shape (*copies, classes, cells), for factors of one number a cell. `of_groups` is a `by_group`."""
    whole = of_groups(cells.values, labels, weights, classes)
    tables = jax.tree.map(lambda table: np.where(layout.stratum == 0, table[..., layout.factor], 0), whole)
    if cells.parents is None:
        return tables
    by_parent: dict[tuple[int, bytes], list[int]] = {}
    for factor in np.flatnonzero(layout.strata > 1):
        by_parent.setdefault((layout.strata[factor] - 1, cells.parents[:, factor].tobytes()), []).append(int(factor))
    for (levels, _), children in by_parent.items():
        parent = cells.parents[:, children[0]]
        groups = np.where(parent >= 0, labels * levels + parent, -1)
        found = of_groups(cells.values[:, children], groups, weights, classes * levels)
        places = layout.starts[children] + 1 + np.arange(levels)[:, None]
        for table, part in zip(tables, found, strict=True):
            table[..., places] = part.reshape(*table.shape[:-1], *places.shape)
    return tables


def by_group(
    verbs: Summariser, values: Float[np.ndarray, "rows columns"], groups: Places, weights: Frequencies, count: int
) -> Statistics:
    """Tables of shape (*copies, groups, columns). A cell that is NaN, and a row of group -1, are left out."""
    by_copy = weights.reshape(len(weights), np.prod(weights.shape[1:], dtype=int))
    size = max(count, _MOST_SUMMARIES // (values.shape[1] * by_copy.shape[1])) * _RUN
    parts = (_of_rows(verbs, values[rows], groups[rows], by_copy[rows], count) for rows in slices(len(groups), size))
    tables = reduce(partial(elementwise, verbs.merge), parts)
    return jax.tree.map(lambda table: np.moveaxis(table, -1, 0).reshape(*weights.shape[1:], count, -1), tables)


def _of_rows(verbs: Summariser, values: np.ndarray, groups: Places, weights: np.ndarray, count: int) -> Statistics:
    """Summarise runs of rows of one length, and merge each group's runs in pairs, so that no shape is the table's."""
    order = np.argsort(groups, kind="stable")[(groups < 0).sum() :]
    sizes = np.bincount(groups[order], minlength=count)
    runs = np.maximum(1, -(-sizes // _RUN))
    firsts = np.cumsum(runs) - runs
    rows = np.full((runs.sum(), _RUN), len(groups))  # What is left over is a row of weight 0.
    rows.flat[np.arange(len(order)) + np.repeat(firsts * _RUN - (np.cumsum(sizes) - sizes), sizes)] = order
    values, weights = padded(values, len(groups) + 1), padded(weights, len(groups) + 1)
    columns, copies = values.shape[1], weights.shape[1]
    size = chunk_size(1, _RUN * copies)

    def of_chunk(chunk: slice) -> Statistics:
        which, column = np.divmod(np.arange(chunk.start, chunk.start + size).clip(max=chunk.stop - 1), columns)
        return run(_of_runs, values[rows[which], column[:, None]], weights[rows[which]], summarise=verbs.summarise)

    def joined(*parts: np.ndarray) -> np.ndarray:
        return np.concatenate(parts)[: len(rows) * columns].reshape(len(rows), columns, copies)

    found = jax.tree.map(joined, *for_slices(of_chunk, len(rows) * columns, size))
    rank, among = np.arange(len(rows)) - np.repeat(firsts, runs), np.repeat(runs, runs)
    for step in 2 ** np.arange(int(runs.max() - 1).bit_length()):
        left = np.flatnonzero((rank % (2 * step) == 0) & (rank + step < among))
        merged = elementwise(
            verbs.merge, *(type(found)(*(table[side] for table in found)) for side in (left, left + step))
        )
        for table, part in zip(found, merged, strict=True):
            table[left] = part
    return jax.tree.map(lambda table: table[firsts], found)


def _of_runs(
    values: Float[Array, "runs rows"],
    weights: Float[Array, "runs rows copies"],
    *,
    summarise: Callable[..., Statistics],
) -> Statistics:
    missing = jnp.isnan(values)
    each_copy = jax.vmap(summarise, in_axes=(None, 1))
    return jax.vmap(each_copy)(jnp.where(missing, 0, values), jnp.where(missing[..., None], 0, weights))
