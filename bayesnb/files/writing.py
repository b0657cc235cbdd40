"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

import numpy as np

# A sign alone, or before a number, is no formula.
_FORMULA = re.compile(r"\s*(?:[=@]|(?!([-+][\d.,]*([eE][-+]?\d+)?%?)\Z)[-+])|[\t\n]")


def as_plain_text(cell: object) -> str:
    """A cell that a spreadsheet shows and doesn't run: a formula gets an apostrophe in front."""
    text = re.sub("\r\n?", "\n", str(cell))  # Before Python 3.13, `csv` leaves a bare return unquoted.
    return f"'{text}" if _FORMULA.match(text) else text


def csv_rows(columns: Sequence[Iterable[object]]) -> str:
    """Equally long columns as lines of CSV. Floats keep every digit."""
    cells = [
        column.tolist() if isinstance(column, np.ndarray) and column.dtype.kind == "f" else map(as_plain_text, column)
        for column in columns
    ]
    lines = io.StringIO()
    csv.writer(lines, lineterminator="\n").writerows(zip(*cells, strict=True))
    return lines.getvalue()
