"""The leading eigenvectors of a matrix G that is known only by its products."""

from collections.abc import Callable

import numpy as np

from thalweg import progress
from thalweg.rows import Array
from thalweg.rows.arrays import reciprocal
from thalweg.rows.halves import shared_dot

SPARE = 2  # vectors beyond those wanted, which hasten the last of them
MOST_BLOCKS, MOST_LOOKS, MOST_ROUNDS = 6, 100, 5
WIDEST_NARROW = 16  # rows of a block, which by then takes its products at full speed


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
    times_G: Callable[[Array], Array],
    d: int,
    count: int,
    tol: float,
    rng: np.random.Generator,
    narrowest: float = np.inf,
) -> tuple[Array, Array]:
    """At least `count` eigenvalues, largest first, and their vectors as rows.

    This is block Lanczos from a random start: each pass adds G·(the last block) to a basis Q, and
    the eigenvectors of T = QGQᵀ are the best that Q holds. It stops when no wanted eigenvalue has
    risen by more than the share `tol` since the last look.

    Blocks as small as `narrowest` take more passes, but reach a higher power of G with far fewer
    vectors. They can find an eigenvalue only as often as they have rows, though. So if that many
    come out alike, the search is made again with a row for every wanted vector.
    """
    wanted = count + SPARE
    size = int(
        max(narrowest, min(wanted // 6, WIDEST_NARROW)) if 2 * narrowest <= wanted else wanted
    )
    values, vectors = _lanczos(times_G, d, count, size, tol, rng)
    top = values[: max(count - size + 1, 0)]
    spread, lead = top - values[size - 1 : count], top - values[count - 1]
    if (spread < 3 * max(tol, 1e-12) ** 0.5 * lead).any():
        return _lanczos(times_G, d, count, wanted, tol, rng)
    return values, vectors


def _lanczos(
    times_G: Callable[[Array], Array],
    d: int,
    count: int,
    size: int,
    tol: float,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """With blocks of `size` rows."""
    wanted = count + SPARE
    Q, T = np.empty((MOST_BLOCKS * wanted, d)), np.zeros((MOST_BLOCKS * wanted,) * 2)
    block, end = orthonormal(rng.standard_normal((size, d)), Q[:0]), 0
    # A look takes all the eigenvalues of T, so narrow blocks go some way between looks.
    stride, first = (max(wanted // size // 2, 2), 3 * wanted // 2) if size < wanted else (1, 0)
    last: Array = 0

    def best(some: int) -> tuple[Array, Array]:
        values, U = np.linalg.eigh(T[:end, :end])
        return values[::-1][:some], shared_dot(np.ascontiguousarray(U.T[::-1][:some]), Q[:end])

    with progress.task("Finding components") as advance:
        for passes in range(1, MOST_LOOKS * stride + 1):
            new, end = slice(end, end + size), end + size
            Q[new], image = block, times_G(block)
            T[new, :end] = shared_dot(image, Q[:end].T)  # only the lower triangle is ever read
            if passes % stride == 0 and end >= first:
                values = np.linalg.eigvalsh(T[:end, :end])[::-1][:count]
                if (values - last <= tol * values + 1e-15 * values[0]).all():
                    break
                last = values
            # G holds squares already, so the image is scaled down before it is squared again.
            block = orthonormal(image / (T.diagonal().max() or 1), Q[:end])
            if end + size > len(Q):  # make room, keeping the better half of what was found
                values, Q[: end // 2] = best(end // 2)
                end //= 2
                T[:end, :end] = np.diag(values)
            advance()
    return best(wanted)
