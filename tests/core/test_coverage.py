"""With the truth drawn from the prior, 90% intervals hold it 90% of the time."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special, stats

import bayesnb as bnb

QUERIES = 16

# Each world draws its parameters from the prior, and rows from those. It returns the model's arguments, the rows and
# their true log likelihood in each class.


def gaussian(rng, y, width):
    sd = np.sqrt(2 / rng.gamma(3, size=(2, width)))
    mean = rng.normal(0, sd / np.sqrt(2))
    X = rng.normal(mean[y], sd[y])
    return {"gaussian_prior": bnb.NormalInverseGamma(0, 2, 3, 2)}, X, stats.norm.logpdf(X[:, None], mean, sd).sum(-1)


def correlated(rng, y, width, shared=False):
    covariance = stats.invwishart.rvs(width + 3, 2 * np.eye(width), 2, rng)[[0, 0 if shared else 1]]
    root = np.linalg.cholesky(covariance)
    mean = (root @ rng.normal(size=(2, width, 1)))[..., 0] / np.sqrt(2)
    X = mean[y] + (root[y] @ rng.normal(size=(len(y), width, 1)))[..., 0]
    logs = [stats.multivariate_normal.logpdf(X, *pair) for pair in zip(mean, covariance, strict=True)]
    family = bnb.MultivariateGaussian(bnb.NormalInverseWishart(0, 2, width + 3, 2), shared)
    return {"columns": family}, X, np.transpose(logs)


def one_covariance(rng, y, width):
    return correlated(rng, y, width, shared=True)


def poisson(rng, y, width):
    rate = rng.gamma(2, 1 / 1.5, (2, width))
    X = rng.poisson(rate[y])
    return {"columns": bnb.Poisson(2, 1.5)}, X, stats.poisson.logpmf(X[:, None], rate).sum(-1)


def pick(rng, chances):
    return (rng.random((*chances.shape[:-1], 1)) > chances.cumsum(-1)).sum(-1)


def categorical(rng, y, width):
    chances = rng.dirichlet([1, 1, 1], (2, width))
    X = pick(rng, chances[y])
    return {"columns": bnb.Categorical([0, 1, 2])}, X, np.log(chances[:, np.arange(width), X]).sum(-1).T


def super_parent(rng, y, width):
    of_root, chances = rng.dirichlet([1, 1, 1], 2), rng.dirichlet([1, 1, 1], (2, 3, width - 1))
    root = pick(rng, of_root[y])
    children = pick(rng, chances[y, root])
    logs = np.log(of_root[:, root]) + np.log(chances[:, root[:, None], np.arange(width - 1), children]).sum(-1)
    params = {"columns": bnb.Categorical([0, 1, 2]), "dependence": bnb.SuperParent(0)}
    return params, np.column_stack([root, children]), logs.T


def words(rng, y, width):
    chances = rng.dirichlet(np.full(width, 0.5), 2)
    X = rng.multinomial(12, chances[y])
    return {"columns": bnb.Multinomial(0.5)}, sparse.csr_array(X), X @ np.log(chances).T


def presences(rng, y, width):
    chances = rng.beta(0.5, 20, (2, width))
    X = rng.random((len(y), width)) < chances[y]
    params = {"columns": bnb.Bernoulli(concentration={True: 0.5, False: 20})}
    return params, sparse.csr_array(X), X @ np.log(chances).T + ~X @ np.log1p(-chances).T


def bernoulli_text(rng, y, width):
    vocabulary, chances = np.array([f"w{word}" for word in range(width)]), rng.beta(1, 3, (2, width))
    X = rng.random((len(y), width)) < chances[y]
    known = X[:-QUERIES].any(axis=0)  # A word that no training document holds is no part of the model.
    params = {"columns": bnb.Text("bernoulli", concentration={True: 1, False: 3})}
    logs = (X * known) @ np.log(chances).T + (~X * known) @ np.log1p(-chances).T
    return params, pd.Series([" ".join(vocabulary[row]) for row in X]), logs


@pytest.mark.parametrize(
    ("world", "width", "rows", "trials"),
    [
        (gaussian, 4, 20, 250),
        (gaussian, 30, 12, 120),
        (correlated, 4, 20, 150),
        (one_covariance, 14, 12, 150),
        (categorical, 4, 20, 250),
        (categorical, 30, 12, 100),
        (super_parent, 4, 20, 150),
        (poisson, 4, 12, 120),
        pytest.param(words, 2000, 40, 80, marks=pytest.mark.slow),
        pytest.param(presences, 300, 40, 60, marks=pytest.mark.slow),
        pytest.param(bernoulli_text, 20, 20, 100, marks=pytest.mark.slow),
    ],
)
def test_coverage(world, width, rows, trials):
    rng, covered = np.random.default_rng(0), []
    for trial in range(trials):
        prevalence = rng.dirichlet([1, 1])
        y = rng.choice(2, rows + QUERIES, p=prevalence)
        params, X, log_likelihood = world(rng, y, width)
        truth = special.softmax(np.log(prevalence) + log_likelihood[rows:], axis=1)
        model = bnb.NaiveBayes(classes=[0, 1], **params).fit(X[:rows], y[:rows])
        interval = model.predict_interval(X[rows:], draws=300, seed=trial)
        # The likelier class can round to exactly 1, and would count as covered too easily.
        rarer = np.arange(QUERIES), interval.proba.argmin(axis=1)
        covered.append(((interval.lower <= truth) & (truth <= interval.upper))[rarer])
    assert 0.87 <= np.mean(covered) <= 0.93
