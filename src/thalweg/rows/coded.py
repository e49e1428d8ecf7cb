"""Storage for a table: dense numbers, category codes and sparse words."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from thalweg.rows.arrays import Array, take_rows
from thalweg.rows.categories import OneHot
from thalweg.rows.dense import LARGE, Dense
from thalweg.rows.matrix import Matrix
from thalweg.rows.sparse import Sparse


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
        if numbers.entries + codes.size >= LARGE and not numbers.large:
            self.numbers = Dense(numbers.values, large=True)  # which tiles will inherit

    @cached_property
    def hot(self) -> OneHot:
        return OneHot(self.codes, self.levels, self.numbers.large)

    @cached_property
    def sparse(self) -> Sparse:
        """The columns after the numbers."""
        if self.words is None:
            return Sparse(self.hot.to_csr())
        if not self.levels:
            return self.words
        from scipy.sparse import hstack

        return Sparse(hstack([self.hot.to_csr(), self.words.values], format="csr"))

    @property
    def largest_category(self) -> slice:
        """Its columns."""
        j = int(np.argmax(self.levels))
        return slice(*(self._split + self.hot.first[j : j + 2]).tolist())

    @property
    def entries(self) -> int:
        return self.numbers.entries + self.codes.size + (self.words.entries if self.words else 0)

    def __getitem__(self, rows: slice | Array) -> "Coded":
        words = self.words[rows] if self.words else None
        return Coded(self.numbers[rows], take_rows(self.codes, rows), self.levels, words)

    def __matmul__(self, v: Array) -> Array:
        words = self._split + self.hot.width
        z = self.numbers @ v[: self._split]
        if self.levels:
            z += self.hot @ v[self._split : words]
        if self.words:
            z += self.words @ v[words:]
        return z

    def tdot(self, v: Array) -> Array:
        return np.concatenate([p.tdot(v) for p in (self.numbers, self.hot, self.words) if p])

    def gram(
        self, weight: Array = None, origin: Array = None, extra: Sequence[Array] = ()
    ) -> Array:
        if self.shape[1] == self._split:
            return self.numbers.gram(weight, origin, extra)
        p, (n, d), large = self._split, self.shape, self.numbers.large
        origin = np.zeros(d) if origin is None else origin
        if origin[p:].any():
            return self.minus(origin).gram(weight, None, extra)
        # The kernels go along a row, and NumPy along a column.
        full = np.empty((n, p + len(extra)), order="C" if large else "F")
        np.subtract(self.numbers.values, origin[:p], out=full[:, :p])
        for j, column in enumerate(extra, p):
            full[:, j] = column
        weighted = full if weight is None else full * weight[:, None]
        rest = self.sparse if self.words else self.hot
        cross = rest.tdot(weighted)
        gram, dense = np.empty((d + len(extra),) * 2), np.r_[:p, d : d + len(extra)]
        gram[np.ix_(dense, dense)] = (  # `@` would hold the GIL, its result being small
            Dense(full, True).gram(weight) if large and p else full.T.dot(weighted)
        )
        gram[p:d, dense], gram[dense, p:d], gram[p:d, p:d] = cross, cross.T, rest.gram(weight)
        return gram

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
        return np.hstack([p.to_dense() for p in (self.numbers, self.hot, self.words) if p])

    def to_csr(self) -> Any:
        from scipy.sparse import hstack

        return hstack([self.numbers.to_csr(), self.sparse.values], format="csr")
