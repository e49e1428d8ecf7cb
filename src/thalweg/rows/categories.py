"""The one-hot columns H of some categories, stored as the index of each category's 1."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from thalweg.rows.arrays import Array, as_float
from thalweg.rows.sparse import csr_view

MUCH_WORK = 2**23  # additions; fewer are done by NumPy sooner than the compiler can be loaded
WORTH_CROSSING = 2**15  # entries to sum


class OneHot:
    """Category c has `levels[c]` columns, and its 1 is at `codes[:, c]`; −1 is a row of zeros."""

    def __init__(self, codes: Array, levels: Sequence[int], large: bool) -> None:
        self.codes, self.levels, self.large = codes, levels, large
        self.first = np.array([0, *accumulate(levels)], dtype=np.intp)
        self.width = int(self.first[-1])

    @cached_property
    def _columns(self) -> Array:
        """The column of each 1: (categories, n). A row of zeros has it one past the last."""
        codes = np.ascontiguousarray(self.codes.T)
        return np.where(codes < 0, self.width, codes + self.first[:-1, None])

    def _compiled(self, k: int) -> bool:
        return bool(self.codes.size) and (self.large or self.codes.size * k >= MUCH_WORK)

    def _run(self, kernel: Callable[..., None], operand: Array, shape: tuple[int, int]) -> Array:
        out, operand = np.zeros(shape), np.ascontiguousarray(operand, dtype=np.float64)
        kernel(np.ascontiguousarray(self.codes, np.int32), self.first, operand, out)
        return out

    def __matmul__(self, v: Array) -> Array:
        if len(v) != self.width:
            raise ValueError(f"{len(v)} coefficients cannot multiply {self.width} columns.")
        n, k = len(self.codes), v.shape[1] if v.ndim > 1 else 1
        if self._compiled(k):
            from thalweg.kernels.codes import times

            return self._run(times, v.reshape(len(v), k), (n, k)).reshape(n, *v.shape[1:])
        padded = np.concatenate([v, np.zeros((1, *v.shape[1:]))])
        return padded.take(self._columns, axis=0).sum(axis=0)

    def tdot(self, v: Array) -> Array:
        V = v.reshape(len(v), -1)
        k = V.shape[1]
        if self._compiled(k):
            from thalweg.kernels.codes import transposed_times

            sums = self._run(transposed_times, V, (self.width, k))
        elif V.size >= WORTH_CROSSING and self.levels:
            sums = np.concatenate([each for run in self._runs() for each in self._crossed(run, V)])
        else:
            columns, sums = self._columns.ravel(), np.empty((self.width, k))
            repeated = np.empty(self.codes.shape[::-1])
            for j in range(k):
                repeated[:] = V[:, j]
                sums[:, j] = np.bincount(columns, repeated.ravel(), self.width + 1)[:-1]
        return sums.reshape(self.width, *v.shape[1:])

    def _runs(self) -> list[range]:
        """Neighbouring categories, as many at a time as have no more combinations than rows."""
        runs, combinations = [], math.inf
        for c, levels in enumerate(self.levels):
            if (combinations := combinations * (levels + 1)) > len(self.codes):
                runs.append(c)
                combinations = levels + 1
        return [range(*ends) for ends in pairwise([*runs, len(self.levels)])]

    def _crossed(self, run: range, V: Array) -> list[Array]:
        """Hᵀv for a run of categories. One pass sums v over each combination of their levels, and
        each category's sums are then a margin of that table."""
        shape, cell = [self.levels[c] + 1 for c in run], np.zeros(len(V), np.intp)
        for c, size in zip(run, shape, strict=True):
            cell = cell * size + np.maximum(self.codes[:, c], -1) + 1
        table, margins = np.array([np.bincount(cell, v, math.prod(shape)) for v in V.T]), []
        for size in shape:
            table = table.reshape(len(table), size, -1)
            margins.append((table @ np.ones(table.shape[2]))[:, 1:].T)  # `sum` is slower
            table = np.ones(size) @ table
        return margins

    def gram(self, weight: Array = None) -> Array:
        """HᵀDH: the weight of the rows that have each pair of levels."""
        (n, categories), width = self.codes.shape, self.width
        if self._compiled(categories):
            from thalweg.kernels.codes import count_pairs

            upper = self._run(count_pairs, np.ones(n) if weight is None else weight, (width, width))
        else:
            columns, upper = self._columns, np.zeros((width, width))
            for c in range(categories):
                own = upper[self.first[c] : self.first[c + 1]]
                row = np.minimum(columns[c] - self.first[c], len(own))
                cells = row * (width + 1) + columns[c:]
                size = (len(own) + 1) * (width + 1)
                weights = None if weight is None else np.tile(weight, categories - c)
                sums = np.bincount(cells.ravel(), weights, size)
                own[:] = sums.reshape(-1, width + 1)[:-1, :-1]
        for start, stop in pairwise(self.first):  # a category's own block is diagonal
            upper[stop:, start:stop] = upper[start:stop, stop:].T
        return upper

    def to_dense(self) -> Array:
        hot = np.zeros((len(self.codes), self.width + 1))
        hot[np.arange(len(hot)), self._columns] = 1
        return hot[:, :-1]

    def to_csr(self) -> Any:
        n, categories = self.codes.shape
        indices = (np.maximum(self.codes, 0) + self.first[:-1].astype(np.int32)).astype(np.int32)
        ones, starts = as_float(self.codes >= 0).ravel(), np.arange(n + 1) * categories
        return csr_view(ones, indices.ravel(), starts, (n, self.width))
