"""Training rows as a model fitted without each would read it: a level or a word that only this row holds is unknown."""

import numpy as np

from bayesnb.data.schema import Encoded, Schema
from bayesnb.data.vectors import Vectors, Words
from bayesnb.shapes import Frequencies, Mask, Places


def as_unseen(schema: Schema, encoded: Encoded, weights: Frequencies) -> Encoded:
    """The rows, less what no other row holds and nothing declares. A row of weight above 1 stands for several."""
    repeats, codes, numbers = 1 + (weights > 1), encoded.codes, encoded.numbers
    for place, feature in enumerate(schema.stores["codes"]):
        if not (lasting := feature.lasting).all():
            sole = np.bincount(codes[:, place] + 1, repeats, 1 + feature.width)[1:] == 1
            if (sole := np.flatnonzero(sole & ~lasting)).size:
                codes = _changed(codes, encoded.codes, np.isin(codes[:, place], sole), place, -1)
    if numbers.size and np.isnan(numbers[:2]).any():
        for place in np.flatnonzero(repeats @ ~np.isnan(numbers) == 1).tolist():
            if not schema.stores["numbers"][place].declared:
                numbers = _changed(numbers, encoded.numbers, np.ones(len(numbers), dtype=bool), place, np.nan)
    vectors = {key: _known_words(schema.by_key[key], rows, repeats) for key, rows in encoded.vectors.items()}
    return encoded._replace(numbers=numbers, codes=codes, vectors=vectors)


def _changed(cells: np.ndarray, original: np.ndarray, rows: Mask, place: int, missing: float) -> np.ndarray:
    """The cells with some made missing. The original is copied once, and only if that is needed."""
    cells = cells.copy() if cells is original else cells
    cells[rows, place] = missing
    return cells


def _known_words(feature: object, vectors: Vectors, repeats: Places) -> Vectors:
    if not isinstance(feature, Words):
        return vectors
    holders = np.bincount(vectors.matrix.indices, repeats[vectors.rows], feature.width)
    return feature.without(vectors, holders[vectors.matrix.indices] == 1)
