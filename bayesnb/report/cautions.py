"""What in the table should make a reader careful."""

from typing import Any

import pandas as pd

from bayesnb import Categorical, NaiveBayes
from bayesnb.analysis.criticism.advice import NEAR_COPIES
from bayesnb.report.copies import near_copies, repeated_rows
from bayesnb.report.influence import Influence
from bayesnb.report.study import Study, some_positions

_FEW_ROWS, _TINY_CLASS = 50, 10
_MANY_GAPS, _MANY_REPEATS = 0.2, 0.1
_MANY_LEVELS, _ROWS_PER_LEVEL = 20, 5
# A giveaway makes at most this share of guessing's mistakes, of which there must be a few, and is right this often.
_MISTAKES_LEFT, _FEWEST_MISTAKES = 0.1, 10
_GIVEAWAY, _GIVEAWAY_BY_GAPS = 0.99, 0.97
_MOST_COMPARED, _MOST_ROWS = 300, 2_000


def criticise_plain_model(study: Study, influence: dict[str, Influence]) -> pd.DataFrame:
    """What `criticise` flags, among the most telling columns that aren't text, and in a sample of the rows."""
    names = [name for name in influence if name in study.table and name not in study.text_columns][:_MOST_COMPARED]
    if not names:
        return pd.DataFrame(columns=["check", "column", "other", "advice"], dtype=object)
    rows, families = some_positions(len(study.table), _MOST_ROWS), study.model.families_
    sample = study.table.iloc[rows][names], study.labels.iloc[rows]
    criticism = NaiveBayes(columns={name: families[name] for name in names}).fit(*sample).criticise(*sample)
    return criticism[criticism["flagged"]]


def broken_assumptions(study: Study, criticism: pd.DataFrame) -> dict[str, list[tuple[str, str | None]]]:
    """The columns of each check that the model in use fails. Near-copies have a caution of their own."""
    if study.kind != "plain":
        return {}
    others = criticism[~criticism["advice"].str.startswith(NEAR_COPIES)].groupby("check")
    return {str(check): list(zip(rows["column"], rows["other"], strict=True)) for check, rows in others}


def find_cautions(
    study: Study, influence: dict[str, Influence], criticism: pd.DataFrame | None = None
) -> dict[str, Any]:
    """Each kind of caution that applies, with what it applies to."""
    criticism = criticise_plain_model(study, influence) if criticism is None else criticism
    table, rows = study.table, len(study.table)
    used = [name for name in influence if name in table]
    values, present = table.nunique(), table.count()
    gaps = (1 - present[used] / rows).sort_values(ascending=False, kind="stable")
    scattered = {
        name: values[name]
        for name in used
        if isinstance(study.model.families_[name], Categorical)
        and values[name] >= max(_MANY_LEVELS, present[name] / _ROWS_PER_LEVEL)
    }
    copies = near_copies(criticism, table.columns)
    # A copy would make rows that coincide by chance look too unlikely for that.
    repeats = repeated_rows(table[used].drop(columns=[name for group in copies for name in group[1:]])) if used else 0
    found = {
        "giveaways": _giveaways(study, influence),
        "few_rows": rows if rows < _FEW_ROWS else 0,
        "tiny_classes": {label: count for label, count in reversed(study.class_rows.items()) if count < _TINY_CLASS},
        "never_answered": _never_answered(study),
        "repeats": repeats if repeats >= _MANY_REPEATS * rows else 0,
        "copies": copies,
        "gaps": gaps[(gaps >= _MANY_GAPS) & (gaps < 1)].to_dict(),
        "scattered": scattered,
        "empty": present.index[present == 0].tolist(),
        "constant": values.index[values == 1].tolist(),
    }
    return {kind: subjects for kind, subjects in found.items() if subjects}


def _giveaways(study: Study, influence: dict[str, Influence]) -> list[str]:
    """Columns that settle the class alone, as one does that was filled in after the class was known."""
    rows, labels = len(study.table), study.labels.to_numpy()
    mistakes = rows - max(study.class_rows.values())
    if mistakes < _FEWEST_MISTAKES:
        return []
    least, found = 1 - _MISTAKES_LEFT * mistakes / rows, []
    for name in filter(study.table.__contains__, influence):
        by_values = 0 if name in study.text_columns else influence[name].accuracy
        gaps = study.table[name].isna().to_numpy()
        by_gaps = pd.crosstab(gaps, labels).max(axis=1).sum() / rows if gaps.any() else 0
        if by_values >= max(least, _GIVEAWAY) or by_gaps >= max(least, _GIVEAWAY_BY_GAPS):
            found.append(name)
    return found


def _never_answered(study: Study) -> list[Any]:
    scores = study.judged
    missed = set(scores.truth.tolist()) - set(scores.log_proba.argmax(axis=1).tolist())
    return [label for label in scores.classes[sorted(missed)].tolist() if study.class_rows[label] >= _TINY_CLASS]
