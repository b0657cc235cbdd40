"""Draws of a Gaussian log likelihood, as a matrix product.

With G ~ Gamma(shape), z ~ N(0, 1) and u = (x − mean) / √scale, the log likelihood is, up to a constant,

    ½ ln(G / scale) − ½ (√G u − z / √strength)².

Expanded, that is a product of the rows' features (u², u, 1) and the draws' features.
"""

from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayesnb.engine.cellwise import Cells
from bayesnb.engine.kernels import kernel, on_device, padded
from bayesnb.families.base import Drawn
from bayesnb.families.measurement import Measurement
from bayesnb.families.noise import Noise, log_gamma
from bayesnb.threads import slices


def draw(family: Measurement, cells: Cells, weights: np.ndarray, noise: Noise) -> Drawn:
    """`Family.draw`, a group of columns at a time so that the features of wide tables stay small."""
    layout = family.block.layout
    size = int(np.clip(2**20 // (len(family.statistics.count) * max(noise.draws, 256)), 1, min(64, layout.size)))

    def of_group(group: slice) -> Drawn:
        factors = layout.factor[group]
        values = cells.values[:, factors]
        if cells.parents is not None:
            values = np.where(cells.parents[:, factors] + 1 == layout.slot[group], values, np.nan)
        belief, complete = jax.tree.map(lambda table: table[:, group], family.posterior), not np.isnan(values).any()
        own = jax.tree.map(partial(padded, size=size, axis=1), (belief, belief.live * weights[factors], values))
        make = partial(_draw_features, belief, own[1], complete, noise.draws)
        drawn = noise.table((group.start,), make, variant=complete)
        return kernel(_drawn_log_likelihood)(*own, drawn, family=type(family), complete=complete)

    return reduce(Drawn.plus, map(of_group, slices(layout.size, size)))


def _draw_features(belief: Any, weights: np.ndarray, complete: bool, draws: int, rng: np.random.Generator) -> Any:
    """The features of draws from the posterior as it is, and as one more row would leave it."""
    rows = np.array([0, 1])[:, None, None]
    log_g = log_gamma(belief.shape + rows / 2, draws, rng)
    root_g, z = np.exp(log_g / 2), rng.standard_normal(log_g.shape) / np.sqrt(belief.strength + rows)[..., None]
    features = (-(root_g**2) / 2, root_g * z, (log_g - z**2) / 2)
    squares, linear, ones = (padded(feature, weights.shape[1], axis=2) for feature in features)
    # Where no cell is missing, all rows have the same ones, so that third of the product is done here, once.
    ones = weights[:, None] @ ones if complete else ones
    return on_device(tuple(np.concatenate([squares, linear, ones, np.ones_like(ones[:, :, :1])], axis=2)))


def _drawn_log_likelihood(
    belief: Any, weights: Array, values: Array, drawn: Any, *, family: type[Measurement], complete: bool
) -> Drawn:
    as_it_is = jax.tree.map(lambda table: table[:, None], belief)
    present = jnp.where(jnp.isnan(values), 0, weights[:, None])

    def under(belief: Any, drawn: Array) -> Array:
        u = jnp.where(present > 0, (values - belief.mean) * jax.lax.rsqrt(belief.scale), 0)
        constant = -jnp.where(present > 0, present * jnp.log(belief.scale), 0).sum(axis=-1, keepdims=True) / 2
        ones = jnp.ones_like(constant) if complete else present
        return jnp.concatenate([present * u**2, present * u, ones, constant], axis=-1) @ drawn

    return Drawn(under(as_it_is, drawn[0]), under(family.update(as_it_is, family.of_one(values, 1.0)), drawn[1]))
