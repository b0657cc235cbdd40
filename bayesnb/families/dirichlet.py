"""Dirichlet priors on levels or words: what the categorical, multinomial and presence families share."""

from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import special

from bayesnb.data.features import Feature
from bayesnb.engine.kernels import elementwise
from bayesnb.engine.layout import Layout
from bayesnb.families.base import Family, Marginal
from bayesnb.families.noise import log_beta, log_gamma
from bayesnb.families.special import log_rising, minus
from bayesnb.priors import Priors, for_classes, in_order


class Counts(NamedTuple):
    """The weight of each level within each class."""

    count: Any  # type: ignore[assignment]


class Declared(NamedTuple):
    """Each level's pseudo-count."""

    alpha: Any


class Belief(NamedTuple):
    """A level's probability ~ Beta(alpha, total − alpha), as one part of a Dirichlet."""

    alpha: Any
    total: Any


class Observed(NamedTuple):
    """A level's count, among how many, and how many levels share them."""

    hits: Any
    trials: Any
    levels: Any


def update(prior: Belief, observed: Observed) -> Belief:
    """Add the counts. Maximum likelihood from no rows at all gives every level the same share."""
    total = prior.total + observed.trials
    return Belief(jnp.where(total > 0, prior.alpha + observed.hits, 1), jnp.where(total > 0, total, observed.levels))


def update_without(prior: Belief, observed: Observed, hits: Array, trials: Array) -> Belief:
    """Add the counts, less those of one row."""
    return update(prior, Observed(minus(observed.hits, hits), minus(observed.trials, trials), observed.levels))


def log_mean(belief: Belief) -> Array:
    """The log predictive of a level, which is also its plug-in."""
    return jnp.log(belief.alpha / belief.total)


def log_marginal(prior: Belief, observed: Observed) -> Array:
    """A level's share of its Dirichlet's log marginal likelihood."""
    return log_rising(prior.alpha, observed.hits) - log_rising(prior.total, observed.trials) / observed.levels


def concentrations(feature: Feature, priors: Priors, classes: tuple[Any, ...]) -> list[Any]:
    """Each class's concentration for a feature: its own, or else the model's."""
    own = feature.column.concentration
    return for_classes(priors.concentration if own is None else own, classes, feature.name)


def by_level(given: Any, feature: Feature, levels: tuple[Any, ...]) -> Any:
    """A concentration as one number, or as one for each level."""
    return (
        given
        if isinstance(given, float)
        else in_order(given, levels, f"The concentration of {feature.name!r}", "level")
    )


class DirichletFamily(Family):
    """A family whose parameters are the probabilities of levels."""

    Statistics: ClassVar[Any] = Counts
    Declared: ClassVar[Any] = Declared
    reported = slice(None)  # The cells of a belief that stand for the block's cells.

    @classmethod
    def declare(cls, feature: Feature, priors: Priors, classes: tuple[Any, ...]) -> np.ndarray:
        given = concentrations(feature, priors, classes)
        if all(isinstance(own, float) for own in given):
            return np.broadcast_to(np.array(given)[:, None], (1, len(classes), feature.width))
        return np.array([[np.broadcast_to(by_level(own, feature, feature.levels), feature.width) for own in given]])

    @property
    def units(self) -> Layout:
        """How the cells of a belief make up Dirichlets."""
        return self.block.layout

    def _by_level(self) -> tuple[np.ndarray, np.ndarray]:
        """The pseudo-count and the count in each cell of a belief."""
        return self.declared.alpha, self.statistics.count

    @cached_property
    def observed(self) -> Observed:
        """The counts, each beside its Dirichlet's total."""
        hits = self._by_level()[1]
        levels = np.broadcast_to(self.units.widths[self.units.factor].astype(float), hits.shape)
        return Observed(hits, self.units.unit_totals(hits), levels)

    @cached_property
    def prior(self) -> Belief:
        alpha = self._by_level()[0]
        return Belief(alpha, self.units.unit_totals(alpha))

    @cached_property
    def posterior(self) -> Belief:
        return elementwise(update, self.prior, self.observed)

    @cached_property
    def log_probability(self) -> np.ndarray:
        """The log predictive of each level."""
        return elementwise(log_mean, self.posterior)

    @property
    def improper(self) -> np.ndarray:
        return np.any([(table == 0).any(axis=0) for table in self.declared], axis=0)

    def log_evidence(self) -> float:
        terms = elementwise(log_marginal, self.prior, self.observed).sum(axis=0)
        return float(terms.reshape(self.block.layout.size, -1)[self.block.modelled].sum())

    def draw_level(self, place: int, _: float, rng: np.random.Generator, *, draws: int) -> np.ndarray:
        """Draws of one level's log probability: as the posterior is, and after one more row of that level."""
        alpha, total = (table[:, place] for table in self.posterior)
        return log_beta(np.stack([alpha, alpha + 1]), np.maximum(total - alpha, 0)[None], draws, rng)

    def marginals(self, belief: Belief) -> dict[str, Marginal]:
        alpha, total = (table[:, self.reported] for table in belief)
        mean = alpha / total

        def quantile(share: float) -> np.ndarray:
            # Most words have one of a few small counts, and the inverse is slow.
            pairs, which = np.unique(alpha + 1j * (total - alpha), return_inverse=True)
            found = special.betaincinv(pairs.real, pairs.imag, share)[which].reshape(mean.shape)
            return np.where((alpha > 0) & (total > alpha), found, mean)

        return {"probability": Marginal(mean, np.sqrt(np.maximum(mean * (1 - mean), 0) / (total + 1)), quantile)}

    def sample_parameters(self, belief: Belief, draws: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        logs = log_gamma(belief.alpha, draws, rng).swapaxes(1, 2)
        gammas = np.exp(logs - self.units.unit_totals(logs, np.maximum))
        return {"probability": (gammas / self.units.unit_totals(gammas)).swapaxes(1, 2)[:, self.reported]}

    def describe(self) -> list[str]:
        def in_words(alpha: np.ndarray) -> str:
            if (alpha == alpha[0]).all():
                return f"Dirichlet(λ={alpha[0]:.4g})"
            return f"Dirichlet({', '.join(f'{value:.4g}' for value in alpha[:8])}{', ...' * (len(alpha) > 8)})"

        cells = self.units.size // self.block.layout.slots[0]
        return [in_words(alpha[:cells]) for alpha in self.prior.alpha]
