"""A copy of some of the columns, for a fit in which the others have no part."""

from thalweg.rows.arrays import Array, take_rows
from thalweg.rows.base import Rows
from thalweg.rows.block import Block
from thalweg.rows.dense import Dense
from thalweg.rows.matrix import Matrix
from thalweg.rows.memory import MemoryRows
from thalweg.rows.sparse import Sparse


def only(X: Matrix, columns: Array) -> Matrix:
    """X[:, columns], for sorted columns."""
    if isinstance(X, Dense):
        return Dense(take_rows(X.values.T, columns).T)
    return Sparse(X.to_csr()[:, columns])


def narrowed(rows: Rows, columns: Array) -> MemoryRows:
    block = rows.gather()
    return MemoryRows(Block(only(block.X, columns), block.y, block.weight), finite=True)
