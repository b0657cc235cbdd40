"""One dependence: a category and a measurement depend on the class and on a parent column."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS


def model(parent: np.ndarray, child: np.ndarray, size: np.ndarray, y: np.ndarray, classes: int, levels: int) -> None:
    """The families of naive Bayes, with a set of parameters for each pair of class and parent's level."""
    prevalence = numpyro.sample("prevalence", dist.Dirichlet(np.ones(classes)))
    flat, pairs = dist.Dirichlet(np.ones(levels)), [classes, levels]
    parent_probability = numpyro.sample("parent_probability", flat.expand([classes]).to_event())
    child_probability = numpyro.sample("child_probability", flat.expand(pairs).to_event())
    variance = numpyro.sample("size_variance", dist.InverseGamma(2.0, 2.0).expand(pairs).to_event())
    mean = numpyro.sample("size_mean", dist.Normal(0.0, jnp.sqrt(variance / 0.5)).to_event())
    with numpyro.plate("row", len(y)):
        numpyro.sample("y", dist.Categorical(prevalence), obs=y)
        numpyro.sample("parent", dist.Categorical(parent_probability[y]), obs=parent)
        numpyro.sample("child", dist.Categorical(child_probability[y, parent]), obs=child)
        numpyro.sample("size", dist.Normal(mean[y, parent], jnp.sqrt(variance[y, parent])), obs=size)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    y, parent = rng.integers(2, size=(2, 60))
    # Neither child says anything about the class until the parent is known.
    child, size = rng.binomial(1, np.where(y == parent, 0.9, 0.1)), rng.normal(np.where(y == parent, 1, -1))

    mcmc = MCMC(NUTS(model), num_warmup=500, num_samples=3000, progress_bar=False)
    mcmc.run(jax.random.key(0), parent, child, size, y, classes=2, levels=2)
    mcmc.print_summary()
