"""Fitting over Dask: each partition is summarised on its worker, and the statistics are merged in a tree."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from typing import Any

import dask
import numpy as np
import pandas as pd
from scipy import sparse

from bayesnb.analysis.accuracy import right_and_total
from bayesnb.data import pairing, partitions
from bayesnb.data.labels import Rows, as_rows
from bayesnb.data.table import Table, as_table
from bayesnb.errors import BayesNBError, InvalidValueError
from bayesnb.learning.fitting import blank_statistics, learn, needs_rows_for_settings
from bayesnb.learning.recipe import Recipe
from bayesnb.posterior.model import Posterior
from bayesnb.posterior.statistics import SufficientStatistics

SAMPLE_ROWS = 100_000
_BRANCHES = 8


def learn_lazily(recipe: Recipe, X: Any, y: Any, sample_weight: Any) -> Posterior:
    """Fit afresh. Settings that are learned from rows come from a sample of all partitions, gathered on a worker."""
    columns = as_table(partitions.without_rows(X))
    if needs_rows_for_settings(recipe, columns):
        rows = partitions.lengths(X)
        picked = np.sort(np.random.default_rng(0).choice(sum(rows), min(SAMPLE_ROWS, sum(rows)), replace=False))
        ends = np.cumsum(rows)
        shares = (
            positions - (end - count)
            for positions, end, count in zip(np.split(picked, np.searchsorted(picked, ends)), ends, rows, strict=False)
        )
        samples = [
            dask.delayed(_sample)(share, *part) for share, part in zip(shares, _parts(X, y, sample_weight), strict=True)
        ]
        settings = dask.delayed(_learn_from_samples)(_whole(recipe), samples).compute()
    else:
        settings = Posterior(blank_statistics(recipe, columns), recipe.priors)
    return replace(settings, statistics=summarise_lazily(settings.statistics, X, y, sample_weight))


def summarise_lazily(settings: SufficientStatistics, X: Any, y: Any, sample_weight: Any) -> SufficientStatistics:
    """The statistics of all the partitions, which are all that comes back to the client."""
    shared = _whole(replace(settings, tables={}))
    level = [dask.delayed(_summarise)(shared, *part) for part in _parts(X, y, sample_weight)]
    while len(level) > 1:
        level = [dask.delayed(_merged)(level[start : start + _BRANCHES]) for start in range(0, len(level), _BRANCHES)]
    statistics = level[0].compute()
    if statistics is None:
        raise _no_rows()
    return statistics


def score_lazily(posterior: Posterior, X: Any, y: Any, sample_weight: Any) -> list[tuple[float, float]]:
    """For each partition, the weight of the rows that are predicted right, and of all."""
    shared = _whole(posterior)
    return list(dask.compute(*(dask.delayed(_score)(shared, *part) for part in _parts(X, y, sample_weight))))


def _score(posterior: Posterior, number: int, X: Any, y: Any, sample_weight: Any) -> tuple[float, float]:
    with _in_partition(number):
        return right_and_total(posterior, as_rows(posterior.schema.match(as_table(X)), y, sample_weight))


def _whole(value: Any) -> Any:
    """One node of the graph. Dask would otherwise take a dataclass apart, and send it with every task."""
    return dask.delayed(value, traverse=False)


def _parts(X: Any, y: Any, sample_weight: Any) -> list[tuple[Any, ...]]:
    beside = pairing.alongside(X, y, "y"), pairing.alongside(X, sample_weight, "sample_weight")
    return [(number, *part) for number, part in enumerate(zip(partitions.partitions(X), *beside, strict=True))]


@contextmanager
def _in_partition(number: int) -> Iterator[None]:
    try:
        yield
    except BayesNBError as error:
        raise type(error)(f"In partition {number}: {error}") from None


def _no_rows() -> InvalidValueError:
    return InvalidValueError("X has no row with a weight above zero. Give it at least one.")


def _summarise(
    settings: SufficientStatistics, number: int, X: Any, y: Any, sample_weight: Any
) -> SufficientStatistics | None:
    with _in_partition(number):
        rows = as_rows(settings.schema.match(as_table(X)), y, sample_weight)
        return settings.of_rows(rows) if len(rows) else None


def _merged(statistics: list[SufficientStatistics | None]) -> SufficientStatistics | None:
    present = [part for part in statistics if part is not None]
    return reduce(SufficientStatistics.merge, present) if present else None


def _sample(picked: np.ndarray, number: int, X: Any, y: Any, sample_weight: Any) -> Rows:
    with _in_partition(number):
        rows = as_rows(as_table(X), y, sample_weight)
    return rows.take(picked if rows.table.origin is None else np.flatnonzero(np.isin(rows.table.origin, picked)))


def _learn_from_samples(recipe: Recipe, samples: list[Rows]) -> Posterior:
    samples = [sample for sample in samples if len(sample)]
    if not samples:
        raise _no_rows()
    first = samples[0].table
    stack: Any = {"frame": pd.concat, "array": np.concatenate, "sparse": sparse.vstack}[first.form]
    source = stack([sample.table.source for sample in samples])
    index = None if first.sparse_index is None else pd.RangeIndex(source.shape[0])
    table = Table(source, first.names, first.named, sparse_index=index)
    labels = [sample.labels.values[code] for sample in samples for code in sample.labels.codes]
    return learn(recipe, as_rows(table, labels, np.concatenate([sample.weights for sample in samples])))
