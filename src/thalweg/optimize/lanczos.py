"""The leading eigenvectors of a matrix that is known only by its products."""

from collections.abc import Callable

import numpy as np

from thalweg import progress
from thalweg.rows import Array

SPARE = 4  # vectors beyond those wanted, which hasten the last of them
MOST_BLOCKS, MOST_PASSES = 6, 100


def orthonormal(W: Array, beside: Array) -> Array:
    """Orthonormal rows that span W's, less what lies along the orthonormal rows `beside`."""
    for _ in range(2):  # the second round removes the rounding of the first
        W = W - (W @ beside.T) @ beside
        length = np.linalg.norm(W, axis=1, keepdims=True)
        W /= np.where(length > 0, length, 1)
        values, U = np.linalg.eigh(W @ W.T)
        if values[0] < 1e-12:  # W lacks some directions, so any will do for them
            noise = np.random.default_rng(len(beside)).standard_normal(W.shape)
            strong = values > 1e-12
            noise[strong] = U[:, strong].T @ W
            return orthonormal(noise, beside)
        W = (U / np.sqrt(values)).T @ W
    return W


def leading_eigenvectors(
    times_G: Callable[[Array], Array], d: int, count: int, tol: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """At least `count` eigenvalues, largest first, and their vectors as rows.

    This is block Lanczos from a random start: each pass adds G·(the last block) to a basis Q, and
    the eigenvectors of QGQᵀ are the best that Q holds. It stops when a pass raises no wanted
    eigenvalue by more than the share `tol`.
    """
    size = count + SPARE
    Q, T = np.empty((MOST_BLOCKS * size, d)), np.zeros((MOST_BLOCKS * size,) * 2)
    block, end, last = orthonormal(rng.standard_normal((size, d)), Q[:0]), 0, np.zeros(count)
    with progress.task("Finding components") as advance:
        for passes in range(1, MOST_PASSES + 1):
            new, end = slice(end, end + size), end + size
            Q[new], image = block, times_G(block)
            T[new, :end] = image @ Q[:end].T  # eigh reads only the lower triangle
            values, U = np.linalg.eigh(T[:end, :end])
            values, U = values[::-1], np.ascontiguousarray(U.T[::-1])
            gain, last = values[:count] - last, values[:count]
            if passes == MOST_PASSES or (gain <= tol * last + 1e-15 * last[0]).all():
                break
            block = orthonormal(image, Q[:end])
            if end == len(Q):  # make room, keeping the best of what was found
                end = 3 * size
                Q[:end], T[:end, :end] = U[:end] @ Q, np.diag(values[:end])
            advance()
    return values[:size], U[:size] @ Q[:end]
