"""Means, variances and covariances of rows, in one pass.

Sums are taken about a typical value of each column (`Rows.origin`), because the raw squares of
timestamps would swamp their variance. Sums about one point merge by plain addition, and are moved
to the mean once, at the end.
"""

from dataclasses import dataclass
from operator import iadd

import numpy as np

from thalweg.rows.arrays import Array, reciprocal
from thalweg.rows.base import Rows, tile_rows
from thalweg.rows.block import Block
from thalweg.rows.dense import MIDDLING, Dense
from thalweg.rows.gram import WIDEST_UNSHARED
from thalweg.rows.magnitudes import check_magnitudes, out_of_range
from thalweg.rows.matrix import Matrix
from thalweg.rows.memory import MemoryRows

# Moving a sum of squares to the mean cancels digits. Past this factor, sum again about the mean.
MOST_CANCELLATION = 1e3
NARROWEST_COMPILED = 8  # columns; a loop across fewer is slower than NumPy
TINY = 1e-290  # a smaller variance is made of squares that have lost digits to underflow


@dataclass(frozen=True)
class Moments:
    """Total weight, mean and scatter Σᵢ wᵢ (zᵢ − mean)(zᵢ − mean)ᵀ of some rows z."""

    weight: float
    origin: Array  # (d,)
    shift: Array  # (d,): mean − origin, kept apart so that a large origin costs it no digits
    scatter: Array  # (d, d), or only its diagonal (d,)

    def __getitem__(self, columns: slice) -> "Moments":
        scatter = self.scatter[(columns,) * self.scatter.ndim]
        return Moments(self.weight, self.origin[columns], self.shift[columns], scatter)

    @property
    def mean(self) -> Array:
        return self.origin + self.shift

    @property
    def squares(self) -> Array:
        """The diagonal of the scatter."""
        return np.maximum(self.scatter if self.scatter.ndim == 1 else self.scatter.diagonal(), 0)

    @property
    def variance(self) -> Array:
        """Of each column, over the total weight. Exactly zero for a constant column."""
        return self.squares / self.weight

    @property
    def scale(self) -> Array:
        """What standardises each column: its standard deviation, or 1 if it is constant."""
        variance = self.variance
        return np.where(variance > 0, np.sqrt(variance), 1.0)


def pool(
    weight: Array, scatter: Array, other_weight: Array, other_scatter: Array, gap: Array
) -> tuple[Array, Array]:
    """Add other rows, whose mean is `gap` further: how far the mean moves, and the joint scatter.

    This is for each column by itself (Chan, Golub and LeVeque, 1979).
    """
    move = gap * (other_weight * reciprocal(weight + other_weight))
    return move, scatter + other_scatter + weight * move * gap


def largest_by_chance(rows: int, columns: int) -> float:
    """The largest eigenvalue of the correlations that independent columns show in so many rows
    (Marchenko and Pastur, 1967)."""
    return float((1 + np.sqrt(columns / rows)) ** 2)


def require_squarable(squares: Array) -> None:
    """Refuse sums of squares that have overflowed: one in all, or some for each column."""
    if not np.isfinite(squares).all():
        place = f"Column {np.argwhere(~np.isfinite(squares))[0, 0]}" if np.ndim(squares) else "X"
        raise out_of_range(place, small=False)


def moments(rows: Rows, *, target: bool = False, diagonal: bool = False) -> Moments:
    """The moments of z = x, or with `target` of z = [x, y]; with `diagonal`, no covariances."""
    origin, some = rows.origin, rows.glimpse.X
    # A kernel shifts rows as it reads them, but NumPy makes a copy, which is worth sparing.
    copied = isinstance(some, Dense) and not some.large and rows.count * rows.width >= 8 * MIDDLING
    if copied and not rows.far_origin(deviations=4).any():
        origin = 0 * origin
    if target:
        origin = np.concatenate([origin, Dense(rows.glimpse.Y).median()])
    about = _squares_about if diagonal else _products_about
    with np.errstate(over="ignore", invalid="ignore"):
        found = about(rows, origin)
        # Weights, or an unlucky sample, can leave the origin far from the rows that count.
        variance = found.variance
        if (found.shift**2 > MOST_CANCELLATION * variance).any():
            found = about(rows, np.where(found.shift**2 > variance, found.mean, origin))
            _clear_constants(found)
            variance = found.variance
    if not (variance.min() > TINY and variance.max() < np.inf):
        _check_range(rows, variance)
    return found


