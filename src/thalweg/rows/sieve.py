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

    @cached_property
    def _points(self) -> Points:
        return Points(self.X)

    @cached_property
    def _by_column(self) -> tuple[Any, Array]:
        """The centred sparse rows, listed by column; and the sum of each one's sizes."""
        centred = self._points.centred.to_csr()
        return centred.T.tocsr(), abs(centred).sum(axis=1)

    def nearest(self, Q: Matrix, k: int) -> tuple[Array, Array]:
        """(n, k) costs and row numbers on the host, nearest first. Holds n × rows estimates."""
        xp, (n, d) = Q.xp, Q.shape
        estimates, norms = self._points.measure(Q) if self.p == 2 else self._absolute(Q)
        ranked = np.partition(estimates, k - 1, axis=1) if xp is np else xp.sort(estimates, axis=1)
        slack = 3 * rounding(d) * norms + 1e-300
        limit = (ranked[:, k - 1] + slack) * (1 + 8 * rounding(d)) + slack
        passed = xp.nonzero(xp.reshape(~(estimates > limit[:, None]), (-1,)))[0]
        i, j = np.divmod(to_host(passed), self.X.shape[0])
        costs = pair_costs(Q.to_host(), i, self.X, j, self.p)
        firsts = np.searchsorted(i, np.arange(n))[:, None]
        if len(i) == n * k:  # no query has a row to spare
            chosen = firsts + np.argsort(costs.reshape(n, k), axis=1, kind="stable")
        else:
            chosen = np.lexsort((costs, i))[firsts + np.arange(k)]
        return costs[chosen], j[chosen]

    def _absolute(self, Q: Matrix) -> tuple[Array, Array]:
        """(n, m) estimates of Σ|x − q|; and (n,) norms, which bound their rounding."""
        xp, (n, d), m = Q.xp, Q.shape, self.X.shape[0]
        if isinstance(Q, Dense):
            queries, X = as_float(Q.values)[:, None, :], self.X.to_dense()
            step = (STRIP if xp is np else 256 * STRIP) // (n * d) + 1
            strips = (as_float(Q.beside(X[j : j + step])) for j in range(0, m, step))
            sums = [xp.sum(xp.abs(queries - strip), axis=2) for strip in strips]
            return xp.concat(sums, axis=1), Q.beside(np.zeros(n))
        # Σ|x| + Σ|q| is right but for the columns that both use.
        (columns, sizes), Z = self._by_column, Q.minus(self._points.origin).to_csr()
        norms = abs(Z).sum(axis=1)
        estimates = norms[:, None] + sizes
        for i in range(n):
            stored = slice(Z.indptr[i], Z.indptr[i + 1])
            shared = columns[Z.indices[stored]]
            x, q = shared.data, Z.data[stored].repeat(np.diff(shared.indptr))
            estimates[i] -= np.bincount(shared.indices, abs(x) + abs(q) - abs(x - q), m)
        return estimates, norms
