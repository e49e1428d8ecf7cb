"""Which of k centres is nearest to each row of a block, and the sums of the rows that each has."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from thalweg.rows.arrays import Array, as_float, one_hot, take_rows, to_host
from thalweg.rows.block import Block
from thalweg.rows.brute_force import Sieve
from thalweg.rows.classes import class_sums, class_totals
from thalweg.rows.dense import Dense
from thalweg.rows.distances import rounding, squared_norms
from thalweg.rows.matrix import Matrix
from thalweg.rows.sparse import Sparse

SPARSEST_DENSE = 4  # entries for each stored one; up to here a table is quicker as a dense tile
FEW_DIFFERENCES = 2**15  # these are taken sooner than an estimate can be checked
MOST_CANCELLATION = 16  # between what leaves a centre's sums and what stays, before summing anew


def simplified(X: Matrix) -> Matrix:
    """A table's tile as a dense or a sparse one."""
    if isinstance(X, Dense | Sparse):
        return X
    dense = X.shape[0] * X.shape[1] <= SPARSEST_DENSE * X.entries
    return Dense(X.to_dense()) if dense else Sparse(X.to_csr())


@lru_cache(maxsize=4)
def _ones(n: int) -> Array:
    """One array for all the tiles, which beside a few columns would otherwise be a burden."""
    return np.ones(n)


def _same(a: Array, b: Array) -> bool:
    return a is b or (a.shape == b.shape and (a[0] == b[0]).all() and (a == b).all())


class Tile:
    """A block's rows about an origin, in the forms that every step over them needs again."""

    def __init__(self, block: Block, origin: Array) -> None:
        self.block, self.X, self.origin = block, simplified(block.X), origin
        self.plain = isinstance(self.X, Dense) and self.X.xp is np
        self.found: tuple[Array, Array, Array] | None = None  # the latest centres, labels and costs
        self.panels: dict[float, Array] = {}  # by their scale
        self.last: dict[Any, tuple[Array, Array]] = {}  # labels and sums, by the fit they are of

    @classmethod
    def of(cls, block: Block, origin: Array) -> "Tile":
        """The tile of an earlier pass over this block, if it is still there."""
        tile = block.memo.get(cls)
        if tile is None or not _same(tile.origin, origin):
            tile = block.memo[cls] = cls(Block(block.X, None, block.weight), origin)
        return tile

    @cached_property
    def Z(self) -> Matrix:
        return self.X.minus(self.origin)

    @cached_property
    def norms(self) -> Array:
        return squared_norms(self.Z) if self.X.xp is np else self.extended[:, -1]

    @cached_property
    def extended(self) -> Array:
        """[z, 1, ‖z‖²]. On a device, one product with it spares several passes over the result."""
        Z = self.X.minus(self.origin)
        columns = [Z.to_dense(), Z.ones()[:, None], squared_norms(Z)[:, None]]
        return Z.xp.concat(columns, axis=1)

    @cached_property
    def weights(self) -> Array:
        if self.block.weight is None and self.X.xp is np:
            return _ones(len(self.block))
        weights = self.block.weights()
        return np.require(weights, float, ("C", "W")) if self.X.xp is np else weights

    @cached_property
    def squares(self) -> float:
        return float(self.weights @ self.norms)

    @cached_property
    def columns(self) -> Array:
        return np.array(self.X.to_dense().T, float, order="C")

    @cached_property
    def values(self) -> Array:
        from thalweg.kernels.distances import readable

        return readable(self.X.to_dense())


