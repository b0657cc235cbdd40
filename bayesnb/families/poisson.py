"""A count: a Poisson likelihood under a Gamma prior, with a negative binomial predictive."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import gammaln
from scipy import special

from bayesnb import limits
from bayesnb.data.features import Feature
from bayesnb.families.base import Marginal
from bayesnb.families.by_cell import DrawnByCell
from bayesnb.families.noise import log_gamma
from bayesnb.families.special import log_rising, over_classes, ratio
from bayesnb.priors import Priors, for_classes


class Events(NamedTuple):
    """Weighted sums over the rows."""

    count: Any  # type: ignore[assignment]
    total: Any
    log_factorials: Any  # Only the evidence needs them.


class Declared(NamedTuple):
    """A prior as it was given. A rate of 0 is derived from the column's mean."""

    shape: Any
    rate: Any


class Belief(NamedTuple):
    """The Poisson rate ~ Gamma(shape, rate)."""

    shape: Any
    rate: Any
    live: Any


class Poisson(DrawnByCell):
    """The posterior of Poisson factors."""

    Statistics = Events
    Declared = Declared

    @staticmethod
    def of_one(value: Any, weight: Any) -> Events:
        return Events(weight, weight * value, weight * jnp.where(value > 1, gammaln(value + 1), 0))

    @staticmethod
    def resolve(declared: Any, statistics: Events) -> Belief:
        mean = ratio(over_classes(statistics.total), over_classes(statistics.count))
        derived = (declared.rate == 0) & (declared.shape > 0)
        rate = jnp.where(derived, declared.shape / jnp.where(mean > 0, mean, 1), declared.rate)
        ignored = derived.any(axis=0) & (mean == 0)
        return Belief(jnp.broadcast_to(declared.shape, rate.shape), rate, jnp.where(ignored, 0.0, jnp.ones_like(rate)))

    @staticmethod
    def update(belief: Belief, statistics: Events) -> Belief:
        return Belief(belief.shape + statistics.total, belief.rate + statistics.count, belief.live)

    @staticmethod
    def predictive(belief: Belief, *, plugin: bool) -> Belief:
        return belief

    @staticmethod
    def log_density(predictive: Belief, value: Array, *, plugin: bool) -> Array:
        shape, rate, live = predictive
        if plugin:
            term = value * jnp.log(shape / rate) - shape / rate
        else:
            term = log_rising(shape, value) - shape * jnp.log1p(1 / rate) - value * jnp.log1p(rate)
        return live * (term - gammaln(value + 1))

    @staticmethod
    def log_marginal(prior: Belief, posterior: Belief, statistics: Events) -> Array:
        rates = prior.shape * jnp.log1p(statistics.count / prior.rate) + statistics.total * jnp.log(posterior.rate)
        return log_rising(prior.shape, statistics.total) - rates - statistics.log_factorials

    @classmethod
    def declare(cls, feature: Feature, priors: Priors, classes: tuple[Any, ...]) -> np.ndarray:
        given = (feature.column.shape, feature.column.rate or 0.0)
        return np.array([for_classes(prior, classes, feature.name) for prior in given])[..., None]

    def draw_log_likelihood(self, belief: Belief, value: float, draws: int, rng: np.random.Generator) -> np.ndarray:
        log_rate = log_gamma(belief.shape, draws, rng) - np.log(belief.rate)[..., None]
        return value * log_rate - np.exp(log_rate)

    def marginals(self, belief: Belief) -> dict[str, Marginal]:
        shape, rate, _ = belief
        return {"rate": Marginal(shape / rate, np.sqrt(shape) / rate, lambda q: special.gammaincinv(shape, q) / rate)}

    def sample_parameters(self, belief: Belief, draws: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return {"rate": np.exp(log_gamma(belief.shape, draws, rng)) / belief.rate[..., None]}

    def sample_values(self, belief: Belief, rng: np.random.Generator) -> np.ndarray:
        rates = self.sample_parameters(belief, 1, rng)["rate"][:, 0] * belief.live
        return rng.poisson(np.minimum(rates, limits.COUNT / 2))

    def describe(self) -> list[str]:
        pairs = zip(self.prior.shape[:, 0], self.prior.rate[:, 0], strict=True)
        return [f"Gamma(shape={shape:.4g}, rate={rate:.4g})" for shape, rate in pairs]


FAMILY = Poisson
