"""Features whose levels come from the rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayesnb import limits
from bayesnb.columns import Categorical
from bayesnb.data import cells
from bayesnb.data.features import Feature, Unseen
from bayesnb.data.table import Table
from bayesnb.errors import InvalidTypeError, show, show_all


@dataclass(frozen=True)
class Growing(Feature):
    """A feature whose levels come from the rows, in sorted order."""

    def with_levels(self, levels: Any) -> Self:
        """This feature with these levels too."""
        new = [level for level in levels if level not in self.positions]
        if not new:
            return self
        what, advice = f"The number of levels of column {self.name!r}", "If it is an identifier, drop it."
        limits.refuse_above(limits.LEVELS, len(self.levels) + len(new), what, advice)
        ordered = sorted([*self.levels, *new], key=lambda level: (isinstance(level, str), level))
        return replace(self, levels=tuple(ordered))

    def union(self, other: Feature) -> Feature:
        """Take the other's levels too."""
        super().union(other)
        return self.with_levels(other.levels)

    def keep(self, used: np.ndarray) -> Feature:
        """Drop the levels that no row uses."""
        return replace(self, levels=tuple(level for level, kept in zip(self.levels, used, strict=True) if kept))


@dataclass(frozen=True)
class Levels(Growing):
    """One level out of several."""

    store = "codes"

    @property
    def resolved(self) -> Any:
        """The declaration, with the levels seen."""
        return replace(self.column, levels=self.levels or None)

    def observe(self, table: Table, weights: np.ndarray) -> Feature:
        """Take in the new levels, or refuse those outside a declared list."""
        found = cells.distinct(table, self.name)
        if self.column.levels is not None:
            declared = self if self.levels else replace(self, levels=self.column.levels)
            if strays := [level for level in found.values if level not in declared.positions]:
                why = (
                    f", which is not among its declared levels {show_all(declared.levels)}. Correct it, or declare it."
                )
                cells.refuse_cell(table, self.name, found.first_row(strays[0]), strays[0], why)
            return declared
        if not self.declared and self.levels and (stray := self._of_another_type(found.values)) is not None:
            why = f", but held {show(self.levels[0])} before. Give it one type, or declare it as Categorical()."
            cells.refuse_cell(table, self.name, found.first_row(stray), stray, why, InvalidTypeError)
        return self.with_levels(self.column._promised).with_levels(found.values)

    def _found(self, table: Table) -> cells.Distinct:
        return cells.distinct(table, self.name)

    def _of_another_type(self, values: list[Any]) -> Any:
        return next((value for value in values if isinstance(value, str) != isinstance(self.levels[0], str)), None)

    @property
    def lasting(self) -> np.ndarray:
        """Those that the declaration promises."""
        promised = self.column._promised
        return np.array([level in promised for level in self.levels], dtype=bool)

    def keep(self, used: np.ndarray) -> Feature:
        """Drop the levels that no row uses and nothing promises."""
        return super().keep(used | self.lasting)

    def encode(self, table: Table, unseen: Unseen) -> np.ndarray:
        """Each row's level, or -1 if it is missing or unseen."""
        found = self._found(table)
        lookup = [self.positions.get(level, -1) for level in found.values]
        if -1 in lookup:
            unseen[self.name] = [level for level in found.values if level not in self.positions]
        if lookup == list(range(len(lookup))):
            return found.codes
        return np.array([*lookup, -1], dtype=np.int32)[found.codes]

    def decode(self, encoded: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The levels themselves."""
        return np.array(self.levels, dtype=object)[encoded]


@dataclass(frozen=True)
class NumberedLevels(Levels):
    """The levels 0, 1, 2 and so on, without holes."""

    @property
    def resolved(self) -> Any:
        """The public declaration that means the same."""
        return Categorical(self.levels or None, self.column.concentration)

    def observe(self, table: Table, weights: np.ndarray) -> Feature:
        """Grow up to the largest number seen."""
        found = self._found(table)
        count = max(self.column.at_least, max(found.values, default=-1) + 1)
        limits.refuse_above(
            limits.LEVELS, count, f"The number of levels of column {self.name!r}", "Number them from 0."
        )
        return self.with_levels(range(count))

    @property
    def lasting(self) -> np.ndarray:
        """All but the largest."""
        return np.arange(self.width) < max(self.width - 1, self.column.at_least)

    def keep(self, used: np.ndarray) -> Feature:
        """Shrink down to the largest number in use."""
        count = max(self.column.at_least, np.flatnonzero(used).max(initial=-1) + 1)
        return replace(self, levels=self.levels[:count])

    def _found(self, table: Table) -> cells.Distinct:
        """Fractions are cut off, as scikit-learn does."""
        found = cells.distinct(table, self.name)
        if all(isinstance(value, int) and value >= 0 for value in found.values):
            return found
        values = cells.numbers(table, self.sources)
        why = ". Negative values in data can't number a category. For other levels, use NaiveBayes and Categorical()."
        cells.refuse_where(table, self.sources, values, values < 0, why)
        return found._replace(values=[int(value) for value in found.values])
