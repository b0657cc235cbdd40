"""scikit-learn's own test of the estimator contract."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import bayesnb as bnb

ESTIMATORS = [bnb.NaiveBayes, bnb.GaussianNB, bnb.MultinomialNB, bnb.ComplementNB, bnb.BernoulliNB, bnb.CategoricalNB]
pytestmark = pytest.mark.filterwarnings("ignore::bayesnb.errors.UnseenLevelWarning")


@parametrize_with_checks([estimator() for estimator in ESTIMATORS])
def test_the_contract(estimator, check):
    check(estimator)


@pytest.mark.slow
@parametrize_with_checks([bnb.AutoNaiveBayes()])
def test_the_contract_with_learned_settings(estimator, check):
    check(estimator)
