"""Many Bernoulli columns as one sparse vector, each under a Beta prior. Absent cells count, but are never visited."""

from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from jax import Array
from scipy import sparse, special

from bayesnb.data.features import Feature
from bayesnb.data.vectors import Vectors, with_values
from bayesnb.engine.kernels import elementwise
from bayesnb.engine.layout import Layout
from bayesnb.engine.sparse import class_totals, restyled
from bayesnb.families.base import Drawn, LeftOut
from bayesnb.families.block import Block
from bayesnb.families.dirichlet import Belief, Observed, by_level, concentrations, log_mean, update_without
from bayesnb.families.noise import Entries, Noise
from bayesnb.families.special import minus
from bayesnb.families.vector import VectorFamily
from bayesnb.priors import Priors
from bayesnb.threads import slices

_DRAWN_ONE_BY_ONE = 64


class Presences(NamedTuple):
    """Absences are what is left of `rows`, so that a word which arrives late was absent from all the rows before."""

    count: Any  # type: ignore[assignment]
    missing: Any
    rows: Any  # One number a class.


class Declared(NamedTuple):
    """The pseudo-counts of both outcomes."""

    absent: Any
    present: Any


def _absences(statistics: Presences) -> Array:
    return minus(statistics.rows, statistics.count + statistics.missing)


def _log_mean_without(prior: Belief, observed: Observed, share: Array) -> Array:
    return log_mean(update_without(prior, observed, share, share))


