"""`bayesnb report`: from a file to one HTML page."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from bayesnb.atomic import replacing
from bayesnb.cli.terminal import progress, tell
from bayesnb.cli.training import features_and_labels, open_and_describe, rows_in_memory
from bayesnb.errors import InvalidValueError, LimitError, show
from bayesnb.files.options import FileOptions, Roles
from bayesnb.files.queries import QueryTable, among
from bayesnb.files.readings import AsLevels
from bayesnb.files.training import TrainingTable
from bayesnb.report import build_report

SAMPLE_BYTES = 100_000_000
MAX_NEW_ROWS = 1_000_000


class NewRows(NamedTuple):
    """The file of --predict, the columns that name its rows, and how to read it."""

    path: Path
    keep: Sequence[str]
    options: FileOptions


def run_report(
    path: Path,
    roles: Roles,
    options: FileOptions,
    choice: Literal["best", "plain", "auto"],
    concentration: float | str,
    new: NewRows | None,
    command: str,
    output: Path,
) -> None:
    """Build the page and write it."""
    table = open_and_describe([path], roles, options)
    frame, on_sample = rows_in_memory(table, table.share_within(SAMPLE_BYTES))
    new_rows, new_row_names, on_new_rows = _read_new(new, table, frame) if new else (None, None, [])
    left_out = [f"Column {show(name)} was {own.kind}." for name, own in table.choices.items() if not own.reading]
    with progress("Fitting", measured=False) as step:
        page = build_report(
            *features_and_labels(table, frame),
            columns=table.declarations,
            concentration=concentration,
            choice=choice,
            new_rows=new_rows,
            new_row_names=new_row_names,
            source=path.name,
            command=command,
            notes=[*left_out, *table.notes, *on_sample, *on_new_rows],
            on_step=step,
        )
    with replacing(output) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    tell(f"Wrote {output}.")


def _read_new(new: NewRows, table: TrainingTable, learned: pd.DataFrame) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The new rows, their names, and notes on them. Cells are matched to levels as in `bayesnb predict`."""
    readings = {name: reading for name, reading in table.readings.items() if name != table.target}
    for name, reading in readings.items():
        if isinstance(reading, AsLevels):
            readings[name] = replace(among(learned[name].dropna().unique().tolist(), new.options), keeps_unseen=True)
    queries = QueryTable(new.path, readings, new.keep, new.options)
    frames, names = [], list[str]()
    for frame, kept in queries.batches():
        frames.append(frame)
        names += [", ".join(filter(None, cells)) or f"row {row}" for row, *cells in kept.itertuples(name=None)]
        if len(names) > MAX_NEW_ROWS:
            raise LimitError(f"A report takes up to {MAX_NEW_ROWS:,} new rows. For more, use 'bayesnb predict'.")
    if not frames:
        raise InvalidValueError(f"{new.path} has no rows to predict.")
    for note in queries.notes:
        tell(note, "yellow")
    return pd.concat(frames), names, queries.notes
