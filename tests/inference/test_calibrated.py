"""ArviZ on calibrated models."""

import arviz as az
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from sklearn.datasets import load_breast_cancer

import bayesnb as bnb
from tests.core.test_calibration import copied_tests

pytestmark = pytest.mark.filterwarnings("ignore:Estimated shape parameter", "ignore::RuntimeWarning:arviz")


def log_loss(idata):
    estimate = az.loo(idata)
    return -(estimate.elpd if hasattr(estimate, "elpd") else estimate.elpd_loo) / idata.log_likelihood.sizes["row"]


def test_arviz_scores_and_ranks_calibrated_models_as_loo_does():
    X, y = copied_tests(400)
    models = {
        "plain": bnb.NaiveBayes(),
        "temperature": bnb.NaiveBayes(calibration="temperature"),
        "auto": bnb.AutoNaiveBayes(),
    }
    exports = {name: model.fit(X, y).to_arviz(X, y, draws=250) for name, model in models.items()}
    for name, model in models.items():
        assert log_loss(exports[name]) == pytest.approx(model.loo(X, y).log_loss, rel=0.03)
    assert az.compare(exports).index[-1] == "plain"


def test_the_posterior_holds_the_weights():
    model = bnb.NaiveBayes(calibration="weights").fit(*copied_tests(300))
    posterior = model.to_arviz().posterior
    assert posterior["weights"].factor.values.tolist() == [f"plain: {name}" for name in "abcd"]
    assert_allclose(posterior["weights"].median(("chain", "draw")), model.weights_.weight, atol=0.03)
    assert_allclose(posterior["weights"].std(("chain", "draw")), model.weights_.sd, rtol=0.05)
    assert_allclose(posterior["intercept"].mean(("chain", "draw")), model.intercept_, atol=0.05)


def test_drawn_weights_are_bounded_alike_with_and_without_the_rows():
    X, y = load_breast_cancer(return_X_y=True)
    X, y = X[::2, :12], y[::2]
    model = bnb.AutoNaiveBayes().fit(X, y)
    with_rows, without = (model.to_arviz(*rows, draws=50).posterior["weights"] for rows in ((X, y), ()))
    assert float(with_rows.mean()) == pytest.approx(float(without.mean()), rel=0.1)
    assert float(with_rows.min()) >= 0 == float(without.min())


def test_new_rows_are_scored_by_each_draw_of_the_weights():
    (X, y), (new, labels) = copied_tests(100), copied_tests(9, seed=1)
    params = {"class_prior": {False: 0.9, True: 0.1}}
    idata = bnb.NaiveBayes(calibration="weights", **params).fit(X, y).to_arviz(new, labels, draws=5, chains=1)
    terms = bnb.NaiveBayes(**params).fit(X, y).explain(new).to_numpy().reshape(9, 5, 2)
    weights, intercepts = (idata.posterior[name].values[0] for name in ("weights", "intercept"))
    scores = terms[:, 0] + intercepts[:, None] + np.einsum("df,rfc->drc", weights, terms[:, 1:])
    assert_allclose(idata.log_likelihood["y"][0], special.log_softmax(scores, axis=-1)[:, range(9), labels * 1], 1e-6)


def test_picked_columns_are_calibrated_as_a_model_of_their_own():
    X, y = copied_tests(200)
    picked = bnb.NaiveBayes(calibration="temperature").fit(X, y).to_arviz(X, y, only="a")
    alone = bnb.NaiveBayes(calibration="temperature").fit(X[["a"]], y)
    assert float(picked.posterior["weights"].median()) == pytest.approx(alone.weights_.weight[0], abs=0.02)


@pytest.mark.parametrize("calibration", [None, "temperature"])
def test_loo_on_rows_that_are_certain(calibration):
    X, y = load_breast_cancer(return_X_y=True)
    model = bnb.NaiveBayes(calibration=calibration).fit(X, y)
    assert log_loss(model.to_arviz(X, y, draws=100)) == pytest.approx(model.loo(X, y).log_loss, rel=0.15)
