"""Random variates that rows share, so that a row's draws don't depend on its neighbours."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from scipy import sparse

from bayesnb.threads import slices

_KEPT_BYTES = 2**28
_STACKED_NUMBERS = 2**21


@dataclass
class Shelf:
    """Variates kept for the next chunk of rows, while there is room. What isn't kept is drawn again, the same."""

    tables: dict[tuple[int, ...], Any] = field(default_factory=dict)
    size: int = 0


@dataclass(frozen=True)
class Noise:
    """Variates by name: the same key always gives the same ones."""

    seed: tuple[int, ...]
    draws: int
    shelf: Shelf = field(default_factory=Shelf)

    def branch(self, key: int) -> "Noise":
        """An independent source that shares this one's room."""
        return Noise((*self.seed, key), self.draws, self.shelf)

    def generator(self, *key: int) -> np.random.Generator:
        """The generator of a key."""
        return np.random.default_rng([*self.seed, len(key), *key])

    def table(self, key: tuple[int, ...], make: Callable[[np.random.Generator], Any], variant: int = 0) -> Any:
        """What `make` gives with the generator of a key. Variants arrange the same variates differently."""
        name = (*self.seed, *key, variant)
        table = self.shelf.tables.get(name)
        if table is None:
            table = make(self.generator(*key))
            size = sum(part.nbytes for part in jax.tree.leaves(table))
            if self.shelf.size + size <= _KEPT_BYTES:
                self.shelf.tables[name] = table
                self.shelf.size += size
        return table

    def sum_by_row(self, entries: "Entries", shape: tuple[int, ...], make: Callable[..., np.ndarray]) -> np.ndarray:
        """Each row's weighted sum of `make(place, value, rng)`, which is drawn once for each distinct pair."""
        pairs, which = np.unique(entries.places + 1j * entries.values, return_inverse=True)
        incidence = sparse.csc_array((entries.weights, (entries.rows, which)), shape=(shape[0], len(pairs)))
        size = int(np.prod(shape[1:]))

        def drawn(pair: Any) -> np.ndarray:
            place, value = int(pair.real), float(pair.imag)
            return self.table((place, *value.as_integer_ratio()), lambda rng: make(place, value, rng).ravel())

        total = np.zeros((shape[0], size))
        for batch in slices(len(pairs), max(1, _STACKED_NUMBERS // size)) if len(pairs) else ():
            total += incidence[:, batch].tocsr() @ np.stack([drawn(pair) for pair in pairs[batch]])
        return total.reshape(shape)


@dataclass(frozen=True)
class Entries:
    """The cells that are present in some rows, as a list."""

    rows: np.ndarray
    places: np.ndarray
    values: np.ndarray
    weights: np.ndarray


def log_gamma(shape: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """Logarithms of Gamma variates along a new last axis. Those of a small shape would underflow before the log."""
    small = shape < 1
    logs = np.log(rng.standard_gamma((shape + small)[..., None], (*shape.shape, draws)))
    if small.any():
        with np.errstate(divide="ignore", over="ignore"):
            logs[small] -= rng.standard_exponential((small.sum(), draws)) / shape[small][:, None]
    return logs


def log_beta(hits: np.ndarray, misses: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """Logarithms of Beta variates along a new last axis."""
    return -np.logaddexp(0, log_gamma(misses, draws, rng) - log_gamma(hits, draws, rng))
