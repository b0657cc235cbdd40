import jax
import numpy as np
import pandas as pd
import pytest

import bayesnb as bnb


@pytest.fixture(scope="module", autouse=True)
def quick_compilation():
    """These tests compile many programs and run each for a moment."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture(scope="session")
def table():
    """A column of every family, with gaps, and its labels and weights."""
    rng, rows = np.random.default_rng(0), 40
    y = np.arange(rows) % 2
    X = pd.DataFrame(
        {
            "colour": np.array(["blue", "green", "red"])[rng.binomial(2, 0.3 + 0.3 * y)],
            "size": rng.normal(10 + y),
            "age": rng.normal(y),
            "flag": rng.binomial(1, 0.3 + 0.3 * y),
            "visits": rng.poisson(1 + y),
            "cats": rng.poisson(1 + y),
            "dogs": rng.poisson(2 - y),
            "note": [" ".join(rng.choice(["ant", "bee", "cat", "dog"][own : own + 3], 2)) for own in y],
            "tags": [" ".join(rng.choice(["new", "old", "used"], 1 + own)) for own in y],
        }
    )
    return X.mask(rng.random(X.shape) < 0.1), np.array(["no", "yes"])[y], rng.integers(4, size=rows).astype(float)


@pytest.fixture(scope="session")
def families():
    return {
        "age": bnb.Binned([0.5]),
        "flag": bnb.Bernoulli(),
        "visits": bnb.Poisson(),
        ("cats", "dogs"): bnb.Multinomial(),
        "note": bnb.Text(),
        "tags": bnb.Text(event="bernoulli"),
    }
