"""scikit-learn's own test of the estimator contract."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import bayesnb as bnb

ESTIMATORS = [bnb.NaiveBayes, bnb.AutoNaiveBayes, bnb.GaussianNB, bnb.MultinomialNB, bnb.BernoulliNB, bnb.CategoricalNB]


@pytest.mark.filterwarnings("ignore::bayesnb.errors.UnseenLevelWarning")
@parametrize_with_checks([estimator() for estimator in ESTIMATORS])
def test_the_contract(estimator, check):
    check(estimator)
