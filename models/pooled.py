"""A hierarchy: each class's probabilities scatter about the column's shares, by an amount that is itself unknown.

The classes' probabilities are integrated out, which leaves Dirichlet-multinomial counts and spares NUTS a funnel.
"""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS


def model(counts: np.ndarray) -> None:
    """One column, as the count of each level in each class. A large strength means that the classes are alike."""
    classes, levels = counts.shape
    shares = numpyro.sample("shares", dist.Dirichlet(np.ones(levels)))
    pull = numpyro.sample("pull", dist.Beta(2.0, 2.0))  # From 1/32 to 2,048 imagined rows a level, on the log scale.
    strength = numpyro.deterministic("strength", levels * 2 ** (16 * pull - 5))
    with numpyro.plate("class", classes):
        numpyro.sample("counts", dist.DirichletMultinomial(strength * shares, counts.sum(axis=1)), obs=counts)
    posterior = strength * shares + counts
    numpyro.deterministic("predictive", posterior / posterior.sum(axis=1, keepdims=True))


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(20 * np.array([0.7, 0.2, 0.1]), size=5)
    counts = rng.multinomial([80, 60, 40, 20, 4], truth)

    mcmc = MCMC(NUTS(model), num_warmup=500, num_samples=1000, progress_bar=False)
    mcmc.run(jax.random.key(0), counts)
    mcmc.print_summary(exclude_deterministic=False)
