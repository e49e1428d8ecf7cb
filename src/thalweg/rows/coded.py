"""Storage for a table: dense numbers, category codes and sparse words."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from thalweg.rows.arrays import Array, as_float, take_rows
from thalweg.rows.dense import Dense
from thalweg.rows.matrix import Matrix
from thalweg.rows.sparse import Sparse, csr_view


class Coded(Matrix):
    """A table's columns in the order [numbers, one-hot categories, words].

    Category j has `levels[j]` columns and is stored as `codes[:, j]`, the index of its 1, or −1
    for a row of zeros.
    """

    def __init__(
        self, numbers: Dense, codes: Array, levels: Sequence[int], words: Sparse | None = None
    ) -> None:
        self.numbers, self.codes, self.levels, self.words = numbers, codes, tuple(levels), words
        n, self._split = numbers.shape
        self.shape = n, self._split + sum(levels) + (words.shape[1] if words else 0)

    @cached_property
    def sparse(self) -> Sparse:
        """The columns after the numbers."""
        n, categories = self.codes.shape
        first = np.cumsum([0, *self.levels[:-1]], dtype=np.int32)[:categories]
        indices = (np.maximum(self.codes, 0) + first).astype(np.int32, copy=False).ravel()
        ones = as_float(self.codes >= 0).ravel()
        hot = csr_view(ones, indices, np.arange(n + 1) * categories, (n, sum(self.levels)))
        if self.words is None:
            return Sparse(hot)
        from scipy.sparse import hstack

        return Sparse(hstack([hot, self.words.values], format="csr")) if categories else self.words

    @property
    def entries(self) -> int:
        return self.numbers.entries + self.codes.size + (self.words.entries if self.words else 0)

    def __getitem__(self, rows: slice | Array) -> "Coded":
        words = self.words[rows] if self.words else None
        return Coded(self.numbers[rows], take_rows(self.codes, rows), self.levels, words)

    def __matmul__(self, v: Array) -> Array:
        return self.numbers @ v[: self._split] + self.sparse @ v[self._split :]

    def tdot(self, v: Array) -> Array:
        return np.concatenate([self.numbers.tdot(v), self.sparse.tdot(v)])

    def gram(
        self, weight: Array = None, origin: Array = None, extra: Sequence[Array] = ()
    ) -> Array:
        X = self if origin is None else self.minus(origin)
        p, d = self._split, self.shape[1]
        full = np.column_stack([X.numbers.values, *extra])
        cross = X.sparse.tdot(full if weight is None else full * weight[:, None])
        gram = np.block([[Dense(full).gram(weight), cross.T], [cross, X.sparse.gram(weight)]])
        order = np.r_[:p, p + len(extra) : d + len(extra), p : p + len(extra)]
        return gram[np.ix_(order, order)]

    def _with(self, numbers: Dense, rest: Sparse) -> "Coded":
        return Coded(numbers, self.codes[:, :0], (), rest)

    def minus(self, origin: Array) -> "Coded":
        numbers, rest = self.numbers.minus(origin[: self._split]), origin[self._split :]
        if rest.any():
            return self._with(numbers, self.sparse.minus(rest))
        return Coded(numbers, self.codes, self.levels, self.words)

    def squared(self) -> "Coded":
        words = self.words.squared() if self.words else None
        return Coded(self.numbers.squared(), self.codes, self.levels, words)

    def median(self) -> Array:
        return np.concatenate([self.numbers.median(), np.zeros(self.shape[1] - self._split)])

    def first_nonfinite(self) -> tuple[int, int, float] | None:
        return self.numbers.first_nonfinite()  # codes and counts of words are finite

    def to_dense(self) -> Array:
        return np.hstack([self.numbers.values, self.sparse.to_dense()])

    def to_csr(self) -> Any:
        from scipy.sparse import hstack

        return hstack([self.numbers.to_csr(), self.sparse.values], format="csr")
