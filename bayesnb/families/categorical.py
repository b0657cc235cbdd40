"""One level out of several. Bins, and present or absent, are levels too."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from bayesnb.conjugate.categorical import Counts
from bayesnb.engine import levels
from bayesnb.engine.cells import Cells, entries, locate
from bayesnb.engine.kernels import SHORT
from bayesnb.engine.variates import Variates, choose_levels, log_beta_sums
from bayesnb.families import pooling
from bayesnb.families.base import Drawn, LeftOut, weighted
from bayesnb.families.block import Block
from bayesnb.families.dirichlet import Beta, DirichletFamily, Observed, by_stratum, draw_level, pooled_factors, update
from bayesnb.families.fitted import Fitted
from bayesnb.shapes import DrawnWeights, Floats, Frequencies, Joint, Labels, Places, Terms, Weights


class Categorical(DirichletFamily[Cells]):
    """A categorical likelihood under a Dirichlet prior."""

    def statistics(self, block: Block, cells: Cells, labels: Labels, weights: Frequencies, classes: int) -> Counts:
        return Counts(levels.count_levels(block.layout, cells, labels, weights, classes))  # type: ignore[arg-type]

    def terms(self, fitted: Fitted, cells: Cells, plugin: bool, left_out: LeftOut | None = None) -> Terms:
        located = locate(fitted.layout, cells)
        terms = self.log_probability(fitted).take(located.place, axis=-1)
        if left_out is not None:
            terms[left_out.labels, np.arange(len(left_out.rows))] = self._in_own_class(fitted, located.place, left_out)
            for factor in pooled_factors(fitted):
                places = located.place[:, factor] - fitted.layout.starts[factor]
                terms[..., factor] = _pooled_left_out(by_stratum(fitted, factor), places, left_out).T
        return terms if located.present.all() else np.where(located.present, terms, 0)

    def _in_own_class(self, fitted: Fitted, places: Places, left_out: LeftOut) -> Floats:
        """Each cell's term without its row. Rows of one class, level and weight have the same, so it is found once."""
        which_share, shares = pd.factorize(left_out.shares)
        shape = (len(shares), *fitted.statistics.count.shape)
        which, cases = pd.factorize((((which_share * shape[1] + left_out.labels) * shape[2])[:, None] + places).ravel())
        share, *cell = np.unravel_index(cases, shape)
        prior = Beta(*(table[*cell] for table in fitted.prior))
        observed = Observed(*(table[*cell] for table in fitted.derived(self.observed)))
        return update(prior, observed, hits=shares[share]).log_probability[which].reshape(places.shape)

    def long_sum(
        self, fitted: Fitted, cells: Cells, weights: Weights, plugin: bool, left_out: LeftOut | None = None
    ) -> Joint:
        if left_out is not None or cells.values.size * np.prod(fitted.axes) <= 16 * SHORT:
            return super().long_sum(fitted, cells, weights, plugin, left_out)
        table = weighted(weights[fitted.layout.factor], self.log_probability(fitted))
        return levels.sum_at_levels(table, fitted.layout, cells)

    def draw_terms(self, fitted: Fitted, cells: Cells, weights: DrawnWeights, variates: Variates) -> Drawn:
        def of_level(place: int, _: float, rng: np.random.Generator) -> Floats:
            return weighted(
                weights[fitted.layout.factor[place]], draw_level(fitted.posterior, place, variates.draws, rng)
            )

        shape = (len(cells.values), 2, *fitted.axes, variates.draws)
        if not variates.summed:
            return Drawn.by_row(variates.sum_by_row(entries(fitted.layout, cells), shape, of_level))
        located = locate(fitted.layout, cells)
        alpha, beta = (table[..., located.place] for table in fitted.posterior)
        tame = located.present & (alpha >= 1).all(axis=tuple(range(len(fitted.axes))))
        drawn = Drawn(*log_beta_sums(np.where(tame, alpha, 1), np.where(tame, beta, 0), weights, variates))
        if (rest := entries(fitted.layout, cells._replace(values=np.where(tame, -1, cells.values)))).rows.size:
            return drawn.plus(Drawn.by_row(variates.sum_by_row(rest, shape, of_level)))
        return drawn

    def draw_cells(
        self, fitted: Fitted, labels: Labels, strata: Places, class_counts: Floats, rng: np.random.Generator
    ) -> Places:
        chances = np.exp(self.log_probability(fitted)).reshape(len(fitted.classes), fitted.layout.strata[0], -1)
        codes = np.empty(len(labels), dtype=np.int32)
        for label, stratum in np.unique(np.column_stack([labels, strata]), axis=0):
            rows = np.flatnonzero((labels == label) & (strata == stratum))
            codes[rows] = rng.choice(chances.shape[-1], len(rows), p=chances[label, stratum])
        return codes

    def draw_given(
        self, fitted: Fitted, drawn: dict[str, Floats], labels: Places, levels: Places, like: Cells, rng: Generator
    ) -> Places:
        chances = drawn["probability"].reshape(len(labels), -1, fitted.layout.widths[0])
        return choose_levels(chances, labels * (chances.shape[1] // len(fitted.classes)) + levels, rng)


def _pooled_left_out(counts: Floats, places: Places, left_out: LeftOut) -> Floats:
    """One factor's terms, of shape (rows, classes). A row is part of every class's prior, so all of them change."""
    which_share, shares = pd.factorize(left_out.shares)
    shape = (len(shares), *counts.shape)
    which, cases = pd.factorize((which_share * shape[1] + left_out.labels) * counts[0].size + places)
    which_share, label, stratum, level = np.unravel_index(cases, shape)
    chances = pooling.predictive_without(counts[None, :, 0], 0 * label, label, level, shares[which_share])
    if (child := stratum > 0).any():
        label, stratum, level, share = label[child], stratum[child], level[child], shares[which_share[child]]
        removed = pooling.Removed.one_level(label, stratum - 1, level, share, counts.shape[-1])
        worth = np.tile(pooling.strength(counts[:, 1:]), (len(label), 1))
        worth[np.arange(len(label)), label] = pooling.strength_without(counts[:, 1:], removed)[0]
        hits = pooling.without(counts[:, stratum, level].T, label, share)
        rows = pooling.without(counts.sum(axis=2)[:, stratum].T, label, share)
        chances[child] = (hits + worth * chances[child]) / (rows + worth)
    return np.log(chances)[which]


FAMILY = Categorical()
