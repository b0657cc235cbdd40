"""Bernoulli naive Bayes: each column is present or absent, and absence is evidence too."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS


def model(x: np.ndarray, y: np.ndarray, classes: int, concentration: float = 1.0) -> None:
    """`x` holds 0 and 1, of shape (rows, columns)."""
    prevalence = numpyro.sample("prevalence", dist.Dirichlet(np.full(classes, concentration)))
    prior = dist.Beta(concentration, concentration).expand([classes, x.shape[1]])
    probability = numpyro.sample("probability", prior.to_event())
    with numpyro.plate("row", len(y)):
        numpyro.sample("y", dist.Categorical(prevalence), obs=y)
        numpyro.sample("x", dist.Bernoulli(probability[y]).to_event(1), obs=x)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=30)
    x = rng.binomial(1, np.array([[0.1, 0.5, 0.7], [0.8, 0.5, 0.2]])[y])

    mcmc = MCMC(NUTS(model), num_warmup=500, num_samples=3000, progress_bar=False)
    mcmc.run(jax.random.key(0), x, y, classes=2)
    mcmc.print_summary()
