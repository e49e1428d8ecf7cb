"""The columns that a linear model's parameters θ multiply. θ stacks the coefficients w on b."""

from dataclasses import dataclass

import numpy as np

from thalweg.rows import Array, Block, Dense, Matrix, MemoryRows, Rows, Sparse, rows_of
from thalweg.rows.arrays import column_sums, each_row
from thalweg.rows.shifted import less
from thalweg.rows.stacking import as_large, concatenated, with_column

MANY_PRODUCTS = 2**20  # in one evaluation
SPARSE = 1 / 12  # of the entries; if fewer are not zero, sparse products are quicker
FEW_PRODUCTS = 2**23  # in XᵀX: so few that dense arithmetic beats the overhead of sparse


@dataclass(frozen=True, eq=False)
class Design:
    """The columns [x − origin, unit]. A `unit` of 0 means no intercept."""

    origin: Array
    unit: float
    shifts: bool

    @staticmethod
    def of(rows: Rows, unit: float, centre: bool) -> "Design":
        """A design that, if it may `centre`, brings columns such as timestamps near to zero."""
        origin = rows.far_origin(deviations=8) if centre else np.zeros(rows.width)
        return Design.about(origin, rows, unit)

    @staticmethod
    def about(origin: Array, rows: Rows, unit: float) -> "Design":
        kind = WrittenOut if tiny(rows) and rows.at_hand else Design
        return kind(origin, unit, shifts=bool(np.count_nonzero(origin)))

    def features(self, block: Block) -> Matrix:
        """x − origin."""
        return less(block.X, self.origin) if self.shifts else block.X

    def columns(self, block: Block) -> Matrix:
        """[x − origin, unit], for rows on the host."""
        return self.with_unit(self.features(block))

    def with_unit(self, X: Matrix) -> Matrix:
        """The same, from the `features`."""
        return with_column(X, np.full(X.shape[0], self.unit))

    def scores(self, X: Matrix, theta: Array) -> Array:
        return scores_by_class(X, theta[:-1], theta[-1:] * self.unit)

    def gram(self, X: Matrix, weight: Array) -> Array:
        """Σᵢ weightᵢ·[xᵢ, unit][xᵢ, unit]ᵀ."""
        X, weight = touching(X, weight)
        return X.gram(weight, None, [X.xp.full_like(weight, self.unit)])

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

    def with_unit(self, X: Matrix) -> Matrix:
        return X

    def scores(self, X: Matrix, theta: Array) -> Array:
        return theta.T.dot(X.to_dense().T).T

    def gram(self, X: Matrix, weight: Array) -> Array:
        Z = X.to_dense()
        return (Z.T * weight).dot(Z)

    def times(self, X: Matrix, slope: Array) -> Array:
        return X.to_dense().T.dot(slope)


def touching(X: Matrix, factor: Array) -> tuple[Matrix, Array]:
    """Only the rows whose `factor` is not zero, as for those that touch a margin; unless the
    others are too few to repay the copy."""
    xp = X.xp
    if not 0 < int(xp.count_nonzero(factor)) < 0.7 * X.shape[0]:
        return X, factor
    rows = xp.nonzero(factor)[0]
    return X[rows], xp.take(factor, rows)


def without_zeros(rows: Rows) -> Rows:
    """Dense rows that are nearly all zeros, as one-hot columns are, stored sparse. The copy costs
    one pass, and spares most of each pass that follows."""
    some = rows.glimpse.X
    if tiny(rows) or not (isinstance(some, Dense) and rows.at_hand and rows.copyable):
        return rows
    if np.count_nonzero(some.values) > SPARSE * some.entries:
        return rows
    tiles = rows.fold(lambda block: [Block(Sparse(block.X.to_csr()), block.y, block.weight)])
    return rows_of(concatenated(tiles))


def for_many_classes(rows: Rows, classes: int) -> Rows:
    """Rows that are few, but are read for so many classes that kernels are worth loading."""
    many = classes > 2 and rows.count * rows.row_entries * classes >= MANY_PRODUCTS
    if many and rows.at_hand and isinstance(rows, MemoryRows) and type(rows.block.X) is Dense:
        return MemoryRows(as_large(rows.block), rows.names, rows.finite)
    return rows


def tiny(rows: Rows) -> bool:
    return rows.count * rows.width * (rows.width + 32) <= FEW_PRODUCTS


def scores_by_class(X: Matrix, w: Array, b: Array) -> Array:
    """Xw + b, laid out a class at a time."""
    if w.ndim == 1 or X.xp is not np:
        return X.affine(w, b)
    Z = X.times_apart(w)
    return each_row(np.add, Z, b, out=Z)
