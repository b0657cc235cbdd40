"""A measurement: a Normal likelihood under a Normal-InverseGamma prior, with a Student-t predictive."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import special

from bayesnb import limits
from bayesnb.data.features import Feature
from bayesnb.engine.cellwise import Cells
from bayesnb.engine.kernels import MANY_ROWS, elementwise, kernel, map_rows
from bayesnb.errors import InvalidValueError, show
from bayesnb.families import gaussian_draws, moments
from bayesnb.families.base import Drawn, LeftOut, Marginal
from bayesnb.families.block import Block
from bayesnb.families.measurement import Measurement
from bayesnb.families.moments import Moments, pooled, spread
from bayesnb.families.noise import Noise, log_gamma
from bayesnb.families.special import half_step, log_rising, over_classes, ratio
from bayesnb.priors import NormalInverseGamma, Priors, VarianceFloor, for_classes


class Declared(NamedTuple):
    """A prior as it was given."""

    mean: Any = 0.0
    strength: Any = 0.0
    shape: Any = 0.0
    scale: Any = 0.0
    auto: Any = 0.0
    floor: Any = 0.0  # What scikit-learn adds to each variance.


class Belief(NamedTuple):
    """σ² ~ InverseGamma(shape, scale), and μ ~ Normal(mean, σ² / strength)."""

    mean: Any
    strength: Any
    shape: Any
    scale: Any
    live: Any


class Predictive(NamedTuple):
    """A bell curve: offset − power · f(((x − centre) · sharpness)²), where f is log1p, or nothing for the plug-in."""

    centre: Array
    sharpness: Array
    power: Array
    offset: Array

    def distance(self, value: Array) -> Array:
        """The argument of f."""
        return ((value - self.centre) * self.sharpness) ** 2


_NAMED = {"auto": Declared(auto=1.0), "reference": Declared(shape=-0.5), "mle": Declared()}


def auto_prior(statistics: Moments) -> Belief:
    """A weak prior without units: each class's variance, shrunk toward that of the others."""
    column = pooled(statistics)
    total = ratio(spread(column), column.count)
    freedom = jnp.where(statistics.count > 1 + 1e-9, statistics.count - 1, 0)
    squares = jnp.where(freedom > 0, spread(statistics), 0)
    within = ratio(over_classes(squares), over_classes(freedom))
    within = jnp.where(within > 0, within, jnp.where(total > 0, total, 1))
    own = jnp.where(squares > 0, squares / (freedom * within), 1)
    scale = within * jnp.exp(jnp.log(own) * (freedom / (freedom + 10)))
    return Belief(column.mean, 0.01 * jnp.minimum(1, scale / total), 1.0, scale, total > 0)


