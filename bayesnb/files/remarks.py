"""Remarks on a file that are counted as it is read, and told once."""

from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass
class Remarks:
    """How often each remark applied, and where it first did."""

    found: dict[str, tuple[int, str]] = field(default_factory=dict)

    def add(self, remark: str, count: int, place: str) -> None:
        """Count a remark, in which `{rows}` stands for the number of rows."""
        before, first_place = self.found.get(remark, (0, place))
        self.found[remark] = before + count, first_place

    def update(self, later: "Remarks") -> None:
        """Take in the remarks on later rows."""
        for remark, (count, place) in later.found.items():
            self.add(remark, count, place)

    def __iter__(self) -> Iterator[str]:
        for remark, (count, place) in self.found.items():
            where = place if count == 1 else f"the first is {place}"
            yield f"{remark.replace('{rows}', counted(count, 'row'), 1)} ({where})."


def counted(count: int, noun: str) -> str:
    """A count with its noun: '1 row', '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
