"""Lloyd's algorithm: give each row to its nearest centre, move each centre to its rows' mean."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from thalweg.errors import InputError
from thalweg.models.cluster.centres import Centres
from thalweg.models.cluster.tile import Tile
from thalweg.models.cluster.tile_kinds import SPARSEST_DENSE, kept_tile, tile_of
from thalweg.rows import Array, Block, Dense, Matrix, MemoryRows, Rows
from thalweg.rows.arrays import to_host
from thalweg.rows.base import tile_rows
from thalweg.rows.columns import Columns
from thalweg.rows.distances import unit_scale
from thalweg.rows.moments import require_squarable

FEW_ROWS, FEW_READS = 1000, 2**17  # so few are clustered sooner than the compiler can be loaded
MOST_COPIED = 2**22  # entries
PATIENCE = 2  # plain steps, in which clear groups come to rest


def _scale(rows: Rows, typical: Matrix, origin: Array, reads: int) -> float | None:
    """The scale for `Centres`, or None if the work is too little to be worth compiled code.

    Each entry of the rows will be read about `reads` times.
    """
    entries = max(rows.row_entries, 1)
    if rows.on_device or (rows.count <= FEW_ROWS and rows.count * entries * reads <= FEW_READS):
        return None
    if rows.width > SPARSEST_DENSE * entries:
        return 1.0
    return unit_scale(typical[:: typical.shape[0] // 8 + 1].minus(origin).to_dense())


def _tile_size(rows: Rows, k: int) -> int:
    """Rows enough to outweigh the k × d sums of a tile, yet few enough to hold k scores each."""
    if rows.on_device:
        return 2**18 // (k + rows.width) + 1
    some = rows.block if isinstance(rows, MemoryRows) else rows.glimpse  # which takes time to draw
    if isinstance(some.X, Dense):
        return max(min(2**19 // rows.width, 2**16), 16 * k, 128) // 64 * 64
    entries = max(rows.row_entries, 1)
    return max(min(max(tile_rows(some), int(2 * k * rows.width / entries)), 2**21 // k), 64)


def _row_by_row(rows: Rows) -> Rows:
    """Every step picks out rows, which is slow if they are stored by columns. So a frame is copied
    once; and so is an array in Fortran's order, if it is small enough for that not to matter."""
    if not (isinstance(rows, MemoryRows) and isinstance(X := rows.block.X, Dense)):
        return rows
    if isinstance(X, Columns):
        rows.gather()
    elif X.xp is np and X.values.flags.fnc and X.entries <= MOST_COPIED:
        block = replace(rows.block, X=Dense(np.ascontiguousarray(X.values)))
        return MemoryRows(block, rows.names, rows.finite)
    return rows


def _labels_or_nan(tile: Tile, centres: Centres) -> Array:
    """NaNs tell `Rows.map_unchecked` to find the row at fault."""
    if tile.surely_finite(centres) or not tile.X.first_nonfinite():
        return tile.labels(centres)
    return np.full(tile.X.shape[0], np.nan)


