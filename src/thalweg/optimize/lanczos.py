"""The leading eigenvectors of a matrix G that is known only by its products."""

from collections.abc import Callable

import numpy as np

from thalweg import progress
from thalweg.rows import Array
from thalweg.rows.arrays import reciprocal
from thalweg.rows.halves import shared_dot

SPARE = 2  # vectors beyond those wanted, which hasten the last of them
MOST_BLOCKS, MOST_PASSES, MOST_ROUNDS = 6, 100, 5


def orthonormal(W: Array, beside: Array, seed: int = 0) -> Array:
    """Orthonormal rows that span W's, less what lies along the orthonormal rows `beside`."""
    for round_ in range(MOST_ROUNDS):  # each removes the rounding of the one before
        W = W - shared_dot(shared_dot(W, beside.T), beside)
        products = W @ W.T
        if abs(products - np.eye(len(W))).max() < 1e-14:
            break
        # Bring each row to length 1. One that then vanishes again was nothing but rounding.
        unit = reciprocal(np.ones(len(W)) if round_ else np.sqrt(products.diagonal()))[:, None]
        values, U = np.linalg.eigh(unit * products * unit.T)
        if values[0] < 1e-12:  # W lacks some directions, so any will do for them
            noise = np.random.default_rng([len(beside), seed]).standard_normal(W.shape)
            strong = values > 1e-12
            noise[strong] = (unit * U[:, strong]).T @ W
            return orthonormal(noise, beside, seed + 1)
        W = shared_dot((unit * U / np.sqrt(values)).T, W)
        if round_ and values[0] > 0.5:  # else a row was stretched, and its rounding with it
            break
    return W


def leading_eigenvectors(
    times_G: Callable[[Array], Array], d: int, count: int, tol: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """At least `count` eigenvalues, largest first, and their vectors as rows.

    This is block Lanczos from a random start: each pass adds G·(the last block) to a basis Q, and
    the eigenvectors of T = QGQᵀ are the best that Q holds. It stops when a pass raises no wanted
    eigenvalue by more than the share `tol`.
    """
    size = count + SPARE
    Q, T = np.empty((MOST_BLOCKS * size, d)), np.zeros((MOST_BLOCKS * size,) * 2)
    block, end = orthonormal(rng.standard_normal((size, d)), Q[:0]), 0
    last: Array = 0

    def best(wanted: int) -> tuple[Array, Array]:
        values, U = np.linalg.eigh(T[:end, :end])
        return values[::-1][:wanted], shared_dot(np.ascontiguousarray(U.T[::-1][:wanted]), Q[:end])

    with progress.task("Finding components") as advance:
        for passes in range(1, MOST_PASSES + 1):
            new, end = slice(end, end + size), end + size
            Q[new], image = block, times_G(block)
            T[new, :end] = shared_dot(image, Q[:end].T)  # only the lower triangle is ever read
            values = np.linalg.eigvalsh(T[:end, :end])[::-1][:count]
            if passes == MOST_PASSES or (values - last <= tol * values + 1e-15 * values[0]).all():
                break
            # G holds squares already, so the image is scaled down before it is squared again.
            block, last = orthonormal(image / values[0], Q[:end]), values
            if end == len(Q):  # make room, keeping the better half of what was found
                values, Q[: end // 2] = best(end // 2)
                end //= 2
                T[:end, :end] = np.diag(values)
            advance()
    return best(size)
