"""The levels, words and ranges of numbers that point most clearly to each class."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesnb import Binned
from bayesnb.analysis.bootstrap import Estimate
from bayesnb.report.study import PROB, Study

_PER_CLASS, _PER_COLUMN = 8, 2
_FEWEST_ROWS = 3  # With fewer, a class's ratios are the prior's, which favours every rare level.
_WORTH_TELLING = 1.1


class Clue(NamedTuple):
    """A level, and how many times likelier it is in one class than in the rest."""

    column: str
    level: Any
    span: tuple[float, float] | None  # The least and greatest number in it, if it is a bin.
    ratio: Estimate


def strongest_clues(study: Study) -> dict[Any, list[Clue]]:
    """Each class's clues, ranked by the low end of their range so that a lucky rare word doesn't lead."""
    model, clues = study.readable_model, dict[Any, list[Clue]]()
    families = model.families_
    for label in study.shown_classes:
        ratios = model.likelihood_ratios(label, prob=PROB)
        ratios["place"] = ratios.groupby("column").cumcount()
        clear = ratios[(ratios["lower"] > _WORTH_TELLING) & (study.class_rows[label] >= _FEWEST_ROWS)]
        clear = clear.sort_values("lower", ascending=False, kind="stable")
        if len(families) * _PER_COLUMN >= _PER_CLASS:  # One column must not crowd out the rest.
            clear = clear[(clear.groupby("column").cumcount() < _PER_COLUMN) | clear["column"].isin(study.text_columns)]
        clues[label] = [
            Clue(
                row.column,
                row.level,
                _span(study.table, row.column, families[row.column], row.place),
                Estimate(row.ratio, row.lower, row.upper),
            )
            for row in clear.head(_PER_CLASS).itertuples()
        ]
    return clues


def _span(table: pd.DataFrame, column: str, family: Any, place: int) -> tuple[float, float] | None:
    """A bin by the values in it, since '0 to 1' reads better than '[-inf, 1.5)'."""
    if not isinstance(family, Binned):
        return None
    values = table[column].dropna().to_numpy(dtype=float)
    inside = values[np.digitize(values, family.cuts or ()) == place]
    return (inside.min(), inside.max()) if len(inside) else None
