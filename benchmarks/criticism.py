"""How often `criticise` raises a false alarm, what it finds, and how long it takes. It needs no data."""

import time

import numpy as np
import pandas as pd

import bayesnb as bnb

COUNTS = {"visits": bnb.Poisson(), "faults": bnb.Poisson()}
PLANTED = {("dependence", "height", "girth"), ("dependence", "soil", "slope"), ("normality", "income", None)}


def sound(rows: int, classes: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Rows for which naive Bayes is right, with rare levels, rare counts and gaps."""
    y = rng.integers(classes, size=rows)
    numbers = {name: rng.normal(y / 2, 1 + y / 4) for name in ("height", "girth", "income", "age")}
    levels = {name: (rng.geometric(0.5, rows) + y % 2).clip(max=6).astype(str) for name in ("soil", "slope", "site")}
    flags = {name: rng.random(rows) < 0.02 for name in ("burnt", "split")}
    counts = {"visits": rng.poisson(3 + y), "faults": rng.poisson(0.1, rows)}
    X = pd.DataFrame(numbers | levels | flags | counts)
    return X.mask(rng.random(X.shape) < 0.05), y


def planted(rows: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Sound rows, but for a correlation of 0.45, a level copied in 40% of rows, and a log-normal column."""
    X, y = sound(rows, 2, rng)
    X["girth"] += X["height"].fillna(0) / 2
    X["slope"] = X["slope"].mask(rng.random(rows) < 0.4, X["soil"])
    X["income"] = np.exp(X["income"] / 2)
    return X, y


def flagged(X: pd.DataFrame, y: np.ndarray, **params: object) -> set[tuple[str, str, str | None]]:
    """What is flagged in a model of these rows."""
    table = bnb.NaiveBayes(columns=COUNTS, **params).fit(X, y).criticise(X, y).query("flagged")
    return set(zip(table["check"], table["column"], table["other"], strict=True))


def main(fits: int = 100) -> None:
    """Print each figure."""
    rng = np.random.default_rng(0)
    for rows, classes, dependence in [
        (40, 2, None),
        (400, 2, None),
        (400, 10, None),
        (400, 2, bnb.SuperParent("soil")),
    ]:
        alarms = sum(bool(flagged(*sound(rows, classes, rng), dependence=dependence)) for _ in range(fits))
        print(f"false alarms, {rows} rows, {classes} classes, dependence={dependence}: {alarms} of {fits} fits")
    found = [flagged(*planted(400, rng)) for _ in range(fits)]
    for fault in sorted(PLANTED, key=str):
        print(f"found {fault}: {sum(fault in each for each in found)} of {fits} fits")
    print(f"found anything else: {sum(bool(each - PLANTED) for each in found)} of {fits} fits")
    y = rng.integers(3, size=10_000)
    for kind, X in [("numbers", rng.normal(size=(10_000, 200))), ("levels", rng.geometric(0.3, (10_000, 200)))]:
        model = bnb.NaiveBayes(columns=bnb.Categorical() if kind == "levels" else None).fit(X, y)
        start = time.process_time()
        alarms = model.criticise(X, y)["flagged"].sum()
        print(f"200 columns of {kind}, 10,000 rows: {time.process_time() - start:.1f} s of CPU, {alarms} flagged")


if __name__ == "__main__":
    main()
