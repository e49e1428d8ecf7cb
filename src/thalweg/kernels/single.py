"""A float64 product with float32 rows, which BLAS could take only after copying them."""

from typing import Any

from thalweg.kernels.compiler import kernel


@kernel
def times(X: Any, v: Any, out: Any) -> None:
    """out = Xv."""
    for i in range(len(X)):
        total = 0.0
        for j in range(X.shape[1]):
            total += X[i, j] * v[j]
        out[i] = total
