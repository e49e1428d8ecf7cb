"""Which kind of `Tile` a block makes, and what sparse and compiled tiles do in their own way."""

from typing import Any

import numpy as np

from thalweg.models.cluster.centres import Centres
from thalweg.models.cluster.tile import Sums, Tile, by_differences, same, unpacked
from thalweg.rows import Array, Block, Dense, Matrix, Sparse
from thalweg.rows.classes import class_sums, class_totals
from thalweg.rows.distances import reach

SPARSEST_DENSE = 4  # entries for each stored one; up to here a table is quicker as a dense tile
LARGEST_COMPILED = 2**15  # entries of the centres; a product with more belongs to BLAS


def tile_of(block: Block, origin: Array, scale: float | None) -> Tile:
    """A `scale`, as in `Centres`, asks for compiled code."""
    X, compiled = block.X, scale is not None and block.X.xp is np
    if not isinstance(X, Sparse) and X.shape[0] * X.shape[1] <= SPARSEST_DENSE * X.entries:
        X = X if isinstance(X, Dense) else Dense(X.to_dense())
        return (CompiledTile if compiled else Tile)(X, block.weight, origin)
    return SparseTile(Sparse(X.to_csr(), large=compiled), block.weight, origin)


def kept_tile(block: Block, origin: Array, scale: float | None) -> Tile:
    """The tile of an earlier pass over this block, if it is still there."""
    tile: Tile | None = block.memo.get((Tile, scale))
    if tile is None or not same(tile.origin, origin):
        tile = block.memo[Tile, scale] = tile_of(block, origin, scale)
        tile.kept = True
    return tile


class SparseTile(Tile):
    """Differences from dense centres would not be sparse, so costs too come from the product."""

    def _nearest(self, centres: Centres) -> tuple[Array, Array]:
        norms, offsets = self.norms, centres.columns[-2]
        products = self.Z @ centres.columns[:-2]  # which lack ‖q‖² and ‖z‖²
        labels, costs = self._least(products, offsets)
        costs += norms
        # Rows that share no column with any centre tie in crowds, to no one's harm. So a tie is
        # settled only where rounding is a real part of the cost.
        a, slack = reach(norms, self.X.shape[1])
        if len(near := np.flatnonzero(slack > 1e-9 * costs)):
            limit = a * costs[near] + slack[near] - norms[near]
            if len(tied := near[(products[near] + offsets <= limit[:, None]).sum(axis=1) > 1]):
                labels[tied] = by_differences(self.X[tied], centres.points)
            costs *= costs > slack
        return labels, costs

    def _least(self, products: Array, offsets: Array) -> tuple[Array, Array]:
        """Where each row of products + offsets is least, and that least."""
        if isinstance(self.X, Sparse) and self.X.large:
            from thalweg.kernels.assign import least

            return least(products, offsets)
        scores = products + offsets
        labels = scores.argmin(axis=1)
        return labels, scores[np.arange(len(scores)), labels]

    def step(self, centres: Centres, run: Any) -> Sums:
        return self.sums(self._remembered(centres)[0], centres.k)

    def sums(self, labels: Array, k: int) -> Sums:
        block = Block(self.Z, labels, self.weight)
        sums = class_sums(block, k, order="C")  # or every later loop would be k long
        return sums, class_totals(block, k), self.weights @ self.norms

    def surely_finite(self, centres: Centres) -> bool:
        return bool(self.norms.sum() < np.inf)

    def rows(self, index: Array) -> Array:
        return _as_columns(self.X, index).T

    def squares_from(self, index: Array) -> Array:
        return self.norms - 2 * (self.Z @ _as_columns(self.Z, index)).T + self.norms[index, None]

    def along(self, labels: Array, axes: Array) -> Array:
        return (self.Z @ np.ascontiguousarray(axes.T))[np.arange(len(labels)), labels]


def _as_columns(X: Matrix, index: Array) -> Array:
    """(d, a few): these sparse rows, written out. SciPy takes far longer to select them."""
    csr, columns = X.to_csr(), np.zeros((X.shape[1], len(index)))
    for c, i in enumerate(index.tolist()):
        stored = slice(csr.indptr[i], csr.indptr[i + 1])
        columns[csr.indices[stored], c] = csr.data[stored]
    return columns


class CompiledTile(Tile):
    """Dense rows on the host, for the loops of `kernels.assign`."""

    def __init__(self, X: Matrix, weight: Array, origin: Array) -> None:
        from thalweg.kernels import assign, distances

        super().__init__(X, weight, origin)
        self._loops, self._values = assign, distances.readable(X.to_dense())
        self._panels: Array = None  # a float32 copy of the rows, if the tile is kept
        self._finite = False  # whether every row was last found at a finite distance
        self._last: dict[Any, tuple[Array, Array]] = {}  # each run's latest labels and sums

    def _nearest(self, centres: Centres) -> tuple[Array, Array]:
        (n, d), filled, scale = self.X.shape, self._panels is not None, centres.scale or 1.0
        panels = self._panels if filled else self._loops.room_for_panels(n if self.kept else 1, d)
        labels, self._finite = self._loops.nearest(
            self._values, self.origin, scale, panels, filled, centres.packed
        )
        self._panels = panels if self.kept else None
        return labels, None

    def step(self, centres: Centres, run: Any) -> Sums:
        """Few rows change their centre, so the last step's sums are amended while that is exact."""
        labels, (before, sums) = self._remembered(centres)[0], self._last.get(run, (None, None))
        if before is None or not self._move(before, labels, sums := sums.copy()):
            sums = self._summed(labels, centres.k)
        self._last[run] = labels, sums
        return unpacked(sums)

    def sums(self, labels: Array, k: int) -> Sums:
        return unpacked(self._summed(labels.astype(np.int32), k))

    def _summed(self, labels: Array, k: int) -> Array:
        sums = np.zeros((k, len(self.origin) + 2))
        self._move(np.full(len(labels), -1, np.int32), labels, sums)
        return sums

    def _move(self, before: Array, after: Array, sums: Array) -> bool:
        return self._loops.move(self._values, self.weights, self.origin, before, after, sums)

    def surely_finite(self, centres: Centres) -> bool:
        self._remembered(centres)
        return self._finite

    def _costs(self, centres: Centres, labels: Array) -> Array:
        self._loops.costs(self._values, centres.packed[0], labels, costs := np.empty(len(labels)))
        return costs

    def distances(self, centres: Centres) -> Array:
        if centres.points.size > LARGEST_COMPILED:
            return super().distances(centres)
        return self._loops.distances(self._values, self.origin, centres.columns)

    def along(self, labels: Array, axes: Array) -> Array:
        self._loops.along(self._values, self.origin, axes, labels, places := np.empty(len(labels)))
        return places
