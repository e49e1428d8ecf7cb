"""A block of rows as k-means sees it: each row's nearest centre, and the sums for each centre.

A row's *label* is the number of its nearest centre, and its *cost* the squared distance to it.
Distances are estimated by a product, as in `centres`. Wherever rounding could have changed the
winner, the row is measured again by direct differences.

`Tile` is array code for dense rows, on any device. `tile_kinds` has sparse and compiled ones.
"""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from thalweg.models.cluster.centres import Centres
from thalweg.rows import Array, Block, Dense, Matrix, Sparse
from thalweg.rows.arrays import as_float, dot, one_hot, to_host
from thalweg.rows.brute_force import Sieve
from thalweg.rows.classes import class_totals
from thalweg.rows.distances import reach, squared_norms

Sums = tuple[Array, Array, float]  # Σwz (k, d) and Σw (k,) for each centre; Σw‖z‖² over all rows

_ones = lru_cache(maxsize=4)(np.ones)  # tiles share them, or they would outweigh narrow rows


def same(a: Array, b: Array) -> bool:
    """Whether two arrays are equal. A few entries usually show that they are not."""
    return a is b or (a.flat[::97].tobytes() == b.flat[::97].tobytes() and np.array_equal(a, b))


def unpacked(sums: Array) -> Sums:
    """From each centre's sum of w·[z, 1, ‖z‖²]."""
    return sums[:, :-2], sums[:, -2], sums[:, -1].sum()


def by_differences(X: Matrix, points: Array) -> Array:
    """The nearest point to each row."""
    held = Dense(points) if isinstance(X, Dense) else Sparse(Dense(points).to_csr())
    return Sieve(held, 2).nearest(X, 1)[1][:, 0]


class Tile:
    """Rows z = x − origin, kept in the forms that every step over them needs again."""

    kept = False  # whether another pass will come, which makes it worth saving more

    def __init__(self, X: Matrix, weight: Array, origin: Array) -> None:
        self.X, self.weight, self.origin = X, weight, origin
        self._latest: tuple[Array, Array, Array] | None = None  # points, labels and costs

    @cached_property
    def weights(self) -> Array:
        if self.X.xp is not np:
            return self.X.ones() if self.weight is None else self.weight
        if self.weight is None:
            return _ones(self.X.shape[0])
        return np.require(self.weight, float, ("C", "W"))

    @cached_property
    def Z(self) -> Matrix:
        return self.X.minus(self.origin)

    @cached_property
    def norms(self) -> Array:
        """‖z‖² of each row."""
        return squared_norms(self.Z)

    @cached_property
    def extended(self) -> Array:
        """(d + 2, n): a column [z, 1, ‖z‖²] for each row."""
        X, xp, (n, d) = self.X.to_dense(), self.X.xp, self.X.shape
        extended = xp.empty((d + 2, n), dtype=xp.float64, device=X.device)
        extended[:d, :], extended[d, :] = as_float(X).T, 1
        extended[:d, :] -= self.X.beside(self.origin)[:, None]
        extended[-1, :] = xp.sum(extended[:d, :] ** 2, axis=0)
        return extended

    @cached_property
    def _doubt(self) -> tuple[float, Array]:
        """A centre may be the nearest if its estimate is within a·(the least estimate) + b."""
        return reach(self.extended[-1, :], self.X.shape[1])

    def _members(self, centres: Centres) -> Array:
        """(k, n): 1 where a centre is a row's nearest, and 0 elsewhere."""
        X, xp, (a, b) = self.X, self.X.xp, self._doubt
        squares = dot(X.beside(centres.extended), self.extended)
        rivals = ~(squares > a * xp.min(squares, axis=0) + b)
        if xp.count_nonzero(rivals) == X.shape[0]:
            return as_float(rivals)
        tied = to_host(xp.nonzero(xp.count_nonzero(rivals, axis=0) > 1)[0])
        labels = to_host(xp.argmin(squares, axis=0))
        labels[tied] = by_differences(X[tied].to_host(), centres.points)
        return one_hot(X.beside(labels), centres.k).T

    def _sums_of(self, members: Array) -> Sums:
        weighted = members if self.weight is None else members * self.weight
        return unpacked(to_host(dot(weighted, self.extended.T)))

    def step(self, centres: Centres, run: Any) -> Sums:
        """The sums over each centre's nearest rows. `run` names the series of steps."""
        return self._sums_of(self._members(centres))

    def sums(self, labels: Array, k: int) -> Sums:
        """The sums over the rows of each label."""
        return self._sums_of(as_float(np.arange(k)[:, None] == labels))

    def _nearest(self, centres: Centres) -> tuple[Array, Array]:
        """The labels; and the costs if they came along, or else None."""
        labels = self.X.beside(np.arange(centres.k, dtype=float)) @ self._members(centres)
        return self.X.xp.astype(labels, self.X.xp.int64), None

    def _remembered(self, centres: Centres) -> tuple[Array, Array]:
        """`_nearest`, which is not worked out again while the centres stand still."""
        latest = self._latest
        if latest is None or not same(latest[0], centres.points):
            latest = self._latest = centres.points, *self._nearest(centres)
        return latest[1:]

    def labels(self, centres: Centres) -> Array:
        return self.X.xp.astype(self._remembered(centres)[0], self.X.xp.int32, copy=False)

    def surely_finite(self, centres: Centres) -> bool:
        """Whether X is known to hold no NaN or infinity, without reading it once more."""
        return self.X.xp is not np  # a device's rows are always checked

    def costs(self, centres: Centres) -> tuple[Array, Array]:
        """The labels and the costs."""
        labels, costs = self._remembered(centres)
        return labels, self._costs(centres, labels) if costs is None else costs

    def _costs(self, centres: Centres, labels: Array) -> Array:
        gaps = self.X.xp.take(self.X.beside(centres.points), labels, axis=0)
        gaps -= as_float(self.X.to_dense())  # in place: fresh memory costs more than the arithmetic
        return squared_norms(Dense(gaps))

    def inertia(self, centres: Centres) -> tuple[Array, Array]:
        """Σ w·cost, and the weight that each centre has."""
        labels, costs = self.costs(centres)
        return self.weights @ costs, class_totals(Block(self.X, labels, self.weight), centres.k)

    def distances(self, centres: Centres) -> Array:
        """(n, k): ‖x − μ‖ from each row to each centre."""
        xp, squares = self.X.xp, self.Z.affine(centres.columns[:-2], centres.columns[-2])
        squares += self.norms[:, None]
        return xp.sqrt(xp.maximum(squares, 0.0))

    # What follows is for finding a start, on the host.

    def rows(self, index: Array) -> Array:
        """A few rows x, as a dense array."""
        return as_float(self.X.to_dense()[index])

    def squares_from(self, index: Array) -> Array:
        """(a few, n): the squared distances from these rows to every row."""
        some = self.extended.take(index, axis=1)
        left = some * -2
        left[-2], left[-1] = some[-1], 1
        return left.T.dot(self.extended)

    def along(self, labels: Array, axes: Array) -> Array:
        """z·a for each row, where a is the axis of its label."""
        return np.einsum("ji,ij->i", self.extended[:-2], axes.take(labels, axis=0))
