"""Opening a table, whatever its format."""

import atexit
import shutil
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Protocol

from bayesnb.files.cells import Batch
from bayesnb.files.delimited import DelimitedFile
from bayesnb.files.names import Names
from bayesnb.files.options import FileOptions
from bayesnb.files.parquet import ParquetFile
from bayesnb.files.workbook import Workbook


class Source(Protocol):
    """A table in a file. It can be read any number of times, and sent to another process."""

    file: str
    names: Names
    notes: list[str]

    def batches(self, bookmark: Any = None) -> Iterator[Batch]:
        """The rows from a batch's bookmark on, or all of them."""


def open_table(path: Path, wanted: Collection[str], options: FileOptions) -> Source:
    """Open a table by its content, since extensions lie. The `wanted` columns show where its header is."""
    file = str(path)
    path = path.resolve() if path.is_file() else _saved(path)
    with path.open("rb") as content:
        magic = content.read(5)
    if magic == b"PAR1\x15":
        return ParquetFile(path, file, options)
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return Workbook(path, file, wanted, options)
    return DelimitedFile(path, file, wanted, options, gzipped=magic.startswith(b"\x1f\x8b"))


def _saved(pipe: Path) -> Path:
    """A copy of what a pipe holds, which can be read twice."""
    with pipe.open("rb") as content, tempfile.NamedTemporaryFile(delete=False) as copy:
        atexit.register(Path(copy.name).unlink)
        shutil.copyfileobj(content, copy)
    return Path(copy.name)
