"""Posteriors that are made without rows: from two others, from other priors, or from published counts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesnb import priors
from bayesnb.arguments import is_list, plain, pseudo_count
from bayesnb.columns import Categorical, Multinomial
from bayesnb.conjugate.categorical import Counts
from bayesnb.data.features import Feature
from bayesnb.data.labels import sorted_classes
from bayesnb.data.schema import Schema
from bayesnb.data.table import Form, Table
from bayesnb.errors import InvalidTypeError, InvalidValueError, show, show_all, warn
from bayesnb.learning.fitting import declared_schema
from bayesnb.learning.recipe import Recipe, declared_classes
from bayesnb.posterior.factors import Factor, plain_structure
from bayesnb.posterior.model import Posterior
from bayesnb.posterior.statistics import SufficientStatistics
from bayesnb.shapes import Classes

_OF_CLASSES = {"class_prior", "class_concentration"}  # They are applied after the calibration.


def merged(left: Posterior, right: Posterior) -> Posterior:
    """The posterior of the rows of both."""
    statistics = left.statistics.merge(right.statistics)
    if left.calibration != right.calibration:
        raise InvalidValueError(
            "The two models differ in their calibration weights, which are learned from the first rows. Fit one "
            "model, and give it the other rows with partial_fit."
        )
    differing = [name for name, value in vars(left.priors).items() if value != getattr(right.priors, name)]
    theirs = right.schema.by_key
    differing += [f"column {ours.name!r}" for ours in left.schema.features if ours.differs_in_prior(theirs[ours.key])]
    if differing:
        raise InvalidValueError(
            f"The two models differ in their priors: {', '.join(differing)}. Align them with with_prior."
        )
    return replace(left, statistics=statistics)


def under_new_priors(posterior: Posterior, old: Recipe, new: Recipe) -> Posterior:
    """The same statistics and learned settings, under the priors of another recipe."""
    for name in ("classes", "dependence", "calibration"):
        if getattr(old, name) != getattr(new, name):
            raise InvalidValueError(f"{name} is no prior, and can't change without the rows. Call fit again.")
    changed = {name: value for name, value in vars(new.priors).items() if value != getattr(old.priors, name)}
    if changed.get("concentration") == "auto":
        raise InvalidValueError(
            "concentration='auto' is chosen from the rows, which a model doesn't keep. Call fit again."
        )
    statistics, revised = posterior.statistics, replace(posterior.priors, **changed)
    if strays := [label for label in revised.named_classes if label not in statistics.classes]:
        raise InvalidValueError(
            f"class_prior names {show_all(strays)}, but the classes are {show_all(statistics.classes)}."
        )
    if new.columns != old.columns:
        nothing = _no_rows(statistics.schema.names, statistics.schema.named, statistics.schema.form)
        declared = declared_schema(new, nothing).by_key
        fitted = {feature.key: feature for feature in statistics.schema.features if not feature.variant}
        if fitted.keys() != declared.keys():
            raise InvalidValueError("New priors can't drop, add or regroup columns. Call fit again.")
        features = tuple(_redeclared(feature, declared.get(feature.key)) for feature in statistics.schema.features)
        statistics = statistics.reshaped(
            replace(statistics.schema, features=features).observe(nothing, np.empty(0)), statistics.classes
        )
    if posterior.calibration is not None and (new.columns != old.columns or changed.keys() - _OF_CLASSES):
        warn(
            "The calibration weights were learned under the old priors, and are kept. A refit would learn others: "
            "call fit again for probabilities that are calibrated under the new ones."
        )
    if new.columns != old.columns or "class_prior" in changed:
        statistics = statistics.pruned(revised.named_classes)  # What only the old priors named.
    return replace(posterior, statistics=statistics, priors=revised)


def updated_columns(old: Any, new: Mapping[Any, Any], schema: Schema) -> dict[Any, Any]:
    """The `columns` argument, with the declarations of `new` in place of those of the same columns."""
    nothing = _no_rows(schema.names, schema.named, schema.form)

    def names(key: Any) -> list[str]:
        return [nothing.find(part, "columns") for part in (key if isinstance(key, tuple | range) else (key,))]

    replaced = {name for key in new for name in names(key)}
    groups = old.items() if isinstance(old, Mapping) else [(schema.names, old)]
    kept = ((tuple(name for name in names(key) if name not in replaced), column) for key, column in groups)
    return {group if group[1:] else group[0]: column for group, column in kept if group} | dict(new)


def _redeclared(feature: Feature, new: Feature | None) -> Feature:
    if new is None or not (new.declared or feature.declared):
        return feature
    if feature.store == "nothing":
        return new
    column = Categorical() if not new.declared and isinstance(feature.column, Categorical) else new.column
    kept = {name: getattr(column, name, None) for name in feature.column.prior_fields}
    if type(column) is not type(feature.column) or replace(feature.column, **kept) != column:
        raise InvalidValueError(
            f"Column {feature.name!r} was fitted as {feature.column!r}, and without the rows only its prior changes. "
            f"For {column!r}, call fit again."
        )
    return replace(feature, column=replace(feature.column, **kept), declared=new.declared)


def _no_rows(names: tuple[str, ...], named: bool, form: Form) -> Table:
    if form == "frame":
        return Table(pd.DataFrame(columns=list(names)), names, named)
    return Table((sparse.csr_array if form == "sparse" else np.empty)((0, len(names))), names, named)


def declarations_for_counts(counts: Any, columns: Any) -> dict[Any, Any]:
    """A declaration for each column of published counts: the user's, or else levels that fit the counts."""
    if (
        not isinstance(counts, Mapping)
        or not counts
        or not all(isinstance(entry, Mapping) and entry for entry in counts.values())
    ):
        raise InvalidTypeError("counts must be {column: {label: [count per level]}}, with at least one column.")
    if columns is not None and not isinstance(columns, Mapping):
        columns = dict.fromkeys(counts, columns)
    names, declared = list(counts), {}
    for key, column in (columns or {}).items():
        declared[names[key] if isinstance(key, int) and 0 <= key < len(names) else key] = column
    for name, by_label in counts.items():
        column = declared.setdefault(name, Multinomial() if isinstance(name, tuple) else Categorical())
        if isinstance(column, Categorical) and column.levels is None:
            listed = (
                entry if isinstance(entry, Mapping) else range(len(entry) if is_list(entry) else 1)
                for entry in by_label.values()
            )
            levels = {plain(level) for entry in listed for level in entry}
            declared[name] = replace(column, levels=sorted(levels, key=lambda level: (isinstance(level, str), level)))
    return declared


