"""Columns that say the same thing, and rows that were entered twice."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from bayesnb.report.study import some_positions

_MOST_ROWS, _FEWEST_ROWS = 2_000, 10
_MOST_LEVELS, _ROWS_PER_LEVEL = 100, 4
_ALIKE = 0.9
_BEYOND_CHANCE = 10


def near_copies(table: pd.DataFrame) -> list[list[str]]:
    """Groups of columns in which numbers rise and fall together, or each one's level gives away the other's."""
    sample = table.iloc[some_positions(len(table), _MOST_ROWS)]
    ranks = sample.select_dtypes("number").astype(float).rank()
    correlations = ranks.corr(min_periods=_FEWEST_ROWS).reindex(index=table.columns, columns=table.columns)
    alike = correlations.abs().to_numpy(dtype=float) >= _ALIKE
    codes = {
        place: sample[name].factorize()[0]
        for place, name in enumerate(table)
        if 1 < sample[name].nunique() <= _MOST_LEVELS
    }
    numeric = table.columns.isin(ranks.columns)
    for first, second in combinations(codes, 2):
        if not (numeric[first] and numeric[second]):
            alike[first, second] = _agreement(codes[first], codes[second]) >= _ALIKE**2
    count, group_of = connected_components(alike, directed=False)
    groups = (table.columns[group_of == group].tolist() for group in range(count))
    return [group for group in groups if len(group) > 1]


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    """Goodman and Kruskal's tau, in the weaker direction: the share of one's variety that the other explains."""
    shape = first.max() + 1, second.max() + 1
    cells = (first * shape[1] + second)[(first >= 0) & (second >= 0)]
    if len(cells) < max(_FEWEST_ROWS, _ROWS_PER_LEVEL * max(shape)):
        return 0
    joint = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape) / len(cells)

    def tau(joint: np.ndarray) -> float:
        blind = (joint.sum(axis=0) ** 2).sum()
        informed = ((joint**2).sum(axis=1) / joint.sum(axis=1).clip(1e-300)).sum()
        return (informed - blind) / (1 - blind) if blind < 1 - 1e-9 else 0

    return min(tau(joint), tau(joint.T))


def repeated_rows(table: pd.DataFrame) -> int:
    """How many rows repeat an earlier one, or 0 if columns with so few values would often coincide by chance."""
    repeats = int(table.duplicated().sum())
    coincide = np.prod([(table[name].value_counts(normalize=True, dropna=False) ** 2).sum() for name in table])
    return repeats if repeats > _BEYOND_CHANCE * coincide * len(table) * (len(table) - 1) / 2 else 0
