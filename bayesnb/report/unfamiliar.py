"""What in new rows the model can't use, or has seen nothing like."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesnb import Categorical, Gaussian
from bayesnb.report.study import Study

_FAR_OUTSIDE = 0.25  # Of the width of the training rows' range.


class Unfamiliar(NamedTuple):
    """Flags, with a row for each new row."""

    unseen: pd.DataFrame  # A level that was never seen.
    far_out: pd.DataFrame  # A number far from all those seen.
    lacking: pd.DataFrame  # An empty cell in a key column.
    blank: np.ndarray  # Nothing at all that the model can use.


def find_unfamiliar(study: Study, rows: pd.DataFrame, log_proba: np.ndarray, key_columns: list[str]) -> Unfamiliar:
    """Look at every cell. `log_proba` is the study's model's."""
    unseen, far_out = {}, {}
    for name, family in study.model.families_.items():
        if isinstance(family, Categorical):
            unseen[name] = (rows[name].notna() & ~rows[name].isin(family.levels or ())).to_numpy()
        elif isinstance(family, Gaussian):
            seen, new = (pd.to_numeric(table[name]).astype(float) for table in (study.table, rows))
            margin = _FAR_OUTSIDE * (seen.max() - seen.min())
            far_out[name] = ((new < seen.min() - margin) | (new > seen.max() + margin)).to_numpy() & (margin > 0)
    # A text of unknown words is as empty as an empty one, and gets the same answer.
    of_nothing = study.model.predict_log_proba(pd.DataFrame(np.nan, index=[0], columns=rows.columns))
    blank = np.isclose(log_proba, of_nothing, rtol=0, atol=1e-9).all(axis=1)
    for name in rows.columns.intersection(list(study.model.families_)).difference(study.text_columns):
        blank &= rows[name].isna().to_numpy() | unseen.get(name, False)
    lacking = {name: rows[name].isna().to_numpy() & ~blank for name in key_columns}
    unseen_cells, far_cells, gaps = (
        pd.DataFrame(flags, range(len(rows)), dtype=bool) for flags in (unseen, far_out, lacking)
    )
    return Unfamiliar(unseen_cells, far_cells, gaps, blank)


def flagged_cells(rows: pd.DataFrame, flags: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row's flagged cells, by column."""
    cells: list[dict[str, Any]] = [{} for _ in range(len(rows))]
    for name in flags:
        flagged = np.flatnonzero(flags[name])
        for row, value in zip(flagged.tolist(), rows[name].iloc[flagged], strict=True):
            cells[row][name] = value
    return cells
