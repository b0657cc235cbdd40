"""The two loops that every family with one cell a row shares: rows into statistics, and columns into scores."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayesnb import threads
from bayesnb.engine.kernels import BATCH_SIZES, chunk_size, class_room, elementwise, kernel, map_rows, padded, roomy
from bayesnb.engine.layout import Layout

_LONG_BATCH = 16384  # On a long table, fewer calls are worth one more compilation.


class Cells(NamedTuple):
    """The cells of some factors, each array of shape (rows, factors)."""

    values: Any  # Measurements with NaN, or codes with -1, where missing.
    parents: Any = None  # The code of each cell's parent, or -1.

    def take(self, rows: Any) -> "Cells":
        """Some of the rows."""
        return Cells(self.values[rows], None if self.parents is None else self.parents[rows])


class Located(NamedTuple):
    """Cells with their places in the flat table."""

    values: Any  # 0 where missing.
    present: Any
    root: Any  # In slot 0.
    own: Any  # In the slot of the parent's level.


# total(summands, *tables) adds up summands(values, weights, *entries) by class and place, where each entry is a
# table's number for that class and place. A missing cell has weight 0.
Total = Callable[..., tuple[Array, ...]]


def locate(address: tuple[Any, Any], cells: Cells, xp: Any = jnp) -> Located:
    """Find cells in the flat table. Codes come from the schema, so every place is in range."""
    starts, widths = address
    discrete = jnp.issubdtype(cells.values.dtype, jnp.integer)
    present = cells.values >= 0 if discrete else ~xp.isnan(cells.values)
    values = xp.where(present, cells.values, 0)
    root = starts + values if discrete else starts
    return Located(values, present, root, root if cells.parents is None else root + (cells.parents + 1) * widths)


def summarise(family: Any, layout: Layout, cells: Cells, labels: np.ndarray, weights: np.ndarray, classes: int) -> Any:
    """Statistics of shape (classes, cells). Weights of shape (rows, copies) give (copies, classes, cells)."""
    by_row = cells.parents is None and cells.values.dtype.kind == "f"
    shape = (*weights.shape[1:], class_room(classes), layout.size if by_row else roomy(layout.size, 256))
    sizes = BATCH_SIZES if len(labels) < 8 * _LONG_BATCH else (_LONG_BATCH,)
    size = chunk_size(len(labels), cells.values.shape[1] * int(np.prod(weights.shape[1:])), sizes)
    size = max(size, 16)  # Each chunk also pays for a pass over the tables.

    def fold(part: slice) -> Any:
        running = family.Statistics(*[np.zeros(shape)] * len(family.Statistics._fields))
        rows = (cells.take(part), labels[part], weights[part])
        for chunk in threads.slices(part.stop - part.start, size):
            piece = jax.tree.map(lambda array, chunk=chunk: padded(array[chunk], size), rows)
            running = kernel(_add_rows)(running, layout.address, *piece, family=family)
        return jax.tree.map(lambda table: table[..., :classes, : layout.size].copy(), running)

    parts = threads.for_slices(fold, len(labels), max(size, -(-len(labels) // threads.WORKERS)))
    return reduce(partial(elementwise, family.merge), parts)


def _add_rows(running: Any, address: Any, cells: Cells, labels: Array, weights: Array, *, family: Any) -> Any:
    if weights.ndim == 2:
        each_copy = jax.vmap(partial(_add_rows, family=family), in_axes=(0, None, None, None, 1))
        return each_copy(running, address, cells, labels, weights)
    shape = running[0].shape
    if cells.parents is None and cells.values.dtype.kind == "f" and jax.default_backend() == "cpu":
        return family.merge(
            running, family.summarise(partial(_total_by_row, shape, (cells.values, weights, labels)), running)
        )
    values, present, root, own = locate(address, cells)
    if cells.parents is not None:
        root = jnp.hstack([jnp.broadcast_to(root, own.shape), own])
        values, present = jnp.hstack([values, values]), jnp.hstack([present, present & (cells.parents >= 0)])
    rows = (values, jnp.where(present, weights[:, None], 0), labels)
    return family.merge(running, family.summarise(partial(_total_by_cell, shape, rows, root), running))


def _total_by_cell(
    shape: Any, rows: Any, places: Array, summands: Callable[..., Any], *tables: Array
) -> tuple[Array, ...]:
    values, weights, labels = rows
    index, zeros = labels[:, None] * shape[1] + places, jnp.zeros(shape).ravel()
    terms = summands(values, weights, *(table.ravel()[index] for table in tables))
    return tuple(zeros.at[index].add(own, mode="promise_in_bounds").reshape(shape) for own in terms)


def _total_by_row(shape: Any, rows: Any, summands: Callable[..., Any], *tables: Array) -> tuple[Array, ...]:
    """Where each column has one place, a single loop over the rows is three times as fast as scattering each sum."""
    row_of = partial(jax.lax.dynamic_index_in_dim, keepdims=False, allow_negative_indices=False)
    count = len(jax.eval_shape(summands, rows[0][0], rows[1][0], *(table[0] for table in tables)))
    field = np.arange(count)[:, None]

    def add(sums: Array, row: Any) -> tuple[Array, None]:
        values, weight, label = row
        present = ~jnp.isnan(values)
        terms = summands(
            jnp.where(present, values, 0), jnp.where(present, weight, 0), *(row_of(table, label) for table in tables)
        )
        stacked = reduce(lambda rest, own: jnp.where(field == own, terms[own], rest), range(1, count), terms[0])
        grown = row_of(sums, label) + stacked
        return jax.lax.dynamic_update_index_in_dim(sums, grown, label, 0, allow_negative_indices=False), None

    return tuple(jax.lax.scan(add, jnp.zeros((shape[0], count, shape[1])), rows)[0].swapaxes(0, 1))


def score(
    term: Callable[..., Array],
    tables: Any,
    layout: Layout,
    cells: Cells,
    weights: np.ndarray | None,
    *extras: Any,
    **static: Any,
) -> np.ndarray:
    """Each factor's terms, of shape (rows, factors, classes), or with `weights` their sum, of shape (rows, classes).

    `term(tables, located, *extras, **static)` gives terms of shape (classes, rows, factors). Each of the `extras`
    has one entry a row or one a cell.
    """
    run = partial(kernel(_score), tables, layout.address, weights, term=term, static=tuple(static.items()))
    return map_rows(run, (cells, extras), len(jax.tree.leaves(tables)[0]) * cells.values.shape[1])


def _score(tables: Any, address: Any, weights: Any, rows: Any, *, term: Callable[..., Array], static: Any) -> Array:
    located = locate(address, rows[0])
    terms = term(tables, located, *rows[1], **dict(static))
    if weights is None:
        return jnp.where(located.present, terms, 0).transpose(1, 2, 0)
    # A weight of 0 on minus infinity is no evidence, not NaN.
    return jnp.where(located.present & (weights > 0), weights * terms, 0).sum(axis=-1).T


def look_up(table: Any, layout: Layout, cells: Cells) -> np.ndarray:
    """Each row's sum of the table's rows at its cells' places. The table is (cells, classes), and ends in zeros."""
    return map_rows(partial(kernel(_look_up), table, layout.address), cells, cells.values.shape[1] + table.shape[1])


