"""The Gram matrix of many dense columns, which belongs to BLAS."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations, pairwise, starmap
from typing import Any

import numpy as np

from thalweg.rows.arrays import Array
from thalweg.rows.matrix import Matrix
from thalweg.rows.threads import side_by_side

STRIP_BYTES, PANEL = 8192, 520  # the height and the width of each product


def wide_gram(
    X: Matrix, weight: Array, origin: Array, extra: Sequence[Array], dtype: Any = np.float64
) -> Array:
    """`X.gram`, with products in `dtype`. The result is too large for each thread to have its own,
    so they share each strip of rows, and take different squares of the result."""
    (n, d), width = X.shape, X.shape[1] + len(extra)
    height = STRIP_BYTES // np.dtype(dtype).itemsize
    gram, strip = np.zeros((width, width)), np.empty((min(height, n), width), dtype)
    edges = np.linspace(0, width, max(round(width / PANEL), 2) + 1).astype(int)
    panels = list(starmap(slice, pairwise(edges)))
    squares = [*combinations(panels, 2), *zip(panels, panels, strict=True)]

    def fill(start: int) -> None:
        rows = slice(start, min(start + height // 4, n))
        Z = strip[start % height :][: rows.stop - start]
        np.subtract(X[rows].to_dense(), origin, out=Z[:, :d])
        for j, column in enumerate(extra, d):
            Z[:, j] = column[rows]
        if weight is not None:
            Z *= np.sqrt(weight[rows, None])

    def add(Z: Array, square: tuple[slice, slice]) -> None:
        gram[square] += Z[:, square[0]].T @ Z[:, square[1]]

    for start in range(0, n, height):
        side_by_side(fill, range(start, min(start + height, n), height // 4))
        side_by_side(partial(add, strip[: n - start]), squares)
    for above, below in combinations(panels, 2):
        gram[below, above] = gram[above, below].T
    return gram
