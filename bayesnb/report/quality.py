"""What honest scores say: whether the model beats guessing, means its probabilities, and mixes classes up."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import stats

from bayesnb import Scores
from bayesnb.analysis.bootstrap import Estimate
from bayesnb.report.study import PROB

LUCK = 0.025  # A lead counts if luck would give it less often than this.
_WORTH_HAVING = 0.1  # The share of guessing's mistakes that a good model avoids.
_ENOUGH_TO_CALIBRATE, _FEWEST_IN_BAND = 100, 5
_GAP_THAT_MATTERS = 0.05
_SLIGHT_GAP, _GRAVE_GAP, _MISS_FACTOR = 0.002, 0.01, 3
_LOPSIDED_FACTOR = 1.5
_EDGES = (*np.arange(1, 10) / 10, 0.99)  # Most rows may lie above 99%, and would hide the faults of those from 90%.
_MOST_CURVES = 4


def share_of(hits: int, rows: int) -> Estimate:
    """A share with Wilson's interval, which stays honest at none and at all."""
    return Estimate(hits / rows, *stats.binomtest(hits, rows).proportion_ci(PROB, "wilson"))


@dataclass(frozen=True)
class Verdict:
    """The model against a guesser who knows only how common each class is."""

    outcome: Literal["better", "slightly", "ranks", "unclear", "no better", "worse"]
    rows: int
    hits: int
    accuracy: Estimate
    commonest: Any
    guess: Scores
    guess_accuracy: Estimate
    sharper: bool  # Whether its probabilities clearly beat the guesser's.

    @property
    def useful(self) -> bool:
        """Whether it clearly beats guessing in either way."""
        return self.sharper or self.outcome in ("better", "slightly")


def clearly_sharper(scores: Scores, rival: Scores) -> bool:
    """Whether its log loss on the same rows is lower by more than luck, by a paired t test."""
    if np.isinf([scores.log_loss, rival.log_loss]).any():
        return scores.log_loss < rival.log_loss
    true_classes = np.arange(len(scores.truth)), scores.truth
    gains = scores.log_proba[true_classes] - rival.log_proba[true_classes]
    return bool(gains.mean() > stats.t.isf(LUCK, len(gains) - 1) * gains.std(ddof=1) / np.sqrt(len(gains)))


def judge(scores: Scores) -> Verdict:
    """Compare the two row by row, since both were tested on the same rows."""
    truth, rows = scores.truth, len(scores.truth)
    counts = np.bincount(truth, minlength=len(scores.classes))
    guess = Scores(np.tile(np.log(counts.clip(1e-300) / rows), (rows, 1)), scores.classes, truth, scores.weights)
    right, guessed = scores.log_proba.argmax(axis=1) == truth, truth == counts.argmax()
    wins, losses = int((right & ~guessed).sum()), int((guessed & ~right).sum())
    sharper = clearly_sharper(scores, guess)

    outcome: Any = "unclear" if wins > losses else "no better"
    if stats.binom.cdf(losses, wins + losses, 0.5) < LUCK:
        outcome = "better" if wins - losses >= _WORTH_HAVING * (~guessed).sum() else "slightly"
    elif stats.binom.cdf(wins, wins + losses, 0.5) < LUCK:
        outcome = "worse"
    elif sharper:
        outcome = "ranks"
    hits, commonest = int(right.sum()), scores.classes.tolist()[counts.argmax()]
    return Verdict(
        outcome, rows, hits, share_of(hits, rows), commonest, guess, share_of(int(counts.max()), rows), sharper
    )


class Band(NamedTuple):
    """The rows on which the model was about equally sure of its answer."""

    rows: int
    claimed: float
    observed: Estimate
    answer: Hashable = None  # None if they are the rows of every answer.

    @property
    def gap(self) -> float:
        """How much surer it was than right."""
        return self.claimed - self.observed.value

    @property
    def many_misses(self) -> bool:
        """97% right where 99.9% was claimed is a small gap, but thirty times the mistakes."""
        return self.gap > _SLIGHT_GAP and 1 - self.observed.value > _MISS_FACTOR * (1 - self.claimed)

    def is_off(self, bands: int) -> bool:
        """Whether the gap both matters and is more than luck, allowing for the number of bands looked at."""
        luck = stats.binomtest(round(self.observed.value * self.rows), self.rows, min(self.claimed, 1)).pvalue
        return (abs(self.gap) > _GAP_THAT_MATTERS or self.many_misses) and luck < 2 * LUCK / bands


class Miscount(NamedTuple):
    """A class whose probabilities add up to clearly more or fewer rows than it has."""

    label: Hashable
    expected: float
    rows: int


