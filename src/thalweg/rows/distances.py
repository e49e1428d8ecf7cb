"""Squared distances between a block of rows and some points, by one matrix product.

    ‖x − p‖² = ‖x − o‖² − 2 (x − o)·(p − o) + ‖p − o‖²

holds about any origin o. About zero, an offset such as a timestamp's would cancel every digit, so o
is a typical row.
"""

import math
from functools import cache, cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from thalweg.rows.arrays import Array, Copies, as_float, on_device
from thalweg.rows.base import ORIGIN_SAMPLE
from thalweg.rows.dense import Dense
from thalweg.rows.matrix import Matrix
from thalweg.rows.sparse import Sparse

SPARSEST_DENSE = 16  # entries for each stored one; up to here a dense product is the quicker
# Rows at one angle to a query differ by this share of their distance, once brought to length 1.
ANGLE_ROUNDING = 1e-13


def typical_row(X: Matrix) -> Array:
    """An origin among these rows, on the host. It is zero for a sparse column."""
    return X[:: X.shape[0] // ORIGIN_SAMPLE + 1].origin()


def unit_scale(Z: Array) -> float:
    """A power of two that brings a typical one of these centred rows near 1, to suit float32."""
    sizes = np.sort(np.abs(Z).max(axis=1))
    typical = sizes[len(sizes) // 2] or sizes[-1] or 1.0
    return 2.0 ** -min(max(math.frexp(typical)[1], -400), 400)


def squared_norms(X: Matrix) -> Array:
    """‖x‖² of each row."""
    if isinstance(X, Dense) and X.xp is np and X.shape[1] > 16:  # spare the copy
        values = as_float(X.values)
        return np.einsum("ij,ij->i", values, values)
    if isinstance(X, Sparse) and X.large:
        from thalweg.kernels.distances import sparse_norms

        return sparse_norms(X.values.indptr, X.values.data)
    if isinstance(X, Sparse):  # the gaps between equal starts are rows with no entries
        starts, norms = X.values.indptr, np.zeros(X.shape[0])
        stored = starts[:-1] < starts[1:]
        norms[stored] = np.add.reduceat(as_float(X.values.data) ** 2, starts[:-1][stored])
        return norms
    return X.squared() @ np.ones(X.shape[1])


def row_sums(X: Array) -> Array:
    """Each row's sum from left to right, which gives the same bits however the rows are held."""
    if isinstance(X, np.ndarray):
        return np.add.accumulate(X, axis=1)[:, -1]
    if on_device(X):
        return reduce(add, (X[:, c] for c in range(X.shape[1])))
    return (X if X.has_sorted_indices else X.sorted_indices()) @ np.ones(X.shape[1])


@cache
def rounding(width: int, dtype: Any = np.float64) -> float:
    """The most that the expansion can be off, as a share of ‖x − o‖² + ‖p − o‖².

    A sum of d + 2 products loses (d + 2)·ε/2 of the sum of their sizes (Higham, Accuracy and
    Stability of Numerical Algorithms, 3.1), which is at most twice those norms. The rest allows for
    rounding the coordinates and the norms themselves.
    """
    return (1.5 * width + 8) * float(np.finfo(dtype).eps)


def reach(norms: Array, width: int) -> tuple[float, Array]:
    """a and b, for queries of these `norms` ‖x − o‖². A point whose estimate is above a·s + b is
    surely farther from the query than one whose estimate is s."""
    a = 1 + 8 * rounding(width) + 2 * ANGLE_ROUNDING
    return a, (1 + a) * 3 * rounding(width) * norms + 1e-300


class Points:
    """m points of any storage, prepared once on the host to be measured against many blocks.

    The `origin` is by default a typical one of them. For dense points and sparse blocks, give the
    blocks' own origin, which keeps them sparse.
    """

    def __init__(self, points: Matrix, origin: Array = None) -> None:
        points = points.to_host()
        self.origin = typical_row(points) if origin is None else origin
        self.centred = points.minus(self.origin)
        self.norms = squared_norms(self.centred)  # (m,)
        self._sent = Copies()  # of the columns

    @cached_property
    def _columns(self) -> Any:
        """The centred points as the columns of a (d, m) array, sparse only where that pays."""
        P = self.centred
        if P.shape[0] * P.shape[1] > SPARSEST_DENSE * P.entries:
            return P.to_csr().T.tocsr()
        return np.ascontiguousarray(P.to_dense().T)

    def products(self, Z: Matrix) -> Array:
        """(n, m): z·(p − origin), beside Z. With a zero origin, the plain inner products."""
        columns = self._columns
        if Z.xp is not np:
            return Z @ self._sent.on(Z.to_dense(), lambda: Z.beside(self.centred.to_dense().T))
        if isinstance(columns, np.ndarray):
            return Z @ columns
        if isinstance(Z, Dense):
            return as_float(Z.values) @ columns
        return (Z.to_csr() @ columns).toarray()

    def measure(self, X: Matrix) -> tuple[Array, Array]:
        """(n, m) ‖x − p‖² as rounded, perhaps below zero; and (n,) ‖x − origin‖², to bound that."""
        Z = X.minus(self.origin)
        norms, squares = squared_norms(Z), self.products(Z)
        squares *= -2
        squares += norms[:, None]
        squares += X.beside(self.norms)
        return squares, norms
