"""Features: how one declared column is read, and what it has seen so far. Here, those with one cell a row."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self

import numpy as np

from bayesnb import limits
from bayesnb.columns import Categorical
from bayesnb.data import cells
from bayesnb.data.cuts import quantile_cuts
from bayesnb.data.table import Table
from bayesnb.errors import InvalidTypeError, InvalidValueError, show, show_all

Unseen = dict[str, list[Any]]


@dataclass(frozen=True)
class Feature:
    """A declaration bound to columns of a table. As it is, it reads a measurement."""

    name: str
    sources: tuple[str, ...]
    column: Any
    declared: bool = True
    variant: str = ""  # Tells apart two readings of one column.
    levels: tuple[Any, ...] = ()

    store: ClassVar[Literal["numbers", "codes", "sparse", "nothing"]] = "numbers"

    @property
    def key(self) -> str:
        """What factors call this feature."""
        return f"{self.name}\0{self.variant}" if self.variant else self.name

    @property
    def family(self) -> str:
        """Its module in `bayesnb.families`."""
        return self.column.family

    @property
    def width(self) -> int:
        """How many cells it takes in a table of statistics, for each class and parent's level."""
        return 1 if self.store == "numbers" else len(self.levels)

    @property
    def learns_settings(self) -> bool:
        """Whether the first rows fix how it reads all later ones."""
        return False

    @property
    def resolved(self) -> Any:
        """The declaration, with what was learned from rows filled in."""
        return self.column

    @property
    def settings(self) -> Any:
        """Everything but the prior that two features must share for their statistics to add up."""
        column = self.column
        names = [item.name for item in fields(column) if item.compare and item.name not in column.prior_fields]
        return type(self), type(column), self.sources, [getattr(column, name) for name in names]

    @cached_property
    def positions(self) -> dict[Any, int]:
        """The position of each level."""
        return {level: position for position, level in enumerate(self.levels)}

    def observe(self, table: Table, weights: np.ndarray) -> "Feature":
        """This feature once it has seen these training rows too."""
        return self

    def union(self, other: "Feature") -> "Feature":
        """The feature that has seen the rows of both."""
        if self.sources != other.sources:
            raise InvalidValueError(
                f"The two models make {self.name!r} of other columns, or in another order. Refit one."
            )
        if other.store != "nothing" and self.settings != other.settings:
            raise InvalidValueError(
                f"Column {self.name!r} is read differently by the two models: {show(self.resolved)} and "
                f"{show(other.resolved)}. Declare it alike in both. Cuts and idf are learned from the first rows, so "
                "for those, fit one model and give it the other rows with partial_fit."
            )
        return self

    def differs_in_prior(self, other: "Feature") -> bool:
        """Whether two readings of one column were declared with different priors."""
        if "nothing" in (self.store, other.store):
            return False
        return any(getattr(self.column, name) != getattr(other.column, name) for name in self.column.prior_fields)

    def keep(self, used: np.ndarray) -> "Feature":
        """This feature without those of its undeclared levels that no row uses."""
        return self

    def check(self, table: Table, values: np.ndarray) -> None:
        """Refuse a measurement that the family can't take."""

    def encode(self, table: Table, unseen: Unseen) -> Any:
        """The codes or sparse rows of a table. Measurements are read all at once, by the schema."""
        raise NotImplementedError

    def decode(self, encoded: Any, rng: np.random.Generator) -> Any:
        """Cells that would be encoded like this."""
        return encoded


@dataclass(frozen=True)
class WholeNumbers(Feature):
    """A count."""

    def check(self, table: Table, values: np.ndarray) -> None:
        """Refuse what is negative or fractional."""
        column = values[:, None]
        why = ". Negative values in data can't be counts: correct that cell."
        cells.refuse_where(table, self.sources, column, column < 0, why)
        why = f", but counts are whole numbers up to {limits.COUNT:g}. Correct that cell, or declare it as Gaussian()."
        cells.refuse_where(table, self.sources, column, (column > np.floor(column)) | (column > limits.COUNT), why)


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

    def keep(self, used: np.ndarray) -> Feature:
        """Drop the levels that no row uses and nothing promises."""
        promised = self.column._promised
        return super().keep(used | np.array([level in promised for level in self.levels], dtype=bool))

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


