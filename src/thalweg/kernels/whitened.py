"""Mahalanobis distances, without writing out the whitened rows."""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import kernel
from thalweg.kernels.product import PATCH_ROWS, product

HEIGHT = 8 * PATCH_ROWS


@kernel
def whitened_squares(X: Any, mean: Any, W: Any) -> Any:
    """‖(x − mean)·W‖² for each row x."""
    n, d = X.shape
    if len(mean) != d or len(W) != d:
        raise ValueError("The mean and the whitening do not fit these rows.")
    out, gap, U = np.empty(n), np.zeros((HEIGHT, d)), np.empty((HEIGHT, W.shape[1]))
    for start in range(0, n, HEIGHT):
        height = min(HEIGHT, n - start)
        for i in range(height):
            for j in range(d):
                gap[i, j] = X[start + i, j] - mean[j]
        product(gap, W, U, False)
        for i in range(height):
            total = 0.0
            for j in range(U.shape[1]):
                total += U[i, j] * U[i, j]
            out[start + i] = total
    return out
