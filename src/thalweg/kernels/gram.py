"""The Gram matrix of a tall, thin tile, at which BLAS is poor."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from thalweg.kernels.compiler import exact_kernel
from thalweg.kernels.product import PATCH_ROWS, product


def gram(X: Any, weight: Any, origin: Any, extra: Sequence[Any]) -> Any:
    """ZᵀDZ, for Z = [X − origin, *extra] and D = diag(weight)."""
    n, d = X.shape
    if X.dtype not in (np.float32, np.float64):
        X = X.astype(np.float64)
    width = d + len(extra)
    upper = np.zeros((width, width))
    root = np.empty(0) if weight is None else np.sqrt(weight)
    extras = np.array(extra, dtype=np.float64).reshape(len(extra), n)
    strip = np.empty((max(4096 // width, 64), width))
    _add_upper(X, root, np.ascontiguousarray(origin), extras, strip, upper)
    return np.triu(upper) + np.triu(upper, 1).T


@exact_kernel
def _add_upper(X: Any, root: Any, origin: Any, extras: Any, strip: Any, upper: Any) -> None:
    """Add ZᵀDZ to the upper triangle, forming √D·Z a strip at a time in the nearest cache."""
    n, d = X.shape
    for start in range(0, n, len(strip)):
        Z = strip[: min(len(strip), n - start)]
        for i in range(len(Z)):
            scale = root[start + i] if len(root) else 1.0
            for j in range(d):
                Z[i, j] = (X[start + i, j] - origin[j]) * scale
            for j in range(len(extras)):
                Z[i, d + j] = extras[j, start + i] * scale
        for j in range(0, len(upper), PATCH_ROWS):
            product(Z[:, j : j + PATCH_ROWS].T, Z[:, j:], upper[j : j + PATCH_ROWS, j:], True)
