"""The part of naive Bayes for columns that each hold one of several levels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from thalweg.models.bayes.likelihoods import Counts
from thalweg.rows import Array, Block, Dense, Matrix, Sparse
from thalweg.rows.arrays import to_host
from thalweg.rows.classes import class_sums, class_totals
from thalweg.rows.sparse import csr_view

GATHERED = 2**16  # log probabilities that are looked up at a time, which stay in the cache


@dataclass(frozen=True, eq=False)
class Categories(Counts):
    """Column j holds a code from 0 to levels[j] − 1. Any other code is no evidence.

    `counts` has a column for each level, those of the first category first.
    """

    levels: Array  # (d,), each at least 1

    @classmethod
    def of(cls, block: Block, k: int, levels: Array, alpha: float) -> Self:
        total, cells = class_totals(block, k), _cells(block.X, levels)
        if isinstance(cells, Sparse):
            counts = class_sums(replace(block, X=cells), k)
            # Sparse rows do not store level 0. It has whatever the other levels leave.
            others = np.add.reduceat(counts[:, :-1], _starts(levels), axis=1)
            counts[:, _starts(levels)] += np.maximum(total[:, None] - others, 0)
        elif (xp := block.X.xp) is not np and block.weight is None:  # count them where they are
            places, times = to_host(tuple(xp.unique_counts(cells * k + block.y[:, None])))
            counts = np.bincount(places, times, (levels.sum() + 1) * k).reshape(-1, k).T
        else:
            y, weight = to_host((block.y, block.weight))
            weight = None if weight is None else weight.repeat(len(levels))
            places = (to_host(cells) * k + y[:, None]).ravel()
            counts = np.bincount(places, weight, (levels.sum() + 1) * k).reshape(-1, k).T
        return cls(total, counts[:, :-1].astype(float), alpha, levels)

    def widened(self, levels: Array) -> Self:
        """The same counts, with room for more levels."""
        counts = np.zeros((len(self.total), levels.sum()))
        moved = (_starts(levels) - _starts(self.levels)).repeat(self.levels)
        counts[:, np.arange(len(moved)) + moved] = self.counts
        return replace(self, counts=counts, levels=levels)

    def by_column(self, values: Array) -> list[Array]:
        """An array like `counts`, cut into a (k, levels) piece for each column."""
        return np.split(values, _starts(self.levels)[1:], axis=1)

    @cached_property
    def log_probability(self) -> Array:
        smoothed = self.counts + self.alpha
        seen = np.add.reduceat(smoothed, _starts(self.levels), axis=1)
        return np.log(smoothed) - np.log(seen).repeat(self.levels, axis=1)

    @cached_property
    def _table(self) -> Array:
        """A row for each cell."""
        return np.vstack([self.log_probability.T, np.zeros(len(self.total))]).copy()

    @cached_property
    def _from_zero(self) -> tuple[Array, Array]:
        """The log probability of level 0 in each column, and its sum."""
        zero = self._table[_starts(self.levels)]
        return zero, zero.sum(axis=0)

    def log_likelihood(self, X: Matrix) -> Array:
        cells, xp, (n, d), k = _cells(X, self.levels), X.xp, X.shape, len(self.total)
        if isinstance(cells, Sparse):  # each stored entry takes the place of a level 0
            zero, all_zero = self._from_zero
            csr = X.to_csr()
            stored = Sparse(csr_view(cells.values.data, csr.indices, csr.indptr, X.shape))
            return cells.affine(self._table, all_zero) - stored @ zero
        table, step = X.beside(self._table), max(GATHERED // (n * k), 1)
        scores = xp.zeros((n, k), dtype=xp.float64, device=cells.device)
        for j in range(0, d, step):
            found = xp.take(table, xp.reshape(cells[:, j : min(j + step, d)].T, (-1,)), axis=0)
            scores += found if step == 1 else xp.sum(xp.reshape(found, (-1, n, k)), axis=0)
        return scores


def _starts(levels: Array) -> Array:
    return levels.cumsum() - levels


def _cells(X: Matrix, levels: Array) -> Array:
    """Each code's place among all the levels, with one more place for unknown codes.

    For dense codes these are indices; for sparse ones, a matrix with a 1 at each stored place.
    """
    starts, unknown, xp = _starts(levels), int(levels.sum()), X.xp

    def place(codes: Array, starts: Array, levels: Array) -> Array:
        if xp.isdtype(codes.dtype, "real floating"):
            codes = xp.minimum(codes, 2.0**62)  # more would overflow
        codes = xp.astype(codes, xp.int64, copy=False)
        return xp.where((codes >= 0) & (codes < levels), codes + starts, unknown)

    if isinstance(X, Dense):
        return place(X.values, X.beside(starts), X.beside(levels))
    csr = X.to_csr()
    cells = place(csr.data, starts[csr.indices], levels[csr.indices])
    return Sparse(csr_view(np.ones(len(cells)), cells, csr.indptr, (X.shape[0], unknown + 1)))
