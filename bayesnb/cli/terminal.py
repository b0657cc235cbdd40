"""Talking to the user. Text from files is never taken for markup or for the terminal's control codes."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from bayesnb.errors import BayesNBError

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LIBRARY_ROW = re.compile(r"row \d+ \(index (\d+)\)")  # Frames are indexed by the rows' numbers in the file.


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which here means a failed check.


results = _Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
messages = _Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def printable(text: object) -> str:
    """Text with its control codes spelt out."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], str(text))


def tell(message: str, style: str = "", to: Console = messages) -> None:
    """Print a message, by default on standard error."""
    to.print(Text(printable(message), style))


def tell_table(header: Sequence[str], rows: Iterable[Iterable[object]], to: Console = messages) -> None:
    """Print rows under a header, which may be empty."""
    table = Table(box=None, show_header=any(header), padding=(0, 0, 0, 2))
    for title in header:
        table.add_column(Text(printable(title)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    to.print(table, width=None if to.is_terminal else 1_000)


@contextmanager
def progress(work: str, measured: bool = True, shown: bool = True) -> Iterator[Callable[[float | str], None]]:
    """Show a bar on a terminal. Tell what is yielded each further share that is done, or the name of a new step."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    hidden = not (shown and messages.is_terminal)
    with Progress(*columns, console=messages, transient=True, redirect_stdout=False, disable=hidden) as bars:
        task = bars.add_task(work, total=1 if measured else None)
        yield lambda step: bars.update(task, description=step) if isinstance(step, str) else bars.advance(task, step)


@contextmanager
def plain_errors() -> Iterator[None]:
    """End a user's mistake with a message and status 2, and a closed pipe quietly."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it once more at exit.
    except (BayesNBError, OSError) as error:
        about_file = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}." if about_file else _LIBRARY_ROW.sub(r"row \1", str(error))  # type: ignore[union-attr]
        tell(f"Error: {message}", "red")
        raise typer.Exit(2) from None
