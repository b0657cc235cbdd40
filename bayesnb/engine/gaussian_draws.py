"""Draws of a Gaussian log likelihood, as a matrix product.

With G ~ Gamma(shape), z ~ N(0, 1) and u = (x − mean) / √scale, the log likelihood is, up to a constant,

    ½ ln(G / scale) − ½ (√G u − z / √strength)².

Expanded, that is a product of the rows' features (u², u, 1, ln scale) and the draws' features.
"""

from functools import partial
from operator import itemgetter

import jax
import numpy as np

from bayesnb.conjugate.gaussian import NormalInverseGamma
from bayesnb.engine.cells import Cells
from bayesnb.engine.layout import Layout
from bayesnb.engine.variates import Variates, log_gamma
from bayesnb.shapes import DrawnWeights, Floats
from bayesnb.threads import slices


def draw(
    posterior: NormalInverseGamma, layout: Layout, cells: Cells, weights: DrawnWeights, variates: Variates
) -> Floats:
    """Under the posterior, and under the posterior with the row in it: of shape (2, *copies, classes, rows, draws).

    `weights` has one entry a cell of the tables. They are taken a few at a time, so that the features stay small.
    """
    size = int(np.clip(8 * max(variates.draws, 256) // (np.size(posterior.mean) // layout.size), 1, 64))
    total = None
    for group in slices(layout.size, size):
        factors = layout.factor[group]
        values = cells.values[:, factors]
        if cells.parents is not None:
            values = np.where(cells.parents[:, factors] + 1 == layout.stratum[group], values, np.nan)
        before = jax.tree.map(itemgetter((..., None, group)), posterior)
        # If all rows have all cells and all draws the same weights, half of the product is a sum that is done once.
        folded = weights.shape[-1] == 1 and not np.isnan(values).any()
        of_cells = np.moveaxis(weights[group], 0, -2)
        of_draws = variates.table((group.start,), partial(_of_draws, before, of_cells, folded, variates.draws), folded)
        part = _of_rows(before, values, of_cells if folded else None) @ of_draws
        total = part if total is None else np.add(total, part, out=total)
    return np.asarray(total)


def _of_draws(
    before: NormalInverseGamma, weights: Floats, folded: bool, draws: int, rng: np.random.Generator
) -> Floats:
    shape, strength = (np.asarray(table)[..., 0, :] for table in (before.shape, before.strength))
    log_g = log_gamma(np.stack([shape, shape + 0.5]), draws, rng)
    root_g, z = np.exp(log_g / 2), rng.standard_normal(log_g.shape) / np.sqrt([strength, strength + 1])[..., None]
    squares, linear, ones, scales = (
        weights * part for part in (-(root_g**2) / 2, root_g * z, (log_g - z**2) / 2, 0 * z - 0.5)
    )
    if folded:
        ones = ones.sum(axis=-2, keepdims=True)
        scales = np.full_like(ones, -0.5)
    return np.concatenate([squares, linear, ones, scales], axis=-2)


def _of_rows(before: NormalInverseGamma, values: Floats, folded_weights: Floats | None) -> Floats:
    """One more row shrinks its own distance by strength / (strength + 1), and widens the scale: `gaussian.update`."""
    present, kept = ~np.isnan(values), np.divide(before.strength, before.strength + 1)
    u = np.where(present, (values - before.mean) / np.sqrt(before.scale), 0)
    widening = 1 + kept / 2 * u**2
    log_scale = np.broadcast_to(present * np.log(before.scale), u.shape)
    u, log_scale = np.stack([u, kept * u / np.sqrt(widening)]), np.stack([log_scale, log_scale + np.log(widening)])
    if folded_weights is None:
        return np.concatenate([u**2, u, np.broadcast_to(present, u.shape), log_scale], axis=-1)
    return np.concatenate([u**2, u, np.ones_like(u[..., :1]), log_scale @ folded_weights], axis=-1)
