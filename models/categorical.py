"""Categorical naive Bayes: each class has its own probabilities for the levels of each column."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS


def model(x: np.ndarray, y: np.ndarray, classes: int, levels: int, concentration: float = 1.0) -> None:
    """`x` holds level numbers, of shape (rows, columns). A concentration of 1 is Laplace smoothing."""
    prevalence = numpyro.sample("prevalence", dist.Dirichlet(np.full(classes, concentration)))
    prior = dist.Dirichlet(np.full(levels, concentration)).expand([classes, x.shape[1]])
    probability = numpyro.sample("probability", prior.to_event())
    with numpyro.plate("row", len(y)):
        numpyro.sample("y", dist.Categorical(prevalence), obs=y)
        numpyro.sample("x", dist.Categorical(probability[y]).to_event(1), obs=x)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=30)
    x = rng.binomial(2, np.array([[0.2, 0.5], [0.7, 0.4]])[y])

    mcmc = MCMC(NUTS(model), num_warmup=500, num_samples=3000, progress_bar=False)
    mcmc.run(jax.random.key(0), x, y, classes=2, levels=3)
    mcmc.print_summary()