@dataclass(frozen=True)
class Calibration:
    """Claimed against observed, and the band or the class that shows it best."""

    outcome: Literal["sound", "close", "too sure", "too modest", "lopsided", "unknown"]
    bands: list[Band]
    example: Band
    miscount: Miscount | None


def _bands(claimed: np.ndarray, hits: np.ndarray, answer: Hashable = None) -> list[Band]:
    """A band with too few rows joins its neighbour, or the curve would leap between none and all."""
    pooled: list[np.ndarray] = []
    band_of = np.digitize(claimed, _EDGES)
    for inside in (band_of == band for band in np.unique(band_of)):
        sums = np.array([inside.sum(), claimed[inside].sum(), hits[inside].sum()])
        pooled.append(pooled.pop() + sums if pooled and pooled[-1][0] < _FEWEST_IN_BAND else sums)
    if len(pooled) > 1 and pooled[-1][0] < _FEWEST_IN_BAND:
        pooled.append(pooled.pop() + pooled.pop())
    return [
        Band(round(rows), total / rows, share_of(round(right), round(rows)), answer) for rows, total, right in pooled
    ]


def _miscount(scores: Scores) -> Miscount | None:
    """The class whose count is furthest off, if by more than luck and by enough to matter."""
    classes, rows = scores.classes.tolist(), len(scores.truth)
    errors = (scores.truth[:, None] == np.arange(len(classes))) - scores.proba
    counts, gaps = np.bincount(scores.truth, minlength=len(classes)), errors.sum(axis=0)
    expected = counts - gaps
    variance = np.maximum((errors**2).sum(axis=0), (scores.proba * (1 - scores.proba)).sum(axis=0))
    clear = np.abs(gaps) > stats.norm.isf(LUCK / max(len(classes) - 1, 1)) * np.sqrt(variance)
    large = np.maximum(counts, expected) > _LOPSIDED_FACTOR * np.minimum(counts, expected)
    off = np.flatnonzero(clear & (large | (np.abs(gaps) > _GAP_THAT_MATTERS * rows)))
    if not len(off):
        return None
    worst = max(off, key=lambda place: abs(gaps[place]) / (counts[place] + expected[place]))
    return Miscount(classes[worst], expected[worst], counts[worst])


def check_calibration(scores: Scores) -> Calibration:
    """Judge the probability of each answer: all together, and class by class, since two faults can cancel."""
    classes, answers = scores.classes.tolist(), scores.log_proba.argmax(axis=1)
    claimed, hits = scores.proba.max(axis=1), answers == scores.truth
    together, apart = _bands(claimed, hits), []
    for place in np.unique(answers):
        apart += _bands(claimed[answers == place], hits[answers == place], classes[place])
    bands, others = (apart, together) if len(classes) <= _MOST_CURVES else (together, apart)
    off = [
        band
        for group in (bands, others)
        for band in sorted(group, key=lambda band: -abs(band.gap) * band.rows)
        if band.is_off(len(group))
    ]
    mean_gap, miscount = sum(abs(band.gap) * band.rows for band in bands) / len(answers), _miscount(scores)
    if grave := [band for band in off if mean_gap > _GAP_THAT_MATTERS or (band.many_misses and band.gap > _GRAVE_GAP)]:
        example = next((band for band in grave if band.many_misses), grave[0])
        return Calibration("too sure" if example.gap > 0 else "too modest", bands, example, miscount)
    example = off[0] if off else max(bands, key=lambda band: band.rows)
    if miscount or off:
        return Calibration("lopsided" if miscount else "close", bands, example, miscount)
    return Calibration("sound" if len(answers) >= _ENOUGH_TO_CALIBRATE else "unknown", bands, example, None)


class ClassResult(NamedTuple):
    """One row of the confusion table: what the rows of a class were taken for."""

    label: Any
    rows: int
    hits: int
    answered: int  # Rows of any class that were given this one.
    taken_for: dict[Any, int]  # The wrong answers, from the commonest down.


def tabulate_confusion(scores: Scores) -> list[ClassResult]:
    """Each class's results, in the model's order."""
    classes, answers = scores.classes.tolist(), scores.log_proba.argmax(axis=1)
    answered, results = np.bincount(answers, minlength=len(classes)), []
    for place, label in enumerate(classes):
        counts = np.bincount(answers[scores.truth == place], minlength=len(classes))
        wrong = sorted((other for other in np.flatnonzero(counts) if other != place), key=lambda other: -counts[other])
        taken_for = {classes[other]: int(counts[other]) for other in wrong}
        results.append(ClassResult(label, int(counts.sum()), int(counts[place]), int(answered[place]), taken_for))
    return results