def _look_up(table: Array, address: Any, cells: Cells) -> Array:
    located = locate(address, cells)
    places = jnp.where(located.present, located.own, len(table) - 1).T
    # Five columns a step were fastest: the running sum stays in cache, and each step is still one simple loop.
    groups = jnp.pad(places, ((0, -len(places) % 5), (0, 0)), constant_values=len(table) - 1)

    def add(total: Array, group: Array) -> tuple[Array, None]:
        return sum(
            (table.at[own].get(mode="promise_in_bounds", wrap_negative_indices=False) for own in group), total
        ), None

    rows = len(cells.values)
    return jax.lax.scan(add, jnp.zeros((rows, table.shape[1])), groups.reshape(-1, 5, rows))[0]


def at(tables: Any, places: Array) -> Any:
    """Every class's entry at each place, of shape (classes, rows or 1, factors)."""
    return jax.tree.map(lambda table: table.at[:, jnp.atleast_2d(places)].get(mode="promise_in_bounds"), tables)


def at_own_class(tables: Any, labels: Array, places: Array) -> Any:
    """The entry of each row's own class. `labels` has shape (rows, 1)."""
    if places.ndim == 1:  # Whole rows are gathered faster than single cells.
        return jax.tree.map(lambda table: table[labels[:, 0], 0], at(tables, places))
    return jax.tree.map(lambda table: table.at[labels, places].get(mode="promise_in_bounds"), tables)


def with_own_class(tables: Any, labels: Array, own: Any) -> Any:
    """Arrays (classes, rows, factors) in which each row's own class holds `own` instead."""

    def replaced(every: Array, one: Array) -> Array:
        return jnp.where(jnp.arange(len(every))[:, None, None] == labels, one, every)

    return jax.tree.map(replaced, tables, own)
