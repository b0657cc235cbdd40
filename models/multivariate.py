"""Correlated measurements: each class has its own means, and its own covariance between the columns."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS


def model(
    x: np.ndarray, y: np.ndarray, classes: int, centre: np.ndarray, strength: float, degrees: float, scale: np.ndarray
) -> None:
    """`x` holds measurements, of shape (rows, columns). The last four arguments are a Normal-InverseWishart prior."""
    prevalence = numpyro.sample("prevalence", dist.Dirichlet(np.ones(classes)))
    with numpyro.plate("label", classes):
        # For one covariance that all the classes share, move this line above the plate, and drop its [y] below.
        covariance = numpyro.sample("covariance", dist.InverseWishart(degrees, scale))
        mean = numpyro.sample("mean", dist.MultivariateNormal(centre, covariance / strength))
    with numpyro.plate("row", len(y)):
        numpyro.sample("y", dist.Categorical(prevalence), obs=y)
        numpyro.sample("x", dist.MultivariateNormal(mean[y], covariance[y]), obs=x)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=30)
    x = rng.multivariate_normal([0.0, 0.0], [[1.0, 0.8], [0.8, 1.0]], size=30) + np.array([[0.0, 1.0], [1.0, 0.0]])[y]

    mcmc = MCMC(NUTS(model), num_warmup=500, num_samples=2000, progress_bar=False)
    mcmc.run(jax.random.key(0), x, y, classes=2, centre=np.zeros(2), strength=2.0, degrees=4.0, scale=2 * np.eye(2))
    mcmc.print_summary()
