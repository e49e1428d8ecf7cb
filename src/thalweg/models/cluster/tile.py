"""A block of rows as k-means sees it: each row's nearest centre, and the sums for each centre.

`Tile` is array code for dense rows. `tiles.py` holds what sparse rows, a GPU and compiled code do
otherwise. A label is always the truly nearest centre, since a row is measured by direct differences
wherever rounding could have changed the winner.
"""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from thalweg.models.cluster.centres import Centres
from thalweg.rows import Array, Block, Dense, Matrix, Sparse
from thalweg.rows.arrays import as_float, beside, dot, to_host
from thalweg.rows.brute_force import Sieve
from thalweg.rows.classes import class_totals
from thalweg.rows.distances import rounding, squared_norms

FEW_DIFFERENCES = 2**14  # these are taken sooner than an estimate can be checked


@lru_cache(maxsize=4)
def _ones(n: int) -> Array:
    """One array for all the tiles, which beside a few columns would otherwise be a burden."""
    return np.ones(n)


def same(a: Array, b: Array) -> bool:
    """Whether two arrays are equal. A glance at most shows that they are not."""
    return a is b or (a.flat[::97].tobytes() == b.flat[::97].tobytes() and np.array_equal(a, b))


def summed(values: Array, weight: Array, labels: Array, k: int) -> Array:
    """Σ weight·values over the rows of each label, on the host."""
    members = as_float(beside(labels, np.arange(k))[:, None] == labels)
    return to_host(dot(members if weight is None else members * weight, values))


def _by_differences(X: Matrix, points: Array) -> Array:
    """The nearest point to each row."""
    held = Dense(points) if isinstance(X, Dense) else Sparse(Dense(points).to_csr())
    return Sieve(held, 2).nearest(X, 1)[1][:, 0]


