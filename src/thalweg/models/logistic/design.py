"""The columns that a linear model's parameters θ multiply. θ stacks the coefficients w on b."""

from dataclasses import dataclass

import numpy as np

from thalweg.rows import Array, Block, Dense, Matrix, MemoryRows, Rows
from thalweg.rows.arrays import as_float, column_sums, dot
from thalweg.rows.stacking import with_column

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

    @staticmethod
    def of(rows: Rows, unit: float, centre: bool) -> "Design":
        """A design that, if it may `centre`, brings columns such as timestamps near to zero."""
        glimpse, origin = rows.glimpse.X, np.zeros(rows.width)
        n = glimpse.shape[0]
        if centre:
            with np.errstate(over="ignore"):
                spread = np.sqrt(glimpse.minus(rows.origin).squared().tdot(np.full(n, 1 / n)))
            origin = np.where(np.abs(rows.origin) > FAR * spread, rows.origin, 0.0)
        kind = WrittenOut if tiny(rows) and at_hand(rows) else Design
        keeps = glimpse.entries / n * rows.count <= FEW_ENTRIES
        return kind(origin, unit, bool(origin.any()), keeps)

    def features(self, block: Block) -> Matrix:
        """x − origin."""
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

    def columns(self, X: Matrix) -> Matrix:
        """[X, unit], for features on the host."""
        return with_column(X, np.full(X.shape[0], self.unit))

    def scores(self, X: Matrix, theta: Array) -> Array:
        w, b = theta[:-1], theta[-1:] * self.unit
        if w.ndim == 2 and isinstance(X, Dense) and X.xp is np:  # by class, with no copy
            Z = dot(w.T, X.values.T).T
            Z += b
            return Z
        return by_class(X.affine(w, b))

    def gram(self, X: Matrix, weight: Array) -> Array:
        """Σᵢ weightᵢ·[xᵢ, unit][xᵢ, unit]ᵀ."""
        xp = X.xp
        if 0 < int(xp.count_nonzero(weight)) < 0.7 * X.shape[0]:
            rows = xp.nonzero(weight)[0]  # those that touch a margin
            X, weight = X[rows], xp.take(weight, rows)
        return X.gram(weight, None, [xp.full_like(weight, self.unit)])

    def times(self, X: Matrix, slope: Array) -> Array:
        """Σᵢ [xᵢ, unit]·slopeᵢ."""
        return X.xp.concat([X.tdot(slope), self.unit * column_sums(slope)[None, ...]])

    def coefficients(self, theta: Array) -> tuple[Array, Array]:
        """w and b for the columns as the user gave them."""
        return theta[:-1], self.unit * theta[-1] - self.origin @ theta[:-1]

    def parameters(self, w: Array, b: Array) -> Array:
        """The inverse of `coefficients`."""
        return np.concatenate([w, [(b + self.origin @ w) / (self.unit or np.inf)]])


class WrittenOut(Design):
    """For so few rows that calls cost more than arithmetic. Its features are dense [x, unit]."""

    def features(self, block: Block) -> Dense:
        Z = np.full((len(block), len(self.origin) + 1), self.unit, order="F")
        np.subtract(block.X.to_dense(), self.origin, out=Z[:, :-1])
        return Dense(Z, large=False)

    def columns(self, X: Matrix) -> Matrix:
        return X

    def scores(self, X: Matrix, theta: Array) -> Array:
        return (theta.T @ X.to_dense().T).T

    def gram(self, X: Matrix, weight: Array) -> Array:
        return (X.to_dense().T * weight) @ X.to_dense()

    def times(self, X: Matrix, slope: Array) -> Array:
        return X.to_dense().T @ slope


def tiny(rows: Rows) -> bool:
    return rows.count * rows.width * (rows.width + 32) <= FEW_PRODUCTS


def at_hand(rows: Rows) -> bool:
    """Whether the rows are in the host's memory."""
    return isinstance(rows, MemoryRows) and rows.block.X.xp is np


def by_class(scores: Array) -> Array:
    """NumPy sums across a few classes far sooner if each has its own stretch of memory."""
    narrow = isinstance(scores, np.ndarray) and scores.shape[-1] <= FEW_CLASSES
    return np.asfortranarray(scores) if narrow else scores
