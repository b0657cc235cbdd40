"""Which label belongs to which row, when either is a Dask collection. Importing this module imports Dask.

Dask promises no order of rows: `from_pandas` sorts them, and a shuffle puts them in another order each time it runs.
So rows are paired by index where both sides have one, and by position only where neither side was moved alone.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
from dask.dataframe.dask_expr._expr import are_co_aligned
from dask.dataframe.dask_expr.io import FromPandas

from bayesnb.data.conversions import as_array
from bayesnb.data.partitions import known_lengths, lengths, partitions
from bayesnb.data.table import is_lazy
from bayesnb.errors import InvalidValueError

# The shuffles on disk and between workers, which keep rows in the order of their arrival.
_UNORDERED = re.compile(r"(shuffle-partition|shuffle-transfer|hash-join-transfer)-")
_BY_POSITION = "An array would be paired by position."


def alongside(X: Any, values: Any, name: str) -> list[Any]:
    """One value a row, lazy or not, cut and ordered as the partitions of a lazy X are."""
    if values is None or np.isscalar(values):
        return [values] * len(known_lengths(X))
    if not (_has_index(X) and _has_index(values)):
        _refuse_if_moved(X, values, name)
        return _by_position(X, values, name)
    if is_lazy(values) and values.npartitions == X.npartitions and are_co_aligned(X.expr, values.expr):
        parts = partitions(values)
    else:
        indexes = dask.compute(*partitions(X.index))
        paired, ends = _by_index(X, indexes, values, name), np.cumsum([0, *map(len, indexes)])
        parts = [dask.delayed(paired.iloc[start:end], traverse=False) for start, end in pairwise(ends)]
    return [dask.delayed(_in_order_of)(*pair, name) for pair in zip(partitions(X), parts, strict=True)]


def computed_for(X: Any, index: pd.Index | None, values: Any, name: str) -> Any:
    """Lazy values in memory, in the order of the rows of an X that is in memory."""
    if index is not None and _has_index(values):
        return _by_index(X, [index], values, name)
    _refuse_if_moved(X, values, name)
    return values.compute()


def _has_index(table: Any) -> bool:
    return isinstance(table, pd.Series | pd.DataFrame) or (is_lazy(table) and not isinstance(table, da.Array))


def _by_position(X: Any, values: Any, name: str) -> list[Any]:
    if not is_lazy(values):
        values = da.from_array(as_array(values), chunks=-1)
    elif _has_index(values):
        values = values.to_dask_array(lengths=True)
    elif np.isnan(known_lengths(values)).any():
        values = values.copy().compute_chunk_sizes()
    rows = lengths(X)
    _refuse_other_length(sum(rows), len(values), name)
    return partitions(values.rechunk({0: rows}))


def _by_index(X: Any, indexes: Sequence[pd.Index], values: Any, name: str) -> Any:
    """All the values, in the order of X's rows and under its index."""
    parts = dask.compute(*partitions(values)) if is_lazy(values) else [values]
    index, whole = indexes[0].append(list(indexes[1:])), pd.concat(parts)
    _refuse_other_length(len(index), len(whole), name)
    made_up = _is_made_up(X, indexes), _is_made_up(values, [part.index for part in parts])
    if any(made_up):
        if not all(counts or _counts_rows(each) for counts, each in zip(made_up, (index, whole.index), strict=True)):
            raise _unpaired(name, f"only one has an index that names its rows. {_BY_POSITION}")
        _refuse_if_moved(X, values, name)
        return whole.set_axis(index)
    if not index.is_unique:
        _refuse_if_moved(X, values, name)
    return _reindexed(whole, index, name)


def _is_made_up(table: Any, indexes: Sequence[pd.Index]) -> bool:
    """Whether an index only counts the rows of each partition, as after `read_csv` or `reset_index`."""
    return is_lazy(table) and not table.known_divisions and all(map(_counts_rows, indexes))


def _counts_rows(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _in_order_of(partition: Any, values: Any, name: str) -> Any:
    _refuse_other_length(len(partition), len(values), name)
    return _reindexed(values, partition.index, name)


def _reindexed(values: Any, index: pd.Index, name: str) -> Any:
    if values.index.equals(index):
        return values
    if not (index.is_unique and values.index.is_unique):
        raise _unpaired(name, f"their indexes differ, and repeat themselves. {_BY_POSITION}")
    if ((positions := values.index.get_indexer(index)) < 0).any():
        raise _unpaired(name, f"the index of {name} lacks {index[positions.argmin()]}. {_BY_POSITION}")
    return values.iloc[positions]


def _refuse_if_moved(X: Any, values: Any, name: str) -> None:
    """Refuse to pair by position where Dask has moved the rows of one side without the other's."""
    steps = _steps(X), _steps(values)
    if set(filter(_UNORDERED.match, steps[0] ^ steps[1])):
        raise _unpaired(name, "a shuffle, sort or join gives its rows in another order each time it runs.")
    from_pandas = [any("frompandas" in step for step in side) for side in steps]
    if from_pandas[0] != from_pandas[1] and (_was_unsorted(X) or _was_unsorted(values)):
        raise _unpaired(name, "dask.dataframe.from_pandas sorts by the index, unless it is given sort=False.")


def _steps(table: Any) -> set[str]:
    """The names of the tasks that make a table."""
    return (
        {str(key[0] if isinstance(key, tuple) else key) for key in table.__dask_graph__()} if is_lazy(table) else set()
    )


def _was_unsorted(table: Any) -> bool:
    """Whether a table is a pandas one that `from_pandas` would reorder, or a Dask one that it did."""
    if not _has_index(table):
        return False
    if not is_lazy(table):
        return not table.index.is_monotonic_increasing
    sources = table.expr.find_operations(FromPandas)
    return any(source.sort and not source.operand("frame").index.is_monotonic_increasing for source in sources)


def _refuse_other_length(rows: int, values: int, name: str) -> None:
    if rows != values:
        raise InvalidValueError(f"X and {name} have inconsistent numbers of samples: {rows} and {values}.")


def _unpaired(name: str, why: str) -> InvalidValueError:
    return InvalidValueError(
        f"The rows of X and {name} can't be paired safely: {why} Take both as columns of one Dask DataFrame, not as "
        "its .values, or give them the same index without repeats."
    )
