"""What `ComplementNB` does beyond scikit-learn's, and what it refuses."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn import naive_bayes
from sklearn.base import clone

import bayesnb as bnb

y = np.arange(15) % 3
X = np.random.default_rng(0).poisson(0.5 + (y[:, None] == np.arange(4)))


def test_norm_is_scikit_learns():
    ours, theirs = bnb.ComplementNB(norm=True, predictive="plugin"), naive_bayes.ComplementNB(norm=True)
    assert_allclose(ours.fit(X, y).predict_joint_log_proba(X), theirs.fit(X, y).predict_joint_log_proba(X), atol=1e-12)
    assert_allclose(ours.feature_log_prob_, theirs.feature_log_prob_)


def test_by_default_it_averages_over_the_other_classes_posterior():
    logs = [stats.dirichlet_multinomial.logpmf(X, X[y != label].sum(axis=0) + 0.5, X.sum(axis=1)) for label in range(3)]
    expected = special.softmax(-np.transpose(logs), axis=1)
    assert_allclose(bnb.ComplementNB(alpha=0.5).fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("predictive", ["posterior", "plugin"])
@pytest.mark.parametrize("norm", [False, True])
def test_loo_explanations_and_files(predictive, norm):
    model, weights = bnb.ComplementNB(norm=norm, predictive=predictive), np.linspace(0.5, 2, 15)
    refits = (clone(model).fit(X, y, (weights - (np.arange(15) == row)).clip(0)) for row in range(15))
    expected = [refit.predict_proba(X)[row] for row, refit in enumerate(refits)]
    assert_allclose(model.fit(X, y, weights).loo(X, y, weights).proba, expected)
    assert_allclose(model.explain(X).groupby("row").sum(), model.predict_joint_log_proba(X), atol=1e-12)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))
    other = clone(model).set_params(norm=not norm).fit(X, y, weights)
    assert_allclose(model.with_prior(norm=not norm).predict_proba(X), other.predict_proba(X))


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.predict_interval(X),
        lambda model: model.sample_proba(X),
        lambda model: model.decide(X, draws=10),
        lambda model: model.summary(),
        lambda model: model.likelihood_ratios(0),
        lambda model: model.sample(3),
        lambda model: model.score_samples(X),
        lambda model: model.log_evidence_,
        lambda model: model.criticise(X, y),
        lambda model: model.to_arviz(),
        lambda model: model.to_numpyro(),
        lambda model: model.check_mcmc(X, y),
    ],
)
def test_what_needs_a_generative_model_refuses(call):
    with pytest.raises(bnb.InvalidTypeError, match="no meaning for ComplementNB"):
        call(bnb.ComplementNB().fit(X, y))


def test_an_infinite_score_is_an_error_and_no_nan():
    with pytest.raises(bnb.InvalidValueError, match="Raise alpha"):
        bnb.ComplementNB(alpha=0).fit([[1, 0], [1, 1]], [0, 1]).predict_proba([[1, 1]])
