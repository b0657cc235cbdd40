"""Tab-separated text that was written without quoting, so that a cell may begin with a quote of its own."""

import re

_QUOTED = r' *"((?:[^"\t\n]|"")*+)" *'
_WHOLLY_QUOTED = re.compile(_QUOTED)
_STRAY_QUOTE = re.compile(rf'(?<![^\t\n])(?= *")(?!{_QUOTED}(?![^\t\n]))')


def rows_by_line(text: str) -> list[list[str]] | None:
    """Each line as a row, if some quote doesn't close at the end of its cell and all lines have as many tabs."""
    if '"' not in text or not _STRAY_QUOTE.search(text):
        return None
    lines = text.removesuffix("\n").split("\n")
    if len({line.count("\t") for line in lines if line.strip()}) > 1:
        return None
    return [[_unquoted(cell) for cell in line.split("\t")] if '"' in line else line.split("\t") for line in lines]


def _unquoted(cell: str) -> str:
    quoted = _WHOLLY_QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell
