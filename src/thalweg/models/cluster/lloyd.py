"""Lloyd's algorithm: give each row to its nearest centre, move each centre to its rows' mean."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from thalweg.rows import Array, Block, Dense, MemoryRows, Rows
from thalweg.rows.arrays import to_host
from thalweg.rows.base import tile_rows
from thalweg.rows.columns import Columns
from thalweg.rows.distances import unit_scale
from thalweg.rows.moments import require_squarable
from thalweg.rows.nearest_centre import Centres, Tile, simplified

FEW_ROWS = 1000  # these are clustered sooner than the compiler can be loaded


def tile_size(rows: Rows, k: int) -> int:
    """Rows enough to outweigh the k × d sums of a tile, yet few enough to hold k scores each."""
    if rows.on_device:
        return 2**18 // (k + rows.width) + 1
    some = rows.glimpse
    X = simplified(some.X)
    if isinstance(X, Dense):
        return max(2 * tile_rows(some), 16 * k, 512) // 64 * 64
    outweighing = 2 * k * rows.width * len(some) // max(X.entries, 1)
    return max(min(max(tile_rows(some), outweighing), 2**21 // k), 64)


class Lloyd:
    """Steps towards k centres for some rows. Each step is one pass."""

    def __init__(self, rows: Rows, k: int, origin: Array) -> None:
        if isinstance(rows, MemoryRows) and isinstance(rows.block.X, Columns):
            rows.gather()  # once, rather than a tile at a time on every step
        self.rows, self.origin, self.tile = rows, origin, tile_size(rows, k)
        self.name = os.urandom(8)  # under which tiles keep the last step's sums
        some = simplified(rows.glimpse.X)
        compiled = rows.count > FEW_ROWS and not rows.on_device and isinstance(some, Dense)
        self.scale = unit_scale(some.to_dense() - origin) if compiled else None

    def over_tiles(
        self, points: Array, function: Callable[[Centres, Tile], Any]
    ) -> Callable[[Block], Any]:
        """`function` as one of a block."""
        centres = Centres(points, self.origin, self.scale)
        return lambda block: function(centres, Tile.of(block, centres.origin))

    def run(
        self, points: Array, steps: int, tol: float, advance: Callable[[], None] = lambda: None
    ) -> tuple[Array, int]:
        """The centres, once they move by less than tol × the mean variance; and the steps taken."""
        name = self.name
        for step in range(1, steps + 1):
            summed = self.over_tiles(points, lambda centres, tile: centres.sums(tile, name))
            sums, weights, squares = self.rows.fold(summed, tile=self.tile)
            if step == 1:
                require_squarable(squares)
                mean = sums.sum(axis=0) / weights.sum()
                enough = tol * max(squares / weights.sum() - mean @ mean, 0) / len(mean)
            if weights.all():
                moved = sums / weights[:, None] + self.origin
            else:
                moved = self._revived(points, sums, weights)
            shift, points = (moved - points).ravel("K"), moved
            advance()
            if shift @ shift <= enough:
                break
        return points, step

    def _revived(self, points: Array, sums: Array, weights: Array) -> Array:
        """The means, with the centres that have no rows put on the rows that are served worst."""
        empty = np.flatnonzero(weights == 0)
        count = len(empty)

        def farthest(centres: Centres, tile: Tile) -> tuple[Array, Array]:
            costs = to_host(centres.costs(tile)[1]) * (to_host(tile.weights) > 0)
            worst = np.argsort(-costs, kind="stable")[:count]
            return costs[worst], tile.X[worst].to_dense()

        def merge(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, Array]:
            costs, rows = map(np.concatenate, zip(a, b, strict=True))
            worst = np.argsort(-costs, kind="stable")[:count]
            return costs[worst], rows[worst]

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
        total, weights = self.rows.fold(self.over_tiles(points, Centres.inertia), tile=self.tile)
        return float(total), weights

    def labels(self, points: Array) -> Array:
        return self.rows.map(self.over_tiles(points, Centres.labels), tile=self.tile)
