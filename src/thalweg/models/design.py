"""The columns that a linear model's parameters θ multiply. θ stacks the coefficients w on b."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from thalweg.rows import Array, Block, Dense, Matrix, Rows
from thalweg.rows.arrays import as_float

FAR = 8  # spreads from zero; a nearer column loses too few digits to be worth shifting
FEW_CLASSES = 48
FEW_ENTRIES = 2**21  # so few that a shifted copy may be kept
FEW_PRODUCTS = 2**23  # in XᵀX: so few that dense arithmetic beats the overhead of sparse


@dataclass(frozen=True, eq=False)
class Design:
    """The columns [x − origin, unit]. A `unit` of 0 means no intercept."""

    origin: Array
    unit: float
    shifts: bool
    keeps: bool  # whether blocks remember their shifted features
    tiny: bool

    @classmethod
    def of(cls, rows: Rows, unit: float, centre: bool) -> Self:
        """A design that, if it may `centre`, brings columns such as timestamps near to zero."""
        glimpse, origin = rows.glimpse.X, np.zeros(rows.width)
        n, d = glimpse.shape
        if centre:
            with np.errstate(over="ignore"):
                spread = np.sqrt(glimpse.minus(rows.origin).squared().tdot(np.full(n, 1 / n)))
            origin = np.where(np.abs(rows.origin) > FAR * spread, rows.origin, 0.0)
        keeps = glimpse.entries / n * rows.count <= FEW_ENTRIES
        return cls(origin, unit, origin.any(), keeps, rows.count * (d + 32) * d <= FEW_PRODUCTS)

    def features(self, block: Block) -> Matrix:
        """x − origin."""
        if self in block.memo:
            return block.memo[self]
        X = block.X
        if self.tiny and not isinstance(X, Dense):
            X = Dense(X.to_dense())
        if self.shifts:
            X = X.minus(self.origin)
        elif isinstance(X, Dense):
            X = Dense(as_float(X.values), X.large)
        if self.keeps:
            block.memo[self] = X
        return X

    def scores(self, X: Matrix, theta: Array) -> Array:
        return by_class(X.affine(theta[:-1], theta[-1:] * self.unit))

    def gram(self, X: Matrix, weight: Array) -> Array:
        """Σᵢ weightᵢ·[xᵢ, unit][xᵢ, unit]ᵀ."""
        xp = X.xp
        if not self.tiny and 0 < int(xp.count_nonzero(weight)) < 0.7 * X.shape[0]:
            rows = xp.nonzero(weight)[0]  # those that touch a margin
            X, weight = X[rows], xp.take(weight, rows)
        return X.gram(weight, None, [xp.full_like(weight, self.unit)])

    def times(self, X: Matrix, slope: Array) -> Array:
        """Σᵢ [xᵢ, unit]·slopeᵢ."""
        xp = X.xp
        return xp.concat([X.tdot(slope), self.unit * xp.sum(slope, axis=0, keepdims=True)])

    def coefficients(self, theta: Array) -> tuple[Array, Array]:
        """w and b for the columns as the user gave them."""
        return theta[:-1], self.unit * theta[-1] - self.origin @ theta[:-1]

    def parameters(self, w: Array, b: Array) -> Array:
        """The inverse of `coefficients`."""
        return np.concatenate([w, [(b + self.origin @ w) / (self.unit or np.inf)]])


def by_class(scores: Array) -> Array:
    """NumPy sums across a few classes far sooner if each has its own stretch of memory."""
    narrow = isinstance(scores, np.ndarray) and scores.shape[-1] <= FEW_CLASSES
    return np.asfortranarray(scores) if narrow else scores
