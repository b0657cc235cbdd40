"""Excel and OpenDocument workbooks."""

from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bayesnb.errors import InvalidValueError, show, show_all, suggest
from bayesnb.files.cells import Batch, trimmed
from bayesnb.files.layout import HEAD_ROWS, data_rows, find_header
from bayesnb.files.names import Names, name_key
from bayesnb.files.numbers import decimal_mark
from bayesnb.files.options import FileOptions


class Workbook:
    """The sheet of a workbook that holds the table. A sheet is small enough to be one batch."""

    def __init__(self, path: Path, file: str, wanted: Collection[str], options: FileOptions) -> None:
        sheets = _read_sheets(path, file, options.sheet)
        headers = {name: find_header(list(islice(rows.values(), HEAD_ROWS)), wanted) for name, rows in sheets.items()}
        sheet = max(sheets, key=lambda name: (headers[name][:2], len(sheets[name])))
        rivals = [name for name in sheets if headers[name][:2] == headers[sheet][:2]]
        if len(rivals) > 1 and headers[sheet].matches:
            raise InvalidValueError(f"The sheets {show_all(rivals)} of {file} could each be meant. Pick one: --sheet.")
        numbers, rows, position = np.array(list(sheets[sheet])), list(sheets[sheet].values()), headers[sheet].position
        self.file, self.names, self.notes = file, Names(rows[position], file), []
        if len(sheets) > 1:
            self.notes.append(f"Read the sheet {show(sheet)} of {file}. For another, set --sheet.")
        if position:
            self.notes.append(f"Took row {numbers[position]} of {file} for the header, and skipped what is above it.")
        cells = [trimmed(pa.array(column[1:], pa.string())) for column in zip(*rows[position:], strict=True)]
        decimal = options.decimal or decimal_mark((column[:HEAD_ROWS] for column in cells), separator="")
        columns = dict(zip(self.names.all, cells, strict=True))
        self._batch = data_rows(Batch(columns, numbers[position + 1 :], file, decimal), is_last=True)

    def batches(self, bookmark: None = None) -> Iterator[Batch]:
        """All the rows."""
        yield self._batch


def _read_sheets(path: Path, file: str, chosen: str | None) -> dict[str, dict[int, list[str]]]:
    """The chosen sheet, or else each visible one that has cells."""
    try:
        with path.open("rb") as content, CalamineWorkbook.from_filelike(content) as book:
            about = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            if chosen is None:
                names = [sheet.name for sheet in about if sheet.visible == SheetVisibleEnum.Visible]
            elif not (names := [sheet.name for sheet in about if name_key(sheet.name) == name_key(chosen)]):
                raise InvalidValueError(f"{file} has no sheet {show(chosen)}. {suggest(chosen, book.sheet_names)}")
            sheets = {name: _filled_rows(book.get_sheet_by_name(name)) for name in names}
    except CalamineError as error:
        raise InvalidValueError(
            f"{file} can't be read as a workbook: {error}. If it is zipped or has a password, save a plain copy."
        ) from None
    if not any(sheets.values()):
        raise InvalidValueError(f"{file} is empty.")
    return {name: rows for name, rows in sheets.items() if rows}


def _filled_rows(sheet: CalamineSheet) -> dict[int, list[str]]:
    """The rows that aren't empty, by number."""
    rows = enumerate(sheet.to_python(skip_empty_area=False), 1)
    return {number: list(map(_as_text, row)) for number, row in rows if row.count("") < len(row)}


def _as_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text  # 1.2340 can't be taken for thousands.
