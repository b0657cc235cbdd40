"""Leave-one-out against real refits, on tables where many levels and words occur once."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer

import bayesnb as bnb

pytestmark = pytest.mark.filterwarnings("ignore::bayesnb.errors.UnseenLevelWarning", "ignore:Every class rules out")
ROWS = 12


def rare_table(rng):
    def rare(prefix, count=ROWS):
        return np.char.add(prefix, (rng.zipf(1.3, count) % 40).astype(str)).astype(object)

    table = pd.DataFrame(
        {
            "site": rare("s"),
            "kind": rare("k"),
            "flag": rng.integers(2, size=ROWS),
            "size": rng.normal(size=ROWS),
            "depth": rng.normal(size=ROWS),
            "visits": rng.poisson(0.7, ROWS),
            "note": [" ".join(rare("w", length)) for length in rng.integers(5, size=ROWS)],
            "tags": [" ".join(rare("t", length)) for length in rng.integers(4, size=ROWS)],
        }
    )
    table = table.mask(rng.random(table.shape) < 0.12)
    return table.assign(lone=[0.5] + [np.nan] * (ROWS - 1)), rng.permutation(np.arange(ROWS) % 3)


def assert_loo_is_refitting(model, X, y, weights):
    found = model.fit(X, y, weights).loo(X, y, weights)
    refits = (clone(model).fit(X, y, frequencies) for frequencies in np.maximum(weights - np.eye(len(y)), 0))
    assert found.exact
    assert_allclose(
        found.proba, [refit.predict_proba(X[row : row + 1])[0] for row, refit in enumerate(refits)], 1e-7, 1e-12
    )


STRUCTURES = [None, {"kind": "site", "size": "kind", "visits": "site", "flag": "kind"}, bnb.SuperParent("site"), "aode"]


@pytest.mark.parametrize("seed", range(12))
def test_loo_equals_a_refit_for_every_family_and_structure(seed):
    rng = np.random.default_rng(seed)
    columns = {
        "kind": bnb.Categorical(concentration=None if seed % 2 else {f"k{level}": 0.5 for level in range(40)}),
        "flag": bnb.Bernoulli(),
        "size": bnb.Gaussian(),
        "depth": bnb.Binned([-0.5, 0.5]),
        "visits": bnb.Poisson(),
        "note": bnb.Text(concentration=bnb.ByClass({0: 0.3, 1: 1.0, 2: 2.0}) if seed % 5 == 1 else None),
        "tags": bnb.Text("bernoulli"),
    } | ({"lone": "drop"} if seed % 4 == 3 else {})
    model = bnb.NaiveBayes(
        [1.0, 0.2, 0.0][seed // 4],
        gaussian_prior=["auto", bnb.NormalInverseGamma(0, 1, 2, 1)][seed % 2],
        columns=columns,
        dependence=STRUCTURES[seed % 4],
        predictive=str(rng.choice(["posterior", "plugin"])),
    )
    weights = rng.choice([1, 1, 0.5, 2.5], ROWS) if seed % 3 == 0 else np.ones(ROWS)
    assert_loo_is_refitting(model, *rare_table(rng), weights)


@pytest.mark.parametrize(
    "model",
    [
        bnb.CategoricalNB(),
        bnb.GaussianNB(var_smoothing=0.1, predictive="plugin"),
        bnb.MultinomialNB(),
        bnb.BernoulliNB(),
    ],
    ids=repr,
)
def test_loo_equals_a_refit_for_the_presets(model):
    X, y = np.random.default_rng(0).zipf(1.6, (ROWS, 4)) % 30 - 1, np.arange(ROWS) % 2
    found = model.fit(X, y).loo(X, y).proba
    refits = [
        clone(model).fit(np.delete(X, row, 0), np.delete(y, row)).predict_proba(X[[row]])[0] for row in range(ROWS)
    ]
    assert_allclose(found, refits, 1e-7)


def test_loo_of_tfidf_weights_keeps_the_idf_and_loses_the_rows_own_words():
    X, y = rare_table(np.random.default_rng(0))
    notes = X["note"].fillna("")
    weights = TfidfVectorizer().fit_transform(notes).toarray()
    expected = []
    for row in range(ROWS):
        others = np.delete(weights, row, 0)
        known = others.any(axis=0)
        query = weights[[row]][:, known] / (np.linalg.norm(weights[row, known]) or 1)
        expected += list(
            bnb.NaiveBayes().fit(sparse.csr_array(others[:, known]), np.delete(y, row)).predict_proba(query)
        )
    assert_allclose(
        bnb.NaiveBayes(columns=bnb.Text(weighting="tfidf")).fit(notes, y).loo(notes, y).proba, expected, 1e-9
    )


def test_worked_examples():
    texts, y = ["win cash now", "win prize", "hello there", "hello friend"], [1, 1, 0, 0]
    found = bnb.NaiveBayes(columns=bnb.Text()).fit(texts, y).loo(texts, y).proba[:, 1]
    assert_allclose(found, [float(Fraction(share)) for share in ("12/19", "40/67", "6/17", "6/17")])
    levels, y = [[level] for level in "xxxyz"], [0, 0, 0, 1, 1]
    assert_allclose(bnb.NaiveBayes().fit(levels, y).loo(levels, y).proba[3:, 1], 1 / 3)
