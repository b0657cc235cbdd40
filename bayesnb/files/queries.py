"""Rows to predict, read as the model read its training rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from bayesnb.columns import Categorical, Text
from bayesnb.errors import InvalidValueError, show_all, suggest
from bayesnb.files.cells import Batch
from bayesnb.files.options import FileOptions
from bayesnb.files.readings import AsLevels, AsNumbers, AsText, Reading, read_frame
from bayesnb.files.remarks import Remarks
from bayesnb.files.sources import open_table
from bayesnb.files.spellings import Level, gaps_among, gaps_among_numbers
from bayesnb.files.survey import Advance, unwatched


class Queries(NamedTuple):
    """A batch of rows: for the model, and the columns to copy to the output."""

    frame: pd.DataFrame
    kept: pd.DataFrame


class QueryTable:
    """A file that has every column in `readings` and in `keep`. Other columns are ignored."""

    def __init__(self, path: Path, readings: Mapping[str, Reading], keep: Sequence[str], options: FileOptions) -> None:
        self._source = open_table(path, readings, options)
        self._readings, self._remarks = readings, Remarks()
        if absent := [name for name in readings if name not in self._source.names]:
            hint = suggest(absent[0], self._source.names.all)
            raise InvalidValueError(
                f"{self._source.file} has no column {show_all(absent)}. "
                + (f"{hint} " if hint.endswith("?") else "")
                + "The model needs each column that it learned from; add an empty one if its cells are unknown."
            )
        self._names = {name: self._source.names.find(name) for name in readings}
        self.kept_names = list(dict.fromkeys(self._source.names.find_all(keep)))

    def batches(self, advance: Advance = unwatched, most_rows: int = 100_000) -> Iterator[Queries]:
        """The rows, indexed by their numbers in the file."""
        for batch in self._source.batches():
            frame, kept = self._read(batch)
            for start in range(0, len(batch), most_rows):
                rows = slice(start, start + most_rows)
                yield Queries(frame.iloc[rows], kept.iloc[rows])
                advance(batch.share * len(batch.rows[rows]) / len(batch))

    def _read(self, batch: Batch) -> Queries:
        self._remarks.update(batch.remarks)
        renamed = replace(batch, columns={name: batch.columns[own] for name, own in self._names.items()})
        frame = read_frame(renamed, self._readings, self._remarks)
        if len(blank := frame.index[frame.isna().all(axis=1)]):
            remark = "Gave the class prior to {rows} without a cell that the model can use"
            self._remarks.add(remark, len(blank), f"row {blank[0]} of {batch.file}")
        kept = {name: batch[name].text().fill_null("").to_pylist() for name in self.kept_names}
        return Queries(frame, pd.DataFrame(kept, batch.rows))

    @property
    def notes(self) -> list[str]:
        """All that was skipped or assumed in the rows read so far."""
        return [*self._source.notes, *self._remarks]


def reading_for(family: Any, options: FileOptions) -> Reading:
    """How to read a column that a model holds as this family."""
    if isinstance(family, Categorical):
        return among(family.levels or (), options)
    return AsText(gaps_among((), options)) if isinstance(family, Text) else AsNumbers(gaps_among_numbers(options))


def among(levels: Iterable[Level], options: FileOptions) -> AsLevels:
    """The reading that matches cells to these levels, whatever their type and however a cell is spelt."""
    known = {str(level): level for level in levels if str(level) not in options.missing}
    return AsLevels(known, gaps_among((), options), closed=True)
