"""A Dask table as a list of partitions that are not computed yet. Importing this module imports Dask."""

from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array
from scipy import sparse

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
