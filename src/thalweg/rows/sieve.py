"""Exact nearest rows in array code, for any storage and device.

A float64 estimate of each cost Σ|x − q|ᵖ rules out nearly every row, by the bound that
`kernels.screen` derives. The rest are measured by direct differences.
"""

from functools import cached_property
from typing import Any

import numpy as np

from thalweg.rows.arrays import Array, as_float, to_host
from thalweg.rows.dense import Dense
from thalweg.rows.distances import Points, rounding
from thalweg.rows.matrix import Matrix

STRIP = 2**18  # differences held at a time


def row_sums(X: Array) -> Array:
    """Each row's sum from left to right, which gives the same bits dense, sparse or compiled."""
    if isinstance(X, np.ndarray):
        return np.add.accumulate(X, axis=1)[:, -1]
    return X.sorted_indices() @ np.ones(X.shape[1])


def pair_costs(Q: Matrix, i: Array, X: Matrix, j: Array, p: int) -> Array:
    """Σ|Q[i] − X[j]|ᵖ for each pair of indices, by direct differences, on the host."""
    dense = isinstance(Q, Dense) and isinstance(X, Dense)
    A, B = (M.to_dense() if dense else M.to_csr() for M in (Q, X))
    step = STRIP // (Q.entries // Q.shape[0] + X.entries // X.shape[0] + 1) + 1
    costs = np.empty(len(i))
    for start in range(0, len(i), step):
        some = slice(start, start + step)
        gaps = A[i[some]].astype(float, copy=False) - B[j[some]]
        costs[some] = row_sums(gaps * gaps if p == 2 else abs(gaps))
    return costs


class Sieve:
    """The rows X, dense or sparse, on the host. Queries are stored alike, on any device."""

    def __init__(self, X: Matrix, p: int) -> None:
        self.X, self.p = X, p
        self.compiled = False  # whether sparse rows are worth loading the compiler for

    @cached_property
    def _points(self) -> Points:
        return Points(self.X)

    @cached_property
    def _by_column(self) -> tuple[Any, Array]:
        """The centred sparse rows, listed by column; and each one's Σ|x|ᵖ."""
        centred = self._points.centred.to_csr()
        return centred.T.tocsr(), self._norms(centred)

    def nearest(self, Q: Matrix, k: int) -> tuple[Array, Array]:
        """(n, k) costs and row numbers on the host, nearest first. Holds n × rows estimates."""
        xp, (n, d) = Q.xp, Q.shape
        estimates, kth, norms = self._estimates(Q, k)
        slack = 3 * rounding(d) * norms + 1e-300
        limit = (kth + slack) * (1 + 8 * rounding(d)) + slack
        passed = xp.nonzero(xp.reshape(~(estimates > limit[:, None]), (-1,)))[0]
        i, j = np.divmod(to_host(passed), self.X.shape[0])
        costs = pair_costs(Q.to_host(), i, self.X, j, self.p)
        firsts = np.searchsorted(i, np.arange(n))[:, None]
        if len(i) == n * k:  # no query has a row to spare
            chosen = firsts + np.argsort(costs.reshape(n, k), axis=1, kind="stable")
        else:
            chosen = np.lexsort((costs, i))[firsts + np.arange(k)]
        return costs[chosen], j[chosen]

    def _norms(self, Z: Any) -> Array:
        return abs(Z).power(self.p) @ np.ones(Z.shape[1])

    def _estimates(self, Q: Matrix, k: int) -> tuple[Array, Array, Array]:
        """(n, m) estimates; one at or above each query's k-th least; the norms that bound them."""
        xp, n = Q.xp, Q.shape[0]
        if isinstance(Q, Dense) and (self.p == 1 or n == 1):  # one query repays no preparation
            estimates, norms = self._direct(Q), Q.beside(np.zeros(n))
        elif self.p == 2 and not self.compiled:
            estimates, norms = self._points.measure(Q)
        else:
            Z = Q.minus(self._points.origin).to_csr()
            norms = self._norms(Z)
            if self.compiled:
                from thalweg.kernels.postings import estimate

                return *estimate(Z, norms, *self._by_column, self.p, k), norms
            estimates = self._absolute(Z, norms)
        if xp is np:
            return estimates, np.partition(estimates, k - 1, axis=1)[:, k - 1], norms
        # A device would have to sort every estimate. The least of each of some groups will do.
        m = estimates.shape[1]
        groups = min(32 * k, m)
        least = xp.min(xp.reshape(estimates[:, : m - m % groups], (n, -1, groups)), axis=1)
        return estimates, xp.sort(least, axis=1)[:, k - 1], norms

    def _direct(self, Q: Dense) -> Array:
        xp, queries, X = Q.xp, as_float(Q.values)[:, None, :], self.X.to_dense()
        step, sums = (STRIP // 4 if xp is np else 256 * STRIP) // Q.entries + 1, []
        for j in range(0, len(X), step):
            gaps = queries - as_float(Q.beside(X[j : j + step]))
            sums.append(
                xp.vecdot(gaps, gaps)
                if self.p == 2
                else xp.abs(gaps) @ Q.beside(np.ones(X.shape[1]))
            )
        return xp.concat(sums, axis=1)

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
