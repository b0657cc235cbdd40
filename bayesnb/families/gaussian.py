"""Measurements: `conjugate.gaussian`, with a default prior that is derived from the rows."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy import special

from bayesnb import limits, priors
from bayesnb.conjugate import gaussian
from bayesnb.conjugate._arithmetic import Scalar
from bayesnb.conjugate.gaussian import Moments, NormalInverseGamma
from bayesnb.data.features import Feature
from bayesnb.engine import gaussian as tuned
from bayesnb.engine import gaussian_draws, gaussian_loo
from bayesnb.engine.cells import Cells
from bayesnb.engine.kernels import elementwise
from bayesnb.engine.variates import Variates, log_gamma
from bayesnb.errors import InvalidValueError, show
from bayesnb.families import moments
from bayesnb.families.base import Drawn, LeftOut, Marginal
from bayesnb.families.fitted import Fitted
from bayesnb.families.measurement import Measurement
from bayesnb.families.moments import over_classes, per, pooled, spread
from bayesnb.shapes import (
    CellMask,
    Classes,
    DrawnWeights,
    Floats,
    Frequencies,
    Joint,
    Mask,
    Places,
    Terms,
    Weights,
)


class Given(NamedTuple):
    """A prior as it was given."""

    mean: Scalar = 0.0
    strength: Scalar = 0.0
    shape: Scalar = 0.0
    scale: Scalar = 0.0
    auto: Scalar = 0.0
    floor: Scalar = 0.0  # What scikit-learn adds to each variance.


_NAMED = {"auto": Given(auto=1.0), "reference": Given(shape=-0.5), "mle": Given()}


def auto_prior(column: Moments, *, shared: bool = False) -> tuple[NormalInverseGamma, Array]:
    """A weak prior without units, and whether the column varies: each class's variance, shrunk toward the others'.

    A variance that the classes have `shared` between them is the pooled one.
    """
    xp, overall = column.count.__array_namespace__(), pooled(column)
    total = per(spread(overall), overall.count)
    freedom = xp.where(column.count > 1 + 1e-9, column.count - 1, 0)
    squares = spread(column) * (freedom > 0)
    within = per(over_classes(squares), over_classes(freedom))
    within = xp.where(within > 0, within, xp.where(total > 0, total, 1))
    relative = xp.where(squares > 0, per(squares / within, freedom), 1)
    scale = within if shared else within * xp.exp(xp.log(relative) * (freedom / (freedom + 10)))
    return NormalInverseGamma(overall.mean, 0.01 * scale / xp.maximum(scale, total), 1.0, scale), total > 0


class Gaussian(Measurement):
    """A Normal likelihood under a Normal-InverseGamma prior."""

    Statistics = Moments
    Declared = Given
    non_negative = ("count", "squares")
    undefined = "Use gaussian_prior='auto', or in GaussianNB a var_smoothing above 0."

    summarise = staticmethod(gaussian.summarise)
    merge = staticmethod(gaussian.merge)
    remove = staticmethod(moments.remove)
    log_predictive = staticmethod(gaussian.log_predictive)
    log_evidence = staticmethod(gaussian.log_evidence)

    @staticmethod
    def update(prior: NormalInverseGamma, statistics: Moments) -> NormalInverseGamma:
        return gaussian.update(prior, statistics._replace(squares=spread(statistics)))

    @staticmethod
    def log_likelihood(parameters: dict[str, Array], x: Array) -> Array:
        return (
            -(jnp.log(2 * jnp.pi * parameters["variance"]) + (x - parameters["mean"]) ** 2 / parameters["variance"]) / 2
        )

    @staticmethod
    def estimate(posterior: NormalInverseGamma) -> dict[str, Array]:
        return {"mean": jnp.asarray(posterior.mean), "variance": jnp.divide(posterior.scale, posterior.shape)}

    def marginals(self, distribution: NormalInverseGamma) -> dict[str, Marginal]:
        mean, strength, shape, scale = map(np.asarray, distribution)
        with np.errstate(divide="ignore", invalid="ignore"):
            variance = np.where(shape > 1, scale / (shape - 1), np.inf)
            variance_sd = np.where(shape > 2, variance / np.sqrt(shape - 2), np.inf)
            width, mean_sd = np.sqrt(scale / (shape * strength)), np.sqrt(variance / strength)
        quietly = np.errstate(divide="ignore", over="ignore")
        return {
            "mean": Marginal(
                np.where(shape > 0.5, mean, np.inf), mean_sd, lambda q: mean + width * special.stdtrit(2 * shape, q)
            ),
            "variance": Marginal(variance, variance_sd, quietly(lambda q: scale / special.gammainccinv(shape, q))),
        }

    def sample_parameters(
        self, distribution: NormalInverseGamma, draws: int, rng: np.random.Generator
    ) -> dict[str, Floats]:
        mean, strength, shape, scale = (np.asarray(table)[..., None] for table in distribution)
        logs = np.log(scale) - log_gamma(shape[..., 0], draws, rng)
        variance = np.exp(
            np.minimum(logs, 2 * np.log(limits.MEASUREMENT))
        )  # A shape near 0 has draws beyond any float.
        return {"mean": rng.normal(mean, np.sqrt(variance / strength)), "variance": variance}

    def sample_values(self, parameters: dict[str, Floats], rng: np.random.Generator) -> Floats:
        return rng.normal(parameters["mean"], np.sqrt(parameters["variance"])).clip(
            -limits.MEASUREMENT, limits.MEASUREMENT
        )

    def constant(self, prior: NormalInverseGamma) -> Floats:
        return np.asarray(prior.mean)

    # The named priors

    def declare(self, feature: Feature, model: priors.Priors, classes: Classes) -> Floats:
        def fields(prior: priors.NormalInverseGamma | priors.VarianceFloor | str) -> Given:
            if isinstance(prior, priors.NormalInverseGamma):
                return Given(prior.mean, prior.strength, prior.shape, prior.scale)
            return Given(floor=prior.share) if isinstance(prior, priors.VarianceFloor) else _NAMED[prior]

        given = priors.for_classes(feature.column.prior or model.gaussian, classes, feature.name)
        return np.array([fields(prior) for prior in given]).T[..., None]

    def declared(self, fitted: Fitted, left_out: LeftOut | None = None, root: Places | None = None) -> Given:
        """The floor is declared as a share of the widest column's variance."""
        declared = super().declared(fitted, left_out, root)
        if not fitted.declared.floor.any():
            return declared
        columns = moments.pooled((fitted.original or fitted).statistics)
        if left_out is not None:
            values = fitted.block.cells(left_out.training).values[left_out.rows]
            gone = Moments(left_out.shares[:, None] * ~np.isnan(values), np.nan_to_num(values), 0.0)  # type: ignore[arg-type]
            columns = elementwise(moments.remove, columns, gone)
        widest = moments.widest_variance(columns)[..., None]
        return declared._replace(floor=fitted.declared.floor.max() * np.where(widest > 0, widest, 1))

    def derive_prior(self, declared: Given, column: Moments) -> tuple[NormalInverseGamma, Array]:
        xp, (auto, varies) = column.count.__array_namespace__(), auto_prior(column)
        floored = xp.greater(declared.floor, 0)
        ignored = (floored | (declared.auto > 0)).any(axis=0) & ~varies
        derived = (declared.auto > 0) | (floored & (column.count == 0)) | ignored
        given = (*declared[:3], declared.scale + declared.floor * column.count / 2)
        return NormalInverseGamma(*(xp.where(derived, *pair) for pair in zip(auto, given, strict=True))), ~ignored

    @np.errstate(divide="ignore", over="ignore", invalid="ignore")
    def prior_tables(self, declared: Given, column: Moments) -> tuple[NormalInverseGamma, Mask]:
        prior, live = self.derive_prior(declared, column)
        return prior, np.asarray(live)[None]

    def improper(self, fitted: Fitted) -> CellMask:
        return ((fitted.declared.strength == 0) & (fitted.declared.auto == 0)).any(axis=0)

    def is_defined(self, posterior: NormalInverseGamma) -> Array:
        return (posterior.shape > 0) & (posterior.scale > 0)  # type: ignore[return-value]

    def posterior(self, fitted: Fitted) -> NormalInverseGamma:
        posterior = super().posterior(fitted)
        defined = self.is_defined(posterior)
        if fitted.original is not None:  # A copy may leave a class less than the one row that an improper prior needs.
            return jax.tree.map(lambda *pair: np.where(defined, *pair), posterior, fitted.original.posterior)
        for label, place in np.argwhere(~defined)[:1]:
            raise InvalidValueError(
                f"The variance of {fitted.block.place_name(place)} is zero or undefined in class "
                f"{show(fitted.classes[label])}, which has {fitted.statistics.count[label, place]:g} sample(s) of it. "
                f"'reference' and 'mle' need two different values in every class. {self.undefined}"
            )
        return posterior

    def describe(self, fitted: Fitted) -> list[str]:
        def in_words(declared: Given, derived: str) -> str:
            if declared.floor:
                return f"maximum likelihood, plus {declared.floor:.3g} on the variance"
            if not declared.auto and not declared.strength:
                return "reference" if declared.shape else "mle"
            return "auto: " * int(declared.auto) + derived

        by_class = np.array(np.broadcast_arrays(*self.declared(fitted)))[..., 0].T
        return [in_words(Given(*given), text) for given, text in zip(by_class, super().describe(fitted), strict=True)]

    # Taking rows out of centred moments

    def summarise_cells(self, x: Array, weights: Array) -> Moments:
        return Moments(weights, x, jnp.zeros(()))

    def of_cells(self, x: Floats, weights: Floats) -> Moments:
        return Moments(weights, x, np.zeros(x.shape))  # type: ignore[arg-type]

    def cancels(self, whole: Moments, left: Moments, prior: NormalInverseGamma | None = None) -> Array:
        squares = left.squares if prior is None else left.squares + 2 * prior.scale
        return (squares < 1e-4 * spread(whole)) & (left.count > 0)

    def overdrawn(self, whole: Moments, part: Moments) -> Mask:
        rounding = 1e-6 * whole.squares + 1e-14 * np.abs(whole.mean) * np.sqrt(whole.squares * whole.count)
        too_wide = elementwise(moments.squares_taken, whole, part) > whole.squares + rounding + 1e-20 * whole.mean**2
        return too_wide | (part.count > whole.count * (1 + 1e-7))

    def imprecise(self, whole: Moments, left: Moments) -> Mask:
        column = moments.pooled(left)
        scale = np.where(left.squares > 0, left.squares, np.where(left.count > 1, left.squares.max(axis=0), 0))
        scale = np.where(scale > 0, scale, column.squares)
        return np.asarray((left.count > 0) & (column.count > 1) & (scale < 1e-9 * whole.squares))

    # Tuned kernels

    def of_groups(self, values: Floats, group: Places, weights: Frequencies, count: int) -> Moments:
        if weights.ndim > 1:
            return super().of_groups(values, group, weights, count)
        kept = group >= 0 if group.min(initial=0) < 0 else slice(None)
        return tuned.moments(values[kept], group[kept], weights[kept], count)

    def long_sum(
        self, fitted: Fitted, cells: Cells, weights: Weights, plugin: bool, left_out: LeftOut | None = None
    ) -> Joint:
        """The tuned kernels serve columns of one weight without parents. What they leave infinite is done plainly."""
        total = None
        if cells.parents is None and fitted.original is None and weights[0] and not np.ptp(weights):
            total = (
                self._sum_of_bells(fitted, cells, plugin)
                if left_out is None
                else self._sum_left_out(fitted, cells, plugin, left_out)
            )
        if total is None:
            return super().long_sum(fitted, cells, weights, plugin, left_out)
        if weights[0] != 1:
            total *= weights[0]
        if not np.isfinite(total.sum()):
            rest = np.flatnonzero(~np.isfinite(total).all(axis=1))
            total[rest] = super().long_sum(fitted, cells.take(rest), weights, plugin, left_out and left_out.take(rest))
        return total

    def terms(self, fitted: Fitted, cells: Cells, plugin: bool, left_out: LeftOut | None = None) -> Terms:
        """For a single row, a call of a kernel would be most of the time."""
        if (
            len(cells.values) != 1
            or cells.parents is not None
            or left_out is not None
            or fitted.layout.size > cells.values.size
        ):
            return super().terms(fitted, cells, plugin, left_out)
        return fitted.derived(self._plugin_bells if plugin else self._bells).at(cells.values[0])[..., None, :]

    def _bells(self, fitted: Fitted, plugin: bool = False) -> tuned.Bells:
        mean, strength, shape, scale = fitted.posterior
        sharpness = np.sqrt((shape if plugin else strength / (strength + 1)) / (2 * scale))
        peak = np.log(sharpness * (1 if plugin else special.poch(shape, 0.5)) / np.sqrt(np.pi))
        return tuned.Bells(peak * fitted.live, mean, sharpness * fitted.live, None if plugin else shape + 0.5)

    def _plugin_bells(self, fitted: Fitted) -> tuned.Bells:
        return self._bells(fitted, plugin=True)

    def _sum_of_bells(self, fitted: Fitted, cells: Cells, plugin: bool) -> Joint | None:
        bells = fitted.derived(self._plugin_bells if plugin else self._bells)
        return (
            None
            if bells.power is not None and np.ptp(bells.power, axis=-1).any()
            else tuned.sum_of_bells(bells, cells.values)
        )

    def _sum_left_out(self, fitted: Fitted, cells: Cells, plugin: bool, left_out: LeftOut) -> Joint | None:
        count, mean, squares = fitted.statistics
        usual = (
            fitted.declared.auto.all()
            and not plugin
            and (left_out.shares == 1).all()
            and not np.ptp(count, axis=1).any()
        )
        if not (usual and count.min() >= 3 and (squares > count * (1e-12 * mean) ** 2).all()):
            return None
        return gaussian_loo.sum_left_out(fitted.statistics, cells.values, left_out.labels)

    def draw_terms(self, fitted: Fitted, cells: Cells, weights: DrawnWeights, variates: Variates) -> Drawn:
        of_cells = (weights[fitted.layout.factor].T * fitted.live).T
        return Drawn(*gaussian_draws.draw(fitted.posterior, fitted.layout, cells, of_cells, variates))


FAMILY = Gaussian()
