"""Past a limit the refusal comes before the memory is asked for. Below it, sparse input stays sparse."""

import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest
from scipy import sparse

import bayesnb as bnb
from bayesnb import limits


@contextmanager
def within(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * 2**20
    finally:
        tracemalloc.stop()


def levels(**params):
    return bnb.NaiveBayes(columns=bnb.Categorical(), **params)


def small(classes=2):
    return bnb.NaiveBayes().fit(sparse.csr_array(np.ones((classes, 2))), range(classes))


def column(rows, copies=1):
    return np.arange(rows)[:, None].repeat(copies, axis=1)


REFUSALS = {
    "classes": lambda: levels().fit(column(limits.CLASSES + 1), range(limits.CLASSES + 1)),
    "declared classes": lambda: levels(classes=range(limits.CLASSES + 1)).fit([[0]], [0]),
    "classes in a stream": lambda: small().partial_fit(np.ones((limits.CLASSES, 2)), range(2, limits.CLASSES + 2)),
    "numbered levels": lambda: bnb.CategoricalNB().fit([[0], [10**12]], [0, 1]),
    "least numbered levels": lambda: bnb.CategoricalNB(min_categories=10**12).fit([[0], [1]], [0, 1]),
    "bins": lambda: bnb.Binned(bins=limits.LEVELS + 1),
    "hashed words": lambda: bnb.NaiveBayes().fit(sparse.csr_array((2, limits.LEVELS + 1)), [0, 1]),
    "classes times levels": lambda: levels().fit(column(10_000, 2), range(10_000)),
    "a parent's table": lambda: levels(dependence={1: 0}).fit(column(8000, 2), np.arange(8000) % 2),
    "a tree's table": lambda: levels(dependence="tan").fit(column(8000, 2), np.arange(8000) % 2),
    "averaged tables' cells": lambda: levels(dependence="aode").fit(column(8000, 2), np.arange(8000) % 2),
    "columns of a tree": lambda: levels(dependence="tan").fit(column(2, limits.TREE_COLUMNS + 1), [0, 1]),
    "averaged tables": lambda: levels(dependence="aode").fit(column(2, int(limits.AVERAGED_TABLES**0.5) + 1), [0, 1]),
    "draws": lambda: small().predict_interval([[1, 1]], draws=limits.DRAWS + 1),
    "draws of a decision": lambda: small().decide([[1, 1]], draws=limits.DRAWS + 1),
    "draws of a ratio": lambda: small().likelihood_ratios(0, draws=limits.DRAWS + 1),
    "draws times classes": lambda: small(40).predict_interval([[1, 1]], draws=limits.DRAWS),
    "draws times classes of a ratio": lambda: small(40).likelihood_ratios(0, draws=limits.DRAWS),
    "draws times rows": lambda: small().sample_proba(np.ones((2000, 2)), draws=100_000),
    "sampled rows": lambda: small().sample(limits.RESULT_NUMBERS),
    "sampled words": lambda: bnb.MultinomialNB().fit([[10**9, 1]], [0]).sample(5),
}


@pytest.mark.parametrize("call", REFUSALS.values(), ids=REFUSALS)
def test_a_limit_is_refused_before_anything_large_exists(call):
    with within(megabytes=60), pytest.raises(bnb.LimitError, match=r"limit is [\d,]+\. \w"):
        call()


@pytest.mark.parametrize(
    ("family", "cell", "weight"),
    [
        (bnb.Gaussian(), limits.MEASUREMENT, limits.COUNT),
        (bnb.Poisson(), limits.COUNT, limits.COUNT),
        (bnb.Multinomial(), limits.COUNT, limits.COUNT),
    ],
)
def test_the_largest_numbers_work_and_larger_ones_are_refused(family, cell, weight):
    X, y = np.array([[0, 1], [cell, 2], [1, 0], [2, 3]]), [0, 0, 1, 1]
    model = bnb.NaiveBayes(columns=family).fit(X, y, [1, weight, 1, 1])
    interval = model.predict_interval(X)
    assert np.isfinite([model.predict_log_proba(X), interval.lower, interval.upper]).all()
    assert np.isfinite(model.log_evidence_)
    for rows, weights in [(X * 2, None), (X, [1, weight * 2, 1, 1])]:
        with pytest.raises(bnb.InvalidValueError, match="row 1"):
            model.fit(rows, y, weights)


@pytest.mark.parametrize("family", [bnb.Multinomial(), bnb.Bernoulli()])
def test_sparse_input_is_never_made_dense(family):
    rng, y = np.random.default_rng(0), np.arange(5000) % 2
    X = sparse.random_array((5000, 20_000), density=5e-4, rng=rng, format="csr")  # 800 MB if it were.
    with within(megabytes=80):
        model = bnb.NaiveBayes(columns=family).fit(X, y)
        assert model.score(X, y) > 0.8 > model.loo(X, y).accuracy
        assert model.predict_interval(X[:8]).lower.shape == (8, 2)
