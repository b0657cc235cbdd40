"""How much each column tells by itself."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayesnb import NaiveBayes
from bayesnb.report.study import Study

_FOLDS = 5
_MOST_ROWS, _FEWEST_ROWS, _MOST_TERMS = 2_000, 50, 3_000_000


class Influence(NamedTuple):
    """How a plain model of one column did, on rows that it had not seen."""

    accuracy: float
    skill: float  # The share of guessing's squared error that it removes. Log loss would punish one skewed column.


def measure_influence(study: Study) -> dict[str, Influence]:
    """Each column's influence, from the most skilful down.

    The terms of one plain model score every column at once. The tuned model's would not do: they credit a column with
    what its parent tells.
    """
    table, labels, classes = study.table, study.labels, study.model.classes_
    affordable = int(_MOST_TERMS / study.terms_per_row(table))
    tested = np.random.default_rng(0).permutation(len(table))[: min(max(affordable, _FEWEST_ROWS), _MOST_ROWS)]
    size = max(1, len(table) // _FOLDS)
    names = list(study.model.families_)
    hits, errors, guess_error = np.zeros(len(names)), np.zeros(len(names)), 0.0
    for held in np.split(tested, range(size, len(tested), size)):
        rest = np.delete(np.arange(len(table)), held)
        model = NaiveBayes(columns=study.model.columns, classes=classes).fit(table.iloc[rest], labels.iloc[rest])
        terms = model.explain(table.iloc[held]).groupby(["column", "row"]).sum()
        terms = terms.reindex(pd.MultiIndex.from_product([names, range(len(held))]), fill_value=0)
        alone = softmax(model.class_log_prior_ + terms.to_numpy().reshape(-1, len(held), len(classes)), axis=2)
        truth = labels.iloc[held].to_numpy()[:, None] == classes
        hits += (alone.argmax(axis=2) == truth.argmax(axis=1)).sum(axis=1)
        errors += ((alone - truth) ** 2).sum(axis=(1, 2))
        guess_error += ((np.exp(model.class_log_prior_) - truth) ** 2).sum()
    order = np.argsort(errors, kind="stable")
    return {names[own]: Influence(hits[own] / len(tested), 1 - errors[own] / guess_error) for own in order}
