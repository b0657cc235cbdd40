"""The cells of a workbook's sheets, as a spreadsheet shows them."""

import re
import zipfile
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import fastexcel
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bayesnb.errors import InvalidValueError, show, suggest
from bayesnb.files.names import name_key
from bayesnb.files.remarks import counted

_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!", "Ref": "#REF!"}
_UNSEEN_IN_ODS = {rb'number-rows-spanned="(?!1")': "merged cells", rb'value-type="error"': "errors, such as #DIV/0!"}


class Merged(NamedTuple):
    """Merged cells, from the first row and column to the last. Rows count from 1, as on screen, and columns from 0."""

    top: int
    left: int
    bottom: int
    right: int


class Sheet(NamedTuple):
    """The rows that aren't empty, by number."""

    rows: dict[int, list[str]]
    merged: list[Merged]
    unseen: list[str]  # What the file holds, but the library doesn't show.

    def last_header_row(self, position: int) -> int:
        """Where a header that starts at this position ends. The rows above its lowest name groups of columns."""
        numbers = list(self.rows)
        bottom = max((area.bottom for area in self.merged if area.top == numbers[position]), default=0)
        return max(position, bisect_right(numbers, bottom) - 1)

    def notes(self, header_row: int, file: str) -> Iterator[str]:
        """What became of the merged cells under the header."""
        merged = sorted(cells for cells in self.merged if cells.top > header_row)
        down = [cells.top for cells in merged if cells.bottom > cells.top]
        across = [cells.top for cells in merged if cells.right > cells.left]
        for tops, how in ((down, "down, as its value in each row"), (across, "across, as its first column alone")):
            if tops:
                yield f"Read {counted(len(tops), 'cell')} merged {how} (the first is in row {tops[0]} of {file})."
        for what in self.unseen:
            yield f"{file} has {what}, which leave cells missing. To have those read and counted, save it as .xlsx."


def read_sheets(path: Path, file: str, chosen: str | None) -> dict[str, Sheet]:
    """The chosen sheet, or else each visible one that has cells."""
    try:
        with path.open("rb") as content, CalamineWorkbook.from_filelike(content) as book:
            about = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            if chosen is None:
                names = [sheet.name for sheet in about if sheet.visible == SheetVisibleEnum.Visible]
            elif not (names := [sheet.name for sheet in about if name_key(sheet.name) == name_key(chosen)]):
                raise InvalidValueError(f"{file} has no sheet {show(chosen)}. {suggest(chosen, book.sheet_names)}")
            sheets = {name: _read(book.get_sheet_by_name(name), path) for name in names}
    except (CalamineError, fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise InvalidValueError(
            f"{file} can't be read as a workbook: {error}. If it is zipped or has a password, save a plain copy."
        ) from None
    if not any(sheet.rows for sheet in sheets.values()):
        raise InvalidValueError(f"{file} is empty.")
    return {name: sheet for name, sheet in sheets.items() if sheet.rows}


def _read(sheet: CalamineSheet, path: Path) -> Sheet:
    cells = sheet.to_python(skip_empty_area=False)
    top, left = sheet.start or (0, 0)
    if any("" in row[left:] for row in cells[top:]):
        for row, column, error in _errors(path, sheet.name):
            cells[top + row][left + column] = error
    rows = {number: list(map(_as_text, row)) for number, row in enumerate(cells, 1) if row.count("") < len(row)}
    ranges = sheet.merged_cell_ranges
    merged = [Merged(first[0] + 1, first[1], last[0] + 1, last[1]) for first, last in ranges or ()]
    merged = [area for area in merged if any(rows.get(area.top, [])[area.left : area.left + 1])]
    for area in merged:
        # A row with no cell of its own only makes the row above it taller.
        for number in filter(rows.__contains__, range(area.top + 1, min(area.bottom, len(cells)) + 1)):
            rows[number][area.left] = rows[area.top][area.left]
    return Sheet(rows, merged, _unseen_in_ods(path) if ranges is None else [])


def _errors(path: Path, sheet: str) -> Iterator[tuple[int, int, str]]:
    """The errors, by their place among the used cells. python-calamine shows them as empty cells."""
    table = fastexcel.read_excel(path.read_bytes()).load_sheet(sheet, header_row=None, dtypes="string")
    _, faults = table.to_arrow_with_errors()
    for fault in faults.errors if faults else ():
        if kind := re.search(r"Error\((\w+)\)", fault.detail):
            yield *fault.position, _ERRORS.get(kind[1], "#VALUE!")


def _unseen_in_ods(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml") if "content.xml" in archive.namelist() else b""
    return [what for sign, what in _UNSEEN_IN_ODS.items() if re.search(sign, content)]


def _as_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text  # 1.2340 can't be taken for thousands.
