"""What bayesnb does to the process around it."""

import doctest
import importlib
import json
import os
import pkgutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import bayesnb as bnb
from tests.core.cases import CASES


@pytest.fixture(scope="module")
def fresh():
    """What a process that has compiled and imported nothing saw, in a stream."""
    script = Path(__file__).with_name("fresh_process.py")
    plain = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    return json.loads(subprocess.run([sys.executable, script], env=plain, stdout=subprocess.PIPE, check=True).stdout)


def test_importing_the_package_is_light(fresh):
    assert not {"jax", "sklearn", "pandas"} & set(fresh["modules at first"])


def test_fitting_loads_no_library_that_it_does_not_need(fresh):
    assert "jax" in fresh["modules at last"]
    assert not {"arviz", "numpyro", "matplotlib", "dask"} & set(fresh["modules at last"])


def test_global_jax_settings_are_untouched(fresh):
    assert fresh["changed settings"] == []
    assert fresh["default dtype"] == "float32"


def test_a_stream_compiles_only_a_handful_of_times(fresh):
    first, *later = fresh["compilations by batch"]
    assert first <= 10
    assert 0 < sum(later) <= 6


def test_predicting_any_number_of_rows_compiles_only_a_handful_of_times(fresh):
    counts = fresh["compilations by query"]
    assert 0 < sum(map(bool, counts)) <= 5  # Of 60 calls, each of another size.
    assert sum(counts) <= 20


@pytest.mark.parametrize("name", ["mixed", "aode", "stacked"])
@pytest.mark.slow
def test_threads_may_predict_from_one_model_at_once(name):
    case = CASES[name]
    X, y = case.rows()

    def answers(model, seed):
        rows = X[seed : seed + 9]
        return [model.predict_proba(rows), model.predict_interval(rows, seed=seed).upper]

    shared, alone = (case.model().fit(X, y) for _ in range(2))
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(answers, [shared] * 16, range(16)))
    assert_array_equal(found, [answers(alone, seed) for seed in range(16)])


def with_examples():
    for module in pkgutil.walk_packages(bnb.__path__, "bayesnb."):
        if ">>>" in Path(importlib.util.find_spec(module.name).origin).read_text(encoding="utf-8"):
            yield module.name


@pytest.mark.parametrize("name", list(with_examples()))
def test_the_examples_in_docstrings(name):
    failed, attempted = doctest.testmod(importlib.import_module(name), optionflags=doctest.NORMALIZE_WHITESPACE)
    assert attempted > failed == 0
