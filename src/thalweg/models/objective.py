"""The penalised objective of a linear model, for any loss, as sums over rows.

    J(θ) = Σᵢ weightᵢ·L(zᵢ, yᵢ) + ½ Σⱼ l2ⱼ·θⱼ² + Σⱼ l1ⱼ·|θⱼ|,    zᵢ = (xᵢ − origin)·w + unit·b

θ stacks w on b. It is (d + 1,), or (d + 1, k) for a softmax over k classes.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.optimize.pictures import Diagonal, Full, Kronecker
from thalweg.optimize.losses import Loss, softmax
from thalweg.optimize.search import Point
from thalweg.rows import Array, Block, Dense, Matrix, Rows
from thalweg.rows.arrays import as_float, one_hot
from thalweg.rows.base import tile_rows

FAR = 8  # spreads from zero; a nearer column loses too few digits to be worth shifting
FEW_ENTRIES = 2**21  # so few that a shifted copy may be kept


@dataclass(frozen=True, eq=False)
class Design:
    """The columns [x − origin, unit] that θ multiplies. A `unit` of 0 means no intercept."""

    origin: Array
    unit: float
    shifts: bool
    keeps: bool  # whether blocks remember their shifted features

    @classmethod
    def of(cls, rows: Rows, unit: float, centre: bool) -> "Design":
        """A design that, if it may `centre`, brings columns such as timestamps near to zero."""
        glimpse, origin = rows.glimpse.X, np.zeros(rows.width)
        n = glimpse.shape[0]
        if centre:
            with np.errstate(over="ignore"):
                spread = np.sqrt(glimpse.minus(rows.origin).squared().tdot(np.full(n, 1 / n)))
            origin = np.where(np.abs(rows.origin) > FAR * spread, rows.origin, 0.0)
        return cls(origin, unit, origin.any(), glimpse.entries / n * rows.count <= FEW_ENTRIES)

    def features(self, block: Block) -> Matrix:
        if self in block.memo:
            return block.memo[self]
        X = block.X
        if self.shifts:
            X = X.minus(self.origin)
        elif isinstance(X, Dense):
            X = Dense(as_float(X.values), X.large)
        if self.keeps:
            block.memo[self] = X
        return X

    def scores(self, X: Matrix, theta: Array) -> Array:
        z = X.affine(theta[:-1], theta[-1:] * self.unit)
        # NumPy sums across a few classes far sooner if each has its own stretch of memory.
        return np.asfortranarray(z) if X.xp is np else z

    def gram(self, X: Matrix, weight: Array) -> Array:
        """Σᵢ weightᵢ·[xᵢ, unit][xᵢ, unit]ᵀ."""
        xp = X.xp
        if 0 < xp.count_nonzero(weight) < 0.7 * X.shape[0]:  # few rows touch a margin
            rows = xp.nonzero(weight)[0]
            X, weight = X[rows], xp.take(weight, rows)
        return X.gram(weight, None, [xp.full_like(weight, self.unit)])

    def coefficients(self, theta: Array) -> tuple[Array, Array]:
        """w and b for the columns as the user gave them."""
        return theta[:-1], self.unit * theta[-1] - self.origin @ theta[:-1]

    def parameters(self, w: Array, b: Array) -> Array:
        """The inverse of `coefficients`."""
        return np.concatenate([w, [(b + self.origin @ w) / (self.unit or np.inf)]])


@dataclass(frozen=True, eq=False)
class Objective:
    """J over some rows. With `classes`, y is the index of a class, and the loss a softmax's."""

    rows: Rows
    design: Design
    loss: Loss
    l2: Array  # (d + 1,)
    l1: Array = field(default=None)  # (d + 1,), if there is any
    classes: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.l2), self.classes) if self.classes else (len(self.l2),)

    def each(self, penalty: Array) -> Array:
        """A number for each column, shaped to multiply θ."""
        return penalty[:, None] if self.classes else penalty

    def sample(self, count: int) -> "Objective | None":
        """An estimate of J from `count` rows, unless these have no weight."""
        from thalweg.rows import MemoryRows

        block = self.rows.sample(count)
        weight = block.weights()
        if not weight.any():
            return None
        block = Block(block.X, block.y, weight * (self.rows.total_weight / weight.sum()))
        return replace(self, rows=MemoryRows(block, finite=True))

    def fold(
        self, theta: Array, statistic: Callable[[Block, Array], Any], least: int = 0, **merge: Any
    ) -> Any:
        """Sum `statistic(block, z)` over blocks of shifted features, of `least` rows if possible."""
        design, k = self.design, self.classes

        def scored(block: Block) -> Any:
            X, y = design.features(block), block.y
            if k:
                y = (np.arange(k)[:, None] == y).T.astype(float) if X.xp is np else one_hot(y, k)
            return statistic(Block(X, y, block.weight), design.scores(X, theta))

        tile = tile_rows(self.rows.glimpse)
        if k and self.rows.glimpse.X.xp is np:  # the scores must fit the cache too
            tile = min(tile, max(2**15 // k, self.rows.width))
        return self.rows.fold(scored, tile=max(tile, least), **merge)

    def __call__(self, theta: Array) -> Point:
        """J without its l1 term, and the gradient of that."""
        loss = self.loss

        def sums(block: Block, z: Array) -> tuple[Array, Array, Array]:
            xp = block.X.xp
            value, slope = loss.value_and_slope(z, block.y, xp)
            slope = block.weighted(slope)
            return xp.sum(block.weighted(value)), block.X.tdot(slope), xp.sum(slope, axis=0)

        value, by_w, by_b = self.fold(theta, sums)
        gradient = self.each(self.l2) * theta
        value += np.vdot(theta, gradient) / 2
        gradient[:-1] += by_w
        gradient[-1] += self.design.unit * by_b
        return Point(theta, float(value), gradient)

    def hessian(self, theta: Array) -> Array:
        """∂²J/∂θ², for θ flattened."""
        design, loss, k, width = self.design, self.loss, self.classes, len(self.l2)

        def gram(block: Block, z: Array) -> Array:
            return design.gram(block.X, block.weighted(loss.curvature(z, block.y, block.X.xp)))

        def grams_of_pairs(block: Block, Z: Array) -> tuple[Array, ...]:
            P = softmax(Z, block.X.xp)
            pairs = combinations(range(k), 2)
            return tuple(design.gram(block.X, block.weighted(P[:, a] * P[:, b])) for a, b in pairs)

        if k:
            # A row's curvature diag(p) − ppᵀ is the sum over pairs of p_a·p_b·(e_a − e_b)(e_a − e_b)ᵀ.
            H = np.zeros((width, k, width, k))
            grams = self.fold(theta, grams_of_pairs, max(4 * width, tile_rows(self.rows.glimpse)))
            for (a, b), G in zip(combinations(range(k), 2), grams, strict=True):
                H[:, a, :, b] = H[:, b, :, a] = -G
                H[:, a, :, a] += G
                H[:, b, :, b] += G
            H = H.reshape(width * k, width * k)
        else:
            H = self.fold(theta, gram, 4 * width)
        H.flat[:: len(H) + 1] += self.l2.repeat(k or 1)
        _require_finite(H.diagonal().reshape(self.shape))
        return H

    def full(self, theta: Array) -> Full:
        H, k = self.hessian(theta), self.classes
        if k:
            # Raising every class's score alike changes no probability, and no gradient asks for
            # it. Curvature in that direction spares H from being singular, and alters no step.
            stiffness = H.diagonal().reshape(self.shape).mean(axis=1) / k
            for j, added in enumerate(stiffness):
                H[j * k : (j + 1) * k, j * k : (j + 1) * k] += added
        return Full(H)

    def kronecker(self, theta: Array) -> Kronecker:
        design = self.design

        def factors(block: Block, Z: Array) -> tuple[Array, Array]:
            xp = block.X.xp
            P = softmax(Z, xp)
            doubt = block.weighted(xp.sum(P * (1 - P), axis=1))
            return design.gram(block.X, doubt), P.T @ block.weighted(P)

        columns, together = self.fold(theta, factors, 4 * len(self.l2))
        _require_finite(columns.diagonal())
        np.fill_diagonal(together, 0)
        classes = np.diag(together.sum(axis=1)) - together
        return Kronecker(columns, classes / (classes.trace() or 1), self.l2)

    def diagonal(self, theta: Array) -> Diagonal:
        loss, unit = self.loss, self.design.unit

        def sums(block: Block, z: Array) -> tuple[Array, Array, Array]:
            D = block.weighted(loss.curvature(z, block.y, block.X.xp))
            return block.X.xp.sum(D, axis=0), block.X.tdot(D), block.X.squared().tdot(D)

        total, first, second = self.fold(theta, sums)
        _require_finite(second)
        total = unit**2 * total + self.l2[-1]
        mean = unit * first / np.where(total > 0, total, np.inf)
        scatter = np.maximum(second - unit * first * mean, 1e-10 * second)
        balanced = bool(self.classes) and self.l1 is None
        return Diagonal(SHARE * scatter + self.each(self.l2[:-1]), mean, SHARE * total, balanced)


SHARE = 1.0


def _require_finite(squares: Array) -> None:
    if not np.isfinite(squares).all():
        column = np.argwhere(~np.isfinite(squares))[0, 0]
        raise InputError(f"Column {column} holds numbers too large to square. Use a larger unit.")
