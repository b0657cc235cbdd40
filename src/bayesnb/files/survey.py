"""One file of labelled rows, and a pass over it that finds what its columns hold."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from bayesnb.files.cells import Batch, flags
from bayesnb.files.census import Census
from bayesnb.files.readings import is_among
from bayesnb.files.remarks import Remarks
from bayesnb.files.sources import Source

Advance = Callable[[float], None]  # Is told each further share of the work that is done.


def unwatched(share: float) -> None:
    """Ignore progress."""


@dataclass
class Survey:
    """What a pass over a file found."""

    columns: dict[str, Census] = field(default_factory=lambda: defaultdict(Census))
    remarks: Remarks = field(default_factory=Remarks)
    bookmarks: list[Any] = field(default_factory=list)
    rows: int = 0
    bytes: int = 0


@dataclass(frozen=True)
class LabelledFile:
    """The labelled rows of one file, under the column names of the first file."""

    source: Source
    names: dict[str, str]  # From the first file's name to this one's.
    target: str
    no_label: frozenset[str]
    missing: frozenset[str]
    never_numbers: frozenset[str]

    def survey(self, advance: Advance = unwatched) -> Survey:
        """Take the census of every column. That of the target counts the unlabelled rows too."""
        found = Survey()
        for whole in self._renamed():
            batch = self._labelled(whole)
            for name in self.names:
                column = (whole if name == self.target else batch)[name]
                found.columns[name].update(Census.of(column, self.missing, name in self.never_numbers))
            found.remarks.update(batch.remarks)
            found.bookmarks += [batch.bookmark] if len(batch) else []
            found.rows += len(batch)
            found.bytes += sum(cells.nbytes for cells in batch.columns.values())
            advance(batch.share)
        return found

    def batches(self, bookmark: Any = None) -> Iterator[Batch]:
        """The labelled rows from a bookmark on, or all of them."""
        return filter(len, map(self._labelled, self._renamed(bookmark)))

    def _renamed(self, bookmark: Any = None) -> Iterator[Batch]:
        for batch in self.source.batches(bookmark):
            yield replace(batch, columns={name: batch.columns[own] for name, own in self.names.items()})

    def _labelled(self, batch: Batch) -> Batch:
        labels = batch[self.target]
        unlabelled = flags(labels.cells.is_null()) | is_among(labels, self.no_label)
        return batch.without(unlabelled, "Skipped {rows} without a label")
