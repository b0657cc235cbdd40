"""θ ~ Dirichlet(alpha), and each row of counts ~ Multinomial(θ), without the coefficient."""

from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.ops import segment_sum

from bayesnb.inference.counterparts.base import Entries, Parameters
from bayesnb.inference.counterparts.categorical import Categorical


class Multinomial(Categorical):
    """A vector of counts."""

    @staticmethod
    def log_likelihood(parameters: Parameters, groups: tuple[Any, ...], cells: Entries) -> Array:
        """The sum of count · ln θ over each row's words."""
        (labels,) = groups
        terms = cells.values * jnp.log(parameters["probability"])[labels[cells.rows], cells.words]
        return segment_sum(terms, cells.rows, len(labels))


COUNTERPART = Multinomial
