"""ZᵀDZ for dense rows on the host, where Z = [X − origin, *extra] and D = diag(weight).

It is the one product whose speed depends greatly on the shape, so each shape has its own layout.
"""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import combinations, pairwise, starmap
from operator import iadd
from typing import Any

import numpy as np

from thalweg.rows.arrays import Array, as_float, dot, each_row
from thalweg.rows.threads import even_share, in_order, side_by_side

WIDEST_SHORT, WIDEST_SHORT_BY_COLUMNS = 7, 16  # columns; the second, if X is stored that way
WIDEST_UNSHARED = 400  # columns; threads share even one tile of wider rows
STRIP_BYTES, PANEL = 8192, 520  # the height and the width of each product of wide rows
WIDEST_APART = 1100  # columns, up to which each thread may hold a whole result


def host_gram(X: Array, weight: Array, origin: Array, extra: Sequence[Array], large: bool) -> Array:
    """`large` says that there are rows enough, here or elsewhere, to repay loading a kernel."""
    if X.shape[1] > (WIDEST_UNSHARED if large else WIDEST_APART):
        return wide_gram(X, weight, origin, extra)
    if large:
        from thalweg.kernels.gram import gram

        return gram(X, weight, origin, extra)
    widest = WIDEST_SHORT_BY_COLUMNS if X.strides[0] == X.itemsize else WIDEST_SHORT
    short = X.shape[1] + len(extra) <= widest
    return (_short_gram if short else _bordered_gram)(X, weight, origin, extra)


def _short_gram(X: Array, weight: Array, origin: Array, extra: Sequence[Array]) -> Array:
    """A few columns are each laid along memory, since BLAS is slow across them."""
    Z = np.empty((len(origin) + len(extra), len(X)))
    np.subtract(X.T, origin[:, None], out=Z[: len(origin)])
    for j, column in enumerate(extra, len(origin)):
        Z[j] = column
    if weight is not None:
        Z *= np.sqrt(weight)
    gram = np.empty((len(Z), len(Z)))
    for j, z in enumerate(Z):
        gram[j, j:] = gram[j:, j] = Z[j:].dot(z)
    return gram


def _bordered_gram(X: Array, weight: Array, origin: Array, extra: Sequence[Array]) -> Array:
    """XᵀX, with the `extra` columns' products for a border, which spares copying them beside X."""
    X = each_row(np.subtract, X, origin) if origin.any() else as_float(X)
    (n, d), k = X.shape, len(extra)
    E = np.reshape(extra, (k, n))
    if weight is not None:
        root = np.sqrt(weight)
        X, E = X * root[:, None], E * root
    gram = np.empty((d + k, d + k))
    gram[:d, :d], gram[d:, d:] = dot(X.T, X), np.vecdot(E[:, None, :], E)
    gram[d:, :d] = [dot(e, X) for e in E] if k in (1, 2) else dot(E, X)
    gram[:d, d:] = gram[d:, :d].T
    return gram


def wide_gram(
    X: Array, weight: Array, origin: Array, extra: Sequence[Array], dtype: Any = np.float64
) -> Array:
    """With products in `dtype`, a strip of rows at a time, whose sum is kept in float64."""
    n, width, height = len(X), X.shape[1] + len(extra), STRIP_BYTES // np.dtype(dtype).itemsize
    if width > WIDEST_APART:
        return _by_squares(X, weight, origin, extra, min(height, n), dtype)
    from thalweg.kernels.gram import gram

    height = even_share(n, min(height, max(n // 2 + 1, 128)))

    def of_strip(start: int) -> Array:
        rows = slice(start, start + height)
        weights = None if weight is None else weight[rows]
        return gram(X[rows], weights, origin, [column[rows] for column in extra], dtype)

    return reduce(iadd, in_order(of_strip, range(0, n or 1, height), ahead=1))


def _by_squares(
    X: Array, weight: Array, origin: Array, extra: Sequence[Array], height: int, dtype: Any
) -> Array:
    """The result is too large for each thread to have its own. So they share each strip of rows,
    and take different squares of the result."""
    from thalweg.kernels import gram as symmetric
    from thalweg.kernels.dense import inner_products
    from thalweg.kernels.distances import aligned, padded

    (n, d), width = X.shape, X.shape[1] + len(extra)
    gram, strip = np.zeros((width, width)), aligned((height, padded(width, dtype)), dtype)
    edges = np.linspace(0, width, round(width / PANEL) + 1).astype(int)
    edges[:-1] -= edges[:-1] % 16  # each panel starts on a cache line
    panels = list(starmap(slice, pairwise(edges)))
    squares = [*combinations(panels, 2), *zip(panels, panels, strict=True)]
    step = height // 4 + 1

    def fill(Z: Array, start: int, first: int) -> None:
        Z = Z[first : first + step]
        rows = slice(start + first, start + first + len(Z))
        np.subtract(X[rows], origin, out=Z[:, :d])
        for j, column in enumerate(extra, d):
            Z[:, j] = column[rows]
        if weight is not None:
            Z *= np.sqrt(weight[rows, None])

    def add(Z: Array, square: tuple[slice, slice]) -> None:
        A, B = (Z[:, panel] for panel in square)
        if square[0] == square[1]:
            gram[square] += symmetric.gram(A, None, np.zeros(A.shape[1]), [], dtype)
        else:
            gram[square] += inner_products(A, B)

    for start in range(0, n, height):
        Z = strip[: n - start, :width]
        side_by_side(partial(fill, Z, start), range(0, len(Z), step))
        side_by_side(partial(add, Z), squares)
    for above, below in combinations(panels, 2):
        gram[below, above] = gram[above, below].T
    return gram
