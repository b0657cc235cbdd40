"""Draws of a Gaussian log likelihood, as a matrix product.

With G ~ Gamma(shape), z ~ N(0, 1) and u = (x − mean) / √scale, the log likelihood is, up to a constant,

    ½ ln(G / scale) − ½ (√G u − z / √strength)².

Expanded, that is a product of the rows' features (u², u, 1, ln scale) and the draws' features.
"""

from functools import partial
from operator import itemgetter

import jax
import numpy as np

from bayesnb.conjugate import gaussian
from bayesnb.conjugate.gaussian import Moments, NormalInverseGamma
from bayesnb.engine.cells import Cells
from bayesnb.engine.kernels import elementwise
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
    size = int(np.clip(2**20 // (np.size(posterior.mean) // layout.size * max(variates.draws, 256)), 1, 64))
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
    present, values = ~np.isnan(values), np.nan_to_num(values)
    after = elementwise(gaussian.update, before, Moments(1.0, values, 0.0))  # type: ignore[arg-type]
    mean, scale = (
        np.stack(np.broadcast_arrays(*pair)) for pair in ((before.mean, after.mean), (before.scale, after.scale))
    )
    u, log_scale = np.where(present, (values - mean) / np.sqrt(scale), 0), present * np.log(scale)
    if folded_weights is None:
        return np.concatenate([u**2, u, np.broadcast_to(present, u.shape), log_scale], axis=-1)
    return np.concatenate([u**2, u, np.ones_like(u[..., :1]), log_scale @ folded_weights], axis=-1)