class Gaussian(Measurement):
    """The posterior of Gaussian factors."""

    Statistics = Moments
    Declared = Declared

    summarise = staticmethod(moments.summarise)
    merge = staticmethod(moments.merge)
    remove = staticmethod(moments.remove)

    @staticmethod
    def of_one(value: Any, weight: Any) -> Moments:
        return Moments(weight, value, 0.0)

    @staticmethod
    def resolve(declared: Any, statistics: Moments) -> Belief:
        auto, floored = auto_prior(statistics), declared.floor > 0
        ignored = (floored | (declared.auto > 0)).any(axis=0) & ~auto.live
        derived = (declared.auto > 0) | (floored & (statistics.count == 0)) | ignored
        given = (*declared[:3], declared.scale + declared.floor * statistics.count / 2)
        mean, strength, shape, scale = (jnp.where(derived, *pair) for pair in zip(auto[:4], given, strict=True))
        return Belief(mean, strength, shape, scale, jnp.where(ignored, 0.0, jnp.ones_like(mean)))

    @staticmethod
    def update(belief: Belief, statistics: Moments) -> Belief:
        imagined = Moments(belief.strength, belief.mean, 2 * belief.scale)
        both = moments.merge(statistics._replace(squares=spread(statistics)), imagined)
        return Belief(both.mean, both.count, belief.shape + statistics.count / 2, both.squares / 2, belief.live)

    @staticmethod
    def predictive(belief: Belief, *, plugin: bool) -> Predictive:
        mean, strength, shape, scale, live = belief
        sharpness = jnp.sqrt((shape if plugin else strength / (strength + 1)) / (2 * scale))
        power, height = (jnp.ones_like(shape), sharpness) if plugin else (shape + 0.5, sharpness * half_step(shape))
        offset = jnp.where((shape > 0) & (scale > 0), jnp.log(height / np.sqrt(np.pi)), jnp.nan)
        return Predictive(mean, sharpness * live, power, offset * live)

    @staticmethod
    def log_density(predictive: Predictive, value: Array, *, plugin: bool) -> Array:
        distance = predictive.distance(value)
        return predictive.offset - predictive.power * (distance if plugin else jnp.log1p(distance))

    @staticmethod
    def log_marginal(prior: Belief, posterior: Belief, statistics: Moments) -> Array:
        half = statistics.count / 2
        scales = prior.shape * jnp.log(prior.scale / posterior.scale) - half * jnp.log(2 * np.pi * posterior.scale)
        return log_rising(prior.shape, half) + scales + jnp.log(prior.strength / posterior.strength) / 2

    @staticmethod
    def cancels(whole: Moments, left: Moments, prior: Belief | None = None) -> Array:
        squares = left.squares if prior is None else left.squares + 2 * prior.scale
        return (squares < 1e-4 * spread(whole)) & (left.count > 0)

    @classmethod
    def overdrawn(cls, whole: Moments, part: Moments) -> np.ndarray:
        rounding = 1e-6 * whole.squares + 1e-14 * np.abs(whole.mean) * np.sqrt(whole.squares * whole.count)
        too_wide = elementwise(moments.squares_taken, whole, part) > whole.squares + rounding + 1e-20 * whole.mean**2
        return too_wide | (part.count > whole.count * (1 + 1e-7))

    @classmethod
    def imprecise(cls, whole: Moments, left: Moments) -> np.ndarray:
        column = moments.of_columns(left)
        scale = np.where(left.squares > 0, left.squares, np.where(left.count > 1, left.squares.max(axis=0), 0))
        scale = np.where(scale > 0, scale, column.squares)
        return (left.count > 0) & (column.count > 1) & (scale < 1e-9 * whole.squares)

    @classmethod
    def declare(cls, feature: Feature, priors: Priors, classes: tuple[Any, ...]) -> np.ndarray:
        def fields(prior: Any) -> Any:
            if isinstance(prior, NormalInverseGamma):
                return Declared(prior.mean, prior.strength, prior.shape, prior.scale)
            return Declared(floor=prior.share) if isinstance(prior, VarianceFloor) else _NAMED[prior]

        own = for_classes(feature.column.prior or priors.gaussian, classes, feature.name)
        return np.array([fields(prior) for prior in own]).T[..., None]

    @classmethod
    def build(cls, block: Block, priors: Priors, classes: tuple[Any, ...], statistics: Moments) -> Self:
        built = super().build(block, priors, classes, statistics)
        if not built.declared.floor.any():
            return built
        floor = built.declared.floor * (moments.widest_variance(statistics) or 1.0)
        return replace(built, declared=built.declared._replace(floor=floor))

    def check(self) -> None:
        if self.improper.any():
            _ = self.posterior

    @cached_property
    def posterior(self) -> Belief:
        belief = elementwise(self.update, self.prior, self.statistics)
        undefined = (belief.shape <= 0) | (belief.scale <= 0)
        if undefined.any() and self.original is not None:
            # A reweighted copy may leave a class less than the one row that an improper prior needs.
            copies = len(belief.mean) // len(self.classes)
            fall_back = lambda own, whole: np.where(undefined, whole.repeat(copies, axis=0), own)  # noqa: E731
            return jax.tree.map(fall_back, belief, self.original.posterior)
        if undefined.any():
            label, place = np.argwhere(undefined)[0]
            raise InvalidValueError(
                f"The variance of {self.block.place_name(place)} is zero or undefined in class "
                f"{show(self.classes[label])}, which has {self.statistics.count[label, place]:g} sample(s) of it. "
                "'reference' and 'mle' need two different values in every class. Use gaussian_prior='auto', or in "
                "GaussianNB a var_smoothing above 0."
            )
        return belief

    @property
    def improper(self) -> np.ndarray:
        return ((self.declared.strength == 0) & (self.declared.auto == 0)).any(axis=0)

    def score(
        self, cells: Cells, weights: np.ndarray | None, plugin: bool, left_out: LeftOut | None = None
    ) -> np.ndarray:
        many = len(cells.values) > MANY_ROWS and cells.parents is None and left_out is None
        if not many or weights is None or np.ptp(weights) or not weights[0]:
            return super().score(cells, weights, plugin, left_out)
        if not plugin and np.ptp(self.posterior.shape, axis=1).any():
            return super().score(cells, weights, plugin)
        run = partial(kernel(_with_one_power), self.predictive_tables(plugin), weights[0], plugin=plugin)
        total = map_rows(run, cells.values, cells.values.shape[1] + len(self.classes))
        if not np.isfinite(total.min()):
            overflowed = np.flatnonzero(~np.isfinite(total).all(axis=1))
            total[overflowed] = super().score(cells.take(overflowed), weights, plugin)
        return total

    def draw(self, cells: Cells, weights: np.ndarray, noise: Noise) -> Drawn:
        return gaussian_draws.draw(self, cells, weights, noise)

    def marginals(self, belief: Belief) -> dict[str, Marginal]:
        mean, strength, shape, scale, _ = belief
        with np.errstate(divide="ignore", invalid="ignore"):
            variance = np.where(shape > 1, scale / (shape - 1), np.inf)
            variance_sd = np.where(shape > 2, variance / np.sqrt(shape - 2), np.inf)
            width, mean_sd = np.sqrt(scale / (shape * strength)), np.sqrt(variance / strength)
        centre = np.where(shape > 0.5, mean, np.inf)
        return {
            "mean": Marginal(centre, mean_sd, lambda q: mean + width * special.stdtrit(2 * shape, q)),
            "variance": Marginal(
                variance,
                variance_sd,
                np.errstate(divide="ignore", over="ignore")(lambda q: scale / special.gammainccinv(shape, q)),
            ),
        }

    def sample_parameters(self, belief: Belief, draws: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        mean, strength, _, scale, _ = (table[..., None] for table in belief)
        # A shape near 0 has draws beyond any float.
        variance = np.exp(
            np.minimum(np.log(scale) - log_gamma(belief.shape, draws, rng), 2 * np.log(limits.MEASUREMENT))
        )
        return {"mean": mean + np.sqrt(variance / strength) * rng.standard_normal(variance.shape), "variance": variance}

    def sample_values(self, belief: Belief, rng: np.random.Generator) -> np.ndarray:
        drawn = self.sample_parameters(belief, 1, rng)
        values = rng.normal(drawn["mean"], np.sqrt(drawn["variance"]))[:, 0]
        return np.where(belief.live > 0, values, belief.mean).clip(-limits.MEASUREMENT, limits.MEASUREMENT)

    def describe(self) -> list[str]:
        def in_words(declared: Any, prior: Any) -> str:
            if declared.floor:
                return f"maximum likelihood, plus {declared.floor:.3g} on the variance"
            if not declared.auto and not declared.strength:
                return "reference" if declared.shape else "mle"
            numbers = ", ".join(f"{name}={value:.4g}" for name, value in zip(prior._fields[:4], prior[:4], strict=True))
            return f"{'auto: ' * int(declared.auto)}NormalInverseGamma({numbers})"

        tables = zip(np.array(self.declared)[..., 0].T, np.array(self.prior)[..., 0].T, strict=True)
        return [in_words(Declared(*declared), Belief(*prior)) for declared, prior in tables]


def _with_one_power(tables: Predictive, weight: Array, values: Array, *, plugin: bool) -> Array:
    """The sum of `log_density` over columns that share their power, with one logarithm a row and not one a cell."""
    columns = Predictive(*(table[:, : values.shape[1]].T[..., None] for table in tables))

    def include(total: Array, column: tuple[Predictive, Array]) -> tuple[Array, None]:
        predictive, value = column
        distance = jnp.where(jnp.isnan(value), 0, predictive.distance(value))
        # (1 + total)(1 + distance) − 1, without losing the digits of small distances.
        return total + distance * (1 if plugin else 1 + total), None

    def of_rows(values: Array) -> Array:
        return jax.lax.scan(include, jnp.zeros((len(tables.centre), len(values))), (columns, values.T))[0].T

    # The running totals of 64 rows stay in the fastest cache.
    total = jax.lax.map(of_rows, values.reshape(-1, min(64, len(values)), values.shape[1])).reshape(len(values), -1)
    offset = columns.offset[..., 0]
    offsets = jax.lax.cond(
        jnp.isnan(values.sum()),
        lambda: jnp.where(jnp.isnan(values), 0.0, 1.0) @ offset,
        lambda: jnp.broadcast_to(offset.sum(axis=0), total.shape),
    )
    return weight * (offsets - tables.power[:, 0] * (total if plugin else jnp.log1p(total)))


FAMILY = Gaussian
