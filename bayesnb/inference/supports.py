"""Maps from the real numbers onto a parameter's support.

NumPyro's own clip probabilities at 1 − 2⁻⁵², which silently cuts off 3% of a Dirichlet(0.1): enough to fail the
check. These don't clip. Where floats do run out, NUTS diverges, and the check says that it is inconclusive.
"""

import jax.numpy as jnp
from jax import Array
from jax.nn import log_sigmoid, sigmoid
from numpyro.distributions import biject_to, constraints


def onto(support: constraints.Constraint, free: Array) -> tuple[Array, Array]:
    """The value in the support, and the log Jacobian of the map."""
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    if support is constraints.simplex:
        return _broken_stick(free)
    if support is constraints.unit_interval:
        return sigmoid(free), (log_sigmoid(free) + log_sigmoid(-free)).sum()
    transform = biject_to(support)
    value = transform(free)
    return value, transform.log_abs_det_jacobian(free, value).sum()


def _broken_stick(free: Array) -> tuple[Array, Array]:
    """Each level but the last takes a share of what is left. A Dirichlet's shares are independent, which suits NUTS."""
    logits = free - jnp.log(jnp.arange(free.shape[-1], 0, -1))
    zero = jnp.zeros_like(free[..., :1])
    left = jnp.concatenate([zero, log_sigmoid(-logits).cumsum(axis=-1)], axis=-1)
    logs = left + jnp.concatenate([log_sigmoid(logits), zero], axis=-1)
    return jnp.exp(logs), logs.sum()
