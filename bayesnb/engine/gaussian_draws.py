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
from bayesnb.engine.variates import Variates
from bayesnb.shapes import DrawnWeights, Floats
from bayesnb.threads import slices

_LEAST = 1e-300  # A Gamma variate of a shape near 0 can underflow.


def draw(
    posterior: NormalInverseGamma, layout: Layout, cells: Cells, weights: DrawnWeights, variates: Variates
) -> Floats:
    """Under the posterior, and under the posterior with the row in it: of shape (2, *copies, classes, rows, draws).

    `weights` has one entry a cell of the tables. They are taken a few at a time, so that the features stay small.
    """
    size = int(np.clip(8 * max(variates.draws, 256) // (np.size(posterior.mean) // layout.size), 1, 64))
    total, spans = None, variates.class_spans(np.shape(posterior.mean)[-2])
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
        part = _product(_of_rows(before, values, of_cells if folded else None), of_draws, spans)
        total = part if total is None else np.add(total, part, out=total)
    return np.asarray(total)


def _product(of_rows: Floats, of_draws: Floats, spans: list[slice] | None) -> Floats:
    """A class learns a row only in the span of draws that put some row in it."""
    if spans is None:
        return of_rows @ of_draws
    product = np.empty((*of_rows.shape[:-1], of_draws.shape[-1]))
    np.matmul(of_rows[0], of_draws[0], out=product[0])
    product[1] = 0
    for label, span in enumerate(spans):
        np.matmul(of_rows[1, label], of_draws[1, label, :, span], out=product[1, label, :, span])
    return product


def _of_draws(
    before: NormalInverseGamma, weights: Floats, folded: bool, draws: int, rng: np.random.Generator
) -> Floats:
    """Both posteriors share their variates, since a draw uses only one of them. A row adds χ²/2 to G."""
    shape, strength = (np.asarray(table)[..., 0, :] for table in (before.shape, before.strength))
    g = np.maximum(rng.standard_gamma(shape[..., None], (*shape.shape, draws)), _LEAST)
    z, cells = rng.standard_normal(g.shape), shape.shape[-1]
    table = np.empty((2, *shape.shape[:-1], 2 * cells + 2 * (1 if folded else cells), draws))
    for rows, features in enumerate(table):
        squares, linear, rest = np.split(features, [cells, 2 * cells], axis=-2)
        ones, scales = np.split(rest, 2, axis=-2)
        g, shift = g + rng.standard_normal(g.shape) ** 2 / 2 if rows else g, z / np.sqrt(strength + rows)[..., None]
        np.multiply(-weights / 2, g, out=squares)
        np.multiply(weights * shift, np.sqrt(g), out=linear)
        constant = weights / 2 * (np.log(g) - shift**2)
        ones[:], scales[:] = (constant.sum(axis=-2, keepdims=True), -0.5) if folded else (constant, -weights / 2)
    return table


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
