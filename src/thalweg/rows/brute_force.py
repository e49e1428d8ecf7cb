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
from thalweg.rows.distances import Points, reach, row_sums
from thalweg.rows.matrix import Matrix
from thalweg.rows.shortlist import Shortlist
from thalweg.rows.sparse import csr_view

if TYPE_CHECKING:
    from thalweg.kernels.postings import Postings

STRIP = 2**18  # differences held at a time
FAR = np.finfo(float).max  # unlike infinity, it can be multiplied by a vote of zero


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


def _stand_ins(n: int, places: int) -> tuple[Array, Array]:
    """Costs and row numbers for places that no row has taken."""
    return np.full((n, places), FAR), np.zeros((n, places), np.intp)


def _ranked(i: Array, j: Array, costs: Array, n: int, k: int, spare: int) -> tuple[Array, Array]:
    """Each query's nearest rows, from pairs of a query i and a row j that come in order."""
    least, rows = _stand_ins(n, k + spare)
    if len(i) == n * k:  # nothing ties with any k-th row, and many short sorts are quicker
        order = costs.reshape(n, k).argsort(axis=1, kind="stable") + k * np.arange(n)[:, None]
        least[:, :k], rows[:, :k] = costs[order], j[order]
        return least, rows
    order, place = np.lexsort((costs, i)), np.arange(len(i)) - i.searchsorted(np.arange(n))[i]
    kept = place < k + spare
    least[i[kept], place[kept]], rows[i[kept], place[kept]] = costs[order[kept]], j[order[kept]]
    return least, rows


class Sieve:
    """The rows X, dense or sparse, on the host. Queries are stored alike, on any device."""

    def __init__(self, X: Matrix, p: int) -> None:
        self.X, self.p = X, p
        self.postings: Postings | None = None
        self._shortlists = Copies()

    @cached_property
    def _points(self) -> Points:
        return Points(self.X)

    def compile(self) -> None:
        """Search sparse rows by a compiled loop from now on."""
        from thalweg.kernels.postings import Postings

        if self.postings is None:
            centred, norms = self._centred(self.X)
            self.postings = Postings(self.X.to_csr(), centred.T.tocsr(), norms, self.p)

    def nearest(self, Q: Matrix, k: int, spare: int = 0) -> tuple[Array, Array]:
        """Costs and row numbers, laid out as in `Index.nearest`. Holds n × rows estimates."""
        (n, d), X = Q.shape, self.X
        if self.postings:
            Z, norms = self._centred(Q)
            ties = _stand_ins(n, spare)
            return self.postings.nearest(Q.to_csr(), Z, norms, reach(norms, d), k, ties)
        if isinstance(Q, Dense) and isinstance(X, Dense) and Q.xp is not np:
            shortlist = self._shortlists.on(Q.values, lambda: Shortlist(X, self.p, Q.values))
            i, j, costs = shortlist(Q, k)
        else:
            estimates, norms = self._estimates(Q)
            kth, (a, b) = np.partition(estimates, k - 1, axis=1)[:, k - 1], reach(norms, d)
            i, j = np.divmod(np.flatnonzero(~(estimates > (a * kth + b)[:, None])), X.shape[0])
            costs = pair_costs(Q, i, X, j, self.p)
        return _ranked(i, j, costs, n, k, spare)

    def _centred(self, X: Matrix) -> tuple[Any, Array]:
        """Sparse rows less the origin, and each one's Σ|z|ᵖ."""
        Z = X.minus(self._points.origin).to_csr()
        powers = csr_view(abs(Z.data) ** self.p, Z.indices, Z.indptr, Z.shape)
        return Z, powers @ np.ones(Z.shape[1])

    def _estimates(self, Q: Matrix) -> tuple[Array, Array]:
        """The (n, m) estimates, and the queries' norms, which bound their rounding."""
        n, m = Q.shape[0], self.X.shape[0]
        if isinstance(Q, Dense) and (self.p == 1 or n == 1):  # one query repays no preparation
            return self._direct(Q), np.zeros(n)
        if self.p == 2:
            return self._points.measure(Q)
        return np.zeros((n, m)), np.zeros(n)  # no product gives Σ|x − q|, so every row is measured

    def _direct(self, Q: Dense) -> Array:
        queries, X = as_float(Q.values)[:, None, :], self.X.to_dense()
        step, sums = STRIP // 4 // Q.entries + 1, []
        for j in range(0, len(X), step):
            gaps = queries - as_float(X[j : j + step])
            sums.append(np.vecdot(gaps, gaps) if self.p == 2 else abs(gaps) @ np.ones(X.shape[1]))
        return np.concatenate(sums, axis=1)
