"""Seeded tables to time things on."""

import numpy as np
import pandas as pd
from scipy import sparse


def gaussian(rows: int = 500_000, columns: int = 50, classes: int = 10) -> tuple[np.ndarray, np.ndarray]:
    """Normal columns whose means differ a little by class."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    return rng.standard_normal((rows, columns)) + rng.normal(0, 0.3, (classes, columns))[y], y


def categorical(rows: int = 500_000, columns: int = 50, classes: int = 10) -> tuple[np.ndarray, np.ndarray]:
    """Columns of eight integer levels."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    return (rng.integers(6, size=(rows, columns)) + rng.integers(3, size=(classes, columns))[y]), y


def documents(rows: int = 100_000, columns: int = 100_000, classes: int = 20) -> tuple[sparse.csr_array, np.ndarray]:
    """Counts of 120 words a document, by Zipf's law."""
    rng = np.random.default_rng(0)
    chances = 1 / np.arange(1, columns + 1)
    words = rng.choice(columns, rows * 120, p=chances / chances.sum()).astype(np.int32)
    counts = sparse.csr_array((np.ones(len(words)), words, np.arange(rows + 1, dtype=np.int32) * 120), (rows, columns))
    counts.sum_duplicates()
    return counts, rng.integers(classes, size=rows)


def mixed(rows: int = 200_000) -> tuple[pd.DataFrame, np.ndarray]:
    """Ten columns of strings and ten of numbers."""
    (levels, y), (numbers, _) = categorical(rows, 10, 3), gaussian(rows, 10, 3)
    names = np.array([f"level {level}" for level in range(8)], dtype=object)
    return pd.concat([pd.DataFrame(names[levels]).add_prefix("s"), pd.DataFrame(numbers).add_prefix("n")], axis=1), y
