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


def passengers(rows: int = 1309) -> pd.DataFrame:
    """Made up, in the shape of the Titanic's list: three columns of levels, four of numbers, gaps and a label."""
    rng = np.random.default_rng(0)
    deck, female = rng.choice(3, rows, p=[0.25, 0.2, 0.55]), rng.random(rows) < 0.36
    return pd.DataFrame(
        {
            "class": np.array(["1st", "2nd", "3rd"])[deck],
            "sex": np.where(female, "female", "male"),
            "age": np.where(rng.random(rows) < 0.2, np.nan, rng.gamma(5, 8 - deck).round()),
            "siblings": rng.poisson(0.5, rows),
            "parents": rng.poisson(0.4, rows),
            "fare": rng.lognormal(4 - 0.9 * deck, 0.5).round(1),
            "port": rng.choice(["south", "west", "north"], rows, p=[0.7, 0.2, 0.1]),
            "label": np.where(rng.random(rows) < 0.35 + 0.55 * female - 0.12 * deck, "yes", "no"),
        }
    )
