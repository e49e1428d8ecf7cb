"""ZᵀDZ for dense rows on the host, where Z = [X − origin, *extra] and D = diag(weight).

It is the one product whose speed depends greatly on the shape, so each shape has its own layout.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import combinations, pairwise, starmap
from operator import iadd
from typing import Any

import numpy as np

from thalweg.rows.arrays import Array, as_float, dot, each_row
from thalweg.rows.threads import even_share, in_order, side_by_side

WIDEST_SHORT, WIDEST_COMPILED = 6, 400  # columns; wider products belong to BLAS
STRIP_BYTES, PANEL = 8192, 520  # the height and the width of each product of wide rows
WIDEST_APART = 1100  # columns, up to which each thread may hold a whole result

Fill = Callable[[Array, int], Array]  # writes the rows of √D·Z from a given one, and returns them


def host_gram(X: Array, weight: Array, origin: Array, extra: Sequence[Array], large: bool) -> Array:
    """`large` says that there are rows enough, here or elsewhere, to repay loading a kernel."""
    if X.shape[1] > WIDEST_COMPILED:
        return wide_gram(X, weight, origin, extra)
    if large:
        from thalweg.kernels.gram import gram

        return gram(X, weight, origin, extra)
    short = X.shape[1] + len(extra) <= WIDEST_SHORT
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
    (n, d), width = X.shape, X.shape[1] + len(extra)
    height = STRIP_BYTES // np.dtype(dtype).itemsize

    def fill(Z: Array, start: int) -> Array:
        rows = slice(start, start + len(Z))
        np.subtract(X[rows], origin, out=Z[:, :d])
        for j, column in enumerate(extra, d):
            Z[:, j] = column[rows]
        if weight is not None:
            Z *= np.sqrt(weight[rows, None])
        return Z

    if width <= WIDEST_APART:
        return _by_strips(fill, n, even_share(n, min(height, max(n // 2 + 1, 128))), width, dtype)
    return _by_squares(fill, n, np.empty((min(height, n), width), dtype))


def _by_strips(fill: Fill, n: int, height: int, width: int, dtype: Any) -> Array:
    """Each thread takes strips of its own."""

    def product(start: int) -> Array:
        Z = fill(np.empty((min(height, n - start), width), dtype), start)
        return Z.T @ Z

    return reduce(iadd, in_order(product, range(0, n, height), ahead=1), np.zeros((width, width)))


def _by_squares(fill: Fill, n: int, strip: Array) -> Array:
    """The result is too large for each thread to have its own. So they share each strip of rows,
    and take different squares of the result."""
    height, width = strip.shape
    gram, edges = np.zeros((width, width)), np.linspace(0, width, round(width / PANEL) + 1)
    panels = list(starmap(slice, pairwise(edges.astype(int))))
    squares = [*combinations(panels, 2), *zip(panels, panels, strict=True)]
    step = height // 4 + 1

    def fill_part(Z: Array, start: int, first: int) -> None:
        fill(Z[first : first + step], start + first)

    def add(Z: Array, square: tuple[slice, slice]) -> None:
        gram[square] += Z[:, square[0]].T @ Z[:, square[1]]

    for start in range(0, n, height):
        Z = strip[: n - start]
        side_by_side(partial(fill_part, Z, start), range(0, len(Z), step))
        side_by_side(partial(add, Z), squares)
    for above, below in combinations(panels, 2):
        gram[below, above] = gram[above, below].T
    return gram
