"""Running chunks of rows on several cores. NumPy, SciPy and JAX release the GIL while they work."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

# Past a few threads the work is bound by memory, and each thread holds a chunk of it.
WORKERS = min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)

_BLAS_LIMITED = Lock()
_libraries = cache(ThreadpoolController)


def slices(rows: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` rows. No rows give one empty slice."""
    return [slice(start, min(start + size, rows)) for start in range(0, max(rows, 1), size)]


def even_size(rows: int, most: float = math.inf) -> int:
    """The longest slice, up to `most` rows, that gives each worker the same number of them."""
    return math.ceil(rows / (WORKERS * max(1, math.ceil(rows / (WORKERS * most)))))


def for_slices(work: Callable[[slice], Result], rows: int, size: int) -> list[Result]:
    """The result of `work` on each slice, in order."""
    if rows <= size:
        return [work(slice(0, rows))]
    _keep_freed_memory()
    with one_blas_thread(), ThreadPoolExecutor(WORKERS) as pool:
        return list(pool.map(work, slices(rows, size)))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads slow small products and our workers. Its setting is the process's, so one caller holds it."""
    if not _BLAS_LIMITED.acquire(blocking=False):
        yield
        return
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            yield
    finally:
        _BLAS_LIMITED.release()


@cache
def _keep_freed_memory() -> None:
    """Until glibc has seen a block this large freed, it pages each chunk's buffers in afresh.

    The block is never touched, so it takes no memory.
    """
    bytes(31 * 2**20)
