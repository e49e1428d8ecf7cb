"""Products with Z = √D·(X − mean), for rows too wide for ZᵀZ. Z itself is never formed."""

from functools import cached_property, reduce
from operator import iadd
from typing import Any

import numpy as np

from thalweg.rows.arrays import Array, column_sums, take_rows
from thalweg.rows.base import Rows, most_in_a_tile, tile_rows
from thalweg.rows.block import Block
from thalweg.rows.dense import Dense
from thalweg.rows.matrix import Matrix
from thalweg.rows.memory import rows_of
from thalweg.rows.shifted import less
from thalweg.rows.threads import even_share, in_order, side_by_side

FAR = 30  # standard deviations from zero
COMMON = 1 / 12  # the share of the rows that a column must fill for dense products to pay


def offset_of(mean: Array, variance: Array) -> Array:
    """The mean of each column that lies far from zero, and zero for the others.

    Those few must be shifted before any product. For the rest, Xv − mean·v loses little, and
    spares a copy of dense rows and the zeros of sparse ones.
    """
    return np.where(mean**2 > FAR**2 * variance, mean, 0)


def shifted(rows: Rows, offset: Array) -> Rows:
    """The rows less `offset`, on every pass."""
    if not offset.any():
        return rows
    return rows.through(lambda block: Block(less(block.X, offset), block.y, block.weight))


class Centred:
    def __init__(self, rows: Rows, origin: Array, shift: Array, variance: Array) -> None:
        """The mean is origin + shift."""
        offset = offset_of(origin, variance)
        self.rows, self.mean = shifted(rows, offset), origin - offset + shift
        some, self.tile = rows.glimpse, None
        if not isinstance(some.X, Dense):  # every tile returns a number for each column
            self.tile = min(max(tile_rows(some), rows.count // 4 + 1), most_in_a_tile(rows))

    def _pulled(self, sums: Array, totals: Array) -> Array:
        return np.subtract(sums.T, totals[:, None] * self.mean, order="C")

    def times_targets(self, y_mean: Array) -> Array:
        """Zᵀ·√D·(y − y_mean), a row for each target."""

        def sums(block: Block) -> tuple[Array, Array]:
            return _pull(block, block.Y - block.X.beside(y_mean))

        return self._pulled(*self.rows.fold(sums, tile=self.tile))

    def scatter_times(self, V: Array) -> Array:
        """ZᵀZv for each row v of V, in one pass."""
        level, V = -(V @ self.mean), np.ascontiguousarray(V.T)
        sums = self.rows.fold(lambda b: _pull(b, b.X.affine(V, level)), tile=self.tile)
        return self._pulled(*sums)

    @cached_property
    def block(self) -> Block:
        """The rows that count, all at once. What follows is for a few rows only."""
        block = self.rows.sample(self.rows.count)
        return block if block.weights().all() else block[np.flatnonzero(block.weight)]

    def row_products(self, dtype: Any = np.float64, scale: Array = None) -> Array:
        """ZZᵀ, with each column times its `scale`. For dense rows it is summed in `dtype`."""
        K = row_products(self.block.X, self.mean, scale, dtype)
        if self.block.weight is not None:
            root = np.sqrt(self.block.weight)
            K *= root
            K *= root[:, None]
        return K

    def times(self, V: Array) -> Array:
        """Zv for each row v of V, as columns."""
        level, V = -(V @ self.mean), np.ascontiguousarray(V.T)
        scores = rows_of(self.block).map(lambda block: block.X.affine(V, level))
        return scores * np.sqrt(self.block.weights())[:, None]

    def combine(self, A: Array) -> Array:
        """Zᵀa for each column a of A, as rows."""
        X, A = self.block.X, A * np.sqrt(self.block.weights())[:, None]
        if not (isinstance(X, Dense) and X.large):
            return self._pulled(X.tdot(A), A.sum(axis=0))
        parts = side_by_side(lambda part: A.T @ part, np.array_split(X.values, 8, axis=1))
        return self._pulled(np.hstack(parts).T, A.sum(axis=0))


def row_products(X: Matrix, mean: Array, scale: Array = None, dtype: Any = np.float64) -> Array:
    """ZZᵀ for Z = (X − mean)·diag(scale), of a few rows on the host."""
    if not isinstance(X, Dense):
        csr = X.minus(0 * mean).to_csr()
        if scale is not None:
            csr, mean = (csr * scale).tocsr(), mean * scale
        return _sparse_row_products(csr, mean)
    n, d = X.shape
    kept = None if scale is None or scale.all() else np.flatnonzero(scale)
    d = d if kept is None else len(kept)
    width = even_share(d or 1, max(2**18 // n, n))

    def of_columns(start: int) -> Array:
        some = slice(start, start + width) if kept is None else kept[start : start + width]
        A = X.values[:, some] if kept is None else take_rows(X.values.T, some).T
        Z = np.subtract(A, mean[some], out=np.empty(A.shape, dtype))
        if scale is not None:
            Z *= scale[some]
        return Z @ Z.T

    return reduce(iadd, in_order(of_columns, range(0, d or 1, width), ahead=1))


def _sparse_row_products(X: Any, mean: Array) -> Array:
    """A column costs the square of its entries, so the few common ones are left to BLAS."""
    n, d = X.shape
    common = np.bincount(X.indices, minlength=d) > n * COMMON
    D, S = X[:, np.flatnonzero(common)].toarray(), X[:, np.flatnonzero(~common)]
    K, along = D @ D.T, X @ mean - mean @ mean / 2
    K -= along
    K -= along[:, None]
    if S.nnz:
        K += (S @ S.T).toarray()
    return K


def _pull(block: Block, r: Array) -> tuple[Array, Array]:
    r = block.weighted(r)
    return block.X.tdot(r), column_sums(r)
