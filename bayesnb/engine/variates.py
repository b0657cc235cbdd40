"""Random variates that rows share, so that a row's draws don't depend on its neighbours. NumPy draws them faster."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesnb.shapes import Floats, Places
from bayesnb.threads import slices

_KEPT_BYTES = 2**28
_STACKED_NUMBERS = 2**21


class Entries(NamedTuple):
    """The cells that are present in some rows, as a list."""

    rows: Places
    places: Places
    values: Floats


@dataclass
class _Cache:
    """Variates kept for the next chunk of rows, while there is room. What isn't kept is drawn again, the same."""

    tables: dict[tuple[int, ...], Floats] = field(default_factory=dict)
    size: int = 0


@dataclass(frozen=True)
class Variates:
    """Variates by name: the same key always gives the same ones."""

    seed: tuple[int, ...]
    draws: int
    cache: _Cache = field(default_factory=_Cache)
    row_classes: Callable[[], Places] | None = None  # The class drawn for each row: (*copies, rows, draws).

    def branch(self, key: int) -> "Variates":
        """An independent source that shares this one's cache."""
        return replace(self, seed=(*self.seed, key))

    def generator(self, *key: int) -> np.random.Generator:
        """The generator of a key."""
        return np.random.default_rng([*self.seed, len(key), *key])

    def table(self, key: tuple[int, ...], make: Callable[[np.random.Generator], Floats], variant: int = 0) -> Floats:
        """What `make` gives with the generator of a key. Variants arrange the same variates differently."""
        name = (*self.seed, -1, *key, variant)
        table = self.cache.tables.get(name)
        if table is None:
            table = make(self.generator(*key))
            if self.cache.size + table.nbytes <= _KEPT_BYTES:
                self.cache.tables[name] = table
                self.cache.size += table.nbytes
        return table

    def sum_by_row(
        self, entries: Entries, shape: tuple[int, ...], make: Callable[[int, float, np.random.Generator], Floats]
    ) -> Floats:
        """Each row's sum of `make(place, value, rng)`, which is drawn once for each distinct pair."""
        pairs, which = np.unique(entries.places + 1j * entries.values, return_inverse=True)
        incidence = sparse.csc_array((np.ones(len(which)), (entries.rows, which)), shape=(shape[0], len(pairs)))
        size = int(np.prod(shape[1:]))

        def drawn(pair: np.complex128) -> Floats:
            place, bits = int(pair.real), int(pair.imag.view(np.uint64))
            return self.table((place, bits), lambda rng: make(place, float(pair.imag), rng).ravel())

        total = np.zeros((shape[0], size))
        for batch in slices(len(pairs), max(1, _STACKED_NUMBERS // size)) if len(pairs) else ():
            total += incidence[:, batch].tocsr() @ np.stack([drawn(pair) for pair in pairs[batch]])
        return total.reshape(shape)


def log_gamma(shape: Floats, draws: int, rng: np.random.Generator) -> Floats:
    """Logarithms of Gamma variates along a new last axis. Those of a small shape would underflow before the log."""
    small = shape < 1
    logs = np.log(rng.standard_gamma((shape + small)[..., None], (*shape.shape, draws)))
    if small.any():
        with np.errstate(divide="ignore", over="ignore"):
            logs[small] -= rng.standard_exponential((small.sum(), draws)) / shape[small][:, None]
    return logs


def log_beta(alpha: Floats, beta: Floats, draws: int, rng: np.random.Generator) -> Floats:
    """Logarithms of Beta variates along a new last axis."""
    return -np.logaddexp(0, log_gamma(beta, draws, rng) - log_gamma(alpha, draws, rng))


def bartlett(degrees: Floats, size: int, draws: int, rng: np.random.Generator) -> Floats:
    """Lower triangular roots of Wishart(degrees, I) matrices, of shape (*degrees.shape, draws, size, size)."""
    root, diagonal = np.zeros((*degrees.shape, draws, size, size)), np.arange(size)
    root[..., *np.tril_indices(size, -1)] = rng.standard_normal((*root.shape[:-2], size * (size - 1) // 2))
    logs = log_gamma((degrees[..., None] - diagonal) / 2, draws, rng).clip(min=-200)  # Its inverse stays a float.
    root[..., diagonal, diagonal] = np.sqrt(2 * np.exp(logs)).swapaxes(-1, -2)
    return root


def choose_levels(probabilities: Floats, groups: Places, rng: np.random.Generator) -> Places:
    """A level for each of `groups` (draws, rows), by the `probabilities` (draws, groups, levels) of its draw."""
    draws, count, levels = probabilities.shape
    below = probabilities.reshape(-1, levels).cumsum(axis=1, dtype=float)
    # Each distribution takes one unit of the number line, so that one search serves them all.
    edges, starts = below / below[:, -1:] + np.arange(len(below))[:, None], groups + count * np.arange(draws)[:, None]
    places = np.searchsorted(edges.ravel(), starts + rng.random(starts.shape), side="right")
    return np.minimum(places - starts * levels, levels - 1)
