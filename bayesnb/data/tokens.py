"""From raw text to counts of words."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count
from operator import add
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bayesnb.data.cells import refuse_cell
from bayesnb.data.table import Table
from bayesnb.errors import InvalidTypeError, show

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
)
# Combining marks are no letters to `\w`, but Hebrew, Arabic and Indic words are full of them.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_PIECES = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W{_UNSPACED}]|[{_MARKS}])+)")
_ASCII_WORDS = re.compile(r"\w+")


def words(text: str) -> list[str]:
    """Lower-case words, and character 1- and 2-grams for scripts without spaces.

    Examples
    --------
    >>> words("Free WiFi 很好")
    ['free', 'wifi', '很', '好', '很好']
    """
    if text.isascii():
        return _ASCII_WORDS.findall(text.lower())
    found: list[str] = []
    for run, word in _PIECES.findall(unicodedata.normalize("NFKC", text).lower()):
        found += [word] if word else [*run, *map(add, run, run[1:])]
    return found


class Bags(NamedTuple):
    """A column of documents, counted over its own words."""

    counts: sparse.csr_array
    words: list[str]
    present: np.ndarray


def bags(table: Table, name: str, tokenizer: Callable[[str], Iterable[str]] | None) -> Bags:
    """Count the words of each document in a column."""
    key = ("bags", name, id(tokenizer))
    if key not in table.memo:
        table.memo[key] = _count(table, name, tokenizer or words)
    return table.memo[key]


def _count(table: Table, name: str, tokenizer: Callable[[str], Iterable[str]]) -> Bags:
    # CountVectorizer would refuse a batch without words, and can't name the row of a bad cell.
    documents = np.asarray(table.column(name), dtype=object)
    present = ~pd.isna(documents)
    numbering: dict[str, int] = defaultdict(count().__next__)
    found = [np.empty(0, dtype=np.int32)] * len(documents)
    for row in np.flatnonzero(present).tolist():
        if not isinstance(documents[row], str):
            why = ", but is read as text. Convert that cell to a string, or make it a missing one."
            refuse_cell(table, name, row, documents[row], why, InvalidTypeError)
        tokens = tokenizer(documents[row])
        if isinstance(tokens, str) or not isinstance(tokens, Iterable):
            raise InvalidTypeError(f"The tokenizer of {name!r} must return a list of words, not {show(tokens)}.")
        found[row] = np.fromiter(map(numbering.__getitem__, map(str, tokens)), dtype=np.int32)
    ends = np.cumsum([0, *map(len, found)])
    indices = np.concatenate([np.empty(0, dtype=np.int32), *found])
    counts = sparse.csr_array((np.ones(len(indices)), indices, ends), shape=(len(documents), len(numbering)))
    counts.sum_duplicates()
    return Bags(counts, list(numbering), present)
