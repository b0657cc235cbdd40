"""Gaussian naive Bayes: each class has its own mean and variance for each column."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS


def model(
    x: np.ndarray, y: np.ndarray, classes: int, centre: float, strength: float, shape: float, scale: float
) -> None:
    """`x` holds measurements, of shape (rows, columns). The last four arguments are a Normal-InverseGamma prior."""
    prevalence = numpyro.sample("prevalence", dist.Dirichlet(np.ones(classes)))
    variance = numpyro.sample("variance", dist.InverseGamma(shape, scale).expand([classes, x.shape[1]]).to_event())
    # That the mean's prior widens with the variance is what makes this conjugate.
    mean = numpyro.sample("mean", dist.Normal(centre, jnp.sqrt(variance / strength)).to_event())
    with numpyro.plate("row", len(y)):
        numpyro.sample("y", dist.Categorical(prevalence), obs=y)
        numpyro.sample("x", dist.Normal(mean[y], jnp.sqrt(variance[y])).to_event(1), obs=x)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=30)
    x = rng.normal(np.array([[-1.0, 0.0], [2.0, 3.0]])[y])

    mcmc = MCMC(NUTS(model), num_warmup=500, num_samples=3000, progress_bar=False)
    mcmc.run(jax.random.key(0), x, y, classes=2, centre=0.0, strength=2.0, shape=2.0, scale=2.0)
    mcmc.print_summary()
