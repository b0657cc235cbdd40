import numpy as np
import pandas as pd
import pytest

import bayesnb as bnb


def measured(rows, seed, shares=(0.5, 0.3, 0.2), apart=1.5):
    """Two measurements of three kinds of tree."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(3, rows, p=shares)
    X = pd.DataFrame(rng.normal(size=(rows, 2)) + apart * np.array([[0, 0], [1, 0], [0, 1]])[kind], columns=["a", "b"])
    return X, np.array(["ash", "birch", "cedar"])[kind]


@pytest.fixture(scope="session")
def trees():
    return measured


@pytest.fixture(scope="session")
def model():
    return bnb.NaiveBayes().fit(*measured(200, 0))


@pytest.fixture(scope="session")
def rapid_test():
    """It is positive in 30 of 40 ill people, and in 15 of 60 well ones."""
    results = np.repeat(["pos", "neg", "pos", "neg"], [30, 10, 15, 45])
    return pd.DataFrame({"test": results}), np.repeat(["ill", "well"], [40, 60])
