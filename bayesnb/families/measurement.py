"""What the families of one number a cell share, so that each of them is only its formulas."""

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayesnb.engine import cellwise
from bayesnb.engine.cellwise import Cells, Located, Total, at, at_own_class, with_own_class
from bayesnb.engine.kernels import across_classes, elementwise, place
from bayesnb.engine.layout import Layout
from bayesnb.errors import InvalidValueError
from bayesnb.families.base import Family, LeftOut
from bayesnb.families.block import Block


@dataclass(frozen=True, eq=False)
class Measurement(Family):
    """A family with one set of parameters for each class and slot.

    A belief, prior or posterior, is a NamedTuple whose field `live` is 0 for a column that is ignored.
    """

    _tables: dict[bool, Any] = field(default_factory=dict, init=False)

    @classmethod
    def summarise(cls, total: Total, running: Any) -> Any:
        """The statistics of some rows, where they are plain sums. `running` holds those of the rows before."""
        return cls.Statistics(*total(cls.of_one))

    @staticmethod
    @abstractmethod
    def of_one(value: Any, weight: Any) -> Any:
        """The statistics of a single cell."""

    @staticmethod
    @abstractmethod
    def resolve(declared: Any, statistics: Any) -> Any:
        """The prior belief, from a whole column's statistics with the classes along the first axis."""

    @staticmethod
    @abstractmethod
    def update(belief: Any, statistics: Any) -> Any:
        """The belief after some rows."""

    @staticmethod
    @abstractmethod
    def predictive(belief: Any, *, plugin: bool) -> Any:
        """What `log_density` needs, so that the costly part is done once and not for each row."""

    @staticmethod
    @abstractmethod
    def log_density(predictive: Any, value: Array, *, plugin: bool) -> Array:
        """The log predictive of a value."""

    @staticmethod
    @abstractmethod
    def log_marginal(prior: Any, posterior: Any, statistics: Any) -> Array:
        """The log marginal likelihood of the rows."""

    @staticmethod
    def cancels(whole: Any, left: Any, prior: Any = None) -> Array:
        """Where `remove` lost too many digits for `left` to be used by itself, or together with a prior."""
        return jnp.zeros(whole.count.shape, dtype=bool)

    @abstractmethod
    def sample_values(self, belief: Any, rng: np.random.Generator) -> np.ndarray:
        """One value from the predictive of each entry of a belief."""

    @classmethod
    def tally(cls, block: Block, cells: Cells, labels: np.ndarray, weights: np.ndarray, classes: int) -> Any:
        return cellwise.summarise(cls, block.layout, cells, labels, weights, classes)

    @cached_property
    def prior(self) -> Any:
        """Derived from slot 0, so that all the levels of a parent share their class's prior."""
        shape = self.statistics.count.shape
        whole = jax.tree.map(lambda table: table[:, self.block.layout.root], self.statistics)
        by_class = jax.tree.map(lambda table: table.reshape(len(self.classes), -1), (self.declared, whole))
        return jax.tree.map(lambda table: table.reshape(shape), across_classes(self.resolve, *by_class))

    @cached_property
    def posterior(self) -> Any:
        return elementwise(self.update, self.prior, self.statistics)

    @cached_property
    def live(self) -> np.ndarray:
        return self.prior.live.any(axis=0)

    @property
    def improper(self) -> np.ndarray:
        return np.zeros(self.block.layout.size, dtype=bool)

    def score(
        self, cells: Cells, weights: np.ndarray | None, plugin: bool, left_out: LeftOut | None = None
    ) -> np.ndarray:
        if left_out is not None:
            return self._leave_one_out(cells, weights, plugin, left_out)
        tables = self.predictive_tables(plugin)
        return cellwise.score(_term, tables, self.block.layout, cells, weights, family=type(self), plugin=plugin)

    def predictive_tables(self, plugin: bool) -> Any:
        """The posterior's `predictive`, on the device."""
        if plugin not in self._tables:
            self._tables[plugin] = place(elementwise(self.predictive, self.posterior, plugin=plugin))
        return self._tables[plugin]

    def _leave_one_out(self, cells: Cells, weights: np.ndarray | None, plugin: bool, left_out: LeftOut) -> np.ndarray:
        tables, shares = place((self.declared, self.statistics)), left_out.shares

        def run(rows: Any, weights: np.ndarray | None, *exact: Any) -> np.ndarray:
            extras = (left_out.labels[rows, None], shares[rows, None], *exact)
            static = {"family": type(self), "plugin": plugin}
            return cellwise.score(
                _term_without_row, tables, self.block.layout, cells.take(rows), weights, *extras, **static
            )

        scores = run(slice(None), weights)
        rows = np.flatnonzero(np.isnan(scores.reshape(len(scores), -1) @ np.ones(scores[0].size)))
        if len(rows):
            unsure = np.isnan(run(rows, None)).any(axis=-1)
            exact = (self._recount(cells, left_out, rows, unsure, within_slot) for within_slot in (False, True))
            scores[rows] = run(rows, weights, unsure, *exact)
            if np.isnan(scores[rows]).any():
                raise InvalidValueError(
                    f"Without one of its rows, column {self.block.features[unsure.any(axis=0).argmax()].name!r} or "
                    "another leaves a class with no spread, so its prior is undefined. Use gaussian_prior='auto'."
                )
        return scores

    def _recount(self, cells: Cells, left_out: LeftOut, rows: np.ndarray, unsure: np.ndarray, within_slot: bool) -> Any:
        """For each unsure cell, its class's statistics from the other rows: no subtraction, so nothing cancels."""
        values, weights = [], []
        for which, factor in np.argwhere(unsure):
            row = rows[which]
            fellows = left_out.labels == left_out.labels[row]
            if within_slot and cells.parents is not None and cells.parents[row, factor] >= 0:
                fellows &= cells.parents[:, factor] == cells.parents[row, factor]
            others = np.flatnonzero(fellows)
            values.append(cells.values[others, factor])
            weights.append(left_out.weights[others] - (others == row) * min(left_out.weights[row], 1))
        groups = np.repeat(np.arange(len(values), dtype=np.int32), [len(own) for own in values])
        one_column = Layout(np.array([1]), np.array([1])), Cells(np.concatenate(values)[:, None])
        counted = cellwise.summarise(type(self), *one_column, groups, np.concatenate(weights), len(values))
        return jax.tree.map(lambda table: table[np.cumsum(unsure) - 1, 0].reshape(unsure.shape), counted)

    def log_evidence(self) -> float:
        terms = elementwise(self.log_marginal, self.prior, self.posterior, self.statistics)
        return float(terms[:, self.live & self.block.modelled].sum())

    def sample(self, labels: np.ndarray, slots: np.ndarray, class_counts: np.ndarray, rng: np.random.Generator) -> Any:
        return self.sample_values(jax.tree.map(lambda table: table[labels, slots], self.posterior), rng)


