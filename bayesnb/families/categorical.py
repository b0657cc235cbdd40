"""One level out of several, under a Dirichlet prior. Bins, and present or absent, are levels too."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from jax import Array

from bayesnb.engine import cellwise
from bayesnb.engine.cellwise import Cells, Located, Total, at, at_own_class, with_own_class
from bayesnb.engine.kernels import MANY_ROWS, padded, place
from bayesnb.families.base import Drawn, LeftOut
from bayesnb.families.block import Block
from bayesnb.families.by_cell import draw_by_cell
from bayesnb.families.dirichlet import Counts, DirichletFamily, log_mean, update_without
from bayesnb.families.noise import Noise


class Categorical(DirichletFamily):
    """The posterior of categorical factors."""

    @staticmethod
    def summarise(total: Total, running: Counts) -> Counts:
        """Each cell already has its level's place, so its weight is all there is to add."""
        return Counts(*total(lambda _, weights: (weights,)))

    @classmethod
    def tally(cls, block: Block, cells: Cells, labels: np.ndarray, weights: np.ndarray, classes: int) -> Counts:
        return cellwise.summarise(cls, block.layout, cells, labels, weights, classes)

    @cached_property
    def _table(self) -> Any:
        return place(self.log_probability)

    @cached_property
    def _weighted_table(self) -> Any:
        weights = self.block.weights[self.block.layout.factor]
        table = weights * np.where(weights > 0, self.log_probability, 0)
        return place(padded(table, table.shape[1] + 1, axis=1), cells_first=True)

    def score(
        self, cells: Cells, weights: np.ndarray | None, plugin: bool, left_out: LeftOut | None = None
    ) -> np.ndarray:
        layout = self.block.layout
        if left_out is not None:
            tables, rows = (self._table, *place((self.prior, self.observed))), (left_out.labels, left_out.shares)
            return cellwise.score(_term_without_row, tables, layout, cells, weights, *(own[:, None] for own in rows))
        if weights is self.block.weights and len(cells.values) > MANY_ROWS:
            return cellwise.look_up(self._weighted_table, layout, cells)
        return cellwise.score(_term, self._table, layout, cells, weights)

    def draw(self, cells: Cells, weights: np.ndarray, noise: Noise) -> Drawn:
        return draw_by_cell(self, cells, weights, noise, partial(self.draw_level, draws=noise.draws))

    def sample(self, labels: np.ndarray, slots: np.ndarray, class_counts: np.ndarray, rng: np.random.Generator) -> Any:
        chances = np.exp(self.log_probability).reshape(len(self.classes), self.block.layout.slots[0], -1)
        codes = np.empty(len(labels), dtype=np.int32)
        for label, slot in np.unique(np.column_stack([labels, slots]), axis=0):
            rows = np.flatnonzero((labels == label) & (slots == slot))
            codes[rows] = rng.choice(chances.shape[-1], len(rows), p=chances[label, slot])
        return codes


def _term(table: Array, cells: Located) -> Array:
    return at(table, cells.own)


def _term_without_row(tables: Any, cells: Located, labels: Array, shares: Array) -> Array:
    prior, observed = at_own_class(tables[1:], labels, cells.own)
    return with_own_class(at(tables[0], cells.own), labels, log_mean(update_without(prior, observed, shares, shares)))


FAMILY = Categorical
