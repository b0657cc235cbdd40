"""θ ~ Dirichlet(alpha), and each row of counts ~ Multinomial(θ), without the coefficient."""

import jax.numpy as jnp
from jax import Array
from jax.ops import segment_sum

from bayesnb.families.dirichlet import Beta
from bayesnb.inference.numpyro_models.base import Entries, Groups, Parameters
from bayesnb.inference.numpyro_models.categorical import Categorical


class Multinomial(Categorical):
    """A vector of counts."""

    @staticmethod
    def log_likelihood(prior: Beta, parameters: Parameters, groups: Groups, cells: Entries) -> Array:
        """The sum of count · ln θ over each row's words."""
        (labels,) = groups
        terms = cells.values * jnp.log(parameters["probability"])[labels[cells.rows], cells.words]
        return segment_sum(terms, cells.rows, len(labels))


MODEL = Multinomial
