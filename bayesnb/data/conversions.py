"""Other libraries' tables and arrays as those of pandas, NumPy and SciPy, without a change to any cell."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse


def as_pandas(X: Any) -> Any:
    """Another library's table or column as a pandas one, and anything else as it is."""
    if isinstance(X, pd.DataFrame | pd.Series | list | tuple):
        return X
    native = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(native, nw.Series):
        return _exact_column(native) if _would_be_rounded(native) else native.to_pandas()
    if not isinstance(native, nw.DataFrame):
        if not hasattr(X, "__arrow_c_stream__"):
            return X
        native = nw.from_arrow(X, backend="pyarrow")
    frame = native.to_pandas()
    for column in filter(_would_be_rounded, native.iter_columns()):
        if column.name in frame:  # Arrow may have made it the index.
            frame[column.name] = _exact_column(column).array
    return frame


def _would_be_rounded(column: nw.Series[Any]) -> bool:
    """Whether pandas would hold these integers as floats, to make room for a null."""
    return column.dtype in (nw.Int64, nw.UInt64) and column.null_count() > 0


def _exact_column(column: nw.Series[Any]) -> pd.Series:
    return pd.Series(pd.arrays.ArrowExtensionArray(column.to_arrow()), name=column.name)


def as_array(values: Any) -> np.ndarray:
    """Values as a plain array, with None for a masked one. Those of a list keep their Python types."""
    if np.ma.is_masked(values):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def stored_cells(frame: pd.DataFrame, *, gaps_too: bool = False) -> sparse.csr_array | None:
    """A frame as a sparse matrix, if all its columns are numbers that leave out their zeros, or else their gaps."""
    columns = []
    for _, column in frame.items():
        if not (isinstance(column.dtype, pd.SparseDtype) and column.dtype.kind in "biuf"):
            return None
        if not (gaps_too if pd.isna(column.dtype.fill_value) else column.dtype.fill_value == 0):
            return None
        columns.append(column.array)
    values = np.concatenate([column.sp_values for column in columns])
    rows = np.concatenate([column.sp_index.indices for column in columns])
    ends = np.cumsum([0, *(column.npoints for column in columns)])
    return sparse.csc_array((values, rows, ends), shape=frame.shape).tocsr()
