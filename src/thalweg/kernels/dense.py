"""Float64 products with the rows that BLAS is poor at: float32, very short, or in a data frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from thalweg.kernels.compiler import exact_kernel, kernel
from thalweg.kernels.distances import plain, readable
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


@kernel
def vector_times(v: Any, X: Any) -> Any:
    """Xᵀv, four rows at a time, which share each store."""
    n, d = X.shape
    out = np.zeros(d)
    for i in range(0, n, 4):
        j, k, m = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
        a, b, c, e = v[i], v[j] * (j > i), v[k] * (k > j), v[m] * (m > k)
        for column in range(d):
            out[column] += a * X[i, column] + b * X[j, column] + c * X[k, column] + e * X[m, column]
    return out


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
    _scale(readable(X), plain(centre), plain(gain), out := np.empty(X.shape, dtype))
    return out


@exact_kernel
def _scale(X: Any, centre: Any, gain: Any, out: Any) -> None:
    for i in range(len(X)):
        for j in range(len(centre)):
            out[i, j] = (X[i, j] - centre[j]) * gain[j]
