"""Feature scaling, which lets one learning rate suit columns of any unit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from thalweg.rows import Array, Block, Coded, Dense, Matrix, Rows, Sparse
from thalweg.rows.arrays import as_float, reciprocal
from thalweg.rows.moments import Moments, moments, pool
from thalweg.rows.sparse import csr_view
from thalweg.rows.wild import MOST_SLIPS, tamed

OUTGROWN = 2  # times a settled scale; a column that spreads so far gets a new one
STRAY = 5  # settled scales; rows within this are not worth measuring
FARTHEST = 10  # settled scales; a value counts as no farther, so that one slip changes none
BORNE_OUT = 3  # standard deviations of the target
SELDOM = 0.05  # a share of rows; the few entries of a pixel near the edge may differ as they like


@dataclass(frozen=True)
class Scaling:
    """x ↦ (x − centre) / scale. A constant column has a scale of 0, and becomes 0.

    Most columns are standardised. One that is mostly zero (a pixel near the edge, a word, a
    category) would then be huge on the rare rows that have it. It keeps its zeros instead, and is
    divided by the root mean square of its other entries.
    """

    centre: Array
    scale: Array
    # The statistics that those two come from, which `partial_fit` adds to.
    count: int
    weight: float
    mean: Array
    variance: Array
    filled: Array  # the share of each column that is not zero
    wild: Array = None  # if any column had wild values: whether each is held within `FARTHEST`

    @classmethod
    def of(cls, rows: Rows, earlier: "Scaling | None" = None) -> "Scaling":
        """For these rows, together with those of an `earlier` call."""
        found = moments(rows, diagonal=True)
        count, weight, mean, variance = rows.count, found.weight, found.mean, found.variance
        filled = np.ones(rows.width) if rows.origin.all() else rows.fold(_nonzeros) / weight
        if earlier:
            before, gap = earlier.weight, earlier.mean - mean
            move, squares = pool(weight, found.squares, before, before * earlier.variance, gap)
            count, weight = count + earlier.count, weight + before
            mean, variance = mean + move, squares / weight
            filled = filled + before / weight * (earlier.filled - filled)
        return cls._of(count, weight, mean, variance, filled, earlier and earlier.wild)

    @classmethod
    def _of(
        cls, count: int, weight: float, mean: Array, variance: Array, filled: Array, wild: Array
    ) -> "Scaling":
        rare = (filled > 0) & (filled < 0.5)
        centre = np.where(rare, 0, mean)
        scale = np.sqrt((variance + (mean - centre) ** 2) / np.where(rare, filled, 1))
        return cls(centre, scale, count, weight, mean, variance, filled, wild)

    def without_wild(self, rows: Rows) -> "Scaling":
        """With any column that wild values would crush scaled by its others."""
        if not isinstance(rows.glimpse.X, Dense):
            return self
        found = Moments(self.weight, self.mean, 0 * self.mean, self.weight * self.variance)
        mean, scale = tamed(rows, found, MOST_SLIPS)
        if not (wild := (scale < found.scale) & (self.filled >= SELDOM)).any():
            return self
        mean, variance = np.where(wild, (mean, scale**2), (self.mean, self.variance))
        return self._of(self.count, self.weight, mean, variance, self.filled, wild)

    def extended(self, rows: Rows, settled: bool) -> "Scaling":
        """With these rows too. Once it is `settled`, only the columns that outgrow it change."""
        if not settled:
            return Scaling.of(rows if self.wild is None else rows.through(self._tamed), self)
        if not rows.fold(self._strays):  # they count as more of the same
            return replace(self, count=self.count + rows.count, weight=self.weight + rows.count)
        used = self
        while True:
            found = Scaling.of(rows.through(used._tamed), self)
            outgrown = found.scale > OUTGROWN * used.scale
            kept = (used.scale > 0) & ~outgrown
            centre, scale = np.where(kept, (used.centre, used.scale), (found.centre, found.scale))
            used = replace(found, centre=centre, scale=scale)
            if not outgrown.any():
                return used

    @cached_property
    def gain(self) -> Array:
        return reciprocal(self.scale)

    def held(self, X: Matrix) -> Dense:
        """X, with its wild columns within `FARTHEST`."""
        reach = X.beside(np.where(self.wild, FARTHEST * self.scale, np.inf))
        centre = X.beside(self.centre)
        return Dense(X.xp.clip(as_float(X.to_dense()), centre - reach, centre + reach))

    def is_borne_out(self, rows: Rows, target: "Scaling") -> bool:
        """Whether the rows with wild values have far targets, which those values may explain."""

        def sums(block: Block) -> tuple[Array, Array]:
            X, xp = block.X, block.X.xp
            far = as_float(xp.any(self.held(X).values != X.to_dense(), axis=1))
            Y = Dense(xp.reshape(block.y, (len(block), -1))).minus(target.mean)
            return xp.sum(block.weighted(far)), Y.squared().tdot(block.weighted(far))

        weight, squares = rows.fold(sums)
        return bool(np.any(squares > BORNE_OUT**2 * weight * target.variance))

    def _strays(self, block: Block) -> int:
        """How many entries lie beyond `STRAY`."""
        values, centre, scale = self._entries(block.X)
        return int(block.X.xp.count_nonzero(abs(values - centre) > STRAY * scale))

    def _tamed(self, block: Block) -> Block:
        """The rows with far entries brought in, unless their column has no scale yet."""
        X, (values, centre, scale) = block.X, self._entries(block.X)
        near = X.xp.clip(values, centre - FARTHEST * scale, centre + FARTHEST * scale)
        values = X.xp.where(scale > 0, near, values)
        if isinstance(X, Dense):
            return Block(Dense(values), None, block.weight)
        csr = X.to_csr()
        return Block(Sparse(csr_view(values, csr.indices, csr.indptr, X.shape)), None, block.weight)

    def _entries(self, X: Matrix) -> tuple[Array, Array, Array]:
        """The stored entries of X, and the centre and scale of each."""
        if isinstance(X, Dense):
            return as_float(X.values), X.beside(self.centre), X.beside(self.scale)
        csr = X.to_csr()
        return as_float(csr.data), self.centre[csr.indices], self.scale[csr.indices]


def _nonzeros(block: Block) -> Array:
    X, xp = block.X, block.X.xp
    if isinstance(X, Dense):
        return Dense(xp.astype(X.values != 0, xp.float64)).tdot(block.weights())
    return Sparse(X.to_csr() != 0).tdot(block.weights())


class DenseAndSparse(NamedTuple):
    """The matrix [dense, sparse] of a table. A first layer needs only X @ W and X.T @ delta."""

    dense: Array
    sparse: Any
    xp: Any = np
    transposed: bool = False

    @property
    def T(self) -> "DenseAndSparse":
        return self._replace(transposed=not self.transposed)

    def __matmul__(self, other: Array) -> Array:
        if self.transposed:
            return self.xp.concat([self.dense.T @ other, self.sparse.T @ other])
        split = self.dense.shape[1]
        return self.dense @ other[:split] + self.sparse @ other[split:]


def features(X: Matrix, scaling: Scaling | None, precision: str = "float32") -> Any:
    """X, scaled, as an array, a CSR array or a `DenseAndSparse`."""
    xp, dtype = X.xp, getattr(X.xp, precision)
    if scaling and scaling.wild is not None:
        X = scaling.held(X)
    if scaling and isinstance(X, Dense) and X.large:
        from thalweg.kernels.dense import scaled

        return scaled(X.values, scaling.centre, scaling.gain, dtype)
    if scaling:
        X = X.minus(scaling.centre)

    def dense(values: Array) -> Array:
        if scaling:
            values *= X.beside(scaling.gain[: values.shape[1]])  # `minus` made it our own
        return xp.astype(values, dtype, copy=False)

    def sparse(csr: Any, first: int) -> Any:
        data = csr.data * scaling.gain[first:][csr.indices] if scaling else csr.data
        return csr_view(data.astype(dtype), csr.indices, csr.indptr, csr.shape)

    if isinstance(X, Coded):
        numbers = dense(X.numbers.values)
        if numbers.shape == X.shape:
            return numbers
        return DenseAndSparse(numbers, sparse(X.sparse.values, numbers.shape[1]))
    return sparse(X.values, 0) if isinstance(X, Sparse) else dense(X.to_dense())
