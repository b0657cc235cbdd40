"""How many unlabelled rows belong to each class.

The model only sorts rows into bins. Labelled rows say what each bin means, so a poor model widens the answer but
doesn't bias it.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from bayesnb import limits
from bayesnb.analysis.bootstrap import as_table, dirichlet, from_draws
from bayesnb.analysis.metrics import Scored
from bayesnb.analysis.scores import Scores
from bayesnb.errors import InvalidTypeError, InvalidValueError, show, show_all, warn
from bayesnb.posterior.model import Posterior
from bayesnb.shapes import Classes, Floats, Joint, Labels, Mask, Places

_BINS = 0.7  # For each unit of the cube root of the number of rows that favour a class.
_PRIOR_ROWS = 4  # Over all the classes and bins.
_STEPS = 100
_BATCH = 2**20  # Draws times classes times bins.
_FARTHEST = 1e200


def class_shares(
    posterior: Posterior,
    fingerprint: str,
    log_proba: Joint,
    scores: Scores,
    shifted: bool,
    prob: float,
    draws: int,
    seed: int,
) -> pd.DataFrame:
    """The share of each class among the rows of `log_proba`."""
    classes, log_prior = posterior.classes, posterior.class_prior.log_probability
    _check(scores, classes, fingerprint, shifted)
    if not len(log_proba):
        raise InvalidValueError("X has no rows, so the classes have no shares of it.")
    labelled = scores._like_new_rows()
    bin_of, bins = _binning(labelled, log_prior, shifted)
    cells = len(classes) * bins
    limits.refuse_above(limits.SHARE_CELLS, draws * cells, "Draws times classes times bins", "Use fewer draws.")
    counts = np.bincount(labelled.truth * bins + bin_of(labelled.log_proba), labelled.weights, cells).reshape(-1, bins)
    new_rows, rng = np.bincount(bin_of(log_proba), minlength=bins), np.random.default_rng(seed)

    def shares(batch: int) -> Floats:
        if shifted:
            class_given_bin = _after_shift(counts, new_rows, batch, rng)
        else:
            class_given_bin = dirichlet(counts.T + _PRIOR_ROWS / cells, batch, rng)
        return rng.multinomial(new_rows, class_given_bin).sum(axis=1) / len(log_proba)

    size = max(1, _BATCH // cells)
    drawn = np.concatenate([shares(min(size, draws - start)) for start in range(0, draws, size)])
    estimates = (from_draws(column.mean(), column, prob) for column in drawn.T)
    return as_table(dict(zip(classes, estimates, strict=True)), "label")


def _check(scores: Scores, classes: Classes, fingerprint: str, shifted: bool) -> None:
    if not isinstance(scores, Scores):
        raise InvalidTypeError(f"scores must come from this model's loo or evaluate, but is {show(scores)}.")
    if not isinstance(shifted, bool | np.bool_):
        raise InvalidTypeError(f"shifted must be True or False, not {show(shifted)}.")
    if tuple(scores.classes.tolist()) != classes:
        raise InvalidValueError(
            f"These scores are for the classes {show_all(scores.classes)}, but this model has {show_all(classes)}. "
            "Pass the scores of its own loo or evaluate."
        )
    if scores._model not in (None, fingerprint):
        warn(
            "These scores are of another model, or of this one before it changed, so the shares may be biased. "
            "Call its loo or evaluate again."
        )
    if absent := scores._absent_classes():
        fault = f"No scored row is of the class {show_all(absent)}"
        if shifted:
            raise InvalidValueError(f"{fault}, so its rows can't be told from others. Score some rows of every class.")
        warn(f"{fault}, so its share is taken to be nearly 0. Score some rows of every class.")


def _binning(labelled: Scored, log_prior: Floats, shifted: bool) -> tuple[Callable[[Joint], Places], int]:
    """A function from scores to bins, and their number. Rows go by the class that they favour, then by how clearly.

    The prior is taken out first, so that a class that is never the likeliest still has bins.
    """

    def evidence(scores: Floats) -> Floats:
        ratios = scores.clip(-_FARTHEST) - np.where(np.isfinite(log_prior), log_prior, 0)
        return ratios.round(9)  # Rounding errors must not part rows that tie.

    log_proba, truth, weights = labelled
    best = evidence(log_proba).argmax(axis=1)
    sides = np.unique(best)  # A bin without labelled rows would hold only noise.
    # Under a shift, noise in the bins pulls toward the labelled shares, and a weaker model can bear less of it.
    fineness = _BINS * (_informedness(best == truth, truth, weights) if shifted else 1)

    def favoured(scores: Joint) -> tuple[Places, Floats]:
        ratios = evidence(scores)
        side = ratios[:, sides].argmax(axis=1)
        chosen = sides[side, None] == np.arange(len(log_prior))
        return side, (ratios[chosen] - ratios.max(axis=1, where=~chosen, initial=-_FARTHEST)).round(7)

    side, margin = favoured(log_proba)
    cuts = [_cuts(margin[side == place], weights[side == place], fineness) for place in range(len(sides))]
    starts = np.cumsum([0, *(len(edges) + 1 for edges in cuts)])

    def bin_of(scores: Joint) -> Places:
        side, margin = favoured(scores)
        found = starts[side]
        for place, edges in enumerate(cuts):
            found[side == place] += np.searchsorted(edges, margin[side == place])
        return found

    return bin_of, int(starts[-1])


def _informedness(hits: Mask, truth: Labels, weights: Floats) -> float:
    """The balanced accuracy, on a scale from 0 for guessing to 1."""
    recalls = np.bincount(truth, weights * hits) / np.bincount(truth, weights)
    return max(recalls.sum() - 1, 0) / max(len(recalls) - 1, 1)


def _cuts(values: Floats, weights: Floats, fineness: float) -> Floats:
    """Cuts near the quantiles, each halfway between two values."""
    distinct, place = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return np.empty(0)
    bins = min(round(fineness * weights.sum() ** (1 / 3)), len(distinct))
    below = np.bincount(place, weights).cumsum()[:-1] / weights.sum()
    gaps = np.unique(np.interp(np.arange(1, bins) / bins, below, np.arange(len(below))).round().astype(int))
    return (distinct[gaps] + distinct[gaps + 1]) / 2


def _after_shift(counts: Floats, new_rows: Floats, draws: int, rng: np.random.Generator) -> Floats:
    """Draws of P(class | bin) among new rows, of shape (draws, bins, classes), where only P(bin | class) carries over.

    Each draw runs expectation-maximisation for the classes' shares, on reweighted new rows and from a start drawn from
    the prior. Where the bins say little it stays near that start, and the answer is as wide as it should be.
    """
    classes, bins = counts.shape
    bin_given_class = dirichlet(counts + _PRIOR_ROWS / counts.size, draws, rng)
    reweighted = rng.standard_gamma(new_rows, (draws, 1, bins))
    prior = rng.standard_gamma(2 / classes, (draws, 1, classes))  # Uniform for two classes, and no heavier for more.
    shares = dirichlet(np.ones((1, classes)), draws, rng)
    for _ in range(_STEPS):
        shares = prior + shares * ((reweighted / (shares @ bin_given_class + 1 / _FARTHEST)) @ bin_given_class.mT)
        shares /= shares.sum(axis=2, keepdims=True)
    joint = shares * bin_given_class.mT + 1 / _FARTHEST
    return joint / joint.sum(axis=2, keepdims=True)
