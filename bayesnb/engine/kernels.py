"""Running pure JAX functions in float64, on a few fixed shapes, since each new shape compiles again."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import numpy as np

from bayesnb.threads import for_slices

ROW_SIZES = (1, 256, 4096)
BATCH_SIZES = (256, 4096)  # For learning, where a stream of many sizes should compile only twice.
MANY_ROWS = 4096  # Past this, a kernel that is slower to compile but faster to run pays.
_CELL_SIZES = (1024, 65536)
_CHUNK_NUMBERS = 2**20

# glibc returns freed memory to the system until it has seen a block this large freed. Before that, each chunk's
# buffers are paged in afresh, which can take as long as the arithmetic. This block is never touched.
np.empty(31 * 2**20, dtype=np.uint8)


@cache
def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a pure function. Its keyword-only arguments are static."""
    parameters = inspect.signature(function).parameters.values()
    compiled = jax.jit(function, static_argnames=[item.name for item in parameters if item.kind is item.KEYWORD_ONLY])

    def run(*arguments: Any, **static: Any) -> Any:
        # The setting is local to this thread and this block, so users' own JAX code never sees it.
        with jax.enable_x64(True):
            return jax.tree.map(np.asarray, compiled(*arguments, **static))

    return run


def padded(array: np.ndarray, size: int, axis: int = 0) -> np.ndarray:
    """The array with zeros added along an axis, up to `size`."""
    if array.shape[axis] == size:
        return array
    shape = list(array.shape)
    shape[axis] = size
    result = np.zeros(shape, dtype=array.dtype)
    result[tuple(map(slice, array.shape))] = array
    return result


def roomy(size: int, least: int) -> int:
    """The length that an axis which may grow is padded to: generous while it is short, and tight once it is long."""
    room = least
    while room < size:
        room = room * 4 if room < 4096 else room * 2 if room < 2**20 else room + room // 4
    return room


def class_room(classes: int) -> int:
    """The length that the class axis of statistics is padded to."""
    return max(4, 1 << (classes - 1).bit_length())


def place(tables: Any, *, cells_first: bool = False) -> Any:
    """Tables of shape (classes, cells), padded and kept on the device for many calls."""
    tables = jax.tree.map(lambda table: padded(table, roomy(table.shape[1], 256), axis=1), tables)
    return on_device(jax.tree.map(np.transpose, tables) if cells_first else tables)


def on_device(arrays: Any) -> Any:
    """Arrays that kernels can read without copying them each time."""
    with jax.enable_x64(True):
        return jax.device_put(arrays)


def chunk_size(rows: int, width: int, sizes: tuple[int, ...] = ROW_SIZES) -> int:
    """The smallest of `sizes` that holds all the rows, or else the largest; cut down until a chunk stays in cache."""
    most = 1 << max(0, (_CHUNK_NUMBERS // width).bit_length() - 1)
    return min(most, next((size for size in sizes if size >= rows), sizes[-1]))


def map_rows(run: Callable[[Any], Any], rows: Any, width: int, sizes: tuple[int, ...] = ROW_SIZES) -> Any:
    """Apply a kernel to padded chunks of `rows`, a tree of arrays, where a row costs about `width` numbers."""
    leaves, tree = jax.tree.flatten(rows)
    count = len(leaves[0])
    size = chunk_size(count, width, sizes)

    def run_chunk(chunk: slice) -> Any:
        return run(jax.tree.unflatten(tree, [padded(leaf[chunk], size) for leaf in leaves]))

    first, result = jax.tree.flatten(run_chunk(slice(0, size)))
    outputs = [np.empty((count, *part.shape[1:]), dtype=part.dtype) for part in first]

    def fill(chunk: slice) -> None:
        for output, part in zip(outputs, jax.tree.leaves(run_chunk(chunk)) if chunk.start else first, strict=True):
            output[chunk] = part[: chunk.stop - chunk.start]

    for_slices(fill, count, size)
    return jax.tree.unflatten(result, outputs)


def elementwise(function: Callable[..., Any], *arguments: Any, **static: Any) -> Any:
    """Apply a pure elementwise function to trees of arrays that broadcast, whatever their shape."""
    shape = np.broadcast_shapes(*map(np.shape, jax.tree.leaves(arguments)))
    flat = jax.tree.map(lambda leaf: np.broadcast_to(np.asarray(leaf, dtype=np.float64), shape).ravel(), arguments)
    result = map_rows(lambda chunk: kernel(function)(*chunk, **static), flat, 1, _CELL_SIZES)
    return jax.tree.map(lambda array: array.reshape(shape), result)


def across_classes(function: Callable[..., Any], *arguments: Any) -> Any:
    """Apply a pure function of arrays (classes, cells) that may sum over the classes. Padded classes hold zeros."""
    classes = len(jax.tree.leaves(arguments)[0])
    room = class_room(classes)
    by_cell = jax.tree.map(lambda leaf: padded(leaf, room).T, arguments)
    result = map_rows(lambda chunk: kernel(_transposed)(chunk, function=function), by_cell, room, BATCH_SIZES)
    return jax.tree.map(lambda array: array.T[:classes], result)


def _transposed(arguments: Any, *, function: Callable[..., Any]) -> Any:
    return jax.tree.map(lambda array: array.T, function(*jax.tree.map(lambda array: array.T, arguments)))
