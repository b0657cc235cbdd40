"""Intervals from draws."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayesnb import limits
from bayesnb.data.schema import Encoded
from bayesnb.data.table import computed, is_lazy
from bayesnb.posterior.draws import Sampler


@dataclass(frozen=True, eq=False)
class Interval:
    """Class probabilities, and how far more training rows could move them.

    Attributes
    ----------
    proba, lower, upper : ndarray of shape (rows, classes)
        What `predict_proba` gives, and the bounds around it.
    classes : ndarray
        The label of each column.
    prob : float
        The share of the posterior that lies between the bounds.
    """

    proba: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    classes: np.ndarray
    prob: float
    index: pd.Index | None = field(default=None, repr=False)

    def to_frame(self) -> pd.DataFrame:
        """One row for each row of X: `prediction`, then `p_<class>`, `lower_<class>` and `upper_<class>`.

        Returns
        -------
        DataFrame
            With the index of X, if it had one.
        """
        parts = dict(zip(("p", "lower", "upper"), computed(self.proba, self.lower, self.upper), strict=True))
        columns = {f"{name}_{own}": part[:, c] for c, own in enumerate(self.classes) for name, part in parts.items()}
        index = None if is_lazy(self.proba) else self.index
        return pd.DataFrame({"prediction": self.classes[parts["p"].argmax(axis=1)], **columns}, index=index)

    def _repr_html_(self) -> str | None:
        if is_lazy(self.proba):
            return None
        table = self.to_frame().to_html(max_rows=20, float_format="{:.3f}".format)
        return f"<p>{self.prob * 100:g}% intervals</p>{table}"


def bounds(draws: np.ndarray, point: np.ndarray, prob: float) -> tuple[np.ndarray, np.ndarray]:
    """The equal-tailed interval of the last axis, shifted just enough to contain `point`. It sorts `draws` in place.

    Near 0 and 1 the draws are so skewed that their mean can lie outside the equal tails.
    """
    draws.sort(axis=-1)
    last = draws.shape[-1] - 1
    span = prob * last
    start = np.full(point.shape, (last - span) / 2)
    outside = (point < _quantile(draws, start)) | (point > _quantile(draws, start + span))
    if outside.any():
        own, target = draws[outside], point[outside][:, None]
        needed = np.minimum(
            (own <= target).sum(axis=-1) - 1, np.maximum(start[outside], (own < target).sum(axis=-1) - span)
        )
        start[outside] = needed.clip(0, last - span)
    return np.minimum(_quantile(draws, start), point), np.maximum(_quantile(draws, start + span), point)


def _quantile(ordered: np.ndarray, rank: np.ndarray) -> np.ndarray:
    below = rank.astype(np.intp)
    pair = np.take_along_axis(ordered, np.stack([below, below + 1], axis=-1).clip(max=ordered.shape[-1] - 1), axis=-1)
    return pair[..., 0] + (rank - below) * (pair[..., 1] - pair[..., 0])


def interval_bounds(
    sampler: Sampler, encoded: Encoded, proba: np.ndarray, prob: float
) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper bounds of each probability. Only a few chunks of draws exist at any time."""
    lower, upper = zip(*sampler.map(encoded, lambda draws, rows: bounds(draws, proba[rows], prob)), strict=True)
    return np.concatenate(lower), np.concatenate(upper)


def all_draws(sampler: Sampler, encoded: Encoded) -> np.ndarray:
    """Every draw, of shape (draws, rows, classes)."""
    shape = (sampler.draws, encoded.rows, len(sampler.posterior.classes))
    advice = "Use fewer rows or draws, or predict_interval, which keeps only the bounds."
    limits.refuse_above(limits.RESULT_NUMBERS, shape[0] * shape[1] * shape[2], "Draws times rows times classes", advice)
    result = np.empty(shape)
    sampler.map(encoded, lambda draws, rows: np.copyto(result[:, rows], draws.transpose(2, 0, 1)))
    return result
