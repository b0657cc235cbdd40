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
_MORE_MARKS = (
    "\u0483-\u0489\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed"
    "\u0711\u0730-\u074a\u07a6-\u07b0\u0f71-\u0f87\u0f8d-\u0fbc\u1ab0-\u1aff\u1dc0-\u1dff"
)
# Unicode's default ignorable code points, and the stroke that only stretches an Arabic word.
_INVISIBLE = re.compile(
    "[\xad\u034f\u061c\u0640\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_PIECES, _FIRST_PIECES = (
    re.compile(rf"([{_UNSPACED}]+)|((?:[^\W{_UNSPACED}]|[{marks}])+)") for marks in (_MARKS + _MORE_MARKS, _MARKS)
)
_ASCII_WORDS = re.compile(r"\w+")


def normalised(text: str) -> str:
    """Text in lower case and one Unicode form, without what can't be seen. Turkish İ and ı are both i, as I is."""
    lower = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).lower()
    return lower.replace("i\N{COMBINING DOT ABOVE}", "i").replace("ı", "i")


def words(text: str) -> list[str]:
    """Lower-case words, and character 1- and 2-grams for scripts without spaces.

    Examples
    --------
    >>> words("Free WiFi 很好")
    ['free', 'wifi', '很', '好', '很好']
    """
    return _ASCII_WORDS.findall(text.lower()) if text.isascii() else _split(_PIECES, normalised(text))


def _first_words(text: str) -> list[str]:
    """The words as release 1.0 found them, for the models that it fitted."""
    return words(text) if text.isascii() else _split(_FIRST_PIECES, unicodedata.normalize("NFKC", text).lower())


def _split(pieces: re.Pattern[str], text: str) -> list[str]:
    found: list[str] = []
    for run, word in pieces.findall(text):
        found += [word] if word else [*run, *map(add, run, run[1:])]
    return found


# A model keeps the number of the rule that it was fitted with, so a change of rule needs a new number.
TOKENISATIONS = {1: _first_words, 2: words}


class Bags(NamedTuple):
    """A column of documents, counted over its own words."""

    counts: sparse.csr_array
    words: list[str]
    present: np.ndarray


def bags(table: Table, name: str, tokenizer: Callable[[str], Iterable[str]]) -> Bags:
    """Count the words of each document in a column."""
    key = ("bags", name, id(tokenizer))
    if key not in table.memo:
        table.memo[key] = _count(table, name, tokenizer)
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
