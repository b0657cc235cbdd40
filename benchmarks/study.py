"""How often the intervals of a study's results hold the truth: its metrics, and its class shares."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

import bayesnb as bnb

LABELS, UNLABELLED, SAMPLES, SHIFTS = 300, 2_000, 100, 1
TEST_ROWS, TESTS = 100, 200


def holds(table: pd.DataFrame, truth: pd.Series) -> pd.Series:
    """Whether each interval holds its true value."""
    return (table["lower"] <= truth) & (truth <= table["upper"])


def metric_coverage(model: Any, X: pd.DataFrame, y: pd.Series) -> dict[str, float]:
    """Learn half of the rows, and see how often samples of the other half give intervals that hold its value."""
    rng, label = np.random.default_rng(0), y.value_counts().index[1]
    train, test = np.array_split(rng.permutation(len(y)), 2)
    whole = clone(model).fit(X.iloc[train], y.iloc[train]).evaluate(X.iloc[test], y.iloc[test])
    truth = whole.metrics(label)["estimate"]

    def sample(rows: np.ndarray) -> bnb.Scores:
        return bnb.Scores(whole.log_proba[rows], whole.classes, whole.truth[rows], whole.weights[rows])

    samples = map(sample, rng.integers(len(test), size=(TESTS, TEST_ROWS)))
    return pd.DataFrame(holds(scores.metrics(label), truth) for scores in samples).mean().to_dict()


def share_coverage(model: Any, X: pd.DataFrame, y: pd.Series) -> dict[str, float]:
    """Label a few rows, and estimate the shares of others: drawn as they come, and under a shift."""
    rng, classes = np.random.default_rng(0), pd.Index(np.unique(y))
    results = []
    for _ in range(SAMPLES):
        labelled, rest = np.split(rng.permutation(len(y)), [min(LABELS, len(y) // 2)])
        fitted = clone(model).fit(X.iloc[labelled], y.iloc[labelled])
        scores = fitted.loo(X.iloc[labelled], y.iloc[labelled])

        def shares_of(labels: Any) -> pd.Series:
            return pd.Series(labels).value_counts(normalize=True).reindex(classes, fill_value=0)

        new = rest[:UNLABELLED]
        found, alone = fitted.class_shares(X.iloc[new], scores), shares_of(y.iloc[labelled])
        width_alone = 2 * 1.645 * np.sqrt(alone * (1 - alone) * (1 / len(labelled) + 1 / len(new)))
        results.append(
            {
                "share coverage": holds(found, shares_of(y.iloc[new])).mean(),
                "share width, against the labels alone": ((found["upper"] - found["lower"]) / width_alone).mean(),
            }
        )
        for wanted in rng.dirichlet(np.full(len(classes), 2), SHIFTS):
            pools = [rest[y.iloc[rest] == label] for label in classes]
            rows = min(UNLABELLED, *(len(pool) / share for pool, share in zip(pools, wanted, strict=True)))
            new = np.concatenate([pool[: round(rows * share)] for pool, share in zip(pools, wanted, strict=True)])
            found, truth = fitted.class_shares(X.iloc[new], scores, shifted=True), shares_of(y.iloc[new])
            results.append(
                {
                    "shifted share coverage": holds(found, truth).mean(),
                    "shifted share error": (found["estimate"] - truth).abs().mean(),
                    "shifted share error, by counting": (shares_of(fitted.predict(X.iloc[new])) - truth).abs().mean(),
                }
            )
    return pd.DataFrame(results).mean().to_dict()