class Tile:
    """Rows about an origin, kept in the forms that every step over them needs again."""

    kept = False  # for another pass, which makes it worth saving more

    def __init__(self, X: Matrix, weight: Array, origin: Array) -> None:
        self.X, self.weight, self.origin = X, weight, origin
        self._found: tuple[Array, Array, Array] | None = None  # the latest points, labels and costs
        self._last: dict[Any, tuple[Array, Array]] = {}  # labels and sums, by the run they are of

    @cached_property
    def Z(self) -> Matrix:
        return self.X.minus(self.origin)

    @cached_property
    def norms(self) -> Array:
        return squared_norms(self.Z)

    @cached_property
    def weights(self) -> Array:
        if self.X.xp is not np:
            return self.X.ones() if self.weight is None else self.weight
        if self.weight is None:
            return _ones(self.X.shape[0])
        return np.require(self.weight, float, ("C", "W"))

    @cached_property
    def extended(self) -> Array:
        """The dense rows [z, 1, ‖z‖²], one product with which spares several passes."""
        X, (n, d) = self.X.to_dense(), self.X.shape
        extended = self.X.xp.empty((n, d + 2), dtype=self.X.xp.float64, device=X.device)
        extended[:, :d], extended[:, d] = as_float(X), 1
        extended[:, :d] -= self.X.beside(self.origin)
        extended[:, -1] = squared_norms(Dense(extended[:, :d]))
        return extended

    @cached_property
    def _columns(self) -> Array:
        return np.array(self.X.to_dense().T, float, order="C")[:, None, :]

    def labels(self, centres: Centres) -> Array:
        """The number of each row's nearest centre."""
        return self.X.xp.astype(self._remembered(centres)[0], self.X.xp.int32, copy=False)

    def labels_or_nan(self, centres: Centres) -> Array:
        """The labels, for `Rows.map_unchecked`; or NaNs, if X holds a NaN or an infinity."""
        if self._surely_finite(centres) or not self.X.first_nonfinite():
            return self.labels(centres)
        return np.full(self.X.shape[0], np.nan)

    def _surely_finite(self, centres: Centres) -> bool:
        """Whether X is known to be, without reading it once more."""
        return self.X.xp is not np  # a device's rows are always checked

    def costs(self, centres: Centres) -> tuple[Array, Array]:
        """Each row's label, and its squared distance to that centre."""
        labels, costs = self._remembered(centres)
        return labels, self._costs(centres, labels) if costs is None else costs

    def inertia(self, centres: Centres) -> tuple[Array, Array]:
        """Σ w‖x − its centre‖², and the weight that each centre has."""
        labels, costs = self.costs(centres)
        return self.weights @ costs, class_totals(Block(self.X, labels, self.weight), centres.k)

    def distances(self, centres: Centres) -> Array:
        """(n, k): ‖x − μ‖ from each row to each centre."""
        xp, squares = self.X.xp, self.Z.affine(*centres.columns)
        squares += self.norms[:, None]
        return xp.sqrt(xp.maximum(squares, 0.0))

    def step(self, centres: Centres, run: Any) -> tuple[Array, Array, float]:
        """The `sums` for these centres. A `run` of steps may keep its sums, and only amend them."""
        return self.sums(self._remembered(centres)[0], centres.k, run)

    def sums(self, labels: Array, k: int, run: Any = None) -> tuple[Array, Array, float]:
        """Σwz (k, d) and Σw (k,) over the rows of each label; and Σw‖z‖² over them all."""
        sums = self._extended_sums(labels, k, run)
        return sums[:, :-2], sums[:, -2], sums[:, -1].sum()

    def _extended_sums(self, labels: Array, k: int, run: Any) -> Array:
        return summed(self.extended, self.weight, labels, k)

    def along(self, labels: Array, axes: Array) -> Array:
        """z·a for each row, where a is the axis of its label."""
        return np.vecdot(self.extended[:, :-2], axes.take(labels, axis=0))

    def _remembered(self, centres: Centres) -> tuple[Array, Array]:
        found = self._found
        if found is None or not same(found[0], centres.points):
            found = self._found = centres.points, *self._nearest(centres)
        return found[1:]

    def _nearest(self, centres: Centres) -> tuple[Array, Array]:
        """The labels; and the squared distances, if they came along, or else None."""
        X = self.X
        if X.xp is np and X.entries * centres.k <= FEW_DIFFERENCES:
            gaps = np.subtract(self._columns, centres.points.T[:, :, None], order="C")
            squares = np.einsum("dkn,dkn->kn", gaps, gaps)
            return squares.argmin(axis=0), squares.min(axis=0)
        scores = X.beside(centres.extended) @ self.extended.T
        return self._least(scores, self.extended[:, -1], centres)

    def _least(self, scores: Array, norms: Array, centres: Centres) -> tuple[Array, Array]:
        """The labels and the costs, from the (k, n) `scores` ‖q‖² − 2 z·q and the `norms` ‖z‖²."""
        X, xp, best = self.X, self.X.xp, self.X.xp.min(scores, axis=0)
        # A rival is no farther from the row than the winner, which bounds its norm and rounding.
        costs = best + norms
        slack = rounding(X.shape[1]) * (6 * norms + 4 * xp.abs(costs))
        rivals = scores <= best + slack
        numbers = X.beside(np.arange(centres.k, dtype=np.float32))
        labels = xp.astype(numbers @ xp.astype(rivals, xp.float32), xp.int64)  # if there is one
        if xp.count_nonzero(rivals) != X.shape[0]:
            tied = xp.nonzero(xp.count_nonzero(rivals, axis=0) != 1)[0]
            labels, doubtful = to_host((labels, tied))
            labels[doubtful] = to_host(xp.argmin(xp.take(scores, tied, axis=1), axis=0))
            if isinstance(X, Sparse):  # rows that share no column tie in crowds, to no one's harm
                doubtful = doubtful[slack[doubtful] > 1e-9 * costs[doubtful]]
            if len(doubtful):
                labels[doubtful] = _by_differences(X[doubtful].to_host(), centres.points)
        return X.beside(labels), costs * as_float(costs > slack) if isinstance(X, Sparse) else None

    def _costs(self, centres: Centres, labels: Array) -> Array:
        X, xp = self.X, self.X.xp
        gaps = xp.take(X.beside(centres.points), labels, axis=0)
        gaps -= as_float(X.to_dense())  # in place: fresh memory costs more than the arithmetic
        return squared_norms(Dense(gaps))