class Lloyd:
    """Steps towards k centres for some rows. Each step is one pass.

    `origin` and `scale` are as in `Centres`. With `keep`, tiles stay from one pass to the next.
    """

    def __init__(
        self, rows: Rows, k: int, origin: Array, scale: float | None, keep: bool = True
    ) -> None:
        self.rows, self.scale, self.tile = rows, scale, _tile_size(rows, k)
        self.origin = np.ascontiguousarray(origin, float)  # as compiled code reads it
        self.keep, self.name = keep, os.urandom(8)  # tiles keep each run's sums under its name

    @classmethod
    def of(cls, rows: Rows, k: int) -> Self:
        """For a fit."""
        rows = _row_by_row(rows)
        return cls(rows, k, rows.origin, _scale(rows, rows.glimpse.X, rows.origin, k))

    @classmethod
    def of_new(cls, rows: Rows, points: Array, origin: Array) -> Self:
        """For a single pass, that measures new rows against fitted centres."""
        if not (len(points) and points.shape[1:] == origin.shape == (rows.width,)):
            raise InputError("This model's centres do not match its own width.")
        return cls(rows, len(points), origin, _scale(rows, Dense(points), origin, 1), keep=False)

    def over_tiles(
        self, points: Array, function: Callable[[Tile, Centres], Any]
    ) -> Callable[[Block], Any]:
        """A function of a block, which applies `function` to its tile and these centres."""
        centres = Centres(points, self.origin, self.scale)
        make = kept_tile if self.keep else tile_of
        return lambda block: function(make(block, centres.origin, centres.scale), centres)

    def run(
        self, points: Array, steps: int, tol: float, momentum: bool, advance: Callable[[], None]
    ) -> tuple[Array, int]:
        """The centres, once they move by less than tol × the mean variance; and the steps taken.

        Where groups run into each other, the centres drift one way for scores of steps. `momentum`
        carries them on past the means, until a step turns back (O'Donoghue and Candès, 2015).
        """
        name, means, streak = self.name, points, 0
        momentum &= self.rows.count > FEW_ROWS // 2  # a few rows come to rest sooner without
        for step in range(1, steps + 1):
            summed = self.over_tiles(points, lambda tile, centres: tile.step(centres, name))
            sums, weights, squares = self.rows.fold(summed, tile=self.tile)
            if step == 1:  # the sums give the variance too
                require_squarable(squares)
                mean = sums.sum(axis=0) / weights.sum()
                enough = tol * max(squares / weights.sum() - mean @ mean, 0) / len(mean)
            before, all_have_rows = means, weights.all()
            if all_have_rows:
                means = sums / weights[:, None] + self.origin
            else:
                means = self._revived(points, sums, weights)
            shift, points = means - points, means
            advance()
            if np.vdot(shift, shift) <= enough:
                break
            drifting = momentum and all_have_rows and step > PATIENCE
            if drifting and np.vdot(shift, means - before) > 0:
                streak += 1
                points = means + streak / (streak + 1.5) * (means - before)
            else:
                streak = 0
        return means, step

    def _revived(self, points: Array, sums: Array, weights: Array) -> Array:
        """The means, with the centres that have no rows put on the rows that are served worst."""
        empty = np.flatnonzero(weights == 0)

        def worst(costs: Array, X: Matrix) -> tuple[Array, Array]:
            chosen = np.argsort(-costs, kind="stable")[: len(empty)]
            return costs[chosen], X[chosen].to_dense()

        def farthest(tile: Tile, centres: Centres) -> tuple[Array, Array]:
            return worst(to_host(tile.costs(centres)[1]) * (to_host(tile.weights) > 0), tile.X)

        def merge(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, Array]:
            return worst(np.append(a[0], b[0]), Dense(np.vstack([a[1], b[1]])))

        costs, rows = self.rows.fold(self.over_tiles(points, farthest), merge, tile=self.tile)
        means = sums / np.where(weights > 0, weights, 1)[:, None] + self.origin
        means[empty] = points[empty]
        # A row that differs from its centre by rounding alone needs no centre of its own.
        sizes = (np.abs(rows) + np.abs(self.origin)) ** 2
        rows = rows[costs > 1e-27 * sizes.sum(axis=1)]
        means[empty[: len(rows)]] = rows
        return means

    def inertia(self, points: Array) -> tuple[float, Array]:
        """Σ w‖x − its centre‖², and the weight that each centre has."""
        total, weights = self.rows.fold(self.over_tiles(points, Tile.inertia), tile=self.tile)
        return float(total), weights

    def distances(self, points: Array) -> Array:
        """From each row to each centre."""
        tile = min(self.tile, max(2**17 // len(points), 256))  # so that results stay in the cache
        return self.rows.map(self.over_tiles(points, lambda t, c: t.distances(c)), tile=tile)

    def labels(self, points: Array) -> Array:
        """Each row's nearest centre. New rows are checked for NaN on the way, and so read once."""
        if self.keep:
            return self.rows.map(self.over_tiles(points, Tile.labels), tile=self.tile)
        labels = self.over_tiles(points, _labels_or_nan)
        return self.rows.map_unchecked(labels, lambda found: found, tile=self.tile)
