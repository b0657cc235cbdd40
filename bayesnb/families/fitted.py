"""A block with its statistics and its priors: the state that a family works on."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar
from weakref import WeakKeyDictionary

import jax
import numpy as np

from bayesnb.engine.layout import Layout
from bayesnb.families import family_of
from bayesnb.families.base import Family, Marginal, Tables
from bayesnb.families.block import Block
from bayesnb.priors import Priors
from bayesnb.shapes import CellMask, Classes

Derived = TypeVar("Derived")

# A stream keeps its blocks and its priors, and so declares them once.
_LAST_DECLARED = WeakKeyDictionary[Block, tuple[tuple[Priors, Classes], Tables]]()


@dataclass(frozen=True, eq=False)
class Fitted:
    """The posterior of one block. Its tables are computed when they are first needed, and then kept."""

    family: Family
    block: Block
    classes: Classes
    declared: Tables
    statistics: Tables
    original: "Fitted | None" = None  # If the statistics are those of resampled copies, what they were copied from.
    _derived: dict[Callable[..., Any], Any] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, block: Block, priors: Priors, classes: Classes, statistics: Tables) -> Self:
        """Add the declared priors to a block's statistics."""
        settings, declared = _LAST_DECLARED.get(block, (None, None))
        if settings != (priors, classes):
            declared = _declared(block, priors, classes)
            _LAST_DECLARED[block] = (priors, classes), declared
        return cls(family_of(block), block, classes, declared, statistics)

    def single(self, factor: int) -> Self:
        """The posterior of one factor alone."""
        if len(self.block.features) == 1:
            return self
        span = self.layout.span(factor)
        declared, statistics = jax.tree.map(lambda table: table[..., span], (self.declared, self.statistics))
        original = self.original and self.original.single(factor)
        return replace(
            self, block=self.block.single(factor), declared=declared, statistics=statistics, original=original
        )

    def derived(self, make: Callable[["Fitted"], Derived]) -> Derived:
        """`make(self)`, computed once."""
        if make not in self._derived:
            self._derived[make] = make(self)
        return self._derived[make]

    @property
    def layout(self) -> Layout:
        """Where each factor lies in the tables."""
        return self.block.layout

    @property
    def axes(self) -> tuple[int, ...]:
        """The shape of a table without its cells: the copies, if there are any, and the classes."""
        return self.statistics.count.shape[:-1]

    @cached_property
    def prior(self) -> Tables:
        """The prior in each class and cell."""
        return self.family.prior(self)

    @cached_property
    def posterior(self) -> Tables:
        """The posterior, of the same type as the prior."""
        return self.family.posterior(self)

    @cached_property
    def live(self) -> CellMask:
        """Which cells say anything."""
        return self.family.live(self)

    @cached_property
    def improper(self) -> CellMask:
        """The cells in which some class's prior is improper."""
        return self.family.improper(self)

    @property
    def marginals(self) -> dict[str, Marginal]:
        """Each parameter's posterior."""
        return self.family.marginals(self.posterior)


def _declared(block: Block, priors: Priors, classes: Classes) -> Tables:
    """All the strata of a factor have the same prior."""
    family, strata = family_of(block), block.layout.strata
    parts = [family.declare(feature, priors, classes) for feature in block.features]
    tiled = [part if count == 1 else np.tile(part, count) for part, count in zip(parts, strata, strict=True)]
    return family.Declared(*(np.concatenate(tiled, axis=-1) if tiled[1:] else tiled[0]))
