"""CSV and TSV files, gzipped or not."""

import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv

from bayesnb.errors import InvalidValueError, LimitError, show
from bayesnb.files.cells import BLANKS, Batch, trimmed
from bayesnb.files.layout import HEAD_ROWS, data_rows, find_header
from bayesnb.files.names import Names
from bayesnb.files.numbers import decimal_mark
from bayesnb.files.options import FileOptions
from bayesnb.files.remarks import counted

BATCH_CHARACTERS = 8_000_000
MAX_ROW_CHARACTERS = 16_000_000
_HEAD_CHARACTERS = 1_000_000
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030", "big5")


class Bookmark(NamedTuple):
    """Where a batch starts."""

    offset: int
    row: int


class DelimitedFile:
    """A text file of separated values. Rows are numbered as a spreadsheet shows them."""

    def __init__(self, path: Path, file: str, wanted: Collection[str], options: FileOptions, gzipped: bool) -> None:
        self.path, self.file, self.gzipped = path, file, gzipped
        self.encoding, self.notes = "utf-8", list[str]()
        with self._open() as (_, text):
            self.encoding = options.encoding or _encoding_of(bytes(text.buffer.read(_HEAD_CHARACTERS)))
        if not options.encoding and not self.encoding.startswith("utf-8"):
            self.notes.append(f"Read {file} as {self.encoding}. If its text looks wrong, set --encoding.")
        with self._open() as (_, text):
            self._find_table(text, wanted, options)

    def batches(self, bookmark: Bookmark | None = None) -> Iterator[Batch]:
        """The rows from a bookmark on, or all of them."""
        bookmark, size, done = bookmark or self._start, self.path.stat().st_size, 0
        with self._open() as (raw, text):
            text.seek(bookmark.offset)
            while block := text.read(BATCH_CHARACTERS) + next(self._lines(text), ""):
                cells = self._split_quickly(block) or self._split(block, text, bookmark.row)
                rows = bookmark.row + np.arange(len(cells[0]))
                columns = {name: trimmed(column) for name, column in zip(self.names.all, cells, strict=True)}
                batch = Batch(columns, rows, self.file, self.decimal, bookmark, (raw.tell() - done) / size)
                bookmark, done = Bookmark(text.tell(), bookmark.row + len(rows)), raw.tell()
                yield data_rows(batch, is_last=len(block) < BATCH_CHARACTERS)

    def _find_table(self, text: io.TextIOWrapper, wanted: Collection[str], options: FileOptions) -> None:
        lines = io.StringIO(text.read(_HEAD_CHARACTERS) + next(self._lines(text), "")).readlines()
        heads = {mark: list(islice(_records(lines, mark), HEAD_ROWS)) for mark in options.separator or ",;\t|"}
        headers = {mark: find_header(head, wanted) for mark, head in heads.items()}
        if not any(map(_has_text, next(iter(heads.values())))):
            raise InvalidValueError(f"{self.file} is empty.")

        def fit(mark: str) -> tuple[int, bool, float]:
            widths = [len(row) for row in heads[mark][headers[mark].position :] if _has_text(row)] or [0]
            return headers[mark].matches, widths[0] > 1, widths.count(widths[0]) / len(widths)

        self.separator = max(heads, key=fit)
        head, position = heads[self.separator], headers[self.separator].position
        header, body = head[position], list(filter(_has_text, head[position + 1 :]))
        self.names = Names(header or [""], self.file)
        # Either the header or the rows may end in a separator that the other lacks.
        usual = Counter(map(len, body)).most_common(1)[0][0] if body else len(header)
        self._widths = {len(header)} if _has_text(header[usual:]) else {len(header), usual}
        self.decimal = options.decimal or decimal_mark(map(trimmed, self._columns(body)), self.separator)
        if any(map(_has_text, head[:position])):
            self.notes.append(f"Took row {position + 1} of {self.file} for the header, and skipped what is above it.")
        text.seek(0)
        list(islice(_records(self._lines(text), self.separator), position + 1))
        self._start = Bookmark(text.tell(), position + 2)

    def _split_quickly(self, block: str) -> list[pa.Array] | None:
        """The cells, if every line is one whole row. Arrow is ten times as fast as `csv`, but less forgiving."""
        if '"' in block and ' "' in block:
            return None
        # A quote that is still open swallows the added line, and so shows in the count.
        content = (block.removesuffix("\n") + "\n\n").encode()
        names = [str(number) for number in range(len(self.names.all))]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
                pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) != content.count(b"\n"):
            return None
        return [column.combine_chunks()[:-1] for column in table.columns]

    def _split(self, block: str, text: io.TextIOWrapper, first_row: int) -> list[pa.Array]:
        """The cells of any block. A quoted cell may run past its end, and is then finished from the file."""
        lines, records, taken = io.StringIO(block), [], list[str]()

        def take() -> Iterator[str]:
            for line in chain(lines, self._lines(text)):
                taken.append(line)
                yield line

        for row, record in enumerate(_records(take(), self.separator), first_row):
            if len(taken) > 1:
                self._check_quotes(taken, row)
            self._check_width(record, row)
            records.append(record)
            taken.clear()
            if lines.tell() == len(block):
                break
        return self._columns(records)

    def _check_quotes(self, lines: list[str], row: int) -> None:
        """Refuse a stray quote, which would silently join all rows up to the next one."""
        try:
            list(_records(lines, self.separator, strict=True))
        except csv.Error:
            raise InvalidValueError(
                f"Row {row} of {self.file} opens a quote that it doesn't close: {show(lines[0].strip())}. "
                'Close it, or put the whole cell in quotes and write the inner one as "".'
            ) from None

    def _check_width(self, record: list[str], row: int) -> None:
        width = len(self.names.all)
        if len(record) != width and _has_text(record[width:] if len(record) in self._widths else record):
            advice = "Quote any cell that holds" if len(record) > width else "Delete it, or mark empty cells with"
            raise InvalidValueError(
                f"Row {row} of {self.file} has {counted(len(record), 'cell')}, but the header has {width}: "
                f"{show(self.separator.join(record))}. {advice} {show(self.separator)}. "
                "If that is not the separator, set --separator."
            )

    def _columns(self, records: Sequence[list[str]]) -> list[pa.Array]:
        width = len(self.names.all)
        cells = pa.array(chain.from_iterable((record + [""] * width)[:width] for record in records), pa.string())
        return [cells.take(np.arange(column, len(cells), width)) for column in range(width)]

    def _lines(self, text: io.TextIOWrapper) -> Iterator[str]:
        while line := text.readline(MAX_ROW_CHARACTERS):
            if len(line) == MAX_ROW_CHARACTERS:
                raise LimitError(f"{self.file} has a row that is past the limit of {MAX_ROW_CHARACTERS:,} characters.")
            yield line

    @contextmanager
    def _open(self) -> Iterator[tuple[io.BufferedReader, io.TextIOWrapper]]:
        try:
            with self.path.open("rb") as raw:
                yield raw, io.TextIOWrapper(gzip.GzipFile(fileobj=raw) if self.gzipped else raw, self.encoding)
        except UnicodeError:
            raise InvalidValueError(
                f"{self.file} is not {self.encoding} text throughout. If it is a table, name its encoding, as in "
                "--encoding cp1252, or save it as UTF-8."
            ) from None
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InvalidValueError(f"{self.file} is damaged or cut short: {error}.") from None
        except csv.Error:
            raise LimitError(
                f"{self.file} has a cell of over {MAX_ROW_CHARACTERS:,} characters. Is a quote left open?"
            ) from None


def _encoding_of(head: bytes) -> str:
    found = chardet.detect(head, max_bytes=len(head) + 1, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    return "utf-8" if found is None or found == "ascii" else found


def _records(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _has_text(cells: Iterable[str]) -> bool:
    return any(cell.strip(BLANKS) for cell in cells)
