"""Rows on the host, packed so that compiled loops give their kernel values.

Columns that many rows use are multiplied as dense tiles. In each of the others (a rare word, one
level of a large category) few pairs of rows meet, and only those pairs are visited.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from thalweg.kernels import similarity as loops
from thalweg.kernels.distances import aligned, pack_panels, pack_rows
from thalweg.rows import Array, Dense, Matrix
from thalweg.rows.threads import in_order, side_by_side, thread_count

COMMON = 0.1  # of the rows; a column that more of them use is quicker dense
SHARED = 2**23  # multiplications; fewer are done before another thread has woken
UNBROKEN = 2**32  # multiplications between two chances to interrupt
BAND = loops.TILE_ROWS  # also a whole number of panels, so no two bands write to one place


@dataclass(frozen=True)
class Packing:
    """z = scale·(x − origin). The kernel is (z·z′ + coef0)^degree, or exp(−‖z − z′‖²) for −1."""

    origin: Array
    scale: float
    degree: int
    coef0: float
    common: Array  # which columns are dense; None for all

    def __call__(self, X: Matrix) -> "Packed":
        if self.common is None:
            return Packed(self, pack_rows(X.to_dense(), self.origin, self.scale), None)
        csr, common = X.to_csr(), self.common
        rare = csr[:, ~common].astype(float) * self.scale
        rows = pack_rows(csr[:, common].toarray(), self.origin[common], self.scale)
        rows[:, -2] += rare.power(2).sum(axis=1)
        return Packed(self, rows, rare)


def common_columns(X: Matrix, origin: Array) -> Array:
    """The columns to hold dense, or None if it may as well be all of them."""
    n, d = X.shape
    if isinstance(X, Dense) or d <= 64 + 2 * X.entries / n:
        return None
    common = (np.bincount(X.to_csr().indices, minlength=d) > COMMON * n) | (origin != 0)
    common[0] = True  # a tile has at least one
    return common


class Packed:
    """m rows [z, ‖z‖², 1], with the `rare` columns of z apart as a CSR array."""

    def __init__(self, packing: Packing, rows: Array, rare: Any) -> None:
        self.packing, self.rows, self.rare = packing, rows, rare
        # About how many multiplications a kernel value is worth.
        self.cost = rows.shape[1] + (20 if rare is None else 100)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | Array) -> "Packed":
        return Packed(self.packing, self.rows[rows], None if self.rare is None else self.rare[rows])

    def matrix(self) -> Array:
        """(m, m): K among these rows. Each band stops at the diagonal, and is mirrored."""
        K = np.empty((len(self), len(self)))
        if len(self) * self.cost < 2**16:  # mirroring would take as long
            return self.values(self, K)

        def band(first: int) -> None:
            rows = slice(first, first + BAND)
            self._fill(rows, self, K[rows], first + BAND)
            loops.mirror(K, first, min(first + BAND, len(K)))

        self._prepare()
        side_by_side(band, range(0, len(self), BAND)[::-1])
        return K

    def values(self, other: "Packed", out: Array) -> Array:
        """(m, n): K(z, x) for the n other rows x, written in `out`."""
        self._share(len(self), other, lambda rows: self._fill(rows, other, out[rows], len(other)))
        return out

    def sums(self, other: "Packed", weights: Array, groups: Sequence[slice] = ()) -> Array:
        """As `Mapped.sums`."""
        groups, w = groups or [slice(0, len(self))], np.array(weights, float, order="C")
        if self.rare is not None:
            return np.hstack([self[group]._sums_by_bands(other, w[group]) for group in groups])
        panels, degree = other._panels, self.packing.degree
        sums = np.zeros((len(groups), len(panels), w.shape[1], panels.shape[2]))

        def add(part: slice) -> None:
            room = other._room()
            for group, total in zip(groups, sums, strict=True):
                loops.add_sums(self.rows[group], panels[part], degree, room, w[group], total[part])

        self._share(len(panels), other, add)
        return sums.transpose(1, 3, 0, 2).reshape(-1, len(groups) * w.shape[1])[: len(other)]

    def _sums_by_bands(self, other: "Packed", weights: Array) -> Array:
        step = min(max(2**19 // len(other), 12), BAND)

        def band(first: int) -> Array:
            rows = slice(first, first + step)
            K = np.empty((len(weights[rows]), len(other)))
            self._fill(rows, other, K, len(other))
            return K.T @ weights[rows]

        other._prepare()
        zero = np.zeros((len(other), weights.shape[1]))
        return sum(in_order(band, range(0, len(self), step)), zero)

    def _fill(self, rows: slice, other: "Packed", K: Array, count: int) -> None:
        """K = the kernel between some of these rows and at least the first `count` others."""
        panels, degree, rare = other._panels, self.packing.degree, self.rare
        if rare is not None:
            K[:, :count] = 0
            starts, ends = self._rare_rows[0][:-1][rows], self._rare_rows[0][1:][rows]
            loops.add_rare(starts, ends, *self._rare_rows[1:], *other._rare_columns, count, K)
        panels = panels[: -(-count // panels.shape[2])]
        loops.fill(self.rows[rows], panels, degree, other._room(), rare is not None, K)

    @cached_property
    def _panels(self) -> Array:
        """Columns that turn a row into ‖z − z′‖², or into z·z′ + coef0."""
        panels = pack_panels(self.rows)
        if self.packing.degree >= 0:
            panels *= -0.5
            panels[:, -2], panels[:, -1] = 0, self.packing.coef0
        return panels

    @cached_property
    def _rare_rows(self) -> tuple[Array, Array, Array]:
        return _parts(self.rare, -2.0 if self.packing.degree < 0 else 1.0)

    @cached_property
    def _rare_columns(self) -> tuple[Array, Array, Array]:
        return _parts(self.rare.tocsc(), 1.0)

    def _prepare(self) -> None:
        """Pack the columns now, lest each thread do so."""
        _ = self._panels, self.rare is None or self._rare_columns

    def _room(self) -> Array:
        return aligned((loops.TILE_ROWS, self._panels.shape[2]), np.float64)

    def _share(self, count: int, other: "Packed", work: Callable[[slice], None]) -> None:
        """Call `work` on parts of range(count). No value depends on the cut."""
        size = len(self) * len(other) * self.cost
        if size < 2 * SHARED:
            work(slice(0, count))
            return
        other._prepare()
        step = -(-count // (min(thread_count(), size // SHARED) * (1 + size // UNBROKEN)))
        side_by_side(work, [slice(first, first + step) for first in range(0, count, step)])


def _parts(matrix: Any, factor: float) -> tuple[Array, Array, Array]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), factor * matrix.data
