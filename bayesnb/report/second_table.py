"""Whether the scores hold on a second table."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from bayesnb.analysis.bootstrap import Estimate
from bayesnb.report.quality import LUCK, judge
from bayesnb.report.study import Study
from bayesnb.report.use import Use, measures

_GAP_THAT_MATTERS = 0.02
_MANY_SHARED = 0.1


@dataclass(frozen=True)
class Comparison:
    """Each measure on the first table's own test, and on the second."""

    measures: dict[str, tuple[Estimate, Estimate]]
    worse_classes: list[Hashable]  # Those of which it clearly finds fewer.
    shared_rows: int  # Rows that are in both, if they are more than look-alikes explain.


def compare_tables(study: Study, use: Use) -> Comparison:
    """The classes are compared one by one, since another mix of them moves the accuracy by itself."""
    both = study.scores, study.judged
    first, second = map(judge, both)
    pairs = {"accuracy": (first.accuracy, second.accuracy), "guess": (first.guess_accuracy, second.guess_accuracy)}
    if use.positive is not None:
        before, after = (measures(scores, use) for scores in both)
        pairs |= {name: (before[name], after[name]) for name in ("sensitivity", "specificity", "auc")}
    worse, classes = [], study.model.classes_.tolist()
    hits = [scores.log_proba.argmax(axis=1) == scores.truth for scores in both]
    for place, label in enumerate(classes):
        counts = np.array(
            [np.bincount(hit[rows.truth == place], minlength=2) for hit, rows in zip(hits, both, strict=True)]
        )
        found = counts[:, 1] / counts.sum(axis=1).clip(1)
        if found[0] - found[1] > _GAP_THAT_MATTERS and stats.fisher_exact(counts, "less").pvalue < LUCK / len(classes):
            worse.append(label)
    return Comparison(pairs, worse, _shared_rows(study))


def _shared_rows(study: Study) -> int:
    assert study.second is not None
    tables = study.table, study.second.rows[study.table.columns]
    both = pd.concat([table.astype(object).where(table.notna(), None) for table in tables], ignore_index=True)
    pattern = both.groupby(list(both), dropna=False, sort=False).ngroup().to_numpy()
    first, second = np.split(pattern, [len(study.table)])
    shared, alike = np.isin(second, first), np.bincount(first)[first] > 1
    luck = stats.fisher_exact([np.bincount(flags, minlength=2) for flags in (shared, alike)], "less").pvalue
    return int(shared.sum()) if shared.mean() > alike.mean() + _MANY_SHARED and luck < LUCK else 0
