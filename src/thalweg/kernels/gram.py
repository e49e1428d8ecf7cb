"""The Gram matrix of a tile, which is centred and multiplied while it is in the cache."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from thalweg.kernels.compiler import exact_kernel, inner_kernel, kernel
from thalweg.kernels.distances import aligned, readable
from thalweg.kernels.instructions import SECOND_CACHE, emit_address, emit_prefetch
from thalweg.kernels.product import PATCH_ROWS, VECTOR_BYTES, Vectors, product

LANES = VECTOR_BYTES // 8
STRIP = 4096  # floats
WIDEST_BY_COLUMNS = 11
LENGTH = 272  # of a column in a strip; at a power of two they would crowd the same cache sets


def gram(X: Any, weight: Any, origin: Any, extra: Sequence[Any], dtype: Any = np.float64) -> Any:
    """ZᵀDZ, for Z = [X − origin, *extra] and D = diag(weight), with products in `dtype`."""
    n, d = X.shape
    if X.dtype not in (np.float32, np.float64):
        X = X.astype(np.float64)
    width = d + len(extra)
    root = np.empty(0) if weight is None else np.sqrt(weight)
    extras = np.array(extra, dtype=np.float64).reshape(len(extra), n)
    lanes = VECTOR_BYTES // np.dtype(dtype).itemsize
    pitch = -(-width // lanes) * lanes  # columns of zeros fill the last vector
    if width <= WIDEST_BY_COLUMNS:
        add, height, shape = _add_by_columns, pitch, (pitch, LENGTH)
    else:
        add, height, shape = _add_by_rows, width, (max(STRIP // width, 64), pitch)
    result, strip = (aligned(each, dtype, np.zeros) for each in ((height, pitch), shape))
    add(readable(X), root, np.array(origin, dtype=np.float64), extras, result, strip)
    return np.array(result[:width, :width], np.float64, order="C")


@kernel
def _add_by_columns(X: Any, root: Any, origin: Any, extras: Any, result: Any, strip: Any) -> None:
    """A short row would leave most of a vector idle, so vectors run down the columns of √D·Z."""
    (n, d), width = X.shape, X.shape[1] + len(extras)
    for start in range(0, n, LENGTH):
        rows, scales = X[start : start + LENGTH], root[start : start + LENGTH]
        for j in range(width):
            z = strip[j]
            if j < d:
                level = origin[j]
                for i in range(len(rows)):
                    z[i] = rows[i, j] - level
            else:
                extra = extras[j - d, start:]
                for i in range(len(rows)):
                    z[i] = extra[i]
            for i in range(len(scales)):
                z[i] *= scales[i]
        for j in range(0, width, 2):
            for k in range(j, width, 2):
                a = b = c = e = 0.0
                for i in range(len(rows)):
                    a += strip[j, i] * strip[k, i]
                    b += strip[j, i] * strip[k + 1, i]
                    c += strip[j + 1, i] * strip[k, i]
                    e += strip[j + 1, i] * strip[k + 1, i]
                result[j, k] += a
                result[j, k + 1] += b
                result[j + 1, k] += c
                result[j + 1, k + 1] += e
    _mirror(result, width)


@exact_kernel
def _add_by_rows(X: Any, root: Any, origin: Any, extras: Any, result: Any, strip: Any) -> None:
    """Form √D·Z a strip at a time in the nearest cache, while the next strip is on its way."""
    (n, d), width, (height, pitch) = X.shape, len(result), strip.shape
    by_rows, whole = X.strides[1] == X.itemsize, d // LANES * LANES
    lanes = VECTOR_BYTES // strip.itemsize
    for start in range(0, n, height):
        Z = strip[: min(height, n - start)]
        if by_rows:
            for i in range(len(Z)):
                for j in range(0, whole, LANES):
                    _shift(X, start + i, j, LANES, origin, Z, i)
                    _prefetch(X, start + height + i, j)
                if whole < d:
                    _shift(X, start + i, whole, d - whole, origin, Z, i)
                    _prefetch(X, start + height + i, whole)
        else:
            for j in range(d):
                column = X[start:, j]
                for i in range(0, height, 8):
                    _prefetch(X, start + height + i, j)
                for i in range(len(Z)):
                    Z[i, j] = column[i] - origin[j]
        for j in range(len(extras)):
            extra = extras[j, start:]
            for i in range(len(Z)):
                Z[i, d + j] = extra[i]
        if len(root):
            for i in range(len(Z)):
                row, scale = strip[i], root[start + i]
                for j in range(pitch):
                    row[j] *= scale
        for j in range(0, width, PATCH_ROWS):
            k = j // lanes * lanes
            product(Z[:, j : j + PATCH_ROWS].T, Z[:, k:], result[j : j + PATCH_ROWS, k:], True)
    _mirror(result, width)


@inner_kernel
def _mirror(result: Any, width: int) -> None:
    for first in range(0, width, 16):  # a few rows at a time, which stay in the cache
        for j in range(first + 1, width):
            for k in range(first, min(first + 16, j)):
                result[j, k] = result[k, j]


@intrinsic  # type: ignore[untyped-decorator]
def _shift(typing: Any, X: Any, row: Any, j: Any, count: Any, origin: Any, Z: Any, i: Any) -> Any:
    """Z[i, j : j + LANES] = (X[row] − origin)[j : j + count], and then zeros."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        x, row, j, count, o, z, i = values
        given, simd, kept = (
            Vectors(builder, context.get_value_type(A.dtype), A.dtype.bitwidth, LANES)
            for A in (X, origin, Z)
        )
        mask = simd.first(count)
        entries = given.load(emit_address(context, builder, X, x, row, j), mask)
        entries = entries if X.dtype == origin.dtype else builder.fpext(entries, simd.type)
        gap = builder.fsub(entries, simd.load(emit_address(context, builder, origin, o, j), mask))
        gap = gap if Z.dtype == origin.dtype else builder.fptrunc(gap, kept.type)
        kept.store(gap, emit_address(context, builder, Z, z, i, j), simd.first(count.type(LANES)))

    return types.void(X, types.intp, types.intp, types.intp, origin, Z, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing: Any, X: Any, i: Any, j: Any) -> Any:
    """Start to bring X[i, j] into the cache. It is only a hint, so it may lie outside X."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emit_prefetch(builder, emit_address(context, builder, X, *values), SECOND_CACHE)

    return types.void(X, types.intp, types.intp), emit
