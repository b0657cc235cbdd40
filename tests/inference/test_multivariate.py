"""Correlated measurements in ArviZ, in NumPyro and under the MCMC check."""

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from numpyro import handlers
from scipy import special, stats

import bayesnb as bnb
from tests.core.cases import WITH_GAPS

pytestmark = WITH_GAPS
APART, TOGETHER = ("a", "fixed", "b"), ("c", "d", "e")


@pytest.fixture(scope="module")
def fitted():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    X = pd.DataFrame(rng.normal(y[:, None], 1, (40, 5)) + rng.normal(size=(40, 1)), columns=list("abcde"))
    X = X.mask(rng.random(X.shape) < 0.05).assign(fixed=1.0, b=lambda X: 1e6 + 1e3 * X["b"])
    prior = bnb.NormalInverseWishart([1, 0, 0], 2, 5, [[2, 1, 0], [1, 2, 0], [0, 0, 3]])
    columns = {APART: bnb.MultivariateGaussian(), TOGETHER: bnb.MultivariateGaussian(prior, shared=True)}
    with pytest.warns(bnb.BayesNBWarning, match="miss a cell"):
        return bnb.NaiveBayes(columns=columns).fit(X, y), X, y


def probabilities(X, values):
    joint = np.tile(np.log(values["prevalence"]), (len(X), 1))
    for name, columns in (("measurements1", ["a", "b"]), ("measurements2", list(TOGETHER))):
        covariances = np.broadcast_to(values[f"{name}_covariance"], (2, len(columns), len(columns)))
        for row, cells in enumerate(X[columns].to_numpy()):
            known = ~np.isnan(cells)
            for label, (mean, covariance) in enumerate(zip(values[f"{name}_mean"], covariances, strict=True)):
                joint[row, label] += stats.multivariate_normal.logpdf(
                    cells[known], mean[known], covariance[known][:, known]
                )
    return special.softmax(joint, axis=1)


def test_the_export_follows_the_summary_and_marginalises_gaps(fitted):
    model, X, y = fitted
    idata = model.to_arviz(X, y, draws=2000, chains=2)
    posterior = idata.posterior
    assert posterior["measurements1_covariance"].dims[2:] == ("label", "measurements1_level", "measurements1_level_2")
    assert posterior["measurements2_covariance"].dims[2:] == ("measurements2_level", "measurements2_level_2")
    assert posterior["measurements1_level"].values.tolist() == ["a", "b"]
    for row in model.summary(prob=0.8).query("column != '(prior)'").itertuples():
        draws = posterior[f"{row.column}_{row.parameter}"]
        draws = draws.sel(
            dict(zip(draws.dims[::-1], [*row.level.split(", "), row.label][: draws.ndim - 2], strict=False))
        )
        assert_allclose([(draws < row.lower).mean(), (draws > row.upper).mean()], 0.1, atol=0.02)
    first = {name: draws.values[0, 0] for name, draws in posterior.data_vars.items()}
    assert_allclose(np.exp(idata.log_likelihood["y"][0, 0]), probabilities(X, first)[np.arange(40), y], 1e-8)


def test_the_program_marginalises_the_gaps_of_unlabelled_rows(fitted):
    model, X, _ = fitted
    values = {name: draws.values[0, 0] for name, draws in model.to_arviz(draws=1).posterior.data_vars.items()}
    program = model.to_numpyro()
    proba = jax.jit(lambda values: handlers.trace(handlers.substitute(program, values)).get_trace(X)["proba"]["value"])
    assert_allclose(proba(values), probabilities(X, values), atol=1e-3)


@pytest.mark.slow
def test_nuts_agrees(fitted):
    model, X, y = fitted
    check = model.check_mcmc(X, y, query=X.dropna().head(1).assign(d=np.nan), chains=2, draws=600, progress=False)
    assert check.verdict == "agrees", check
    row = check.table.set_index("variable").loc["measurements2_covariance[c, e]"]
    assert (row["label"], row["level"]) == (None, "c, e")
