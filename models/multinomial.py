"""Multinomial naive Bayes: a document is a bag of words, drawn from its class's word frequencies."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS


def model(x: np.ndarray, y: np.ndarray, classes: int, concentration: float = 1.0) -> None:
    """`x` holds counts, of shape (documents, words)."""
    prevalence = numpyro.sample("prevalence", dist.Dirichlet(np.full(classes, concentration)))
    prior = dist.Dirichlet(np.full(x.shape[1], concentration)).expand([classes])
    probability = numpyro.sample("probability", prior.to_event())
    with numpyro.plate("row", len(y)):
        numpyro.sample("y", dist.Categorical(prevalence), obs=y)
        # The multinomial coefficient is left out: it is the same in every class, and tf-idf weights have none.
        numpyro.factor("x", (x * jnp.log(probability)[y]).sum(axis=-1))


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=20)
    x = rng.multinomial(rng.integers(1, 6, size=20), np.array([[0.5, 0.3, 0.2, 0.0], [0.1, 0.2, 0.2, 0.5]])[y])

    mcmc = MCMC(NUTS(model), num_warmup=500, num_samples=3000, progress_bar=False)
    mcmc.run(jax.random.key(0), x, y, classes=2)
    mcmc.print_summary()
