"""How much the model leans on each column."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayesnb.report.study import Study, some_positions

_MOST_ROWS, _FEWEST_ROWS, _MOST_TERMS = 1_000, 20, 3_000_000
LOG_OF_NEVER = -1e4  # Finite, so that two classes that are both ruled out differ by 0.


class Influence(NamedTuple):
    """What one column would do by itself, on the rows that were learned."""

    sway: float  # The mean share of probability that it moves from some classes to others.
    accuracy: float


def measure_influence(study: Study) -> dict[str, Influence]:
    """Each column's influence, from the largest sway down."""
    affordable = int(_MOST_TERMS / study.terms_per_row(study.table))
    rows = some_positions(len(study.table), min(max(affordable, _FEWEST_ROWS), _MOST_ROWS))
    terms = study.model.explain(study.table.iloc[rows]).clip(lower=LOG_OF_NEVER)
    by_column = terms.groupby(["column", "row"]).sum()
    prior, truth = study.model.class_log_prior_, study.labels.iloc[rows].to_numpy()
    found = {}
    for name in study.model.families_:
        alone = softmax(prior + by_column.loc[name].to_numpy(), axis=1)
        sway = np.abs(alone - np.exp(prior)).sum(axis=1).mean() / 2
        found[name] = Influence(float(sway), float((study.model.classes_[alone.argmax(axis=1)] == truth).mean()))
    return dict(sorted(found.items(), key=lambda item: -item[1].sway))
