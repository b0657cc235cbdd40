"""Where the factors of one family lie in a flat table, so that 500 ragged columns make one kernel and not 500."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Layout:
    """Factor after factor, each as (slot, level).

    Slot 0 counts every row, and serves where there is no parent or its cell is missing. Slot p + 1 counts the rows
    whose parent has level p. A measurement has one level. One slot of one factor is a unit.
    """

    slots: np.ndarray
    widths: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        """The first cell of each factor, and then the end."""
        return np.concatenate([[0], np.cumsum(self.slots * self.widths)])

    @property
    def size(self) -> int:
        """The number of cells."""
        return int(self.starts[-1])

    @cached_property
    def address(self) -> tuple[np.ndarray, np.ndarray]:
        """What a kernel needs to find a cell."""
        return self.starts[:-1].astype(np.int32), self.widths.astype(np.int32)

    @cached_property
    def factor(self) -> np.ndarray:
        """The factor of each cell."""
        return np.repeat(np.arange(len(self.slots)), self.slots * self.widths)

    @cached_property
    def slot(self) -> np.ndarray:
        """The slot of each cell."""
        return (np.arange(self.size) - self.starts[self.factor]) // self.widths[self.factor]

    @cached_property
    def level(self) -> np.ndarray:
        """The level of each cell."""
        return (np.arange(self.size) - self.starts[self.factor]) % self.widths[self.factor]

    @cached_property
    def root(self) -> np.ndarray:
        """For each cell, the same level's cell in slot 0."""
        return self.starts[self.factor] + self.level

    def span(self, factor: int) -> slice:
        """The cells of one factor."""
        return slice(self.starts[factor], self.starts[factor + 1])

    def unit_totals(self, table: np.ndarray, add: np.ufunc = np.add) -> np.ndarray:
        """For each cell along the last axis, the total of its unit."""
        firsts = np.flatnonzero(self.level == 0)
        return np.repeat(add.reduceat(table, firsts, axis=-1), self.widths[self.factor[firsts]], axis=-1)