class Presence(VectorFamily):
    """The posterior of one vector of presences. A belief has two cells a word: absent, then present."""

    Statistics = Presences
    Declared = Declared
    by_class_fields = ("rows",)
    reported = slice(1, None, 2)

    @classmethod
    def tally(cls, block: Block, cells: Vectors, labels: np.ndarray, weights: np.ndarray, classes: int) -> Presences:
        missing = np.isnan(cells.matrix.data)
        parts = (
            restyled(cells.matrix, ~missing),
            restyled(cells.matrix, missing),
            sparse.csr_array(cells.present[:, None]),
        )
        return Presences(*(class_totals(Vectors(part, cells.present), labels, weights, classes) for part in parts))

    @classmethod
    def overdrawn(cls, whole: Presences, part: Presences) -> np.ndarray:
        held, taken = ([own.count, own.missing, elementwise(_absences, own)] for own in (whole, part))
        return (np.array(taken) > np.array(held) + 1e-9 * whole.rows).any(axis=0)

    @classmethod
    def declare(cls, feature: Feature, priors: Priors, classes: tuple[Any, ...]) -> np.ndarray:
        def both(given: Any) -> np.ndarray:
            if isinstance(given, dict):
                return np.array(by_level(given, feature, (False, True)))[:, None]
            return np.array(by_level(given, feature, feature.levels))

        own = [np.broadcast_to(both(given), (2, feature.width)) for given in concentrations(feature, priors, classes)]
        return np.stack(own, axis=1)

    @cached_property
    def units(self) -> Layout:
        return Layout(np.array([self.block.layout.size]), np.array([2]))

    def _by_level(self) -> tuple[np.ndarray, np.ndarray]:
        counts = (elementwise(_absences, self.statistics), self.statistics.count)
        alpha, hits = (np.stack(pair, axis=-1).reshape(len(counts[0]), -1) for pair in (self.declared, counts))
        return alpha, hits

    @cached_property
    def _words(self) -> "_Words":
        return _Words.of(self.log_probability)

    def log_predictive(self, vectors: Vectors, plugin: bool) -> np.ndarray:
        return self._words.total(vectors)

    def word_terms(self, vectors: Vectors, plugin: bool) -> tuple[np.ndarray, np.ndarray]:
        missing = np.isnan(vectors.matrix.data)[:, None]
        return np.where(missing, 0, self._words.present[vectors.matrix.indices]), self._words.of_absent(vectors)

    def own_class_without_row(self, vectors: Vectors, plugin: bool, left_out: LeftOut) -> np.ndarray:
        terms = np.empty(len(left_out.labels))
        groups = pd.DataFrame({"label": left_out.labels, "share": left_out.shares}).groupby(["label", "share"])
        for (label, share), rows in groups.indices.items():
            own = jax.tree.map(lambda table, label=label: table[[label]], (self.prior, self.observed))
            terms[rows] = _Words.of(elementwise(_log_mean_without, *own, share)).total(vectors.take(rows))[:, 0]
        return terms

    @cached_property
    def _absence_noise(self) -> tuple[np.ndarray, np.ndarray]:
        """The words whose absence varies most, and for the others the mean and variance of −ln P(absent)."""
        alpha, total = (table[:, ::2] for table in self.posterior)
        more = np.array([0, 1])[:, None, None]
        mean = special.digamma(total + more) - special.digamma(alpha + more)
        variance = special.polygamma(1, alpha + more) - special.polygamma(1, total + more)
        widest = variance[0].max(axis=0)
        singled = np.argsort(-widest, kind="stable")[: max(_DRAWN_ONE_BY_ONE, np.isinf(widest).sum())]
        cumulants = np.stack([mean, variance])
        cumulants[..., singled] = 0
        return singled, np.ascontiguousarray(cumulants.reshape(-1, alpha.shape[1]).T)

    def draw(self, cells: Vectors, weights: np.ndarray, noise: Noise) -> Drawn:
        """Betas for the words present and the absences that vary most; one Gamma with the others' mean and variance."""
        (singled, cumulants), matrix = self._absence_noise, cells.matrix
        stored, present = restyled(matrix, np.ones(matrix.nnz)), ~np.isnan(matrix.data)
        absent_rows, absent = np.nonzero((stored[:, singled].toarray() == 0) & cells.present[:, None])
        rows = np.concatenate([cells.rows[present], absent_rows])
        places = np.concatenate([2 * matrix.indices[present] + 1, 2 * singled[absent]])
        entries = Entries(rows, places, np.zeros(len(rows)), np.ones(len(rows)))
        shape = (matrix.shape[0], 2, len(self.statistics.count), noise.draws)
        terms = noise.sum_by_row(entries, shape, partial(self.draw_level, draws=noise.draws))
        if len(singled) < matrix.shape[1]:
            left = elementwise(minus, cumulants.sum(axis=0), stored @ cumulants).reshape(len(terms), 2, 2, -1, 1)
            for row in np.flatnonzero(cells.present):
                mean, variance = left[row]
                scale = np.divide(variance, mean, out=np.zeros_like(mean), where=mean > 0)
                size = np.divide(mean, scale, out=np.zeros_like(mean), where=scale > 0)
                rng = noise.generator(int(matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]].sum()))
                terms[row] -= rng.gamma(size, scale, shape[1:])
        return Drawn.by_row(weights[0] * terms)

    def sample(self, labels: np.ndarray, slots: np.ndarray, class_counts: np.ndarray, rng: np.random.Generator) -> Any:
        chances = np.exp(self.log_probability[:, self.reported])
        chunks = (chances[labels[rows]] for rows in slices(len(labels), max(1, 2**22 // chances.shape[1])))
        return sparse.vstack(
            [sparse.csr_array(rng.random(own.shape) < own, dtype=float) for own in chunks], format="csr"
        )


class _Words(NamedTuple):
    """Log probabilities of shape (words, classes). Impossible absences are counted apart, since ∞ − ∞ is NaN."""

    present: np.ndarray
    absent: np.ndarray  # The finite logarithms, and beside them a 1 for each that is minus infinity.
    all_absent: np.ndarray

    @classmethod
    def of(cls, log_probability: np.ndarray) -> "_Words":
        absent, present = log_probability[:, ::2].T, log_probability[:, 1::2].T
        impossible = np.isinf(absent)
        split = np.hstack([np.where(impossible, 0, absent), impossible]) if impossible.any() else absent
        return cls(np.ascontiguousarray(present), np.ascontiguousarray(split), split.sum(axis=0))

    def of_absent(self, vectors: Vectors) -> np.ndarray:
        classes = self.present.shape[1]
        left = self.all_absent - restyled(vectors.matrix, np.ones(vectors.matrix.nnz)) @ self.absent
        terms = left if left.shape[1] == classes else np.where(left[:, classes:] > 0, -np.inf, left[:, :classes])
        return np.where(vectors.present[:, None], terms, 0)

    def total(self, vectors: Vectors) -> np.ndarray:
        matrix = vectors.matrix
        if np.isnan(matrix.data).any():
            matrix = with_values(matrix, np.nan_to_num(matrix.data))
        return matrix @ self.present + self.of_absent(vectors)


FAMILY = Presence
