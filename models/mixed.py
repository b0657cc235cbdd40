"""A table as they come: a category, a measurement and a count, with missing cells."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS


def model(colour: np.ndarray, size: np.ndarray, visits: np.ndarray, y: np.ndarray, classes: int, colours: int) -> None:
    """A missing cell is NaN. Columns are independent within a class, so it is simply not observed."""
    prevalence = numpyro.sample("prevalence", dist.Dirichlet(np.ones(classes)))
    with numpyro.plate("label", classes):
        probability = numpyro.sample("colour_probability", dist.Dirichlet(np.ones(colours)))
        variance = numpyro.sample("size_variance", dist.InverseGamma(2.0, 2.0))
        mean = numpyro.sample("size_mean", dist.Normal(5.0, jnp.sqrt(variance / 0.5)))
        rate = numpyro.sample("visits_rate", dist.Gamma(2.0, 0.5))

    numpyro.sample("y", dist.Categorical(prevalence).expand(y.shape).to_event(), obs=y)
    seen = ~np.isnan(colour)
    numpyro.sample("colour", dist.Categorical(probability[y[seen]]).to_event(), obs=colour[seen].astype(int))
    seen = ~np.isnan(size)
    numpyro.sample("size", dist.Normal(mean[y[seen]], jnp.sqrt(variance[y[seen]])).to_event(), obs=size[seen])
    seen = ~np.isnan(visits)
    numpyro.sample("visits", dist.Poisson(rate[y[seen]]).to_event(), obs=visits[seen].astype(int))


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=40)
    table = np.array([rng.binomial(2, 0.2 + 0.5 * y), rng.normal(4 + 2 * y), rng.poisson(1 + 4 * y)])
    colour, size, visits = np.where(rng.random(table.shape) < 0.2, np.nan, table)

    mcmc = MCMC(NUTS(model), num_warmup=500, num_samples=3000, progress_bar=False)
    mcmc.run(jax.random.key(0), colour, size, visits, y, classes=2, colours=3)
    mcmc.print_summary()
