"""What each column looks like in each class."""

from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, NamedTuple

import pandas as pd

from bayesnb.report.influence import Influence
from bayesnb.report.quality import Estimate
from bayesnb.report.study import PROB, Study

_MOST_COLUMNS = 300
_MOST_LINES, _MOST_LEVELS = 24, 8
_MIDDLE = (0.1, 0.9)


class Line(NamedTuple):
    """One class's average, or its share of one level."""

    label: Any
    estimate: Estimate | None  # None if the class has no value in this column.
    middle: tuple[float, float] | None = None  # Where eight in ten of its values lie.


@dataclass(frozen=True)
class Profile:
    """One column's lines, grouped by level. A measurement has the one level None."""

    name: str
    kind: Literal["numbers", "levels", "words"]
    influence: Influence
    groups: dict[Any, list[Line]]
    levels: int
    axis: tuple[float, float]


def profile_columns(study: Study, influence: dict[str, Influence]) -> list[Profile]:
    """The columns that vary, from the most telling down."""
    summary = study.model.summary(PROB)
    wanted = summary["label"].isin(study.shown_classes) & summary["parameter"].isin(["probability", "mean", "rate"])
    by_column = dict(list(summary[wanted].groupby("column")))
    varied = (
        name for name in influence if name in by_column and name in study.table and study.table[name].nunique() > 1
    )
    classes = study.labels.to_numpy()
    rows_of = {label: classes == label for label in study.shown_classes}
    profiles = []
    for name in islice(varied, _MOST_COLUMNS):
        values = {label: study.table[name][rows].dropna() for label, rows in rows_of.items()}
        describe = _of_levels if by_column[name]["parameter"].iloc[0] == "probability" else _of_numbers
        groups, axis = describe(by_column[name], values)
        kind: Any = "numbers" if describe is _of_numbers else "words" if name in study.text_columns else "levels"
        levels = len(by_column[name]) // len(values)
        profiles.append(Profile(name, kind, influence[name], groups, levels, axis))
    return profiles


Chart = tuple[dict[Any, list[Line]], tuple[float, float]]


def _lines(parameters: pd.DataFrame, values: dict[Any, pd.Series]) -> list[Line]:
    return [
        Line(own.label, Estimate(own.mean, own.lower, own.upper) if len(values[own.label]) else None)
        for own in parameters.itertuples()
    ]


def _of_numbers(parameters: pd.DataFrame, values: dict[Any, pd.Series]) -> Chart:
    lines = [
        line._replace(middle=tuple(values[line.label].astype(float).quantile(_MIDDLE))) if line.estimate else line
        for line in _lines(parameters, values)
    ]
    ends = [end for line in lines if line.estimate and line.middle for end in (*line.estimate, *line.middle)]
    return {None: lines}, (min(ends, default=0), max(ends, default=1))


def _of_levels(parameters: pd.DataFrame, values: dict[Any, pd.Series]) -> Chart:
    """The levels whose shares differ most between classes, in the column's own order."""
    by_level = parameters.groupby("level", sort=False)
    spread = by_level["mean"].max() - by_level["mean"].min()
    telling = spread.index.isin(spread.nlargest(min(_MOST_LEVELS, _MOST_LINES // len(values))).index)
    groups = {level: _lines(by_level.get_group(level), values) for level in spread.index[telling]}
    highest = max((line.estimate.upper for lines in groups.values() for line in lines if line.estimate), default=1)
    return groups, (0, 1 if highest > 0.5 else highest)
