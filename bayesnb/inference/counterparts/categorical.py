"""θ ~ Dirichlet(alpha), and each cell ~ Categorical(θ)."""

from typing import Any

import jax.numpy as jnp
from jax import Array
from numpyro import distributions

from bayesnb.inference.counterparts.base import Counterpart, Parameters, Site


class Categorical(Counterpart):
    """One level out of several."""

    @staticmethod
    def sample(prior: Any, site: Site) -> Parameters:
        """A Dirichlet for each class."""
        return {"probability": site("probability", distributions.Dirichlet(prior.alpha))}

    @staticmethod
    def log_likelihood(parameters: Parameters, groups: tuple[Any, ...], cells: Any) -> Array:
        """The log probability of each row's level."""
        return jnp.log(parameters["probability"])[(*groups, cells)]


COUNTERPART = Categorical
