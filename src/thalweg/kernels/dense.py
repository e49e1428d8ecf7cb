"""Float64 products that BLAS is poor at, since it first repacks X: with some vectors, or of rows
that are float32, very short, or in a data frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from thalweg.kernels.compiler import exact_kernel, kernel
from thalweg.kernels.distances import aligned, padded, plain, readable
from thalweg.kernels.product import PATCH_ROWS, product

HEIGHT = 8 * PATCH_ROWS


@kernel
def times_vector(X: Any, v: Any) -> Any:
    """Xv, four rows at a time, which share each load of v and the cost of the loop."""
    n, d = X.shape
    out = np.empty(n)
    for i in range(0, n, 4):
        j, k, m = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
        a = b = c = e = 0.0
        for column in range(d):
            a += X[i, column] * v[column]
            b += X[j, column] * v[column]
            c += X[k, column] * v[column]
            e += X[m, column] * v[column]
        out[m], out[k], out[j], out[i] = e, c, b, a
    return out


def times_few(X: Any, V: Any) -> Any:
    """XV for a V of few columns, each of whose results has its own stretch of memory."""
    out = np.empty((V.shape[1], len(X)))
    if X.flags.c_contiguous:
        _dots(readable(X), plain(V.T), out)
    else:  # a few columns of X at a time, or memory would have too many streams to follow
        _in_parts(plain(V.T), readable(X.T), out, len(out), 12)
    return out.T


def times_many(X: Any, V: Any, out: Any) -> None:
    """out = XV, for an X in C's order."""
    packed = aligned((len(V), padded(V.shape[1], float)), float)
    packed[:, : V.shape[1]] = V
    _in_parts(readable(X), readable(packed), out, HEIGHT, 256)


def inner_products(A: Any, B: Any) -> Any:
    """AᵀB, in their own type. Each row of B must be contiguous."""
    out = np.zeros((A.shape[1], B.shape[1]), B.dtype)
    _in_parts(readable(A.T), readable(B), out, len(out), 64)
    return out


@kernel
def _in_parts(A: Any, B: Any, C: Any, height: int, depth: int) -> None:
    """C = AB, from parts of A that are so high and so deep. B may have columns to spare."""
    for i in range(0, len(A), height):
        for j in range(0, len(B), depth):
            product(A[i : i + height, j : j + depth], B[j : j + depth], C[i : i + height], j > 0)


@kernel
def _dots(X: Any, W: Any, out: Any) -> None:
    """out = WXᵀ, in patches of three rows of W by four of X. At an edge, the last is repeated."""
    (n, d), k = X.shape, len(W)
    for i0 in range(0, n, 4):
        i1, i2, i3 = min(i0 + 1, n - 1), min(i0 + 2, n - 1), min(i0 + 3, n - 1)
        for p in range(0, k, 3):
            q, r = min(p + 1, k - 1), min(p + 2, k - 1)
            p0 = p1 = p2 = p3 = q0 = q1 = q2 = q3 = r0 = r1 = r2 = r3 = 0.0
            for j in range(d):
                u, v, w = W[p, j], W[q, j], W[r, j]
                p0, q0, r0 = p0 + u * X[i0, j], q0 + v * X[i0, j], r0 + w * X[i0, j]
                p1, q1, r1 = p1 + u * X[i1, j], q1 + v * X[i1, j], r1 + w * X[i1, j]
                p2, q2, r2 = p2 + u * X[i2, j], q2 + v * X[i2, j], r2 + w * X[i2, j]
                p3, q3, r3 = p3 + u * X[i3, j], q3 + v * X[i3, j], r3 + w * X[i3, j]
            out[p, i0], out[p, i1], out[p, i2], out[p, i3] = p0, p1, p2, p3
            out[q, i0], out[q, i1], out[q, i2], out[q, i3] = q0, q1, q2, q3
            out[r, i0], out[r, i1], out[r, i2], out[r, i3] = r0, r1, r2, r3


