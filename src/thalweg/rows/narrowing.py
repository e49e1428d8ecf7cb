"""Some of the columns, for a fit in which the others have no part."""

import numpy as np

from thalweg.rows.arrays import Array, as_float, take_rows
from thalweg.rows.base import Rows
from thalweg.rows.block import Block
from thalweg.rows.dense import Dense
from thalweg.rows.matrix import Matrix
from thalweg.rows.memory import MemoryRows, rows_of
from thalweg.rows.sparse import Sparse, csr_view

NARROWEST, FULLEST = 1024, 0.6  # columns, and the share of them in use, that repay narrowing
MOST_PER_COLUMN = 10  # entries; with more, a fit's time hardly depends on the width


def only(X: Matrix, columns: Array) -> Matrix:
    """A copy of X[:, columns], for sorted columns."""
    if isinstance(X, Dense):
        return Dense(take_rows(X.values.T, columns).T)
    return Sparse(X.to_csr()[:, columns])


class Occupied:
    """Sparse `rows` without their empty columns, which are most of those that hashing makes.

    They stay as they are if that is not `wanted`, or would leave under `fewest` columns.
    """

    def __init__(self, rows: Rows, wanted: bool = True, fewest: int = 1) -> None:
        self.rows, self.width, self.columns = rows, rows.width, None
        if not (wanted and isinstance(rows, MemoryRows) and isinstance(X := rows.block.X, Sparse)):
            return
        if rows.width < max(NARROWEST, X.entries / MOST_PER_COLUMN):
            return
        used, csr = np.zeros(rows.width, bool), X.values
        used[csr.indices] = True
        if not fewest <= np.count_nonzero(used) <= FULLEST * rows.width:
            return
        # An error about a value must name its column as the user numbers it.
        if not 1e-200 < np.vdot(data := as_float(csr.data), data) < 1e200:
            return
        self.columns, places = np.flatnonzero(used), np.empty(rows.width, csr.indices.dtype)
        places[self.columns] = np.arange(len(self.columns))
        csr = csr_view(
            csr.data, places.take(csr.indices), csr.indptr, (rows.count, len(self.columns))
        )
        self.rows = rows_of(Block(Sparse(csr), rows.block.y, rows.block.weight))

    def narrowed(self, A: Array) -> Array:
        """A, whose last axis runs over the columns, without the empty ones."""
        return A if self.columns is None else A[..., self.columns]

    def widened(self, A: Array) -> Array:
        """The reverse, with zeros for them, in the same order of memory."""
        if self.columns is None:
            return A
        wide = np.zeros((*A.shape[:-1], self.width), order="F" if A.flags.fnc else "C")
        wide[..., self.columns] = A
        return wide
