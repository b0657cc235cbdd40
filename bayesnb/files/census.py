"""What a column holds, counted over all its rows in bounded memory."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesnb.files.cells import Column, flags
from bayesnb.files.numbers import numbers_in
from bayesnb.files.readings import is_among

MOST_SPELLINGS = 10_000
_LONGEST_SPELLING = 1_000
_FIRST_NUMBERS = 500


class Sighting(NamedTuple):
    """How many cells are spelt one way, and where the first is."""

    cells: int
    place: str


@dataclass
class Census:
    """The cells of a column, apart from the empty ones. A word is any cell that is no number."""

    numbers: int = 0
    first_numbers: pa.Array = field(default_factory=lambda: pa.array([], pa.string()))
    words: int = 0
    distinct_words: int = 0  # Summed over batches, so a word counts once in each.
    spellings: dict[str, Sighting] = field(default_factory=dict)  # The first MOST_SPELLINGS different words.

    @classmethod
    def of(cls, column: Column, missing: frozenset[str], as_words: bool) -> "Census":
        """Count one batch. The numbers in `missing`, or with `as_words` all numbers, count as words."""
        is_number = np.zeros(len(column.rows), bool) if as_words else ~np.isnan(numbers_in(column))
        if missing and is_number.any():
            is_number &= ~is_among(column, missing)
        census = cls(numbers=int(is_number.sum()))
        if census.numbers:
            census.first_numbers = column.cells.take(np.flatnonzero(is_number)[:_FIRST_NUMBERS]).cast(pa.string())
        positions = np.flatnonzero(flags(column.cells.is_valid()) & ~is_number)
        if len(positions):
            words = pc.utf8_slice_codeunits(column.text().take(positions), 0, _LONGEST_SPELLING)
            tally = pc.value_counts(words)
            census.words, census.distinct_words = len(words), len(tally)
            spellings, counts = tally[:MOST_SPELLINGS].flatten()
            firsts = positions[pc.index_in(spellings, words).to_numpy()]
            for spelling, count, first in zip(spellings.to_pylist(), counts.to_pylist(), firsts, strict=True):
                census.spellings[spelling] = Sighting(count, column.place(first))
        return census

    def update(self, later: "Census") -> None:
        """Take in the census of later rows."""
        if len(self.first_numbers) < _FIRST_NUMBERS:
            self.first_numbers = pa.concat_arrays([self.first_numbers, later.first_numbers])
        self.numbers += later.numbers
        self.words += later.words
        self.distinct_words += later.distinct_words
        for spelling, (cells, place) in later.spellings.items():
            if spelling in self.spellings or len(self.spellings) < MOST_SPELLINGS:
                before = self.spellings.get(spelling, Sighting(0, place))
                self.spellings[spelling] = Sighting(before.cells + cells, before.place)

    @property
    def is_complete(self) -> bool:
        """Whether `spellings` lists every word."""
        return len(self.spellings) < MOST_SPELLINGS

    def counts(self, gaps: frozenset[str]) -> dict[str, int]:
        """How often each word occurs, apart from the spellings of a missing cell."""
        return {spelling: seen.cells for spelling, seen in self.spellings.items() if spelling not in gaps}
