"""Which factors a model has, and how they combine."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesnb.data.schema import Schema
from bayesnb.errors import InvalidValueError
from bayesnb.families.block import Block


class Factor(NamedTuple):
    """P(feature | class, parent), raised to a weight. Features go by their keys."""

    feature: str
    parent: str | None = None
    weight: float = 1.0


class Plan(NamedTuple):
    """The factors, grouped into blocks."""

    blocks: dict[str, Block]
    views: tuple[tuple[str, ...], ...]  # The blocks of each view.


@dataclass(frozen=True)
class Structure:
    """One or more views of a table, each a list of factors.

    The views' joints are either averaged, as in AODE, or their terms are added up, as in `AutoNaiveBayes`.
    In the second case the first view alone is the generative model.
    """

    views: tuple[tuple[Factor, ...], ...]
    averaged: bool = False

    def matches(self, other: "Structure") -> bool:
        """Whether both are the same, in whatever order their columns came."""
        return self.averaged == other.averaged and list(map(set, self.views)) == list(map(set, other.views))

    def plan(self, schema: Schema) -> Plan:
        """Group the factors by view and family. One that has no level yet waits outside."""
        groups: dict[str, dict[Factor, None]] = {}
        views: list[dict[str, None]] = [{} for _ in self.views]
        for number, view in enumerate(self.views):
            for factor in view:
                feature = schema.by_key[factor.feature]
                _check_parent(schema, factor)
                if feature.store == "sparse" or feature.width:
                    key = f"vector/{feature.key}" if feature.store == "sparse" else f"{number}/{feature.family}"
                    groups.setdefault(key, {})[factor] = None
                    views[number][key] = None
        blocks = {
            key: Block(
                schema,
                tuple(schema.by_key[factor.feature] for factor in factors),
                tuple(None if factor.parent is None else schema.by_key[factor.parent] for factor in factors),
                np.array([factor.weight for factor in factors]),
            )
            for key, factors in groups.items()
        }
        return Plan(blocks, tuple(tuple(key for key in view if blocks[key].layout.size) for view in views))


def _check_parent(schema: Schema, factor: Factor) -> None:
    if factor.parent is None:
        return
    child, parent = schema.by_key[factor.feature], schema.by_key[factor.parent]
    if parent.store not in ("codes", "nothing"):
        what = "continuous" if parent.store == "numbers" else "a vector of words or counts"
        raise InvalidValueError(
            f"Column {parent.name!r} can't be the parent of {child.name!r}: it is {what}, and a parent must be "
            "discrete. Declare it as Categorical() or Binned()."
        )
    if child.store == "sparse":
        raise InvalidValueError(
            f"Column {child.name!r} is a vector of words or counts, and can't have a parent. Remove it."
        )
