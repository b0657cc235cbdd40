"""Centred moments: the statistics of a Gaussian column."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayesnb.engine.cellwise import Total
from bayesnb.engine.kernels import across_classes
from bayesnb.families.special import minus, over_classes, ratio


class Moments(NamedTuple):
    """Weighted moments of each column within each class."""

    count: Any  # type: ignore[assignment]
    mean: Any
    squares: Any  # About the mean: raw sums of squares lose every digit at a large offset.


def summarise(total: Total, running: Moments) -> Moments:
    """One pass about the running mean, and a second about the rows' own if the first lay too far to keep its digits."""

    def summands(values: Array, weights: Array, centre: Array) -> tuple[Array, ...]:
        return weights, weights * (values - centre), weights * (values - centre) ** 2

    def about(centre: Array) -> Moments:
        count, gaps, squares = total(summands, centre)
        shift = ratio(gaps, count)
        return Moments(count, centre + shift, jnp.maximum(squares - gaps * shift, 0))

    rough = about(running.mean)
    too_far = rough.count * (rough.mean - running.mean) ** 2 > 10 * rough.squares
    return jax.lax.cond(too_far.any(), about, lambda _: rough, rough.mean)


def merge(left: Moments, right: Moments) -> Moments:
    """The moments of both sets of rows together."""
    count = left.count + right.count
    share = ratio(right.count, count)
    gap = right.mean - left.mean
    return Moments(count, left.mean + share * gap, left.squares + right.squares + left.count * share * gap**2)


def squares_taken(whole: Moments, part: Moments) -> Array:
    """How much of the sum of squares goes with `part`."""
    return (
        part.squares + part.count * ratio(whole.count, minus(whole.count, part.count)) * (part.mean - whole.mean) ** 2
    )


def remove(whole: Moments, part: Moments) -> Moments:
    """The moments of what is left."""
    count = minus(whole.count, part.count)
    mean = whole.mean - ratio(part.count, count) * (part.mean - whole.mean)
    squares = minus(whole.squares, squares_taken(whole, part))
    return Moments(count, jnp.where(count > 0, mean, 0), jnp.where(count > 0, squares, 0))


def pooled(moments: Moments) -> Moments:
    """The moments of all the classes together."""
    count = over_classes(moments.count)
    # Measured from one class's mean, equal means give no spread at all.
    anchor = over_classes(jnp.where(moments.count > 0, moments.mean, -jnp.inf), jnp.maximum)
    gaps = jnp.where(moments.count > 0, moments.mean - anchor, 0)
    shift = ratio(over_classes(moments.count * gaps), count)
    squares = over_classes(moments.squares + moments.count * (gaps - shift) ** 2)
    return Moments(count, jnp.where(count > 0, anchor + shift, 0), squares)


def spread(moments: Moments) -> Array:
    """The sum of squares, or 0 where it is no more than rounding leaves among equal values."""
    return jnp.where(moments.squares > moments.count * (1e-15 * moments.mean) ** 2, moments.squares, 0)


def of_columns(moments: Moments) -> Moments:
    """`pooled`, for NumPy tables."""
    return Moments(*(table[0] for table in across_classes(_pooled_for_each_class, moments)))


def widest_variance(moments: Moments) -> float:
    """The largest variance of a column, over all its rows."""
    count, _, squares = of_columns(moments)
    return float((squares / np.where(count > 0, count, 1)).max())


def _pooled_for_each_class(moments: Moments) -> Moments:
    return Moments(*(jnp.broadcast_to(table, moments.count.shape) for table in pooled(moments)))
