"""The nearest of some rows to each query: by a tree, a compiled screen or array code.

All three rank rows by the same direct differences, bit for bit, and equally distant rows by their
number. So the choice among them changes the time and nothing else.
"""

import sys
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from thalweg.errors import InputError
from thalweg.rows.arrays import Array, as_float
from thalweg.rows.brute_force import Sieve
from thalweg.rows.dense import Dense
from thalweg.rows.distances import SPARSEST_DENSE, rounding, row_sums, unit_scale
from thalweg.rows.matrix import Matrix
from thalweg.rows.sparse import Sparse
from thalweg.rows.threads import check_interrupt

if TYPE_CHECKING:
    from thalweg.kernels.screen import Screen
    from thalweg.kernels.tree import Tree

MOST_DENSIFIED = 2**25  # entries
WIDEST_TREE, WIDEST_SCREEN = 16, 20_000  # columns
WORTH_COMPILING = 2**23  # products; array code does fewer sooner than the compiler loads
TREE_STEP = 800  # what a tree spends on one column of a node, in the screen's time for one entry
PARALLEL = 1e-29  # the cost between directions that differ only by the rounding of their lengths
CHANGED = (
    "The array that this model was fitted on has been changed since. An array so large is not "
    "copied. Fit again, on X.copy() if X is to be reused."
)


def directions(X: Matrix, spare: int) -> Matrix:
    """The rows at length 1, between which the cosine distance is half the squared distance.

    A row of zeros points along one of two `spare` columns, at a right angle to all the others.
    """
    if isinstance(X, Dense):
        values = as_float(X.values)
        lengths = np.sqrt(row_sums(values * values))[:, None]
    else:
        lengths = np.sqrt(row_sums(X.squared().to_csr()))[:, None]
    _require_measurable(lengths)
    spares, lengths = (lengths == 0) * np.eye(2)[spare], np.where(lengths > 0, lengths, 1)
    if isinstance(X, Dense):
        return Dense(np.hstack([values / lengths, spares]))
    from scipy.sparse import csr_array, hstack

    unit = X.to_csr().astype(float)
    unit.data /= lengths.repeat(np.diff(unit.indptr))
    return Sparse(hstack([unit, csr_array(spares)], format="csr"))


def _require_measurable(costs: Array) -> None:
    if not costs.max() < np.inf:
        raise InputError("X holds numbers too large to measure distances. Use a larger unit.")


class Index:
    """The rows X under a `metric`: "euclidean", "manhattan" or "cosine"."""

    def __init__(self, X: Matrix, metric: str, algorithm: str = "auto") -> None:
        self.metric, self.algorithm, self.p = metric, algorithm, 1 if metric == "manhattan" else 2
        self.count, size = X.shape[0], X.shape[0] * X.shape[1]
        self.dense = isinstance(X, Dense) or size <= min(SPARSEST_DENSE * X.entries, MOST_DENSIFIED)
        self.X = self._stored(X, spare=0)
        self.sieve = Sieve(self.X, self.p)
        self.compiled: Screen | Tree | None = None
        self.asked = 0  # queries so far
        self.patience = WORTH_COMPILING

    def _stored(self, X: Matrix, spare: int) -> Matrix:
        if not self.dense:
            X = Sparse(X.to_csr())
        elif not isinstance(X, Dense):
            X = Dense(X.to_dense())
        if self.metric != "cosine":
            return X
        with np.errstate(over="ignore"):
            unit = directions(X.to_host(), spare)
        return unit if X.xp is np else Dense(X.beside(unit.to_dense()))

    def expect(self, queries: int) -> None:
        """Turn to compiled code once the queries so far would have repaid loading it."""
        (m, d), self.asked = self.X.shape, self.asked + queries
        work = self.asked * (self.X.entries + 32 * m) * (1 if self.p == 2 else 8)
        loaded = "thalweg.kernels.heap" in sys.modules
        if self.compiled or self.asked == 1 or not (loaded or work >= self.patience):
            return
        if not self.dense:
            self.sieve.compile()
        elif d <= WIDEST_SCREEN:
            self.compiled = self._tree or self._screen()

    @cached_property
    def _tree(self) -> "Tree | None":
        """A tree, if a trial shows that it skips enough of these rows to beat the screen.

        The two sides of that comparison are times for one query, fitted to measurements.
        """
        (m, d), X = self.X.shape, self.X.to_dense()
        forced = self.algorithm in ("kd_tree", "ball_tree")
        if not forced and (self.algorithm == "brute" or d > WIDEST_TREE or m < 512):
            return None
        from thalweg.kernels.tree import Tree

        tree = Tree(X, self.p)
        effort = tree.effort(X[:: m // 16 + 1], min(8, m))
        return tree if forced or TREE_STEP * effort * (d + 3) < (m + 10_000) * (d + 10) else None

    def _screen(self) -> "Screen":
        from thalweg.kernels.screen import Screen

        (m, d), X = self.X.shape, self.X.to_dense()
        some = X[:: max(m // 64, min(m // 16, 16)) + 1]
        origin = Dense(some).median()
        return Screen(X, self.p, origin, unit_scale(some - origin), rounding(d, np.float32))

    def tile(self, queries: int) -> int:
        """How many of so many queries make one task for a thread."""
        if self.sieve.postings:
            return min(max(queries // 2 + 1, 2**17 // self.count + 1), 1024)
        if self.compiled is None:
            return min(2**23 // self.count + 1, 1024)
        if self._tree:
            return min(max(queries // 4 + 1, 1024), 2**15)
        # Enough to repay reading every row, and to hide Python's overhead when those are few.
        most = max(192 if self.X.shape[1] > 32 else 384, min(2**27 // self.X.entries, 2048))
        return most if self.X.entries < 2**19 else min(most, 6 * (queries // 24 + 1))

    def nearest(
        self, Q: Matrix, k: int, spare: int = 0, radius: Array = np.inf
    ) -> tuple[Array, Array]:
        """(n, k + spare) distances and row numbers on the host, nearest first.

        The `spare` places hold every row that ties with the k-th, and then either the next rows or
        distant stand-ins. If even the last place ties, ask again with more. Rows beyond the
        `radius`, which is one number or (n, 1), may have stand-ins too, numbered out of range.
        """
        cost = {"euclidean": radius * radius, "manhattan": radius, "cosine": 2 * radius}[
            self.metric
        ]
        limit = cost * (1 + 1e-9) + 10 * PARALLEL  # so that a stand-in is clearly beyond
        compiled, n, pieces = self.compiled if Q.xp is np else None, Q.shape[0], []
        room = 2**27 if self.dense and Q.xp is not np else 2**20
        held = 2 * (k + spare) if compiled or self.sieve.postings else self.count  # for a query
        step = max(room // held, 4)
        for start in range(0, n, step):
            check_interrupt()
            some = self._stored(Q if n <= step else Q[start : min(start + step, n)], spare=1)
            most = limit[start : start + step] if np.ndim(limit) else limit
            with np.errstate(over="ignore", invalid="ignore"):
                pieces.append(
                    compiled.nearest(some.to_dense(), k + spare, most)
                    if compiled
                    else self.sieve.nearest(some, k, spare)
                )
        costs, rows = pieces[0] if len(pieces) == 1 else map(np.vstack, zip(*pieces, strict=True))
        if costs[:, 0].min() < 0:
            raise InputError(CHANGED)
        _require_measurable(costs[:, -1])
        if self.metric == "euclidean":
            return np.sqrt(costs), rows
        if self.metric == "cosine":
            return costs * (costs > PARALLEL) / 2, rows
        return costs, rows
