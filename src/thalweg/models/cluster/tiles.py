"""Which kind of `Tile` a block makes, and what each kind does in its own way."""

from functools import cached_property
from typing import Any

import numpy as np

from thalweg.models.cluster.centres import Centres
from thalweg.models.cluster.tile import Tile, same, summed
from thalweg.rows import Array, Block, Dense, Matrix, Sparse
from thalweg.rows.arrays import take_rows
from thalweg.rows.classes import class_sums, class_totals

SPARSEST_DENSE = 4  # entries for each stored one; up to here a table is quicker as a dense tile
LARGEST_COMPILED = 2**15  # entries of the centres; a product with more belongs to BLAS
MOST_CANCELLATION = 16  # between what leaves a centre's sums and what stays, before summing anew


def simplified(X: Matrix) -> Matrix:
    """A table's block as a dense or a sparse one."""
    if isinstance(X, Dense | Sparse):
        return X
    dense = X.shape[0] * X.shape[1] <= SPARSEST_DENSE * X.entries
    return Dense(X.to_dense()) if dense else Sparse(X.to_csr())


def tile_of(block: Block, origin: Array, scale: float | None) -> Tile:
    X = simplified(block.X)
    if isinstance(X, Sparse):
        return SparseTile(Sparse(X.values, large=scale is not None), block.weight, origin)
    kind = DeviceTile if X.xp is not np else Tile if scale is None else CompiledTile
    return kind(X, block.weight, origin)


def kept_tile(block: Block, origin: Array, scale: float | None) -> Tile:
    """The tile of an earlier pass over this block, if it is still there."""
    tile: Tile | None = block.memo.get((Tile, scale))
    if tile is None or not same(tile.origin, origin):
        tile = block.memo[Tile, scale] = tile_of(block, origin, scale)
        tile.kept = True
    return tile


class SparseTile(Tile):
    """Sparse rows have no cheap direct differences from dense centres, so all is by products."""

    def _nearest(self, centres: Centres) -> tuple[Array, Array]:
        W, norms = centres.columns
        return self._least(np.add((self.Z @ W).T, norms[:, None], order="C"), self.norms, centres)

    def _surely_finite(self, centres: Centres) -> bool:
        return bool(self.norms.sum() < np.inf)

    def sums(self, labels: Array, k: int, run: Any = None) -> tuple[Array, Array, float]:
        block = Block(self.Z, labels, self.weight)
        sums = np.ascontiguousarray(class_sums(block, k))  # or every later loop would be k long
        return sums, class_totals(block, k), self.weights @ self.norms

    def along(self, labels: Array, axes: Array) -> Array:
        return (self.Z @ np.ascontiguousarray(axes.T))[np.arange(len(labels)), labels]


class CompiledTile(Tile):
    """Dense rows on the host. Most labels are decided in float32, of which a copy may be kept."""

    _panels: Array = None
    _finite = False  # whether every row was last found at a finite distance

    @cached_property
    def _values(self) -> Array:
        from thalweg.kernels.distances import readable

        return readable(self.X.to_dense())

    def _nearest(self, centres: Centres) -> tuple[Array, Array]:
        from thalweg.kernels.assign import nearest, room_for_panels

        (n, d), filled, scale = self.X.shape, self._panels is not None, centres.scale or 1.0
        panels = self._panels if filled else room_for_panels(n if self.kept else 1, d)
        labels, self._finite = nearest(
            self._values, self.origin, scale, panels, filled, centres.packed
        )
        self._panels = panels if self.kept else None
        return labels, None

    def _surely_finite(self, centres: Centres) -> bool:
        self._remembered(centres)
        return self._finite

    def _costs(self, centres: Centres, labels: Array) -> Array:
        from thalweg.kernels.assign import costs

        costs(self._values, centres.packed[0], labels, squares := np.empty(len(labels)))
        return squares

    def distances(self, centres: Centres) -> Array:
        if centres.points.size > LARGEST_COMPILED:
            return super().distances(centres)
        from thalweg.kernels.assign import distances

        right = np.vstack([*centres.columns, np.ones(centres.k)])
        return distances(self._values, self.origin, right)

    def along(self, labels: Array, axes: Array) -> Array:
        from thalweg.kernels.assign import along

        along(self._values, self.origin, axes, labels, places := np.empty(len(labels)))
        return places

    def _extended_sums(self, labels: Array, k: int, run: Any) -> Array:
        from thalweg.kernels.assign import move

        rows, labels = (self._values, self.weights, self.origin), labels.astype("i4", copy=False)
        before, sums = self._last.get(run, (None, None))
        if before is None or not move(*rows, before, labels, sums := sums.copy()):
            sums = np.zeros((k, len(self.origin) + 2))
            move(*rows, np.full(len(labels), -1, np.int32), labels, sums)
        if run:
            self._last[run] = labels, sums
        return sums


class DeviceTile(Tile):
    """Dense rows on a GPU, where a step need only move the rows that change their centre."""

    def _extended_sums(self, labels: Array, k: int, run: Any) -> Array:
        before, sums = self._last.get(run, (None, None))
        if before is None or (sums := self._amended(before, labels, sums)) is None:
            sums = super()._extended_sums(labels, k, run)
        self._last[run] = labels, sums
        return sums

    def _amended(self, before: Array, after: Array, sums: Array) -> Array:
        """The sums for the labels `after`; or None, if they would lose too many digits."""
        rows = self.X.xp.nonzero(after != before)[0]
        if not rows.shape[0]:
            return sums
        moving = take_rows(self.extended, rows), take_rows(self.weights, rows)
        came, left = (summed(*moving, take_rows(each, rows), len(sums)) for each in (after, before))
        sums = sums + came - left
        return sums if (left[:, -2:] <= MOST_CANCELLATION * sums[:, -2:]).all() else None
