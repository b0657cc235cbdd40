"""Past conjugacy: the smoothing λ is unknown too, and the columns decide it together.

Given λ the posterior is a Dirichlet, but λ itself has no closed form, so here sampling is worth its cost.
"""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS


def model(x: np.ndarray, y: np.ndarray, classes: int, levels: int) -> None:
    """Categorical naive Bayes with a prior on λ. Lopsided columns pull it down, and even ones push it up."""
    concentration = numpyro.sample("concentration", dist.LogNormal(0.0, 1.0))
    prevalence = numpyro.sample("prevalence", dist.Dirichlet(np.ones(classes)))
    prior = dist.Dirichlet(concentration * jnp.ones(levels)).expand([classes, x.shape[1]])
    probability = numpyro.sample("probability", prior.to_event())
    with numpyro.plate("row", len(y)):
        numpyro.sample("y", dist.Categorical(prevalence), obs=y)
        numpyro.sample("x", dist.Categorical(probability[y]).to_event(1), obs=x)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=30)
    truth = rng.dirichlet(np.full(3, 3.0), size=(2, 4))
    x = rng.multinomial(1, truth[y]).argmax(axis=-1)

    mcmc = MCMC(NUTS(model), num_warmup=500, num_samples=3000, progress_bar=False)
    mcmc.run(jax.random.key(0), x, y, classes=2, levels=3)
    mcmc.print_summary()
