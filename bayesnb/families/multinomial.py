"""A vector of counts under a Dirichlet prior, with a Dirichlet-multinomial predictive.

The multinomial coefficient is left out throughout, since it is the same for every class.
"""

import zlib
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from scipy import sparse, special

from bayesnb import limits
from bayesnb.data.vectors import Vectors
from bayesnb.engine.kernels import elementwise
from bayesnb.engine.sparse import class_totals, map_vectors
from bayesnb.families.base import Drawn, LeftOut
from bayesnb.families.block import Block
from bayesnb.families.dirichlet import Belief, Counts, Observed, log_mean, update_without
from bayesnb.families.noise import Entries, Noise, log_gamma
from bayesnb.families.special import log_rising
from bayesnb.families.vector import VectorFamily


def burst(alpha: Array, count: Array) -> Array:
    """What the predictive adds to the plug-in's count · ln α, because a word seen once is likelier again. 0 at 1."""
    return jnp.where(alpha > 0, log_rising(alpha, count) - count * jnp.log(alpha), 0)


def _word_without_row(prior: Belief, observed: Observed, hits: Array, trials: Array) -> tuple[Belief, Array]:
    belief = update_without(prior, observed, hits, trials)
    return belief, log_mean(belief)


class Multinomial(VectorFamily):
    """The posterior of one vector of counts."""

    @classmethod
    def tally(cls, block: Block, cells: Vectors, labels: np.ndarray, weights: np.ndarray, classes: int) -> Counts:
        return Counts(class_totals(cells, labels, weights, classes))

    @cached_property
    def _by_word(self) -> np.ndarray:
        return np.ascontiguousarray(self.log_probability.T)

    def log_predictive(self, vectors: Vectors, plugin: bool) -> np.ndarray:
        table = self._by_word

        def of_chunk(chunk: Vectors, _: slice) -> np.ndarray:
            terms = chunk.matrix @ table
            return terms if plugin else terms + self._word_bursts(chunk.matrix) + self._length_terms(chunk.matrix)

        return map_vectors(of_chunk, vectors, table.shape[1])

    def _word_bursts(self, matrix: sparse.csr_array) -> np.ndarray:
        """Most counts are 1 and add nothing, and the other (word, count) pairs repeat: each is computed once."""
        entries = np.flatnonzero(matrix.data != 1)
        which, pairs = pd.factorize(matrix.indices[entries] + 1j * matrix.data[entries])
        bursts = elementwise(burst, self.posterior.alpha[:, pairs.real.astype(int)].T, pairs.imag[:, None])
        ends = np.searchsorted(entries, matrix.indptr)
        return sparse.csr_array((np.ones(len(entries)), which, ends), shape=(matrix.shape[0], len(pairs))) @ bursts

    def _length_terms(self, matrix: sparse.csr_array) -> np.ndarray:
        which, lengths = pd.factorize(_lengths(matrix))
        return -elementwise(burst, self.posterior.total[:, 0], lengths[:, None])[which]

    def word_terms(self, vectors: Vectors, plugin: bool) -> tuple[np.ndarray, np.ndarray]:
        words, counts = vectors.matrix.indices, vectors.matrix.data[:, None]
        terms = counts * self._by_word[words]
        if plugin:
            return terms, np.zeros((len(vectors.present), len(self.classes)))
        return terms + elementwise(burst, self.posterior.alpha[:, words].T, counts), self._length_terms(vectors.matrix)

    def own_class_without_row(self, vectors: Vectors, plugin: bool, left_out: LeftOut) -> np.ndarray:
        tables, all_shares = jax.tree.map(np.ravel, (self.prior, self.observed)), left_out.shares

        def of_chunk(chunk: Vectors, span: slice) -> np.ndarray:
            rows, counts, lengths, shares = chunk.rows, chunk.matrix.data, _lengths(chunk.matrix), all_shares[span]
            places = left_out.labels[span][rows] * chunk.matrix.shape[1] + chunk.matrix.indices
            own = jax.tree.map(lambda table: table.take(places), tables)
            belief, logs = elementwise(_word_without_row, *own, shares[rows] * counts, (shares * lengths)[rows])
            terms = counts * logs
            if not plugin:
                repeated, filled = np.flatnonzero(counts != 1), np.flatnonzero(lengths)
                firsts = chunk.matrix.indptr[filled]
                terms[repeated] += elementwise(burst, belief.alpha[repeated], counts[repeated])
                terms[firsts] -= elementwise(burst, belief.total[firsts], lengths[filled])
            return np.bincount(rows, terms, minlength=len(lengths))

        return map_vectors(of_chunk, vectors, 32)

    def draw(self, cells: Vectors, weights: np.ndarray, noise: Noise) -> Drawn:
        """A Dirichlet is Gammas over their sum: one for each word that is present, and one for all the rest."""
        alpha, matrix = self.posterior.alpha, cells.matrix
        terms = np.zeros((matrix.shape[0], 2, len(alpha), noise.draws))

        def of_word(word: int, count: float, rng: np.random.Generator) -> np.ndarray:
            return log_gamma(alpha[:, word] + np.array([[0], [count]]), noise.draws, rng)

        def summands(word: int, count: float, rng: np.random.Generator) -> np.ndarray:
            logs = of_word(word, count, rng)
            return np.stack([count * logs, np.exp(logs)])

        entries = Entries(cells.rows, matrix.indices, matrix.data, np.ones(matrix.nnz))
        sums = noise.sum_by_row(entries, (len(terms), 2, *terms.shape[1:]), summands)
        for row in np.flatnonzero(np.diff(matrix.indptr)):
            span = slice(matrix.indptr[row], matrix.indptr[row + 1])
            words, counts = matrix.indices[span], matrix.data[span]
            rng = noise.generator(zlib.crc32(words.astype(np.int64).tobytes()))
            others = np.maximum(self.posterior.total[:, 0] - alpha[:, words].sum(axis=1), 0)
            log_others = log_gamma(others * (len(words) < alpha.shape[1]), noise.draws, rng)
            top, present = sums[row]
            total = present + np.exp(log_others)
            if total.min() > 1e-300:
                terms[row] = top - counts.sum() * np.log(total)
            else:  # A class with next to no counts: even the sum underflows, so this row is done in log space.
                logs = np.array([of_word(word, count, rng) for word, count in zip(words, counts, strict=True)])
                log_total = np.logaddexp(special.logsumexp(logs, axis=0), log_others)
                terms[row] = np.tensordot(counts, logs - log_total, axes=1)
        return Drawn.by_row(weights[0] * terms)

    def sample(self, labels: np.ndarray, slots: np.ndarray, class_counts: np.ndarray, rng: np.random.Generator) -> Any:
        """Pólya's urn. The model says nothing of lengths, so they are Poisson about their class's mean."""
        words = self.observed.trials[:, 0]
        overall = words.sum() / (class_counts.sum() or 1)
        lengths = rng.poisson(
            np.divide(words, class_counts, out=np.full(len(words), overall), where=class_counts > 0)[labels]
        )
        limits.refuse_above(limits.RESULT_NUMBERS // 8, int(lengths.sum()), "The number of words", "Sample fewer rows.")
        rows = np.repeat(np.arange(len(labels)), lengths)
        tokens = np.empty(len(rows), dtype=np.int32)
        for label in np.unique(labels):
            own = labels[rows] == label
            tokens[own] = rng.choice(self.block.layout.size, own.sum(), p=np.exp(self.log_probability[label]))
        # Each token is fresh with weight `total`, or else a copy of one of those before it in its row.
        source = np.arange(len(rows))
        before = source - np.repeat(np.cumsum(lengths) - lengths, lengths)
        pick = rng.random(len(rows)) * (before + self.posterior.total[labels[rows], 0])
        source = np.where(pick < before, source - before + np.minimum(pick, before).astype(int), source)
        while (source[source] != source).any():
            source = source[source]
        return sparse.csr_array(
            (np.ones(len(rows)), (rows, tokens[source])), shape=(len(labels), self.block.layout.size)
        )


def _lengths(matrix: sparse.csr_array) -> np.ndarray:
    return matrix @ np.ones(matrix.shape[1])


FAMILY = Multinomial
