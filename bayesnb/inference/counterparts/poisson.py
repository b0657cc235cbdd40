"""The rate ~ Gamma(shape, rate), and each cell ~ Poisson(rate)."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import gammaln
from numpyro import distributions

from bayesnb.inference.counterparts.base import Counterpart, Parameters, Rescale, Site


class Poisson(Counterpart):
    """A count."""

    @staticmethod
    def sample(prior: Any, site: Site) -> Parameters:
        """A Gamma for each class."""
        return {"rate": site("rate", distributions.Gamma(prior.shape, prior.rate))}

    @staticmethod
    def log_likelihood(parameters: Parameters, groups: tuple[Any, ...], cells: Any) -> Array:
        """A Poisson mass."""
        rate = jnp.maximum(parameters["rate"], jnp.finfo(float).tiny)  # A draw may underflow, and 0 · ln 0 is NaN.
        return cells * jnp.log(rate)[groups] - rate[groups] - gammaln(cells + 1)

    @staticmethod
    def rescaling(prior: Any, groups: tuple[Any, ...], cells: Any) -> Rescale:
        """Measure the rate by the column's largest count."""
        log_unit = np.log(cells.max(initial=1))
        return lambda free: ({"rate": log_unit + free["rate"]}, 0.0)


COUNTERPART = Poisson
