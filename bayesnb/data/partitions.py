"""A Dask table as a list of partitions that are not computed yet. Importing this module imports Dask."""

from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array
from scipy import sparse

from bayesnb.data.table import is_lazy
from bayesnb.errors import InvalidValueError


def without_rows(X: Any) -> Any:
    """An ordinary table with the same columns and no row."""
    if not isinstance(X, da.Array):
        from dask.dataframe.utils import make_meta

        return make_meta(X)
    if np.isnan(X.shape[1:]).any():
        raise InvalidValueError("The number of columns of X is unknown. Call X.compute_chunk_sizes() first.")
    shape = (0, *X.shape[1:])
    return sparse.csr_array(shape) if sparse.issparse(meta_from_array(X)) else np.empty(shape, dtype=X.dtype)


def partitions(X: Any) -> list[Any]:
    """The blocks of whole rows. The graph is left as it is, so that X and y share the work of reading one file."""
    if not isinstance(X, da.Array):
        return X.to_delayed(optimize_graph=False)
    return list(X.rechunk(dict.fromkeys(range(1, X.ndim), -1)).to_delayed(optimize_graph=False).ravel())


def known_lengths(X: Any) -> tuple[Any, ...]:
    """Each partition's number of rows, or NaN where only computing it would tell."""
    return X.chunks[0] if isinstance(X, da.Array) else (np.nan,) * X.npartitions


def lengths(X: Any) -> tuple[int, ...]:
    """Each partition's number of rows."""
    known = known_lengths(X)
    return dask.compute(*(part.shape[0] for part in partitions(X))) if np.isnan(known).any() else known


def alongside(X: Any, values: Any, name: str) -> list[Any]:
    """One value a row, lazy or not, cut as X is."""
    count = len(known_lengths(X))
    if values is None or np.isscalar(values):
        return [values] * count
    if is_lazy(values):
        if np.array_equal(known_lengths(values), known_lengths(X), equal_nan=True):
            return partitions(values)
        values = (
            values.copy().compute_chunk_sizes() if isinstance(values, da.Array) else values.to_dask_array(lengths=True)
        )
    else:
        values = da.from_array(np.asarray(values, dtype=object if isinstance(values, list) else None), chunks=-1)
    rows = lengths(X)
    if len(values) != sum(rows):
        raise InvalidValueError(f"X and {name} have inconsistent numbers of samples: {sum(rows)} and {len(values)}.")
    return partitions(values.rechunk({0: rows}))