def _clear_constants(found: Moments) -> None:
    """Rows of no weight can put the origin beside a constant, whose variance is then rounding."""
    flat = found.shift**2 > 1e12 * found.variance
    found.scatter[flat] = found.scatter[..., flat] = 0
    zero = flat & (abs(found.mean) < 1e-12 * abs(found.shift))
    found.origin[zero] = found.shift[zero] = 0


def _check_range(rows: Rows, variance: Array) -> None:
    wrong, some = ~np.isfinite(variance), rows.glimpse.X
    if isinstance(some, Dense):
        gap = abs(some.values - rows.origin).max(axis=0)
        wrong[: rows.width] |= (gap > 0) & (gap < TINY**0.5) & (variance[: rows.width] <= TINY)
    else:
        check_magnitudes(rows)
    if len(variance) > rows.width:
        size = abs(rows.glimpse.y).max(axis=0)
        wrong[rows.width :] |= (size > 0) & (size < TINY**0.5) & (variance[rows.width :] <= TINY)
    if wrong.any():
        column = np.flatnonzero(wrong)[0]
        place = f"Column {column}" if column < rows.width else "The target"
        raise out_of_range(place, small=variance[column] <= TINY)


def _targets_less(block: Block, origin: Array) -> list[Array]:
    """Each column of y less its origin; none if there are no origins."""
    return [block.Y[:, j] - float(level) for j, level in enumerate(origin)]


def _products_about(rows: Rows, origin: Array) -> Moments:
    d = rows.width

    def products(block: Block) -> Array:
        # With a column of ones, the same product holds the sums and the total weight.
        ones = block.X.ones()
        return block.X.gram(block.weight, origin[:d], [*_targets_less(block, origin[d:]), ones])

    gram = rows.fold_unchecked(products, iadd, tile=_tile(rows, len(origin)))
    weight, sums, scatter = gram[-1, -1], gram[-1, :-1], gram[:-1, :-1]
    shift = sums / weight
    for start in range(0, len(sums), 128):  # in place, since a wide one fills much of the memory
        scatter[start : start + 128] -= sums[start : start + 128, None] * shift
    return Moments(float(weight), origin, shift, scatter)


def _tile(rows: Rows, width: int) -> int | None:
    """Enough rows to outweigh the width × width products that they return."""
    some = rows.glimpse
    if width <= 64:
        if not (isinstance(rows, MemoryRows) and isinstance(X := rows.block.X, Dense) and X.large):
            return None
        usual = tile_rows(some)  # which fits the cache; but the kernel works in strips of its own
        return min(max(rows.count // 32, usual), 4 * usual)
    if isinstance(some.X, Dense) and some.X.large and rows.width > WIDEST_UNSHARED:
        # Unless there are tiles for every thread, let the threads share one.
        return rows.count if rows.count < 128 * width else 8 * width
    return max(tile_rows(some), int(4 * width**2 / max(rows.row_entries, 1)))


def _squares_about(rows: Rows, origin: Array) -> Moments:
    d = rows.width
    moved = origin[:d].any()

    def sums_and_squares(block: Block) -> tuple[Array, Array]:
        xp, w = block.X.xp, block.weights()
        parts = [_sums_and_squares(block.X, w, origin[:d] if moved else None)]
        parts += [_sums_and_squares(Dense(y[:, None]), w) for y in _targets_less(block, origin[d:])]
        sums, squares = zip(*parts, strict=True)
        return xp.concat(sums), xp.concat(squares)

    sums, squares = rows.fold(sums_and_squares)
    shift = sums / rows.total_weight
    return Moments(rows.total_weight, origin, shift, squares - sums * shift)


def _sums_and_squares(X: Matrix, weight: Array, origin: Array = None) -> tuple[Array, Array]:
    """Σ weight·(x − origin) and Σ weight·(x − origin)², for each column."""
    if isinstance(X, Dense) and X.large and X.shape[1] >= NARROWEST_COMPILED:
        from thalweg.kernels.classes import dense_sums

        anchor = np.zeros((1, X.shape[1])) + (0 if origin is None else origin)
        sums, squares = dense_sums(X.values, np.zeros(len(weight), np.intp), weight, anchor)
        return sums[0], squares[0]
    Z = X if origin is None else X.minus(origin)
    return Z.tdot(weight), Z.squared().tdot(weight)
