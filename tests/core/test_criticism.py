"""`criticise`, on rows whose faults are known because they were planted."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import bayesnb as bnb
from benchmarks.criticism import COUNTS, PLANTED, flagged, planted, sound


def criticised(X, y, weights=None, **params):
    return bnb.NaiveBayes(**params).fit(X, y, weights).criticise(X, y, weights)


def following(table):
    """The arguments that the advice spells out."""
    params = {"columns": {}, "dependence": {}}
    for name, code in re.findall(r"(columns|dependence)=(\{.*?\})", " ".join(table["advice"])):
        params[name] |= eval(code, {public: getattr(bnb, public) for public in bnb.__all__})
    return params


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_it_finds_what_was_planted_and_nothing_else(rng):
    X, y = planted(400, rng)
    assert flagged(X, y) == PLANTED
    table = criticised(X, y, columns=COUNTS)
    assert list(table) == ["check", "column", "other", "size", "p_value", "flagged", "advice"]
    assert table["flagged"].tolist() == (table["advice"] != "").tolist() == [True] * 3 + [False] * (len(table) - 3)
    assert table["size"][:3].is_monotonic_decreasing
    assert table["size"][3:].is_monotonic_decreasing
    assert "logarithm" in table.query("flagged and check == 'normality'")["advice"].item()


@pytest.mark.parametrize("dependence", [None, {"height": "soil", "girth": "soil", "soil": "slope", "visits": "site"}])
def test_rows_from_the_model_itself_raise_few_alarms(rng, dependence):
    model = bnb.NaiveBayes(columns=COUNTS, dependence=dependence).fit(*planted(3000, rng))
    assert sum(model.criticise(*model.sample(200, seed))["flagged"].any() for seed in range(20)) <= 2


def test_rare_levels_that_meet_by_chance_raise_no_alarm(rng):
    assert not criticised(pd.DataFrame(rng.random((300, 100)) < 0.02), rng.integers(2, size=300))["flagged"].any()


def test_sizes_are_the_usual_ones(rng):
    X = planted(4000, rng)[0].dropna()
    size = criticised(X, [0] * len(X)).set_index(["check", "column", "other"])["size"].sort_index()
    cramer = stats.contingency.association(pd.crosstab(X["soil"], X["slope"]))
    assert size["dependence", "soil", "slope"] == pytest.approx(cramer, abs=0.005)
    assert size["dependence", "height", "girth"] == pytest.approx(stats.spearmanr(X.height, X.girth)[0], abs=0.005)
    assert size["normality", "income"].item() == pytest.approx(np.sqrt(1 - stats.shapiro(X.income)[0]), abs=0.005)


def test_a_slight_dependence_is_not_flagged_however_sure(rng):
    X = rng.multivariate_normal([0, 0], [[1, 0.08], [0.08, 1]], 30_000)
    model, y = bnb.NaiveBayes().fit(X, np.arange(len(X)) % 2), np.arange(len(X)) % 2
    first, again, other = (model.criticise(X, y, seed=seed) for seed in (0, 0, 1))
    assert first["p_value"][0] < 1e-10
    assert not first["flagged"].any()
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("shape", ["opposite signs", "curved", "spread"])
def test_it_finds_dependence_without_a_correlation(rng, shape):
    y, (a, noise) = np.arange(400) % 2, rng.normal(size=(2, 400))
    b = {"opposite signs": (2 * y - 1) * a + noise, "curved": a**2 + noise, "spread": a * noise}[shape]
    advice = criticised(pd.DataFrame({"a": a, "b": b}), y).query("check == 'dependence'")["advice"].item()
    assert ("MultivariateGaussian" if shape == "opposite signs" else "parent") in advice


def test_a_weight_is_a_number_of_repeats(rng):
    (X, y), weights = planted(120, rng), rng.integers(4, size=120)
    repeated = np.arange(120).repeat(weights)
    tables = criticised(X, y, weights, columns=COUNTS), criticised(X.iloc[repeated], y[repeated], columns=COUNTS)
    keys = ["check", "column", "other"]
    pd.testing.assert_frame_equal(*(table.sort_values(keys, ignore_index=True) for table in tables), atol=1e-3)


def test_overdispersed_counts(rng):
    y = np.arange(400) % 2
    X = pd.DataFrame({"even": rng.poisson(4 + y), "wide": rng.negative_binomial(4, 0.5, 400)})
    X["spiky"] = (rng.random(400) < 0.1) * rng.geometric(1e-3, 400)
    table = criticised(X, y, columns=bnb.Poisson()).query("flagged")
    assert table["column"].tolist() == ["spiky", "wide"]
    assert table["size"][1] == pytest.approx(np.sqrt(1 / 2), abs=0.06)  # Its variance is twice its mean.


def test_bursts_in_a_vector_of_counts(rng):
    y, lengths = np.arange(300) % 2, rng.poisson(12, 300)
    shares = rng.dirichlet(np.ones(40), 2)[y]
    bursty = np.array([rng.dirichlet(11 * row) for row in shares])
    *even, wide = (criticised(sparse.csr_array(rng.multinomial(lengths, p)), y) for p in [*[shares] * 40, bursty])
    assert pd.concat(even)["flagged"].mean() <= 0.1
    assert wide["flagged"].item()
    assert wide["size"].item() == pytest.approx(np.sqrt(1 / 2), abs=0.05)  # (12 + 1 + 11) / (1 + 11) times as wide.


def test_presences_that_go_together(rng):
    X = rng.random((300, 6)) < 0.3
    X[:, 4] = X[:, 1]
    table = criticised(sparse.csr_array(X), np.arange(300) % 2, columns=bnb.Bernoulli()).query("flagged")
    assert table[["column", "other"]].to_numpy().tolist() == [["x1", "x4"]]
    assert "near-copies" in table["advice"].item()


def test_all_the_advice_can_be_followed_at_once_and_helps(rng):
    X, y = sound(600, 2, rng)
    hidden = rng.normal(size=600) + y
    for name in ("soil", "slope", "site"):
        X[name] = (hidden + rng.normal(size=600) / 3).round().clip(-1, 2).astype(str)
    X["income"] = np.exp(hidden + rng.normal(size=600) / 3)
    X["age"] = hidden + rng.normal(size=600) / 3
    plain = bnb.NaiveBayes().fit(X, y)
    better = bnb.NaiveBayes(**following(plain.criticise(X, y))).fit(X, y)
    assert better.loo(X, y).log_loss < 0.8 * plain.loo(X, y).log_loss


@pytest.mark.parametrize("rows", [1, 2, 5, 12])
def test_few_rows_and_columns_that_say_nothing(rng, rows):
    X, y = sound(rows, 2, rng)
    X = X.assign(same=1.0, word="a", empty=np.nan, visits=0)
    table = criticised(X, y, columns=COUNTS)
    assert not table["flagged"].any()
    assert table[["size", "p_value"]].notna().all(axis=None)
    assert not {"same", "word", "empty"} & {*table["column"], *table["other"]}


def test_refusals(rng):
    X, y = sound(30, 2, rng)
    with pytest.raises(bnb.InvalidValueError, match="aode"):
        criticised(X[["soil", "slope"]], y, dependence="aode")
    with pytest.raises(bnb.LimitError, match="columns"):
        criticised(rng.normal(size=(4, 1001)), [0, 0, 1, 1])


def test_a_group_of_measurements_explains_its_own_correlation(rng):
    X, y = planted(400, rng)
    X = X.dropna(subset=["height", "girth"])
    params = following(criticised(X, y[X.index], columns=COUNTS))
    assert params["columns"][("height", "girth")] == bnb.MultivariateGaussian()
    params["columns"] |= COUNTS
    assert not criticised(X, y[X.index], **params)["flagged"].any()
