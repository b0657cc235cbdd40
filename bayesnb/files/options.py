"""What a user can say about a file, where the file doesn't say it itself."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class FileOptions:
    """The flags that settle how files are read. Each is found from the file when it is left out."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    missing: frozenset[str] = frozenset()
    not_missing: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Roles:
    """What the user says the columns are."""

    target: str
    categorical: Sequence[str] = ()
    text: Sequence[str] = ()
    number: Sequence[str] = ()
    drop: Sequence[str] = ()
