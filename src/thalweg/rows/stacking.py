"""Putting pieces of rows together into one."""

import threading
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from thalweg.rows.arrays import Array, namespace
from thalweg.rows.block import Block
from thalweg.rows.coded import Coded
from thalweg.rows.dense import Dense
from thalweg.rows.matrix import Matrix
from thalweg.rows.sparse import Sparse


def weighty(block: Block) -> list[Block]:
    """The rows that have weight, on the host, in a list that a fold can add to."""
    block = block.to_host()
    return [block if block.weight is None else block[np.flatnonzero(block.weight)]]


def stacked(blocks: list[Block]) -> Block:
    """One block, dense or else sparse, of rows in any storage, with their weights spelt out."""
    dense = all(isinstance(block.X, Dense) for block in blocks)
    return concatenated(
        [Block(b.X if dense else Sparse(b.X.to_csr()), b.y, b.weights()) for b in blocks]
    )


def concatenated(blocks: Iterable[Block], count: int | None = None) -> Block:
    """One block of these `count` rows, stored as they are. Each block is let go once copied."""
    if count is None:
        blocks = [block for block in blocks if len(block)] or list(blocks)[:1]
        count = sum(map(len, blocks))
    wholes: list[Array] = []
    sparse, start = [], 0
    for block in blocks:
        X = block.X
        values, codes, words = _storage(X)
        arrays = [values, codes, block.y, block.weight]
        wholes = wholes or [
            None if a is None else np.empty((count, *a.shape[1:]), a.dtype) for a in arrays
        ]
        for j, array in enumerate(arrays):
            if array is not None:
                with np.errstate(invalid="ignore"):  # rows not yet written may hold any bits
                    wholes[j] = wholes[j].astype(np.result_type(wholes[j], array), copy=False)
                wholes[j][start : start + len(block)] = array
        sparse += [words.values] if words else []
        start += len(block)
    values, codes, y, weight = wholes
    if sparse:
        from scipy.sparse import vstack

        words = Sparse(vstack(sparse, format="csr"))
    if isinstance(X, Coded):
        return Block(Coded(Dense(values), codes, X.levels, words), y, weight)
    return Block(words or Dense(values), y, weight)


def _storage(X: Matrix) -> tuple[Array, Array, Sparse | None]:
    """Its dense numbers, its codes and its sparse columns, each of which it may lack."""
    if isinstance(X, Coded):
        return X.numbers.values, X.codes, X.words
    return (None, None, X) if isinstance(X, Sparse) else (X.to_dense(), None, None)


def as_large(block: Block) -> Block:
    """The block as one of many, which together are worth loading compiled kernels for."""
    X = block.X
    if isinstance(X, Coded):
        X = Coded(Dense(X.numbers.values, True), X.codes, X.levels, X.words)
    elif type(X) is Dense or isinstance(X, Sparse):
        X = type(X)(X.values, True)
    return replace(block, X=X)


def with_column(X: Matrix, column: Array) -> Dense | Sparse:
    if isinstance(X, Dense):
        return Dense(np.column_stack([X.values, column]))
    from scipy.sparse import hstack

    return Sparse(hstack([X.to_csr(), Dense(column[:, None]).to_csr()], format="csr"))


class Stack:
    """An array, or a tuple of arrays, of `count` rows that threads fill piece by piece."""

    def __init__(self, count: int) -> None:
        self.count, self.lock = count, threading.Lock()
        self.whole: Any = None

    def put(self, start: int, piece: Any) -> None:
        several = isinstance(piece, tuple)
        with self.lock:
            if self.whole is None:
                self.whole = tuple(map(self._empty, piece)) if several else self._empty(piece)
        for whole, part in (
            zip(self.whole, piece, strict=True) if several else [(self.whole, piece)]
        ):
            whole[start : start + part.shape[0], ...] = part

    def _empty(self, piece: Array) -> Array:
        shape = (self.count, *piece.shape[1:])
        return namespace(piece).empty(shape, dtype=piece.dtype, device=piece.device)