def from_counts(recipe: Recipe, class_counts: Any, counts: Mapping[Any, Any]) -> Posterior:
    """The posterior of a table that is known only by its counts."""
    if recipe.dependence is not None or recipe.learns_from_labels:
        raise InvalidValueError("dependence, calibration and concentration='auto' need rows, not counts. Use fit.")
    if not hasattr(class_counts, "items"):
        raise InvalidTypeError(f"class_counts must be {{label: rows}}, not {show(class_counts)}.")
    class_counts = dict(class_counts.items())
    classes = recipe.classes or sorted_classes([*declared_classes(list(class_counts)), *recipe.priors.named_classes])
    if strays := {label for entry in (class_counts, *counts.values()) for label in entry} - set(classes):
        raise InvalidValueError(f"The counts name {show_all(strays)}, but the classes are {show_all(classes)}.")
    rows = np.array(
        [pseudo_count(f"The count of class {show(label)}", class_counts.get(label, 0)) for label in classes]
    )
    by_sources = {tuple(map(str, key if isinstance(key, tuple) else (key,))): entry for key, entry in counts.items()}
    nothing = _no_rows(tuple(name for names in by_sources for name in names), True, "frame")
    schema: Schema = declared_schema(recipe, nothing).observe(nothing, np.empty(0))
    structure = plain_structure(tuple(Factor(feature.key) for feature in schema.features))
    tables = {
        feature.key: _count_table(feature, by_sources.get(feature.sources), classes, rows)
        for feature in schema.features
    }
    statistics = SufficientStatistics(schema, structure, classes, recipe.classes is not None, rows, {})
    by_block = {
        key: np.hstack([tables[feature.key] for feature in block.features])
        for key, block in statistics.plan.blocks.items()
    }
    return Posterior(replace(statistics, tables={key: Counts(table) for key, table in by_block.items()}), recipe.priors)  # type: ignore[arg-type]


def _count_table(feature: Feature, by_label: Any, classes: Classes, rows: np.ndarray) -> np.ndarray:
    if by_label is None or not feature.levels or feature.store == "dense":
        raise InvalidValueError(
            f"Counts can't describe column {feature.name!r} as {feature.column!r}. Declare it as Categorical(levels), "
            "Binned(cuts) or Bernoulli()."
        )
    table = np.zeros((len(classes), feature.width))
    for position, label in enumerate(classes):
        owner = f"The counts of {feature.name!r} in class {show(label)}"
        if label not in by_label and rows[position]:
            raise InvalidValueError(f"{owner} are missing. Give zeros if none of its rows has that column.")
        given = priors.concentration(by_label.get(label, [0] * feature.width), owner)
        if isinstance(given, float) or (isinstance(given, dict) and given.keys() - set(feature.levels)):
            raise InvalidValueError(f"{owner} must be a count for each of the levels {show_all(feature.levels)}.")
        given = dict.fromkeys(feature.levels, 0) | given if isinstance(given, dict) else given
        table[position] = priors.in_order(given, feature.levels, owner, "level")
        if feature.store == "codes" and table[position].sum() > rows[position] * (1 + 1e-9):
            raise InvalidValueError(
                f"{owner} sum to {table[position].sum():g}, but the class has {rows[position]:g} rows."
            )
    return table