def transposed_times_few(X: Any, V: Any) -> Any:
    """XᵀV for a V of few columns, or for a vector."""
    if not X.flags.c_contiguous:
        out = np.zeros((X.shape[1], V.shape[1]))
        _in_parts(readable(X.T), plain(V), out, PATCH_ROWS, 512)
        return out
    S = plain(np.atleast_2d(V.T))
    _add_rows(readable(X), S, out := np.zeros((len(S) + 1, X.shape[1])))
    return out[:-1].T if V.ndim == 2 else out[0]


@kernel
def _add_rows(X: Any, S: Any, out: Any) -> None:
    """out += SX, in patches of two rows of S by four of X. `out` has a spare row for the edge."""
    (n, d), k = X.shape, len(S)
    for i0 in range(0, n, 4):
        i1, i2, i3 = min(i0 + 1, n - 1), min(i0 + 2, n - 1), min(i0 + 3, n - 1)
        real1, real2, real3 = i1 > i0, i2 > i1, i3 > i2
        for p in range(0, k, 2):
            q = min(p + 1, k - 1)
            p0, p1, p2, p3 = S[p, i0], S[p, i1] * real1, S[p, i2] * real2, S[p, i3] * real3
            q0, q1, q2, q3 = S[q, i0], S[q, i1] * real1, S[q, i2] * real2, S[q, i3] * real3
            for j in range(d):
                x0, x1, x2, x3 = X[i0, j], X[i1, j], X[i2, j], X[i3, j]
                out[p, j] += p0 * x0 + p1 * x1 + p2 * x2 + p3 * x3
                out[p + 1, j] += q0 * x0 + q1 * x1 + q2 * x2 + q3 * x3


@kernel
def times_matrix(X: Any, V: Any) -> Any:
    """XV, widening a few rows at a time in the nearest cache."""
    n, d = X.shape
    out, strip = np.empty((n, V.shape[1])), np.empty((HEIGHT, d))
    for start in range(0, n, HEIGHT):
        height = min(HEIGHT, n - start)
        narrow, wide = X[start : start + height].flat, strip.flat
        for j in range(height * d):
            wide[j] = narrow[j]
        product(strip[:height], V, out[start : start + height], False)
    return out


def columns_times(columns: Sequence[Any], v: Any) -> Any:
    """Xv, for an X that is given column by column, and v of shape (d,) or (d, k)."""
    spare = -len(v) % 4  # the last four are made up with repeats, whose factors are zero
    columns, V = [*columns, *[columns[-1]] * spare], np.zeros((len(v) + spare, v.size // len(v)))
    V[: len(v)] = v.reshape(len(v), -1)
    out = np.zeros((V.shape[1], len(columns[0])))
    for j in range(0, len(V), 4):
        a, b, c, e = map(plain, columns[j : j + 4])
        _add_four(a, b, c, e, V[j : j + 4], out)
    return out.T if v.ndim == 2 else out[0]


@kernel
def _add_four(a: Any, b: Any, c: Any, e: Any, V: Any, out: Any) -> None:
    """out += ([a, b, c, e]·V)ᵀ."""
    for k in range(len(out)):
        p, q, r, s = V[0, k], V[1, k], V[2, k], V[3, k]
        for i in range(len(a)):
            out[k, i] += p * a[i] + q * b[i] + r * c[i] + s * e[i]


def scaled(X: Any, centre: Any, gain: Any, dtype: type) -> Any:
    """(X − centre)·gain, rounded to `dtype` in the same pass."""
    if not centre.shape == gain.shape == X.shape[1:]:
        raise ValueError("The model does not match its own width.")
    centre, gain = plain(centre), plain(gain)
    out: Any = np.empty_like(X, dtype, subok=False)
    if out.flags.c_contiguous:
        _scale(readable(X), centre, gain, out)
    else:
        _scale_columns(readable(X.T), centre, gain, out.T)
    return out


@exact_kernel
def _scale_columns(columns: Any, centre: Any, gain: Any, out: Any) -> None:
    for j in range(len(columns)):
        level, factor = centre[j], gain[j]
        for i in range(columns.shape[1]):
            out[j, i] = (columns[j, i] - level) * factor


@exact_kernel
def _scale(X: Any, centre: Any, gain: Any, out: Any) -> None:
    for i in range(len(X)):
        for j in range(len(centre)):
            out[i, j] = (X[i, j] - centre[j]) * gain[j]
