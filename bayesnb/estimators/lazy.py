"""Answers that stay lazy when the table is a Dask one."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from bayesnb.data.table import is_lazy

Method = TypeVar("Method", bound=Callable[..., Any])


def lazy_for_dask(*fields: str, axis: int = 0) -> Callable[[Method], Method]:
    """Let a method answer partition by partition. Rows lie along `axis` of its result, or of the result's `fields`."""

    def decorate(method: Method) -> Method:
        @wraps(method)
        def answer(self: Any, X: Any, *arguments: Any, **options: Any) -> Any:
            if not is_lazy(X):
                return method(self, X, *arguments, **options)
            named = inspect.signature(method).bind(self, X, *arguments, **options).arguments
            # A shallow copy keeps today's state, whatever the model learns before the answer is computed.
            call = partial(_call, copy.copy(self), method.__name__, dict(list(named.items())[2:]))
            return _by_partition(call, X, fields, axis)

        return cast(Method, answer)

    return decorate


def _call(model: Any, method: str, options: dict[str, Any], X: Any) -> Any:
    return getattr(model, method)(X, **options)


def _apply(call: Callable[[Any], Any], X: Any) -> Any:
    return call(X)


def _by_partition(call: Callable[[Any], Any], X: Any, fields: tuple[str, ...], axis: int) -> Any:
    import dask
    import dask.array as da

    from bayesnb.data import partitions

    # The answer for no rows checks the arguments and the columns now, and gives the shapes.
    example, shared = call(partitions.without_rows(X)), dask.delayed(call, traverse=False)
    answers = [dask.delayed(_apply)(shared, part) for part in partitions.partitions(X)]

    def joined(parts: list[Any], empty: np.ndarray) -> Any:
        shapes = [(*empty.shape[:axis], rows, *empty.shape[axis + 1 :]) for rows in partitions.known_lengths(X)]
        arrays = [da.from_delayed(part, shape, dtype=empty.dtype) for part, shape in zip(parts, shapes, strict=True)]
        return da.concatenate(arrays, axis=axis)

    if not fields:
        return joined(answers, example)
    present = [name for name in fields if getattr(example, name) is not None]
    lazy = {name: joined([getattr(answer, name) for answer in answers], getattr(example, name)) for name in present}
    if getattr(example, "index", None) is not None:  # From the answers, since X may come in another order next time.
        lazy["index"] = dask.delayed(_appended)([answer.index for answer in answers])
    return replace(example, **lazy)


def _appended(indexes: list[pd.Index]) -> pd.Index:
    return indexes[0].append(indexes[1:])
