"""Arithmetic that the families share, written so that it keeps its digits."""

import math
from functools import reduce
from typing import Any

import jax.numpy as jnp
from jax import Array

_SHIFT = 8
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)
_HALF_STEP = (-1 / 8, 1 / 192, -1 / 640, 17 / 14336, -31 / 18432, 691 / 180224)


def log_rising(base: Array, steps: Array | float) -> Array:
    """Ln Γ(base + steps) − ln Γ(base).

    The difference of two `gammaln` calls loses the digits of a large base. Here the large parts of Stirling's
    series cancel on paper, after a shift that makes the series exact to rounding.
    """
    low, high = base + _SHIFT, base + steps + _SHIFT
    shift = math.prod(base + i for i in range(_SHIFT)) / math.prod(base + steps + i for i in range(_SHIFT))
    series = (low - 0.5) * jnp.log1p(steps / low) + steps * (jnp.log(high) - 1) + _tail(high) - _tail(low)
    return jnp.where(steps == 0, 0, series + jnp.log(shift))


def half_step(base: Array) -> Array:
    """Γ(base + ½) / Γ(base), by the same method. It takes no logarithm, which leave-one-out would pay for each cell."""
    shifted = base + _SHIFT
    shift = math.prod(base + i for i in range(_SHIFT)) / math.prod(base + 0.5 + i for i in range(_SHIFT))
    return shift * jnp.sqrt(shifted) * jnp.exp(_tail(shifted, _HALF_STEP))


def _tail(z: Array, coefficients: tuple[float, ...] = _STIRLING) -> Array:
    """A series in the odd powers of 1 / z."""
    inverse = 1 / z
    return inverse * reduce(
        lambda total, coefficient: total * inverse**2 + coefficient, coefficients[::-1], jnp.zeros(())
    )


def minus(whole: Array, part: Array) -> Array:
    """A difference of sums, in which what is left by rounding alone counts as 0."""
    return jnp.where(whole - part > 1e-11 * whole, whole - part, 0)


def ratio(top: Array, bottom: Array) -> Array:
    """A quotient that is 0 where there is nothing to divide by."""
    return jnp.where(bottom > 0, top / bottom, 0)


def over_classes(array: Array, combine: Any = jnp.add) -> Array:
    """Reduce the first axis. A few classes are taken one by one, which compiles to a much faster loop."""
    return reduce(combine, array) if len(array) <= 8 else combine.reduce(array, axis=0)
