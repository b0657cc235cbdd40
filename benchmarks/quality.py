"""Accuracy, log loss and interval coverage on a folder of tables, beside scikit-learn and CatBoost.

    python -m benchmarks.quality FOLDER [--no-peers]

Each table is a UTF-8 CSV, gzipped or not, whose class is the column `label`. A column named `text` is raw text.
CatBoost takes part if it is installed.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import bayesnb as bnb
from benchmarks import criticism, study

FOLDS = 10
SMALL_SAMPLE, AUTO_SAMPLE, SAMPLES, QUERIES, SLACK = 100, 150, 10, 200, 0.005


def tables(folder: Path) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    """Each table of a folder that has a `label` column."""
    for path in sorted(folder.glob("*.csv*")):
        table = pd.read_csv(path, keep_default_na=False, na_values=[""])
        if "label" in table:
            yield path.name.split(".")[0], table.drop(columns="label"), table["label"]


def logistic(X: pd.DataFrame) -> Any:
    """Logistic regression on standardised numbers, one-hot levels and word counts, with its penalty tuned."""
    numbers = list(X.select_dtypes("number"))
    levels = [name for name in X if name not in (*numbers, "text")]
    parts = [
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), levels),
    ]
    if "text" in X:
        spaced = X["text"].str.count(" ").mean() > 3
        parts.append((CountVectorizer() if spaced else CountVectorizer(analyzer="char", ngram_range=(1, 2)), "text"))
    inner = StratifiedKFold(3, shuffle=True, random_state=0)
    tuned = LogisticRegressionCV(Cs=np.logspace(-3, 2, 6), cv=inner, scoring="neg_log_loss", max_iter=1000)
    return make_pipeline(make_column_transformer(*parts), tuned)


def catboost(X: pd.DataFrame) -> Any:
    """300 boosted trees at the learning rate that CatBoost picks, on the numbers and the one-hot levels."""
    from catboost import CatBoostClassifier

    levels = list(X.select_dtypes(exclude="number"))
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), levels), remainder="passthrough")
    trees = CatBoostClassifier(iterations=300, border_count=64, verbose=False, allow_writing_files=False)
    return make_pipeline(encoder.set_params(sparse_threshold=0), trees)


def peers(X: pd.DataFrame) -> dict[str, Any]:
    """The other libraries' models that suit a table."""
    boosted = {"catboost": catboost(X)} if find_spec("catboost") and "text" not in X else {}
    return {"logistic": logistic(X)} | boosted


def models(X: pd.DataFrame, with_peers: bool) -> dict[str, Any]:
    """The models to compare on one table."""
    columns = {"text": bnb.Text()} if "text" in X else None
    return {
        "plain": bnb.NaiveBayes(columns=columns),
        "temperature": bnb.NaiveBayes(columns=columns, calibration="temperature"),
        "weights": bnb.NaiveBayes(columns=columns, calibration="weights"),
        "tan": bnb.NaiveBayes(columns=columns, dependence="tan"),
        "auto": bnb.AutoNaiveBayes(columns=columns),
    } | (peers(X) if with_peers else {})


def cross_validate(model: Any, X: pd.DataFrame, y: pd.Series) -> dict[str, float]:
    """Scores of the pooled out-of-fold probabilities, and the median time of one fit."""
    fold_of, classes = np.random.default_rng(0).permutation(len(y)) % FOLDS, pd.Index(np.unique(y))
    proba, seconds = np.zeros((len(y), len(classes))), []
    for fold in range(FOLDS):
        held_out, start = fold_of == fold, time.perf_counter()
        fitted = clone(model).fit(X[~held_out], y[~held_out])
        seconds.append(time.perf_counter() - start)
        proba[np.ix_(held_out, classes.get_indexer(fitted.classes_))] = fitted.predict_proba(X[held_out])
    truth = classes.get_indexer(y)
    return {
        "accuracy": np.mean(proba.argmax(axis=1) == truth),
        "log loss": -np.log(proba[np.arange(len(y)), truth].clip(1e-15)).mean(),
        "fit seconds": float(np.median(seconds)),
    }


def coverage(model: Any, rows: int, X: pd.DataFrame, y: pd.Series) -> dict[str, dict[str, float]]:
    """How often 90% intervals from a few rows hold the probability that all the rows give, and with `resample`."""
    whole, rng, found = clone(model).fit(X, y), np.random.default_rng(0), {"": [], ", resampled": []}
    for _ in range(SAMPLES):
        order = rng.permutation(len(y))
        train, query = (X.iloc[order[:rows]], y.iloc[order[:rows]]), X.iloc[order[rows:][-QUERIES:]]
        small, target = clone(model).set_params(classes=whole.classes_).fit(*train), whole.predict_proba(query)
        for kind, results in found.items():
            interval = small.predict_interval(query, resample=train if kind else None)
            covered = (interval.lower - SLACK <= target) & (target <= interval.upper + SLACK)
            results.append([covered.mean(), np.mean(interval.upper - interval.lower)])
    return {
        kind: dict(zip(("coverage", "width"), np.mean(results, axis=0), strict=True)) for kind, results in found.items()
    }


def show(results: dict[tuple[str, str], dict[str, float]], is_text: Callable[[str], bool]) -> None:
    """Print one table a measure, with the mean over the tables that hold no text."""
    for measure, values in pd.DataFrame(results).T.items():
        table = values.unstack(sort=False)
        table.loc["mean, without text"] = table[[not is_text(name) for name in table.index]].mean()
        print(f"\n{measure}\n{table.to_string(float_format='{:.4f}'.format)}")


def main() -> None:
    """Score every model on every table."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-peers", action="store_true", help="leave out the other libraries, which are slow")
    options = parser.parse_args()
    for category in (bnb.UnseenLevelWarning, FutureWarning):
        warnings.simplefilter("ignore", category)
    scores, intervals, metrics, shares, texts = {}, {}, {}, {}, set()
    for name, X, y in tables(options.folder):
        scores |= {(name, kind): cross_validate(own, X, y) for kind, own in models(X, not options.no_peers).items()}
        if len(y) > 2 * SMALL_SAMPLE:
            plain = models(X, peers=False)["plain"]
            metrics[name], shares[name] = study.metric_coverage(plain, X, y), study.share_coverage(plain, X, y)
        if "text" in X:
            texts.add(name)
        elif len(y) > 2 * SMALL_SAMPLE:
            for kind, rows in (("plain", SMALL_SAMPLE), ("auto", AUTO_SAMPLE)):
                intervals |= {
                    (name, kind + how): row for how, row in coverage(models(X, False)[kind], rows, X, y).items()
                }
    if not scores:
        parser.error(f"{options.folder} holds no CSV file with a `label` column")
    show(scores, texts.__contains__)
    if intervals:
        show(intervals, texts.__contains__)
    for title, results in (("class shares", shares), ("coverage of metrics", metrics)):
        if results:
            print(f"\n{title}\n{pd.DataFrame(results).to_string(float_format='{:.3f}'.format)}")
    criticism.main()


if __name__ == "__main__":
    main()
