"""Sums over the rows of each class, distances to each class, and the class that scores highest.

A row is first copied to a float64 buffer, so that the loops vectorise for any type and layout.
"""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import exact_kernel, kernel

RUN = 256  # rows, whose best scores so far stay in the nearest cache


@kernel
def dense_sums(X: Any, y: Any, weight: Any, anchor: Any) -> tuple[Any, Any]:
    """Σ weight·(x − anchor[c]) and Σ weight·(x − anchor[c])² over the rows of each class c."""
    sums, squares, x = np.zeros(anchor.shape), np.zeros(anchor.shape), np.empty(X.shape[1])
    for i in range(len(X)):
        for j in range(len(x)):
            x[j] = X[i, j]
        c, w = np.uintp(y[i]), weight[i]
        for j in range(len(x)):
            gap = x[j] - anchor[c, j]
            sums[c, j] += w * gap
            squares[c, j] += w * gap * gap
    return sums, squares


@kernel
def sparse_sums(starts: Any, columns: Any, values: Any, y: Any, weight: Any, sums: Any) -> None:
    """Add each CSR row, times its weight, to its class's column of `sums`, which is (d, k)."""
    for i in range(len(y)):
        c, w = np.uintp(y[i]), weight[i]  # unsigned, to spare a test of the sign
        for entry in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            sums[np.uintp(columns[entry]), c] += w * values[entry]


@kernel
def scaled_distances(X: Any, mean: Any, precision: Any) -> Any:
    """Σⱼ precision[c, j]·(X[i, j] − mean[c, j])², as (k, n)."""
    if not mean.shape == precision.shape == (len(mean), X.shape[1]):
        raise ValueError("The model does not match its own width.")
    distances, x = np.empty((len(mean), len(X))), np.empty(X.shape[1])
    for i in range(len(X)):
        for j in range(len(x)):
            x[j] = X[i, j]
        for c in range(len(mean)):
            total = 0.0
            for j in range(len(x)):
                total += precision[c, j] * (x[j] - mean[c, j]) ** 2
            distances[c, i] = total
    return distances


@exact_kernel
def first_largest(scores: Any) -> Any:
    """The argmax of each row. It takes a class at a time, so that the loop runs down the rows."""
    places, best = np.zeros(len(scores), np.intp), np.empty(RUN)
    for start in range(0, len(scores), RUN):
        found = places[start : start + RUN]
        for i in range(len(found)):
            best[i] = -np.inf
        for c in range(scores.shape[1]):
            for i in range(len(found)):
                score = scores[np.uintp(start + i), c]
                wins = score > best[i]
                found[i], best[i] = c if wins else found[i], score if wins else best[i]
    return places
