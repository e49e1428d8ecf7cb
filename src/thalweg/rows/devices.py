"""Finding a GPU, and moving rows to it."""

import warnings
from contextlib import suppress

from thalweg.errors import DeviceWarning, InputError, NotInMemoryError
from thalweg.rows.arrays import Array, beside, on_host
from thalweg.rows.base import Rows
from thalweg.rows.block import Block
from thalweg.rows.dense import Dense
from thalweg.rows.matrix import Matrix
from thalweg.rows.memory import MemoryRows, rows_of
from thalweg.rows.stacking import Stack

DEVICES = (None, "cpu", "cuda")
# Sparse rows are written out in full if that takes at most so many times the entries, or so many.
SPARSEST, FEW = 32, 2**24
PIECE = 2**24  # entries sent at a time, since CuPy first copies each array to pinned memory
WORTH_SENDING = 2**24  # products; a prediction with fewer is done sooner than CUDA can start


def gpu() -> Array:
    """An array on CuPy's current GPU, for others to be put `beside`."""
    try:
        import cupy

        return cupy.empty(1)
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f'The device "cuda" needs an NVIDIA GPU, its driver, and Thalweg\'s gpu extra (CuPy). '
            f"To use the CPU, leave the device out. The cause: {error}"
        ) from error


def check_device(device: str | None) -> None:
    """Refuse a device that is unknown, or not there."""
    if not (device is None or (isinstance(device, str) and device in DEVICES)):
        raise InputError(
            f'device must be "cpu" or "cuda", not {device!r}. To choose among several GPUs, set '
            "CUDA_VISIBLE_DEVICES."
        )
    if device == "cuda":
        gpu()


def placed(rows: Rows, device: str | None) -> Rows:
    """The rows on `device`. Those that a GPU cannot take stay where they are, with a warning."""
    if device is None or rows.on_device == (device == "cuda"):
        return rows
    if device == "cpu":
        return rows_of(rows.gather().to_host())
    if not _narrow(rows):
        return staying(rows, f"these {rows.width:,} columns are too sparse to write out in full")
    if isinstance(rows, MemoryRows):
        return MemoryRows(_sent(rows.block, gpu()), rows.names, rows.finite)
    try:
        block = rows.gather()
    except NotInMemoryError:
        return staying(rows, "the rows are on a disk or a cluster, and not in memory")
    return rows_of(_sent(block, gpu()))


def staying(rows: Rows, reason: str) -> Rows:
    warnings.warn(f"Fitting on the CPU, not the GPU: {reason}.", DeviceWarning, stacklevel=2)
    return rows


def lent_to_gpu(queries: Rows, products: int) -> Rows:
    """Rows to predict for, on a GPU if there is one and so many `products` repay the trip."""
    if isinstance(queries, MemoryRows) and products >= WORTH_SENDING and _narrow(queries):
        with suppress(InputError):  # a model must predict wherever it is loaded
            return placed(queries, "cuda")
    return queries


def _narrow(rows: Rows) -> bool:
    some = rows.glimpse
    return rows.count * rows.width <= FEW or len(some) * rows.width <= SPARSEST * some.X.entries


def _sent(block: Block, there: Array) -> Block:
    def send(column: Array) -> Array:
        numbers = on_host(column) and column.dtype.kind in "iuf"  # other labels are numbered here
        return beside(there, column) if numbers else column

    try:
        return Block(_written_out(block.X, there), send(block.y), send(block.weight))
    except MemoryError as error:
        n, d = block.X.shape
        raise InputError(
            f"The GPU has no room for {n:,} rows of {d:,} columns. Leave the device out."
        ) from error


def _written_out(X: Matrix, there: Array) -> Dense:
    (n, d), stack = X.shape, Stack(X.shape[0])
    step = PIECE // d + 1
    for start in range(0, n, step):
        stack.put(start, beside(there, X[start : min(start + step, n)].to_dense()))
    return Dense(stack.whole)
