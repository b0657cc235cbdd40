import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse
from sklearn.base import clone

import bayesnb as bnb

pytestmark = pytest.mark.slow
COLUMNS = {"note": bnb.Text(), "visits": bnb.Poisson()}


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture
def on_cluster(client):
    # A nanny pickles the configuration to restart its worker, so the client itself must stay out of it.
    with client.as_current(), dask.config.set(scheduler="dask.distributed"):
        yield client


@pytest.fixture(autouse=True)
def _in_this_process():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def table():
    """Sorted by class, with levels and words that only one class has, and a column that starts late."""
    rng = np.random.default_rng(0)
    label = np.repeat(["a", "b", "c"], 80)
    shift = np.repeat([0, 1, 2], 80)
    return pd.DataFrame(
        {
            "size": 1e6 + rng.normal(shift),
            "late": np.where(shift > 0, rng.normal(shift), np.nan),
            "kind": [f"k{level}" for level in shift + rng.integers(2, size=240)],
            "visits": rng.poisson(1 + shift),
            "note": [" ".join(f"w{word}" for word in own + rng.integers(5, size=4)) for own in shift],
            "weight": rng.integers(3, size=240),
            "label": label,
        }
    )


def split(frame):
    return frame.drop(columns=["label", "weight"]), frame["label"], frame["weight"]


def partitioned(table, load=lambda part: part):
    parts = [
        table.iloc[start:stop]
        for start, stop in [(0, 0), (0, 50), (50, 50), *((n, n + 19) for n in range(50, 240, 19))]
    ]
    return dd.from_delayed([dask.delayed(load)(part) for part in parts], meta=table.iloc[:0])


def assert_same(model, expected, X):
    assert model.classes_.tolist() == expected.classes_.tolist()
    np.testing.assert_allclose(model.predict_joint_log_proba(X), expected.predict_joint_log_proba(X), rtol=0, atol=1e-8)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        bnb.NaiveBayes(columns=COLUMNS),
        bnb.NaiveBayes(columns=COLUMNS, dependence=bnb.SuperParent("kind")),
        bnb.NaiveBayes(columns={"note": bnb.Text(weighting="tfidf"), "size": bnb.Binned()}),
        bnb.AutoNaiveBayes(columns=COLUMNS),
        bnb.NaiveBayes(columns={"note": "drop", ("size", "visits"): bnb.MultivariateGaussian()}),
    ],
    ids=["plain", "super-parent", "learned-cuts-and-idf", "auto", "correlated"],
)
def test_a_cluster_gives_the_one_machine_model(model, table, on_cluster):
    assert_same(clone(model).fit(*split(partitioned(table))), clone(model).fit(*split(table)), table)


def test_answers_are_lazy_and_equal(table, on_cluster):
    model = bnb.NaiveBayes(columns=COLUMNS).fit(*split(table))
    lazy, expected = model.predict_interval(partitioned(table), draws=50), model.predict_interval(table, draws=50)
    assert all(isinstance(part, da.Array) for part in (lazy.proba, lazy.lower, lazy.upper))
    pd.testing.assert_frame_equal(lazy.to_frame(), expected.to_frame(), atol=1e-9)


def test_a_worker_that_is_killed_part_way_changes_nothing(table, on_cluster, tmp_path):
    def load_or_die(part):
        if 107 in part.index and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    model = bnb.NaiveBayes(columns=COLUMNS)
    survivor = clone(model).fit(*split(partitioned(table, load_or_die)))
    on_cluster.wait_for_workers(2, timeout=120)
    assert (tmp_path / "died").exists()
    assert_same(survivor, model.fit(*split(table)), table)


def test_only_statistics_come_to_the_client(table):
    arrived = []

    def recording(graph, keys, **options):
        arrived.append(dask.get(graph, keys, **options))
        return arrived[-1]

    with dask.config.set(scheduler=recording):
        bnb.AutoNaiveBayes(columns=COLUMNS).fit(*split(partitioned(table)))
    kinds = {type(item).__name__ for result in arrived for item in np.array(result, dtype=object).ravel()}
    assert kinds == {"int", "Posterior", "SufficientStatistics"}


def test_settings_come_from_a_sample_across_all_partitions(monkeypatch):
    monkeypatch.setattr("bayesnb.learning.distributed.SAMPLE_ROWS", 400)
    values = np.arange(4000.0)[:, None]
    model = bnb.NaiveBayes(columns=bnb.Binned(bins=4)).fit(da.from_array(values, chunks=500), values[:, 0] > 1999)
    np.testing.assert_allclose(model.families_["x0"].cuts, [1000, 2000, 3000], atol=300)
    assert model.class_count_.tolist() == [2000, 2000]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("method", ["predict", "predict_proba", "score_samples", "sample_proba"])
def test_arrays_are_cut_into_whole_rows_whatever_their_chunks(form, method):
    rng = np.random.default_rng(0)
    X, y = rng.poisson(2, (60, 4)), rng.integers(3, size=60)
    lazy = da.from_array(X, chunks=(25, 2 if form is np.asarray else 4)).map_blocks(form)
    answer = getattr(bnb.NaiveBayes().fit(lazy, da.from_array(y, chunks=7)), method)(lazy)
    expected = getattr(bnb.NaiveBayes().fit(form(X), y), method)(form(X))
    assert answer.shape == expected.shape
    np.testing.assert_allclose(answer.compute(), expected, atol=1e-9)


def test_streams_and_decisions_take_dask_tables(table):
    X, y, _ = split(partitioned(table))
    model = bnb.NaiveBayes(columns=COLUMNS).fit(X, table["label"].tolist())
    once, decision = clone(model).fit(*split(table)[:2]), model.decide(X, draws=20)
    np.testing.assert_array_equal(model.partial_fit(X, y).class_count_, [160, 160, 160])
    pd.testing.assert_frame_equal(decision.to_frame(), once.decide(table, draws=20).to_frame(), atol=1e-9)
    assert decision.overall_risk == pytest.approx(once.decide(table).overall_risk)
    assert_same(model.forget(X, y), once, table)


def test_errors_name_the_partition_and_come_before_any_work(table):
    model = bnb.NaiveBayes(columns=COLUMNS).fit(*split(table))
    with pytest.raises(bnb.BayesNBError, match=r"partition 3.*'size' holds inf in row 10 \(index 60\)"):
        model.fit(*split(partitioned(table.assign(size=np.where(table.index == 60, np.inf, 1))))[:2])
    with pytest.raises(bnb.BayesNBError, match="lacks the column 'kind'"):
        model.predict(partitioned(table).drop(columns="kind"))
    with pytest.raises(bnb.BayesNBError, match=r"X\.compute"):
        model.loo(*split(partitioned(table)))
    with pytest.raises(bnb.BayesNBError, match="no row"):
        model.fit(*split(partitioned(table.iloc[:0])))


@pytest.mark.parametrize(
    "move", [lambda rows: rows.shuffle("kind"), lambda rows: rows.merge(rows[["size"]], on="size")]
)
def test_a_shuffle_between_workers_pairs_columns_and_refuses_their_values(table, on_cluster, move):
    moved = move(dd.from_pandas(table, npartitions=4))
    assert_same(
        bnb.NaiveBayes().fit(moved[["size"]], moved["label"]),
        bnb.NaiveBayes().fit(table[["size"]], table["label"]),
        table,
    )
    with pytest.raises(bnb.BayesNBError, match="another order each time"):
        bnb.NaiveBayes().fit(moved[["size"]].values, moved["label"].values)
