"""Settings that save the whole suite time. None of them reaches a subprocess."""

import os

import jax
import pytest


@pytest.fixture(scope="session", autouse=True)
def shared_compilations(tmp_path_factory):
    """Compiling is most of the suite's time, so parallel workers share what they compile."""
    folder = tmp_path_factory.getbasetemp()
    if jax.config.jax_compilation_cache_dir is None:
        run = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
        jax.config.update("jax_compilation_cache_dir", str(run / "compilations"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