def _term(tables: Any, cells: Located, *, family: type[Measurement], plugin: bool) -> Array:
    return family.log_density(at(tables, cells.own), cells.values, plugin=plugin)


def _term_without_row(
    tables: Any, cells: Located, labels: Array, shares: Array, *exact: Any, family: type[Measurement], plugin: bool
) -> Array:
    """The term under statistics that lack the row, with the prior derived again. NaN asks for an exact recount."""
    declared, statistics = tables

    def without_row(places: Array, recounted: Any, prior: Any = None) -> tuple[Any, Array]:
        whole = at_own_class(statistics, labels, places)
        left = family.remove(whole, family.of_one(cells.values, shares))
        if exact:
            left = jax.tree.map(lambda one, other: jnp.where(exact[0], one, other), recounted, left)
        unsure = family.cancels(whole, left, prior) & (not exact)
        return with_own_class(at(statistics, places), labels, left), unsure

    column, column_unsure = without_row(cells.root, exact and exact[1])
    prior = family.resolve(at(declared, cells.root), column)
    unit, unit_unsure = without_row(cells.own, exact and exact[2], prior)
    posterior = family.update(prior, unit)
    terms = family.log_density(family.predictive(posterior, plugin=plugin), cells.values, plugin=plugin)
    own_class = jnp.arange(len(terms))[:, None, None] == labels
    return jnp.where(column_unsure | (unit_unsure & own_class), jnp.nan, terms)