@dataclass(frozen=True)
class Flags(Feature):
    """Absent or present."""

    levels: tuple[Any, ...] = (False, True)

    store = "codes"

    def encode(self, table: Table, unseen: Unseen) -> np.ndarray:
        """1 above the threshold, 0 otherwise, and -1 if missing."""
        values = cells.numbers(table, self.sources)
        if self.column.threshold is None:
            cells.refuse_where(table, self.sources, values, is_not_binary(values), NOT_BINARY)
        return np.where(np.isnan(values), -1, values > (self.column.threshold or 0))[:, 0]

    def decode(self, encoded: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Whole numbers on either side of the threshold."""
        return np.floor(self.column.threshold or 0) + encoded


NOT_BINARY = ", but only 0 and 1 are allowed without a threshold. Give one."


def is_not_binary(values: np.ndarray) -> np.ndarray:
    """Where values are neither 0, 1 nor missing."""
    return (values != 0) & (values != 1) & ~np.isnan(values)


@dataclass(frozen=True)
class Bins(Feature):
    """A measurement cut into bins. It has no levels until its cuts are known."""

    cuts: tuple[float, ...] = ()

    store = "codes"

    @property
    def learns_settings(self) -> bool:
        """Its cuts, unless they were given."""
        return self.column.cuts is None

    @property
    def resolved(self) -> Any:
        """The declaration, with the cuts in use."""
        return replace(self.column, cuts=self.cuts, bins=None) if self.levels else self.column

    @property
    def settings(self) -> Any:
        """The cuts, however they came about."""
        return type(self), self.sources, self.cuts

    def observe(self, table: Table, weights: np.ndarray) -> Feature:
        """Fix the cuts, at the first rows that hold a value."""
        if self.levels:
            return self
        cuts = self.column.cuts
        if cuts is None:
            values = cells.numbers(table, self.sources)[:, 0]
            present = ~np.isnan(values)
            if not present.any():
                return self
            cuts = quantile_cuts(values[present], weights[present], self.column.bins)
        return replace(self, cuts=cuts, levels=_bin_names(cuts))

    def union(self, other: Feature) -> Feature:
        """Take the cuts of whichever has any."""
        if isinstance(other, Bins) and not (self.levels and other.levels):
            return self if self.levels else other
        return super().union(other)

    def encode(self, table: Table, unseen: Unseen) -> np.ndarray:
        """Each row's bin. A value on a cut falls in the bin above."""
        values = cells.numbers(table, self.sources)[:, 0]
        return np.where(np.isnan(values) | (not self.levels), -1, np.searchsorted(self.cuts, values, side="right"))

    def decode(self, encoded: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A value inside each bin. The open bins at the ends are taken to be of a typical width."""
        cuts = np.array(self.cuts or (0.0,))
        typical = np.median(np.diff(cuts)) if len(cuts) > 1 else abs(cuts[0]) or 1.0
        edges = np.concatenate([[cuts[0] - typical], cuts, [cuts[-1] + typical]])
        return rng.uniform(edges[encoded], edges[encoded + 1])


def _bin_names(cuts: tuple[float, ...]) -> tuple[str, ...]:
    digits = next(count for count in range(6, 18) if len({f"{cut:.{count}g}" for cut in cuts}) == len(cuts))
    return tuple(f"[{low:.{digits}g}, {high:.{digits}g})" for low, high in pairwise((-np.inf, *cuts, np.inf)))


@dataclass(frozen=True)
class Undecided(Feature):
    """An undeclared column with no cell so far. Its `column` is the declaration to use if it brings numbers."""

    store = "nothing"

    def observe(self, table: Table, weights: np.ndarray) -> Feature:
        """Become the feature that the type of the first cells calls for."""
        kind = cells.kind(table, self.name)
        if kind is None:
            return self
        column = self.column if kind == "number" else Categorical()
        return ONE_CELL[column.reads](self.name, self.sources, column, declared=False).observe(table, weights)

    def union(self, other: Feature) -> Feature:
        """Let the other decide."""
        return other


ONE_CELL: dict[str, type[Feature]] = {
    "numbers": Feature,
    "whole numbers": WholeNumbers,
    "levels": Levels,
    "numbered": NumberedLevels,
    "flags": Flags,
    "bins": Bins,
}
