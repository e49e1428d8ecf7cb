"""Exact nearest rows in array code, for any storage and device.

A float64 estimate of each cost Σ|x − q|ᵖ rules out nearly every row, by the bound that
`kernels.screen` derives. The rest are measured by direct differences. For many queries among sparse
rows, `kernels.postings` takes the same two steps.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from thalweg.rows.arrays import Array, Copies, as_float
from thalweg.rows.dense import Dense
from thalweg.rows.distances import ANGLE_ROUNDING, Points, reach, rounding, row_sums
from thalweg.rows.matrix import Matrix
from thalweg.rows.shortlist import Shortlist
from thalweg.rows.sparse import csr_view

if TYPE_CHECKING:
    from thalweg.kernels.postings import Postings

STRIP = 2**18  # differences held at a time


def pair_costs(Q: Matrix, i: Array, X: Matrix, j: Array, p: int) -> Array:
    """Σ|Q[i] − X[j]|ᵖ for each pair of indices, by direct differences, on the host."""
    dense = isinstance(Q, Dense) and isinstance(X, Dense)
    A, B = (M.to_dense() if dense else M.to_csr() for M in (Q, X))
    step = STRIP // (Q.entries // Q.shape[0] + X.entries // X.shape[0] + 1) + 1
    costs = np.empty(len(i))
    for start in range(0, len(i), step):
        some = slice(start, start + step)
        gaps = A[i[some]].astype(float, copy=False) - B[j[some]]
        stored = gaps if dense else gaps.data
        (np.square if p == 2 else np.abs)(stored, out=stored)
        costs[some] = row_sums(gaps)
    return costs


class Sieve:
    """The rows X, dense or sparse, on the host. Queries are stored alike, on any device."""

    def __init__(self, X: Matrix, p: int) -> None:
        self.X, self.p = X, p
        self.postings: Postings | None = None
        self._shortlists = Copies()

    @cached_property
    def _points(self) -> Points:
        return Points(self.X)

    @cached_property
    def _by_column(self) -> tuple[Any, Array]:
        """The centred sparse rows, listed by column; and each one's Σ|x|ᵖ."""
        centred = self._points.centred.to_csr()
        return centred.T.tocsr(), self._norms(centred)

    def compile(self) -> None:
        """Search sparse rows by a compiled loop from now on."""
        from thalweg.kernels.postings import Postings

        self.postings = self.postings or Postings(self.X.to_csr(), *self._by_column, self.p)

    def nearest(self, Q: Matrix, k: int, spare: int = 0) -> tuple[Array, Array]:
        """Costs and row numbers, laid out as in `Index.nearest`. Holds n × rows estimates."""
        (n, d), X = Q.shape, self.X
        if self.postings:
            Z, norms = self._centred(Q)
            bound = 1 + 8 * rounding(d) + 2 * ANGLE_ROUNDING, reach(0, norms, d)
            return self.postings.nearest(Q.to_csr(), Z, norms, bound, k, spare)
        k += spare
        if isinstance(Q, Dense) and isinstance(X, Dense) and Q.xp is not np:
            shortlist = self._shortlists.on(Q.values, lambda: Shortlist(X, self.p, Q.values))
            i, j, costs = shortlist(Q, k)
        else:
            estimates, kth, norms = self._estimates(Q, k)
            passed = np.flatnonzero(~(estimates > reach(kth, norms, d)[:, None]))
            i, j = np.divmod(passed, X.shape[0])
            costs = pair_costs(Q, i, X, j, self.p)
        firsts = np.searchsorted(i, np.arange(n))[:, None]
        if len(i) == n * k:  # no query has a row to spare
            chosen = firsts + np.argsort(costs.reshape(n, k), axis=1, kind="stable")
        else:
            chosen = np.lexsort((costs, i))[firsts + np.arange(k)]
        return costs[chosen], j[chosen]

    def _norms(self, Z: Any) -> Array:
        return csr_view(abs(Z.data) ** self.p, Z.indices, Z.indptr, Z.shape) @ np.ones(Z.shape[1])

    def _centred(self, Q: Matrix) -> tuple[Any, Array]:
        Z = Q.minus(self._points.origin).to_csr()
        return Z, self._norms(Z)

    def _estimates(self, Q: Matrix, k: int) -> tuple[Array, Array, Array]:
        """(n, m) estimates; one at or above each query's k-th least; the norms that bound them."""
        n = Q.shape[0]
        if isinstance(Q, Dense) and (self.p == 1 or n == 1):  # one query repays no preparation
            estimates, norms = self._direct(Q), np.zeros(n)
        elif self.p == 2:
            estimates, norms = self._points.measure(Q)
        else:
            Z, norms = self._centred(Q)
            estimates = self._absolute(Z, norms)
        return estimates, np.partition(estimates, k - 1, axis=1)[:, k - 1], norms

    def _direct(self, Q: Dense) -> Array:
        queries, X = as_float(Q.values)[:, None, :], self.X.to_dense()
        step, sums = STRIP // 4 // Q.entries + 1, []
        for j in range(0, len(X), step):
            gaps = queries - as_float(X[j : j + step])
            sums.append(np.vecdot(gaps, gaps) if self.p == 2 else abs(gaps) @ np.ones(X.shape[1]))
        return np.concatenate(sums, axis=1)

    def _absolute(self, Z: Any, norms: Array) -> Array:
        """Σ|x| + Σ|z| is Σ|x − z| but for the columns that both use."""
        columns, sizes = self._by_column
        estimates = norms[:, None] + sizes
        for i, row in enumerate(estimates):
            stored = slice(Z.indptr[i], Z.indptr[i + 1])
            shared = columns[Z.indices[stored]]
            x, z = shared.data, Z.data[stored].repeat(np.diff(shared.indptr))
            row -= np.bincount(shared.indices, abs(x) + abs(z) - abs(x - z), len(row))
        return estimates
