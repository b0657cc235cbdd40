"""Columns that say the same thing, and rows that were entered twice."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from bayesnb.analysis.criticism.advice import NEAR_COPIES

_BEYOND_CHANCE = 10


def near_copies(criticism: pd.DataFrame, columns: pd.Index) -> list[list[str]]:
    """The pairs that `criticise` calls near-copies, joined into groups, in the order of `columns`."""
    groups = DisjointSet(columns)
    for pair in criticism[criticism["advice"].str.startswith(NEAR_COPIES)].itertuples():
        groups.merge(pair.column, pair.other)
    return [sorted(group, key=columns.get_loc) for group in groups.subsets() if len(group) > 1]


def repeated_rows(table: pd.DataFrame) -> int:
    """How many rows repeat an earlier one, or 0 if columns with so few values would often coincide by chance."""
    repeats = int(table.duplicated().sum())
    coincide = np.prod([(table[name].value_counts(normalize=True, dropna=False) ** 2).sum() for name in table])
    return repeats if repeats > _BEYOND_CHANCE * coincide * len(table) * (len(table) - 1) / 2 else 0
