"""Rows gathered on the host, for a solver that must hold them all."""

import numpy as np

from thalweg.rows.arrays import Array
from thalweg.rows.block import Block
from thalweg.rows.dense import Dense
from thalweg.rows.matrix import Matrix
from thalweg.rows.sparse import Sparse


def weighty(block: Block) -> list[Block]:
    """The rows that have weight, on the host, in a list that a fold can add to."""
    block = block.to_host()
    return [block if block.weight is None else block[np.flatnonzero(block.weight)]]


def stacked(blocks: list[Block]) -> Block:
    """One block of all these rows, with their weights spelt out."""
    y = np.concatenate([block.y for block in blocks])
    weight = np.concatenate([block.weights() for block in blocks])
    if all(isinstance(block.X, Dense) for block in blocks):
        return Block(Dense(np.concatenate([block.X.to_dense() for block in blocks])), y, weight)
    from scipy.sparse import vstack

    return Block(Sparse(vstack([block.X.to_csr() for block in blocks], format="csr")), y, weight)


def with_column(X: Matrix, column: Array) -> Dense | Sparse:
    if isinstance(X, Dense):
        return Dense(np.column_stack([X.values, column]))
    from scipy.sparse import hstack

    return Sparse(hstack([X.to_csr(), Dense(column[:, None]).to_csr()], format="csr"))