class Centres:
    """The (k, d) `points`, to be measured against rows about an `origin`.

    With a `scale` that brings those rows near 1, dense tiles on the host go to compiled code.
    """

    def __init__(self, points: Array, origin: Array, scale: float | None = None) -> None:
        self.points, self.origin, self.scale = points, origin, scale
        self.k, self.d = points.shape

    @cached_property
    def _affine(self) -> tuple[Array, Array]:
        """W and b for which z·W + b = ‖q‖² − 2 z·q."""
        Q = np.subtract(self.points.T, self.origin[:, None], order="C")
        return -2 * Q, np.einsum("ij,ij->j", Q, Q)

    @cached_property
    def _packed(self) -> tuple[Array, Array, Array]:
        from thalweg.kernels.assign import pack_centres

        points, error = np.array(self.points, float, order="C"), rounding(self.d, np.float32) / 2
        return points, *pack_centres(points, self.origin, self.scale or 1.0, error)

    def _compiled(self, tile: Tile) -> bool:
        return self.scale is not None and tile.plain

    def labels(self, tile: Tile) -> Array:
        """The number of each row's nearest centre."""
        return tile.X.xp.astype(self._nearest(tile)[0], tile.X.xp.int32, copy=False)

    def _nearest(self, tile: Tile) -> tuple[Array, Array]:
        """The labels; and the squared distances, if they came along, or else None."""
        found = tile.found
        if found is None or not _same(found[0], self.points):
            if self._compiled(tile):
                way = self._screened
            elif tile.plain and tile.X.entries * self.k <= FEW_DIFFERENCES:
                way = self._direct
            else:
                way = self._expanded
            found = tile.found = self.points, *way(tile)
        return found[1:]

    def _screened(self, tile: Tile) -> tuple[Array, Array]:
        from thalweg.kernels.assign import nearest, pack

        assert self.scale is not None
        if self.scale not in tile.panels:
            tile.panels[self.scale] = pack(tile.values, self.origin, self.scale)
        return nearest(tile.values, tile.panels[self.scale], *self._packed), None

    def _direct(self, tile: Tile) -> tuple[Array, Array]:
        gaps = np.subtract(tile.columns[:, None, :], self.points.T[:, :, None], order="C")
        squares = np.einsum("dkn,dkn->kn", gaps, gaps)
        return squares.argmin(axis=0), squares.min(axis=0)

    def _expanded(self, tile: Tile) -> tuple[Array, Array]:
        X, xp, (W, b) = tile.X, tile.X.xp, self._affine
        if self.scale is not None and isinstance(tile.Z, Sparse):
            scores = Sparse(tile.Z.values, large=True).affine(W, b)
        elif xp is np:
            scores = tile.Z.affine(W, b)
        else:
            scores = Dense(tile.extended) @ np.vstack([W, b, np.zeros(self.k)])
        labels = xp.argmin(scores, axis=1)
        firsts = xp.arange(0, scores.size, self.k, device=scores.device)
        best = xp.reshape(scores, (-1,))[labels + firsts]
        # A rival is no farther from the row than the winner, which bounds its norm and rounding.
        squares = best + tile.norms
        slack = rounding(X.shape[1]) * (6 * tile.norms + 4 * xp.abs(squares))
        rivals = scores <= (best + slack)[:, None]
        if xp.count_nonzero(rivals) > X.shape[0]:
            doubtful = xp.count_nonzero(rivals, axis=1) > 1
            if isinstance(X, Sparse):  # rows that share no column tie in crowds, to no one's harm
                doubtful &= slack > 1e-9 * squares
            labels = self._settled(X, labels, np.flatnonzero(to_host(doubtful)))
        # Sparse rows have no cheap direct differences from dense centres.
        return labels, squares * (squares > slack) if isinstance(X, Sparse) else None

    def _settled(self, X: Matrix, labels: Array, doubtful: Array) -> Array:
        """The labels, with the `doubtful` rows' found by direct differences."""
        if not len(doubtful):
            return labels
        labels, points = to_host(labels), Dense(self.points)
        sieve = Sieve(points if isinstance(X, Dense) else Sparse(points.to_csr()), 2)
        labels[doubtful] = sieve.nearest(X[doubtful].to_host(), 1)[1][:, 0]
        return X.beside(labels)

    def costs(self, tile: Tile) -> tuple[Array, Array]:
        """Each row's label, and its squared distance to that centre."""
        X, xp, (labels, squares) = tile.X, tile.X.xp, self._nearest(tile)
        if squares is not None:
            return labels, squares
        if self._compiled(tile):
            from thalweg.kernels.assign import costs

            squares = np.empty(len(labels))
            costs(tile.values, self._packed[0], labels, squares)
            return labels, squares
        gaps = xp.take(X.beside(self.points), labels, axis=0)
        gaps -= as_float(X.to_dense())  # in place: fresh memory costs more than the arithmetic
        # CuPy lacks vecdot, and what stands in for it makes a matrix product of every row.
        return labels, np.vecdot(gaps, gaps) if xp is np else squared_norms(Dense(gaps))

    def inertia(self, tile: Tile) -> tuple[Array, Array]:
        """Σ w‖x − its centre‖², and the weight that each centre has."""
        labels, costs = self.costs(tile)
        block = Block(tile.X, labels, tile.block.weight)
        return tile.X.xp.sum(block.weighted(costs)), class_totals(block, self.k)

    def sums(self, tile: Tile, fit: Any) -> tuple[Array, Array, float]:
        """Σwz (k, d) and Σw (k,) over the rows nearest to each centre; and Σw‖z‖² over them all.

        `fit` names a run of steps, each of which need only move the rows that change their centre.
        """
        labels = self._nearest(tile)[0]
        if tile.X.xp is not np:
            sums = self._moved(tile, labels, *tile.last.get(fit, (None, None)))
        elif not self._compiled(tile):
            block = Block(tile.Z, labels, tile.block.weight)
            return class_sums(block, self.k), class_totals(block, self.k), tile.squares
        else:
            from thalweg.kernels.assign import move

            rows = tile.values, tile.weights, self.origin
            before, sums = tile.last.get(fit, (None, None))
            if before is None or not move(*rows, before, labels, sums := sums.copy()):
                sums = np.zeros((self.k, len(self.origin) + 2))
                move(*rows, np.full(len(labels), -1, np.int32), labels, sums)
        tile.last[fit] = labels, sums
        return sums[:, :-2], sums[:, -2], sums[:, -1].sum()

    def _moved(self, tile: Tile, labels: Array, before: Array, sums: Array) -> Array:
        """Σw·[z, 1, ‖z‖²] for each centre, on a device; from the `sums` for the labels `before`."""

        def summed(block: Block, labels: Array) -> Array:
            return to_host(block.X.tdot(block.weighted(one_hot(labels, self.k)))).T

        block = Block(Dense(tile.extended), None, tile.block.weight)
        if before is not None:
            rows = tile.X.xp.nonzero(labels != before)[0]
            if not rows.shape[0]:
                return sums
            moving = block[rows]
            came, left = (summed(moving, take_rows(some, rows)) for some in (labels, before))
            sums = sums + came - left
            if (left[:, -2:] <= MOST_CANCELLATION * sums[:, -2:]).all():
                return sums
        return summed(block, labels)
