"""Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from typing import Any

import arff
import numpy as np
import pyarrow as pa

from bayesnb.errors import InvalidValueError
from bayesnb.files.cells import Batch, trimmed
from bayesnb.files.names import Names
from bayesnb.files.options import FileOptions
from bayesnb.files.text import TextFile

BATCH_CELLS = 500_000
_HEAD_BYTES = 1_000_000
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_ATTRIBUTE = re.compile(rf"@attribute +({_QUOTED}|[^\s{{]+) *(.*)", re.IGNORECASE)
_LEVEL = rf"{_QUOTED}|[^\s,{{}}]++"
_LEVELS = re.compile(rf"\{{((?: *(?:{_LEVEL}) *[,}}])++)(?<=\}}) *(%.*)?")
_TYPES = {"numeric": "real", "real": "real", "integer": "real", "string": "string", "date": "string"}


class ArffFile:
    """An ARFF file. Rows are numbered by their lines, and a bookmark is the number of batches before it."""

    def __init__(self, path: Path, file: str, options: FileOptions) -> None:
        self._text = TextFile(path, file, options, _HEAD_BYTES)
        self.file, self.notes, self.separator = file, self._text.notes, ""
        with self._open() as (attributes, _):
            self.names = Names([name for name, _ in attributes], file)
        kinds = [kind for _, kind in attributes]
        self._types = [pa.float64() if kind == "REAL" else pa.string() for kind in kinds]
        nominal = [name for name, kind in zip(self.names.all, kinds, strict=True) if isinstance(kind, list)]
        self.declared = dict.fromkeys(nominal, "categorical")

    def batches(self, bookmark: int | None = None) -> Iterator[Batch]:
        """The rows from a bookmark on, or all of them."""
        size, done = 1 + BATCH_CELLS // len(self._types), 0.0
        with self._open() as (_, rows):
            for number in count():
                if not (batch := list(islice(rows, size))):
                    return
                lines, shares, records = zip(*batch, strict=True)
                if number >= (bookmark or 0):
                    cells = map(_array, zip(*records, strict=True), self._types)
                    columns = dict(zip(self.names.all, cells, strict=True))
                    yield Batch(columns, np.array(lines), self.file, ".", number, shares[-1] - done)
                done = shares[-1]

    @contextmanager
    def _open(self) -> Iterator[tuple[list[tuple[str, Any]], Iterator[tuple[int, float, list[Any]]]]]:
        """The attributes, and each row with its line and the share of the file that is read by then."""
        line, size = 0, self._text.path.stat().st_size

        def lines(text: Iterable[str]) -> Iterator[str]:
            nonlocal line
            for content in text:
                line += 1
                yield _declaration(content) if content.lstrip().startswith("@") else content

        with self._text.open() as (raw, text):
            try:
                table = arff.load(lines(text), return_type=arff.DENSE_GEN)
                yield table["attributes"], ((line, raw.tell() / size, record) for record in table["data"])
            except UnicodeError:
                raise
            except (arff.ArffException, ValueError, IndexError, pa.ArrowException) as error:
                fault = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(error).__name__).lower()
                why = f": {fault}" if isinstance(error, arff.ArffException) else ""
                raise InvalidValueError(
                    f"Line {line} of {self.file} can't be read as ARFF{why}. Correct it, or save the table as CSV."
                ) from None


def _declaration(line: str) -> str:
    """A line of the header in its plainest form.

    The library knows no tabs, comments or dates there, cuts an integer's fraction, and hangs on faulty levels.
    """
    line = line.strip().replace("\t", " ")
    if not (attribute := _ATTRIBUTE.fullmatch(line)):
        return line
    name, kind = attribute.groups()
    if levels := _LEVELS.fullmatch(kind):
        return f"@attribute {name} {{{','.join(re.findall(_LEVEL, levels[1]))}}}"
    return f"@attribute {name} {_TYPES.get(kind.partition(' ')[0].lower(), 'unknown')}"


def _array(cells: tuple[Any, ...], kind: pa.DataType) -> pa.Array:
    array = pa.array(cells, kind, from_pandas=True)
    return trimmed(array) if kind == pa.string() else array
