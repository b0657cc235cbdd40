"""From the `dependence` argument to a structure."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from bayesnb import limits
from bayesnb.columns import SuperParent
from bayesnb.data.features import Feature
from bayesnb.data.schema import Schema
from bayesnb.data.table import Table
from bayesnb.errors import InvalidValueError
from bayesnb.learning.tree import learn_tree
from bayesnb.posterior.factors import PLAIN, Factor, Structure, View, plain_structure
from bayesnb.posterior.training import Training


def tree_structure(schema: Schema, training: Training) -> Structure:
    """The factors of tree-augmented naive Bayes."""
    return _single(schema, learn_tree(schema, training, _single_cells(schema)))


def given_structure(dependence: Any, schema: Schema, table: Table) -> Structure:
    """The factors, where they don't depend on the labels."""
    if dependence == "aode":
        return _averaged(schema)
    if isinstance(dependence, SuperParent):
        return plain_structure(_children_of(_key(dependence.name, schema, table), schema.features))
    parents = {_key(child, schema, table): _key(parent, schema, table) for child, parent in (dependence or {}).items()}
    refuse_cycles(parents)
    return _single(schema, parents)


def _single(schema: Schema, parents: dict[str, str]) -> Structure:
    return plain_structure(tuple(Factor(feature.key, parents.get(feature.key)) for feature in schema.features))


def _key(column: Any, schema: Schema, table: Table) -> str:
    name = column if isinstance(column, str) and column in schema.by_key else table.find(column, "dependence")
    if name not in schema.by_key:
        raise InvalidValueError(
            f"dependence names {name!r}, which is dropped or is part of a vector of counts or measurements. Remove it."
        )
    return name


def refuse_cycles(parents: dict[str, str]) -> None:
    """Raise an error if a column is its own ancestor."""
    try:
        TopologicalSorter({child: [parent] for child, parent in parents.items()}).prepare()
    except CycleError as error:
        raise InvalidValueError(
            f"dependence has a cycle: {' → '.join(error.args[1])}. Remove one of its links."
        ) from None


def _single_cells(schema: Schema) -> list[Feature]:
    return [feature for feature in schema.features if not feature.is_vector]


def _children_of(parent: str, features: Sequence[Feature]) -> tuple[Factor, ...]:
    """Text and other vectors stay without a parent."""
    return tuple(Factor(child.key, None if child.key == parent or child.is_vector else parent) for child in features)


def _averaged(schema: Schema) -> Structure:
    parents = sorted(feature.key for feature in schema.stores["codes"])
    if not parents:
        raise InvalidValueError(
            "dependence='aode' needs a discrete column as a parent. Declare one as Categorical() or Binned()."
        )
    advice = "Use dependence='tan', which has one table a column."
    limits.refuse_above(
        limits.AVERAGED_TABLES, len(parents) * len(schema.features), "The number of tables of 'aode'", advice
    )
    vectors = View(PLAIN, tuple(Factor(feature.key) for feature in schema.features if feature.is_vector))
    return Structure(
        (vectors,), tuple(View(PLAIN, _children_of(parent, _single_cells(schema)), parent) for parent in parents)
    )
