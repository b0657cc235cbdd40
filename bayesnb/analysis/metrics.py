"""A study's measures of a model, each with its interval."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from bayesnb.analysis import recalibration
from bayesnb.analysis.bootstrap import DRAWS, JEFFREYS, Estimate, dirichlet, from_draws, mean_draws, proportion
from bayesnb.shapes import Floats, Joint, Labels, Mask

_PRIOR = 1 / 3  # Rows at each end of a loss. Jeffreys' half would lift a good model's small loss too far.
_WORSE = 2  # Losses have a long tail, so the prior's end lies this many times past the worst seen.


class Scored(NamedTuple):
    """Rows with their log probabilities, the positions of their true classes, and weights above 0."""

    log_proba: Joint
    truth: Labels
    weights: Floats

    @property
    def hits(self) -> Mask:
        """Whether each row's likeliest class is the true one."""
        return self.log_proba.argmax(axis=1) == self.truth

    @property
    def log_losses(self) -> Floats:
        """Each row's −ln P(true class)."""
        return -self.log_proba[np.arange(len(self.truth)), self.truth]

    @property
    def squared_errors(self) -> Floats:
        """Each row's Brier score, as a share of the worst possible."""
        errors = np.exp(self.log_proba)
        errors[np.arange(len(self.truth)), self.truth] -= 1
        return (errors**2).sum(axis=1) / 2

    @property
    def worst_brier(self) -> int:
        """As in scikit-learn, the score sums over the classes, but takes only one of two."""
        return 1 if self.log_proba.shape[1] == 2 else 2


def overall(rows: Scored, prob: float, rng: np.random.Generator) -> dict[str, Estimate]:
    """The measures that take all the classes together."""
    hits, weights, losses = rows.hits, rows.weights, rows.log_losses
    # Even where no row was wrong, the next may be: what would that cost?
    runners_up = -np.sort(rows.log_proba, axis=1)[:, -2:][:, 0]
    mistake = np.quantile(np.append(runners_up[np.isfinite(runners_up)], 0), 0.5, method="higher")
    return {
        "accuracy": proportion(weights @ hits, weights @ ~hits, prob),
        "balanced_accuracy": _balanced(hits * 1, (0, 1), rows.truth, weights, prob, rng),
        "log_loss": _mean(losses, (0, max(_WORSE * losses.max(), mistake)), weights, prob, rng),
        "brier": _mean(rows.worst_brier * rows.squared_errors, (0, rows.worst_brier), weights, prob, rng),
    }


def differences(rows: Scored, others: Scored, prob: float, rng: np.random.Generator) -> dict[str, Estimate]:
    """The measures of `overall`, less those of another model on the same rows."""
    gains, weights = rows.hits * 1 - others.hits, rows.weights
    reach = int(not np.array_equal(rows.log_proba, others.log_proba))  # A model never parts from itself.
    found = {
        "accuracy": _mean(gains, (-reach, reach), weights, prob, rng),
        "balanced_accuracy": _balanced(gains, (-reach, reach), rows.truth, weights, prob, rng),
    }
    with np.errstate(invalid="ignore"):
        losses = {
            "log_loss": rows.log_losses - others.log_losses,
            "brier": rows.worst_brier * (rows.squared_errors - others.squared_errors),
        }
        for name, gaps in losses.items():
            found[name] = _mean(gaps, (_WORSE * gaps.min(initial=0), _WORSE * gaps.max(initial=0)), weights, prob, rng)
    return found


def _mean(
    values: Floats, ends: tuple[float, float], weights: Floats, prob: float, rng: np.random.Generator
) -> Estimate:
    value = np.average(values, weights=weights)
    if not np.isfinite(value):
        return Estimate(value, value, value)
    return from_draws(value, mean_draws(values, weights, ends, _PRIOR, rng), prob)


def _balanced(
    values: Floats,
    ends: tuple[int, int],
    truth: Labels,
    weights: Floats,
    prob: float,
    rng: np.random.Generator,
) -> Estimate:
    """The mean of each class's mean, for values that are whole numbers. The classes share one prior."""
    support, present = np.arange(ends[0], ends[1] + 1), np.unique(truth, return_inverse=True)[1]
    counts = np.column_stack([np.bincount(present, weights * (values == value)) for value in support])
    rows = counts.sum(axis=1, keepdims=True)
    prior = np.isin(support, ends) * 2 * _PRIOR / len(counts)
    # A Dirichlet's variance has n + 1 where the unbiased one has n − 1, which tells once many classes are small.
    concentration = counts * np.maximum(1 - 2 / rows, 0.5) + prior
    draws = np.mean([dirichlet(of_class, DRAWS, rng) @ support for of_class in concentration], axis=0)
    return from_draws((counts / rows @ support).mean(), draws, prob)


def of_calls(
    called: Mask,
    positive: Mask,
    weights: Floats,
    prevalence: float | None,
    prob: float,
    rng: np.random.Generator,
) -> dict[str, Estimate]:
    """The measures of a test that calls some rows positive."""
    counts = np.bincount(2 * positive + called, weights, minlength=4).reshape(2, 2)
    (true_negatives, false_positives), (false_negatives, true_positives) = counts
    found = {
        "sensitivity": proportion(true_positives, false_negatives, prob),
        "specificity": proportion(true_negatives, false_positives, prob),
        "ppv": proportion(true_positives, false_positives, prob),
        "npv": proportion(true_negatives, false_negatives, prob),
    }
    if prevalence is not None:
        shares = np.array([[1 - prevalence], [prevalence]])
        seen = shares * counts / counts.sum(axis=1, keepdims=True)
        drawn = shares * dirichlet(counts + JEFFREYS, DRAWS, rng)
        for name, call in (("npv", 0), ("ppv", 1)):
            if seen[:, call].any():
                value = seen[call, call] / seen[:, call].sum()
                found[name] = from_draws(value, drawn[:, call, call] / drawn[:, :, call].sum(axis=1), prob)
    return found


def of_calibration(rows: Scored, label: int, prob: float) -> dict[str, Estimate]:
    """What one class's log odds need to become the true ones."""
    log_odds = rows.log_proba[:, label] - logsumexp(np.delete(rows.log_proba, label, axis=1), axis=1)
    return {
        "calibration_slope": recalibration.slope(log_odds, rows.truth == label, rows.weights, prob),
        "calibration_intercept": recalibration.intercept(log_odds, rows.truth == label, rows.weights, prob),
    }


def net_benefit(
    called: Mask,
    positive: Mask,
    weights: Floats,
    threshold: float,
    prob: float,
    rng: np.random.Generator,
) -> Estimate:
    """True positives less false ones, which cost the threshold's odds each, as a share of all the rows."""
    counts = np.array([weights @ (called & positive), weights @ (called & ~positive), weights @ ~called])
    worth = np.array([1, -threshold / (1 - threshold), 0])
    # The prior's row lies near the threshold, where treating it gains nothing on average.
    prior = np.maximum([threshold, 1 - threshold, JEFFREYS], JEFFREYS / 2)
    drawn = dirichlet(counts + prior, DRAWS, rng)
    return from_draws(counts @ worth / counts.sum(), drawn @ worth, prob)
