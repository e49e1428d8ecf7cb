"""The covariance G = Σᵢ pᵢ xᵢxᵢᵀ − mean·meanᵀ of rows that are too wide to write it out.

p are their shares of weight. These are the forms of G that `elastic_net` takes besides a matrix.
"""

from collections.abc import Callable
from operator import iadd
from typing import Any

import numpy as np

from thalweg.errors import InputError, NotInMemoryError
from thalweg.kernels.coordinate import compiled, sweep_columns
from thalweg.optimize.conjugate_gradients import conjugate_gradients
from thalweg.optimize.coordinate import Curvature, Gram
from thalweg.rows import Array, Block, Dense, Rows, Sparse
from thalweg.rows.arrays import as_float
from thalweg.rows.base import tile_rows
from thalweg.rows.narrowing import only

MOST_COLUMNS_IN_USE = 20_000  # their Gram matrix takes 3.2 GB
SWEEPS = 10
CONJUGATE_STEPS = 50
FACTOR_PER_ENTRY = 1000  # the k³ of a factor that take as long as those steps, for each entry
LARGEST_FACTOR = 4096  # columns, that are written out because those steps stall


def covariance_of(rows: Rows, mean: Array, diagonal: Array) -> Curvature:
    """G, given its diagonal. Large offsets must have been taken off the rows already."""
    if isinstance(rows.glimpse.X, Dense):
        return RowsGram(rows, mean, diagonal)
    try:
        block = rows.gather()
    except NotInMemoryError:
        return RowsGram(rows, mean, diagonal)
    Z = block.X.to_csr().T.tocsr()
    root = np.sqrt(block.weights() / rows.total_weight)
    Z.data = Z.data * (root[0] if block.weight is None else root[Z.indices])
    return SparseGram(Z, mean, diagonal)


class RowsGram:
    """G as passes over the rows. Each entry is computed when first needed, and remembered."""

    def __init__(self, rows: Rows, mean: Array, diagonal: Array) -> None:
        self.rows, self.mean, self.diagonal = rows, mean, diagonal
        self.known, self.entries = np.zeros(0, np.intp), np.zeros((0, 0))
        self.is_whole = False  # whether all the columns are known, in their own order

    def __matmul__(self, w: Array) -> Array:
        if self.is_whole:
            return self.entries @ w
        sums = self.rows.fold(lambda block: block.X.tdot(block.weighted(block.X @ w)))
        return sums / self.rows.total_weight - self.mean * (self.mean @ w)

    def restricted(self, columns: Array) -> Gram:
        if len(columns) > MOST_COLUMNS_IN_USE:
            raise InputError(
                f"The fit needs more than {MOST_COLUMNS_IN_USE:,} columns at once. Raise alpha."
            )
        if len(new := np.setdiff1d(columns, self.known)):
            if len(self.known) > 2 * len(columns):  # forget those that have fallen out of use
                kept = np.flatnonzero(np.isin(self.known, columns))
                self.known, self.entries = self.known[kept], self.entries[np.ix_(kept, kept)]
            if len(self.mean) < min(2 * len(columns), MOST_COLUMNS_IN_USE):
                self._learn_afresh(np.arange(len(self.mean)))  # which spares all later passes
            elif 2 * len(new) > len(self.known):
                self._learn_afresh(columns)
            else:
                self._learn(new)
        order = np.argsort(self.known)
        return Gram(self.entries).restricted(order[np.searchsorted(self.known[order], columns)])

    def _learn_afresh(self, columns: Array) -> None:
        """A symmetric product is so much the quicker that it can repeat what was known."""
        rows, k, mean = self.rows, len(columns), self.mean[columns]

        def products(block: Block) -> Array:
            X = block.X if k == block.X.shape[1] else only(block.X, columns)
            # The sweeps load the compiler anyway.
            return (Dense(X.values, X.xp is np) if isinstance(X, Dense) else X).gram(block.weight)

        self.entries = rows.fold(products, iadd, tile=max(tile_rows(rows.glimpse), 2 * k))
        self.entries /= rows.total_weight
        self.entries -= np.outer(mean, mean)
        self.known, self.is_whole = columns, k == len(self.mean)

    def _learn(self, new: Array) -> None:
        old = self.known

        def products(block: Block) -> tuple[Array, Array]:
            A, B = (_weighted_columns(block, columns) for columns in (old, new))
            parts = A.T @ B, B.T @ B
            return parts if isinstance(block.X, Dense) else (parts[0].toarray(), parts[1].toarray())

        # A tile must outweigh the products that it returns.
        tile = max(tile_rows(self.rows.glimpse), min(len(new), 512))
        between, within = (s / self.rows.total_weight for s in self.rows.fold(products, tile=tile))
        between -= np.outer(self.mean[old], self.mean[new])
        within -= np.outer(self.mean[new], self.mean[new])
        self.known = np.concatenate([old, new])
        self.entries = np.block([[self.entries, between], [between.T, within]])


def _weighted_columns(block: Block, columns: Array) -> Any:
    """√weight · X[:, columns]."""
    X = only(block.X, columns)
    Z = as_float(X.values) if isinstance(X, Dense) else X.to_csr().astype(float)
    if block.weight is None:
        return Z
    weighted = Z * X.xp.sqrt(block.weight)[:, None]
    return weighted if isinstance(X, Dense) else weighted.tocsr()


class SparseGram:
    """G = ZᵀZ − mean·meanᵀ, for a sparse Z held column by column, as the CSR array Zᵀ."""

    def __init__(
        self, transposed: Any, mean: Array, diagonal: Array, whole: "SparseGram | None" = None
    ) -> None:
        self.transposed, self.mean, self.diagonal = Sparse(transposed), mean, diagonal
        self.whole = whole
        self.stalls = 0  # searches that fell short, on any part of the whole

    def __matmul__(self, w: Array) -> Array:
        return self.transposed @ self.transposed.tdot(w) - self.mean * (self.mean @ w)

    def restricted(self, columns: Array) -> "SparseGram | Gram":
        """Written out if to factor it costs less than conjugate gradients have been costing."""
        transposed, mean = self.transposed.values[columns], self.mean[columns]
        whole = self.whole or self
        searches = 1 + whole.stalls * (len(columns) <= LARGEST_FACTOR)
        if len(columns) ** 3 <= FACTOR_PER_ENTRY * transposed.nnz * searches:
            return Gram(Sparse(transposed.T.tocsr()).gram() - np.outer(mean, mean))
        return SparseGram(transposed, mean, self.diagonal[columns], whole)

    def sweep(self, w: Array, *problem: Array) -> None:
        T = self.transposed.values
        columns = T.indptr, T.indices, T.data, self.mean, self.diagonal
        compiled(sweep_columns)(columns, self.transposed.tdot(w), w, *problem, SWEEPS)

    def solver(self, ridge: Array) -> Callable[[Array, Array], Array]:
        # A little damping keeps the step finite where rare words always occur together.
        diagonal = self.diagonal + ridge
        ridge = ridge + 1e-9 * diagonal

        def times(V: Array) -> Array:
            return self @ V[0] + ridge * V

        def solve(b: Array, free: Array) -> Array:
            found = conjugate_gradients(
                times, diagonal * free, np.zeros(1), b[None], tol=1e-3, max_steps=CONJUGATE_STEPS
            )
            (self.whole or self).stalls += not found.converged
            return found.x[0]

        return solve
