"""Float64 products with the rows that BLAS is poor at: float32 ones, and very short ones."""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import kernel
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
