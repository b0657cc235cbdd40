"""The levels and words that point most clearly to each class."""

from typing import Any, NamedTuple

from bayesnb.report.quality import Estimate
from bayesnb.report.study import PROB, Study

_PER_CLASS = 8
_FEWEST_ROWS = 2


class Clue(NamedTuple):
    """A level or word, and how many times likelier it is in one class than in the rest."""

    column: str
    level: Any
    ratio: Estimate


def strongest_clues(study: Study) -> dict[Any, list[Clue]]:
    """Each class's clues, or nothing for a table of numbers.

    They go by the low end of their range, so that a lucky rare word doesn't lead.
    """
    clues = {}
    for label in study.shown_classes:
        ratios = study.model.likelihood_ratios(label, prob=PROB)
        if ratios.empty:
            return {}
        clear = ratios[(ratios["lower"] > 1) & (study.class_rows[label] >= _FEWEST_ROWS)]
        clues[label] = [
            Clue(own.column, own.level, Estimate(own.ratio, own.lower, own.upper))
            for own in clear.nlargest(_PER_CLASS, "lower").itertuples()
        ]
    return clues
