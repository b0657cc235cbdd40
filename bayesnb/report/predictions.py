"""The answer for each new row, with its range and its reasons."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesnb import Categorical, Gaussian
from bayesnb.report.quality import Estimate
from bayesnb.report.study import PROB, Study

_MOST_LISTED, _MOST_TERMS = 2_000, 3_000_000
_REASONS_FOR, _REASONS_AGAINST = 3, 2
_WORTH_TELLING = np.log(1.1)
_FAR_OUTSIDE = 0.25  # Of the width of the training rows' range.
_LOG_OF_NEVER = -1e4  # Finite, so that two classes that are both ruled out differ by 0.
_NO_REASONS = ("(rest)", "(missing)")


class Reason(NamedTuple):
    """A cell or word, and the factor by which it multiplies the odds of the class that it favours."""

    column: str | None  # None for the classes' sizes.
    term: str
    factor: float


class Prediction(NamedTuple):
    """One new row. Its reasons weigh its class against the runner-up."""

    name: str
    excerpt: str
    label: Any
    probability: Estimate
    rival: Any
    rival_probability: float
    reasons_for: list[Reason]
    reasons_against: list[Reason]
    unseen: dict[str, Any]
    far_out: dict[str, Any]


@dataclass(frozen=True)
class Predictions:
    """Totals over all the new rows, and the least certain of them in full."""

    rows: int
    answers: dict[Any, int]
    with_unseen: int
    with_far_out: int
    listed: list[Prediction]


def predict_rows(study: Study, new_rows: pd.DataFrame, names: Sequence[str] | None) -> Predictions:
    """Predict every row, and explain those that the page has room for."""
    classes = study.model.classes_.tolist()
    logs = study.model.predict_log_proba(new_rows)
    ranked = np.argsort(-logs, axis=1, kind="stable")[:, :2]
    best, second = np.take_along_axis(logs, ranked, axis=1).T
    order = np.lexsort((-second, best))[:_MOST_LISTED]  # The runner-up parts rows whose best rounds to 1.
    unseen, far_out = _unfamiliar(study, new_rows)

    listed = []
    size = max(1, int(_MOST_TERMS / study.terms_per_row(new_rows.iloc[order])))
    for positions in np.split(order, range(size, len(order), size)):
        rows = new_rows.iloc[positions]
        interval = study.model.predict_interval(rows, PROB)
        reasons = _reasons(study.model.explain(rows), ranked[positions])
        excerpts = rows[study.text_columns[0]].fillna("").tolist() if study.text_columns else [""] * len(rows)
        strange = _flagged_cells(rows, unseen.iloc[positions]), _flagged_cells(rows, far_out.iloc[positions])
        for row, position in enumerate(positions):
            own, rival = ranked[position]
            listed.append(
                Prediction(
                    f"row {position + 1}" if names is None else names[position],
                    excerpts[row],
                    classes[own],
                    Estimate(interval.proba[row, own], interval.lower[row, own], interval.upper[row, own]),
                    classes[rival],
                    interval.proba[row, rival],
                    reasons[0][row],
                    reasons[1][row],
                    strange[0][row],
                    strange[1][row],
                )
            )
    answers = {classes[place]: count for place, count in pd.Series(ranked[:, 0]).value_counts().items()}
    return Predictions(len(new_rows), answers, unseen.any(axis=1).sum(), far_out.any(axis=1).sum(), listed)


def _reasons(terms: pd.DataFrame, ranked: np.ndarray) -> list[dict[int, list[Reason]]]:
    """Each row's strongest terms for its class, and those for its runner-up."""
    table = terms.index.to_frame(index=False)
    own, rival = np.take_along_axis(terms.to_numpy().clip(_LOG_OF_NEVER), ranked[table["row"]], axis=1).T
    table = table.assign(evidence=own - rival, is_prior=~table["row"].duplicated())[~table["term"].isin(_NO_REASONS)]
    sides = []
    for sign, most in ((1, _REASONS_FOR), (-1, _REASONS_AGAINST)):
        side = table.assign(evidence=sign * table["evidence"])
        strongest = side[side["evidence"] > _WORTH_TELLING].sort_values("evidence", ascending=False, kind="stable")
        reasons = defaultdict(list)
        for row, column, term, evidence, is_prior in strongest.groupby("row").head(most).itertuples(index=False):
            reasons[row].append(Reason(None if is_prior else column, term, np.exp(min(evidence, 700))))
        sides.append(reasons)
    return [*sides]


def _unfamiliar(study: Study, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Which cells hold a level that was never seen, and which a number far from all those seen."""
    unseen, far_out = {}, {}
    for name, family in study.model.families_.items():
        if isinstance(family, Categorical):
            unseen[name] = (rows[name].notna() & ~rows[name].isin(family.levels or ())).to_numpy()
        elif isinstance(family, Gaussian):
            seen, new = (pd.to_numeric(table[name]).astype(float) for table in (study.table, rows))
            margin = _FAR_OUTSIDE * (seen.max() - seen.min())
            far_out[name] = ((new < seen.min() - margin) | (new > seen.max() + margin)).to_numpy() & (margin > 0)
    every_row = range(len(rows))
    return pd.DataFrame(unseen, every_row, dtype=bool), pd.DataFrame(far_out, every_row, dtype=bool)


def _flagged_cells(rows: pd.DataFrame, flags: pd.DataFrame) -> dict[int, dict[str, Any]]:
    cells: dict[int, dict[str, Any]] = defaultdict(dict)
    for name in flags:
        flagged = np.flatnonzero(flags[name])
        for row, value in zip(flagged.tolist(), rows[name].iloc[flagged], strict=True):
            cells[row][name] = value
    return cells
