"""Arithmetic that the families share, written so that it keeps its digits."""

import math

import jax.numpy as jnp
from jax import Array

_SHIFT = 8
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)


def log_rising(base: Array, steps: Array | float) -> Array:
    """Ln Γ(base + steps) − ln Γ(base).

    The difference of two `gammaln` calls loses the digits of a large base. Here the large parts of Stirling's
    series cancel on paper, after a shift that makes the series exact to rounding.
    """
    low, high = base + _SHIFT, base + steps + _SHIFT
    shift = math.prod(base + i for i in range(_SHIFT)) / math.prod(base + steps + i for i in range(_SHIFT))
    series = (low - 0.5) * jnp.log1p(steps / low) + steps * (jnp.log(high) - 1) + _tail(high) - _tail(low)
    return jnp.where(steps == 0, 0, series + jnp.log(shift))


def _tail(z: Array) -> Array:
    inverse = 1 / z
    return inverse * jnp.polyval(jnp.array(_STIRLING[::-1]), inverse**2, unroll=len(_STIRLING))


def minus(whole: Array, part: Array) -> Array:
    """A difference of sums, in which what is left by rounding alone counts as 0."""
    return jnp.where(whole - part > 1e-11 * whole, whole - part, 0)


def ratio(top: Array, bottom: Array) -> Array:
    """A quotient that is 0 where there is nothing to divide by."""
    return jnp.where(bottom > 0, top / bottom, 0)
