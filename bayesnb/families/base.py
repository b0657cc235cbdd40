"""What every family offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from bayesnb.data.features import Feature
from bayesnb.families.block import Block
from bayesnb.families.noise import Noise
from bayesnb.families.special import minus
from bayesnb.priors import Priors


class Marginal(NamedTuple):
    """One parameter's distribution in each cell of a table (classes, cells). A moment that doesn't exist is inf."""

    mean: np.ndarray
    sd: np.ndarray
    quantile: Callable[[float], np.ndarray]


class Drawn(NamedTuple):
    """Log likelihoods of shape (classes, rows, draws), under parameters drawn from two posteriors."""

    as_it_is: Any
    updated: Any  # With the row itself.

    @classmethod
    def by_row(cls, sums: np.ndarray) -> "Drawn":
        """From an array of shape (rows, 2, classes, draws)."""
        return cls(*sums.transpose(1, 2, 0, 3))

    def plus(self, other: "Drawn") -> "Drawn":
        """The log likelihoods of both sets of factors together."""
        return Drawn(*map(np.add, self, other))


class LeftOut(NamedTuple):
    """The training rows' classes and weights. Leaving a row out takes at most weight 1 of it."""

    labels: np.ndarray
    weights: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        """The weight that is taken out."""
        return np.minimum(self.weights, 1)


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """The posterior of one block. Static methods are the pure JAX formulas; the others feed them NumPy arrays.

    Tables have shape (classes, cells). For resampling, each class stands there `copies` times in a row.
    """

    block: Block
    classes: tuple[Any, ...]
    declared: Any  # The prior as the user gave it.
    statistics: Any
    original: "Family | None" = None  # The posterior that the copies were resampled from.

    Statistics: ClassVar[Any]  # A NamedTuple of tables, in which zeros mean no rows. Its first field is `count`.
    Declared: ClassVar[Any]
    by_class_fields: ClassVar[tuple[str, ...]] = ()  # Statistics with one number a class, whatever the cells.

    @staticmethod
    def merge(left: Any, right: Any) -> Any:
        """The statistics of both sets of rows together."""
        return jax.tree.map(jnp.add, left, right)

    @staticmethod
    def remove(whole: Any, part: Any) -> Any:
        """The statistics of what is left when some rows are taken out."""
        return jax.tree.map(minus, whole, part)

    @classmethod
    def overdrawn(cls, whole: Any, part: Any) -> np.ndarray:
        """Where `part` holds what `whole` never did."""
        return np.any([taken > held * (1 + 1e-7) for held, taken in zip(whole, part, strict=True)], axis=0)

    @classmethod
    def imprecise(cls, whole: Any, left: Any) -> np.ndarray:
        """Where rounding matters in what is `left` of `whole`."""
        return np.zeros(whole.count.shape, dtype=bool)

    @classmethod
    @abstractmethod
    def tally(cls, block: Block, cells: Any, labels: np.ndarray, weights: np.ndarray, classes: int) -> Any:
        """The statistics of some rows. Weights of shape (rows, copies) give tables (copies, classes, cells)."""

    @classmethod
    @abstractmethod
    def declare(cls, feature: Feature, priors: Priors, classes: tuple[Any, ...]) -> np.ndarray:
        """The fields of one feature's `Declared`, as an array (fields, classes, levels)."""

    @classmethod
    def build(cls, block: Block, priors: Priors, classes: tuple[Any, ...], statistics: Any) -> Self:
        """The posterior of a block. Its tables are computed when they are first needed."""
        parts = [cls.declare(feature, priors, classes) for feature in block.features]
        tiled = [
            part if slots == 1 else np.tile(part, slots) for part, slots in zip(parts, block.layout.slots, strict=True)
        ]
        return cls(
            block, classes, cls.Declared(*(np.concatenate(tiled, axis=-1) if tiled[1:] else tiled[0])), statistics
        )

    def resampled(self, statistics: Any) -> Self:
        """The posteriors of statistics of shape (copies, classes, cells), as one."""
        copies = len(statistics.count)
        folded = jax.tree.map(lambda table: table.swapaxes(0, 1).reshape(-1, table.shape[-1]), statistics)
        declared = jax.tree.map(lambda table: table.repeat(copies, axis=0), self.declared)
        return replace(self, declared=declared, statistics=folded, original=self)

    def single(self, factor: int) -> Self:
        """The posterior of one factor alone."""
        if len(self.block.features) == 1:
            return self
        span = self.block.layout.span(factor)
        declared, statistics = jax.tree.map(lambda table: table[:, span], (self.declared, self.statistics))
        return replace(self, block=self.block.single(factor), declared=declared, statistics=statistics)

    @cached_property
    def live(self) -> np.ndarray:
        """Which cells say anything. Those of a constant column don't."""
        return np.ones(self.block.layout.size, dtype=bool)

    def check(self) -> None:  # noqa: B027
        """Raise an error if the prior and the rows leave the posterior undefined."""

    @property
    @abstractmethod
    def prior(self) -> Any:
        """The prior, with what it takes from the statistics filled in. It is of the same type as `posterior`."""

    @property
    @abstractmethod
    def posterior(self) -> Any:
        """The prior, updated with the statistics."""

    @property
    @abstractmethod
    def improper(self) -> np.ndarray:
        """The cells in which some class's prior is improper."""

    @abstractmethod
    def score(
        self, cells: Any, weights: np.ndarray | None, plugin: bool, left_out: LeftOut | None = None
    ) -> np.ndarray:
        """Log predictives of shape (rows, factors, classes), or with `weights` their sum, of shape (rows, classes).

        With `left_out`, the cells are all the training rows, and each is scored as if it had not been learned.
        """

    @abstractmethod
    def draw(self, cells: Any, weights: np.ndarray, noise: Noise) -> Drawn:
        """Draws of the weighted log likelihood, less any term that all classes share."""

    @abstractmethod
    def log_evidence(self) -> float:
        """The log marginal likelihood of the training cells, under a proper prior."""

    @abstractmethod
    def marginals(self, belief: Any) -> dict[str, Marginal]:
        """Each parameter's distribution under `prior` or `posterior`."""

    @abstractmethod
    def sample_parameters(self, belief: Any, draws: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Joint draws of shape (classes, cells, draws) from `prior` or `posterior`."""

    @abstractmethod
    def sample(self, labels: np.ndarray, slots: np.ndarray, class_counts: np.ndarray, rng: np.random.Generator) -> Any:
        """Encoded cells from the posterior predictive of a single factor."""

    @abstractmethod
    def describe(self) -> list[str]:
        """Each class's prior of a single factor, in words."""
