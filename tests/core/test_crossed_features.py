"""Any mix of features gives a right answer or a clear refusal, through every public method."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesnb as bnb
from tests.core.cases import COUNTS, GIVEN, LABELS, LEVELS, NUMBERS, forest

pytestmark = pytest.mark.filterwarnings("ignore::bayesnb.errors.BayesNBWarning")

SHARES = {"ash": 0.6, "birch": 0.3, "cedar": 0.1}
BY_CLASS = bnb.ByClass({"ash": GIVEN, "birch": "auto", "cedar": GIVEN})
FAMILIES = {
    NUMBERS: [None, None, bnb.Gaussian(GIVEN), bnb.Binned(), bnb.Binned([1, 45])],
    LEVELS: [None, bnb.Categorical(), bnb.Categorical(concentration=bnb.ByClass(SHARES))],
    COUNTS: [bnb.Poisson(), bnb.Poisson(0.5, 2), bnb.Multinomial(), bnb.Bernoulli(), "drop"],
    ("note",): [bnb.Text(), bnb.Text("bernoulli"), bnb.Text(weighting="tfidf"), "drop"],
}
SHARED = {"class_prior": [None, None, SHARES, bnb.Prevalence(SHARES, 20)], "classes": [None, LABELS]}
PARAMS = {
    "concentration": [1, 1, 0, 0.001, 50, "auto"],
    "gaussian_prior": ["auto", "auto", "auto", "reference", "mle", BY_CLASS],
    "predictive": ["posterior", "plugin"],
    "dependence": [None, None, {0: 2, 3: 2, 1: 3}, bnb.SuperParent(2), "tan", "aode"],
    "calibration": [None, None, "temperature", "weights"],
}
FORMS = [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas, pd.DataFrame.to_numpy, lambda X: X.to_numpy().tolist()]


def draw(seed):
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    names = list(forest(1)[0])
    columns = {tuple(map(names.index, key)): pick(options) for key, options in FAMILIES.items()}
    estimator, options = (bnb.AutoNaiveBayes, SHARED) if rng.random() < 0.15 else (bnb.NaiveBayes, SHARED | PARAMS)
    params = {name: pick(own) for name, own in options.items()}
    model = estimator(columns={key: own for key, own in columns.items() if own}, **params)
    rows, gaps, form = pick([17, 60]), pick([0, 0.1, 0.5]), pick(FORMS)
    weights = pick([None, rng.uniform(0.05, 2, rows), 1 + rng.poisson(2, rows) - (np.arange(rows) == 4)])
    (X, y), (later, labels) = forest(rows, seed, gaps), forest(12, seed + 1, gaps)
    return model, (form(X), y, weights), (form(later), labels)


@contextmanager
def or_refused(model):
    """Only an improper prior has grounds to refuse these rows."""
    try:
        yield
    except bnb.InvalidValueError as error:
        if "auto" not in str(error) or getattr(model, "gaussian_prior", None) not in ("reference", "mle"):
            raise


def assert_probabilities(proba):
    assert proba.min() >= 0
    assert_allclose(proba.sum(axis=-1), 1)


def check_predictions(model, rows, query):
    proba, joint = model.predict_proba(query), model.predict_joint_log_proba(query)
    assert_probabilities(proba)
    assert_allclose(np.exp(model.predict_log_proba(query)), proba, atol=1e-12)
    assert_array_equal(model.predict(query), model.classes_[proba.argmax(axis=1)])
    assert not np.isnan([*joint.ravel(), *model.score_samples(query)]).any()
    terms = model.explain(query)
    assert_allclose([terms.loc[row].to_numpy().sum(axis=0) for row in range(12)], joint, rtol=1e-9, atol=1e-9)
    for resample in (None, rows):
        interval = model.predict_interval(query, draws=100, resample=resample)
        assert ((interval.lower >= 0) & (interval.lower <= proba) & (proba <= interval.upper)).all()
    assert_probabilities(model.sample_proba(query, draws=100))
    decision = model.decide(query, draws=100)
    assert_allclose(decision.risk, 1 - proba, atol=1e-12)
    assert ((decision.certainty >= 0) & (decision.certainty <= 1)).all()


def check_reports(model, rows):
    summary, ratios = model.summary(), model.likelihood_ratios("birch", draws=100)
    assert summary[["mean", "sd"]].notna().all(axis=None)
    assert (summary.lower <= summary.upper).all()
    assert ((ratios.lower <= ratios.ratio) & (ratios.ratio <= ratios.upper)).all()
    assert model.log_evidence_ is None or np.isfinite(model.log_evidence_)
    assert "nan" not in str(model)
    assert_probabilities(model.predict_proba(model.sample(10)[0]))
    with or_refused(model):
        scores = model.loo(*rows)
        assert_probabilities(scores.proba)
        assert not np.isnan([scores.log_loss, scores.log_loss_se, scores.accuracy, scores.cost()]).any()
        assert scores.reliability().notna().all(axis=None)


def check_export(model, rows):
    if getattr(model, "dependence", None) == "aode":
        with pytest.raises(bnb.InvalidValueError, match="aode"):
            model.to_arviz()
        return
    whole = rows[2] is None or rows[2].dtype.kind == "i"  # ArviZ has no place for a part of a row.
    exported = model.to_arviz(*rows if whole else (), draws=20, chains=2)
    assert all(own.notnull().all() for own in exported.posterior.data_vars.values())
    assert not whole or (exported.log_likelihood["y"] <= 1e-12).all()


def check_learning(model, rows, later):
    before = model.predict_proba(later[0])
    assert_allclose(model.with_prior().predict_proba(later[0]), before)
    with pytest.raises(bnb.BayesNBError):
        model.partial_fit(later[0], [*later[1][:-1], None])
    assert_array_equal(model.predict_proba(later[0]), before)
    doubled = model.merge(model).predict_proba(later[0])
    assert_allclose(model.partial_fit(*rows[:2], sample_weight=rows[2]).predict_proba(later[0]), doubled, atol=1e-9)
    assert_probabilities(model.partial_fit(*later).predict_proba(later[0]))
    assert_allclose(model.forget(*later).predict_proba(later[0]), doubled, atol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_every_method_of_a_random_model(seed, tmp_path):
    model, rows, later = draw(seed)
    with or_refused(model):
        model.fit(*rows)
    if not hasattr(model, "classes_"):
        return
    model.save(tmp_path / "model.bnb")
    loaded = bnb.load(tmp_path / "model.bnb")
    assert_array_equal(loaded.predict_joint_log_proba(later[0]), model.predict_joint_log_proba(later[0]))
    check_predictions(loaded, rows, later[0])
    check_reports(loaded, rows)
    check_export(loaded, rows)
    check_learning(loaded, rows, later)
