"""to_numpyro, against the closed form and without sampling."""

import jax
import numpy as np
import pandas as pd
import pytest
from numpyro import handlers
from numpyro.infer.util import log_density
from scipy import sparse, stats

import bayesnb as bnb

BY_CLASS = {
    "colour": bnb.Categorical(concentration=bnb.ByClass({"no": {"blue": 3, "green": 1, "red": 0.5}, "yes": 2})),
    "size": bnb.Gaussian(bnb.ByClass({"no": bnb.NormalInverseGamma(9, 2, 3, 4), "yes": "auto"})),
    "visits": bnb.Poisson(bnb.ByClass({"no": 1, "yes": 3}), 0.5),
    "note": bnb.Text(weighting="tfidf"),
    "tags": bnb.Text(event="bernoulli"),
}
SETTINGS = {
    "plain": {},
    "priors by class": {"columns": BY_CLASS, "class_concentration": {"no": 2, "yes": 5}},
    "prevalence": {"class_prior": bnb.Prevalence({"no": 0.9, "yes": 0.1}, rows=20)},
    "fixed class prior": {"class_prior": {"no": 0.9, "yes": 0.1}},
    "plug-in, calibrated": {"predictive": "plugin", "calibration": "temperature"},
    "given parents": {"dependence": {"size": "colour", "visits": "flag", "flag": "colour"}},
    "super-parent": {"dependence": bnb.SuperParent("colour")},
    "tan": {"dependence": "tan"},
}


def log_posterior(model, theta):
    """Log p(θ | data) by SciPy. Each distribution is recovered from the means and sds in `summary`."""
    total, groups = 0.0, dict(list(model.summary().groupby(["column", "parameter"])))
    for (column, parameter), rows in groups.items():
        value = theta.get("prevalence" if parameter == "prevalence" else f"{column}_{parameter}")
        if value is None:
            assert not rows["sd"].any()
            continue
        mean, spread = (own.to_numpy().reshape(value.shape) for own in (rows["mean"], rows["sd"] ** 2))
        if parameter == "rate":
            total += stats.gamma.logpdf(value, mean**2 / spread, scale=spread / mean).sum()
        elif parameter == "variance":
            shape = 2 + mean**2 / spread
            total += stats.invgamma.logpdf(value, shape, scale=mean * (shape - 1)).sum()
        elif parameter == "mean":
            variance = groups[column, "variance"]["mean"].to_numpy().reshape(value.shape)
            total += stats.norm.logpdf(value, mean, np.sqrt(theta[f"{column}_variance"] * spread / variance)).sum()
        else:
            weight = mean * (1 - mean) / spread - 1
            if np.allclose(mean.sum(axis=-1), 1):
                units = (own.reshape(-1, value.shape[-1]) for own in (value, mean * weight))
                total += sum(map(stats.dirichlet.logpdf, *units))
            else:
                total += stats.beta.logpdf(value, mean * weight, (1 - mean) * weight).sum()
    return total


def assert_evidence(model, *rows):
    drawn = model.to_arviz(draws=3, chains=1).posterior
    thetas = {name: own.values[0] for name, own in drawn.data_vars.items()}
    with jax.enable_x64(True):
        joints = jax.jit(jax.vmap(lambda theta: log_density(model.to_numpyro(), rows, {}, theta)[0]))(thetas)
    for draw, joint in enumerate(np.asarray(joints)):
        theta = {name: own[draw] for name, own in thetas.items()}
        assert joint - log_posterior(model, theta) == pytest.approx(model.log_evidence_, abs=1e-7)


@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_joint_over_posterior_is_the_evidence(table, families, settings):
    X, y, weights = table
    model = bnb.NaiveBayes(**{"columns": families, "gaussian_prior": bnb.NormalInverseGamma(10, 1, 3, 2)} | settings)
    assert_evidence(model.fit(X, y, 1.5 * weights), X, y, 1.5 * weights)


def test_the_same_for_a_sparse_matrix_with_missing_cells():
    X, y = sparse.csr_array([[1, 0, np.nan], [0, 2, 0], [0, 0, 0], [3, np.nan, 1]]), [0, 0, 1, 1]
    assert_evidence(bnb.NaiveBayes(0.5, columns=bnb.Bernoulli()).fit(X, y), X, y)


def test_the_same_for_the_plain_view_of_auto(table):
    X, y = table[0][["colour", "size"]], table[1]
    assert_evidence(bnb.AutoNaiveBayes().fit(X, y), X, y)


def test_without_labels_it_gives_class_probabilities():
    X = pd.DataFrame({"colour": ["blue", "red", None], "other": ["a", "b", "a"]})
    program = bnb.NaiveBayes().fit(X, [0, 1, 1]).to_numpyro(only="colour")
    theta = {"prevalence": np.array([0.25, 0.75]), "colour_probability": np.array([[0.9, 0.1], [0.3, 0.7]])}
    assert handlers.substitute(program, theta)(X).keys() == theta.keys()
    sites = handlers.trace(handlers.substitute(program, theta)).get_trace(X)
    np.testing.assert_allclose(sites["proba"]["value"][:, 0], [1 / 2, 1 / 22, 1 / 4], rtol=1e-5)
    np.testing.assert_allclose(np.exp(sites["unlabelled"]["fn"].log_factor), [0.45, 0.55, 1], rtol=1e-5)
