"""σ² ~ InverseGamma(shape, scale), μ ~ Normal(mean, σ² / strength), and each cell ~ Normal(μ, σ²)."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import distributions

from bayesnb.inference.counterparts.base import Counterpart, Parameters, Rescale, Site


class Gaussian(Counterpart):
    """A measurement."""

    @staticmethod
    def sample(prior: Any, site: Site) -> Parameters:
        """The variance first, since the mean's prior depends on it."""
        variance = site("variance", distributions.InverseGamma(prior.shape, prior.scale))
        mean = site("mean", distributions.Normal(prior.mean, jnp.sqrt(variance / prior.strength)))
        return {"mean": mean, "variance": variance}

    @staticmethod
    def log_likelihood(parameters: Parameters, groups: tuple[Any, ...], cells: Any) -> Array:
        """A Normal density."""
        mean, sd = jnp.asarray(parameters["mean"])[groups], jnp.sqrt(parameters["variance"])
        # Taking the logarithm once a class, and not once a row, makes NUTS several times faster.
        return distributions.Normal().log_prob((cells - mean) / sd[groups]) - jnp.log(sd)[groups]

    @staticmethod
    def rescaling(prior: Any, groups: tuple[Any, ...], cells: Any) -> Rescale:
        """Measure σ by the column's spread, and μ by σ, which also straightens the funnel of a class with few rows."""
        rows, totals = np.zeros((2, *prior.mean.shape))
        np.add.at(rows, groups, 1)
        np.add.at(totals, groups, cells)
        centre = np.where(rows > prior.strength, totals / np.maximum(rows, 1), prior.mean)
        log_unit = np.log(prior.scale / (prior.shape + 1) + np.sum((cells - centre[groups]) ** 2) / (len(cells) + 1))

        def rescale(free: Parameters) -> tuple[Parameters, Array]:
            log_variance = log_unit + free["variance"]
            mean = centre + jnp.exp(log_variance / 2) * free["mean"]
            return {"mean": mean, "variance": log_variance}, log_variance.sum() / 2

        return rescale


COUNTERPART = Gaussian
