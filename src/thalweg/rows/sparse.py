"""Sparse storage."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from thalweg.rows.arrays import Array, as_float
from thalweg.rows.dense import LARGE, MIDDLING, Dense
from thalweg.rows.matrix import Matrix
from thalweg.rows.threads import side_by_side

NEAR = 4  # mean deviations
MANY_PAIRS = 2**20  # of entries that share a row; SciPy takes six times as long as the kernel
FEW_PAIRS = 2**18  # NumPy lists so few in under half of SciPy's time
LONGEST_RANKED = 1000  # entries in a row, up to which comparing every pair is the quickest sort
MOST_CONVERTED = 2**25  # entries, whose copy in floats is worth its memory
FEW_VECTORS = 4  # SciPy multiplies so few sooner one by one than together


@lru_cache(maxsize=64)
def _blank(shape: tuple[int, int], by_columns: bool = False) -> Any:
    """A sparse array with no arrays yet. To copy one takes a tenth as long as to make one."""
    from scipy.sparse import csc_array, csr_array

    matrix = (csc_array if by_columns else csr_array)(shape)
    matrix.indptr = None
    return matrix


def csr_view(data: Array, indices: Array, indptr: Array, shape: tuple[int, int]) -> Any:
    """A CSR array on these very arrays. SciPy's constructor would check and copy them."""
    matrix = copy(_blank(shape))
    matrix.data, matrix.indices = data, indices
    matrix.indptr = indptr.astype(indices.dtype, copy=False)
    return matrix


def _pairs(X: Any) -> float:
    """How many pairs of a CSR array's entries share a row."""
    return float(np.square(np.diff(X.indptr), dtype=float).sum())


def _listed_products(X: Any, weight: Array) -> Array:
    """XᵀDX for a CSR array, from a list of every pair of entries that share a row."""
    d, lengths = X.shape[1], np.diff(X.indptr)
    partners = lengths.repeat(lengths)  # of each entry: those of its row, itself among them
    firsts = X.indptr[:-1].repeat(lengths) - (partners.cumsum() - partners)
    other = np.arange(partners.sum()) + firsts.repeat(partners)
    cells = (X.indices.astype(np.intp) * d).repeat(partners) + X.indices.take(other)
    products = (X.data * weight.repeat(lengths)).repeat(partners) * X.data.take(other)
    return as_float(np.bincount(cells, products, d * d)).reshape(d, d)


def tidied(X: Any) -> Any:
    """A copy of a CSR array, with each row's entries in order and none given twice.
    scikit-learn's vectorisers leave them in any order."""
    (n, d), entries = X.shape, len(X.data)
    if entries >= LARGE // 4 and _pairs(X) <= LONGEST_RANKED * entries:
        from thalweg.kernels.sparse import sort_rows

        values, columns = np.empty(entries), np.empty_like(X.indices)
        given, halves = as_float(X.data), (X.indptr[: n // 2 + 1], X.indptr[n // 2 :])
        if all(side_by_side(lambda s: sort_rows(s, X.indices, given, columns, values), halves)):
            return csr_view(values, columns, X.indptr, X.shape)
    # To transpose twice is to sort by counting, which pays unless most columns are empty.
    X = X.tocsc().tocsr() if entries > d else X.copy()
    X.sum_duplicates()
    return X


class Sparse(Matrix):
    """Only the nonzero entries stored, as a SciPy CSR array with no entry given twice."""

    def __init__(self, values: Any, large: bool | None = None) -> None:
        self.values, self.shape = values, values.shape
        # Whether a compiled kernel is worth loading. A tile inherits this from the whole.
        self.large = self.entries >= LARGE if large is None else large

    @property
    def entries(self) -> int:
        return len(self.values.data)

    def __getitem__(self, rows: slice | Array) -> "Sparse":
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            return Sparse(self.values[rows])
        start, stop, _ = rows.indices(self.shape[0])
        X, shape = self.values, (stop - start, self.shape[1])
        stored = slice(X.indptr[start], X.indptr[stop])
        indptr = X.indptr[start : stop + 1] - stored.start
        return Sparse(csr_view(X.data[stored], X.indices[stored], indptr, shape), self.large)

    def __matmul__(self, v: Array) -> Array:
        X = self.values
        worth_compiling = v.ndim == 2 and (self.large or self.entries * v.shape[1] >= 2 * LARGE)
        if worth_compiling and len(v) == self.shape[1]:
            from thalweg.kernels.sparse import times

            return times(X.indptr, X.indices, X.data, np.ascontiguousarray(v, float))
        if v.ndim == 2 and v.shape[1] <= FEW_VECTORS and self.entries >= MIDDLING:
            return np.array([X @ column for column in v.T]).T
        return X @ v

    def for_products(self, vectors: int) -> "Sparse":
        X = self.values
        if X.data.dtype == np.float64 or self.entries > MOST_CONVERTED:
            return self
        return Sparse(self._holding(X, as_float(X.data)), self.large)

    @cached_property
    def _transposed(self) -> Any:
        X, transposed = self.values, copy(_blank(self.shape[::-1], True))  # `.T` would copy a tile
        transposed.data, transposed.indices, transposed.indptr = X.data, X.indices, X.indptr
        return transposed

    def tdot(self, v: Array) -> Array:
        return self._transposed @ v

    def gram(
        self, weight: Array = None, origin: Array = None, extra: Sequence[Array] = ()
    ) -> Array:
        Z = self.minus(np.zeros(self.shape[1]) if origin is None else origin)
        inner = Z._column_products(self.ones() if weight is None else weight)
        if not len(extra):
            return inner
        E = np.column_stack(extra)
        cross = Z.tdot(E if weight is None else E * weight[:, None])
        return np.block([[inner, cross], [cross.T, Dense(E).gram(weight)]])

    def _column_products(self, weight: Array) -> Array:
        X, d = self.values, self.shape[1]
        if (pairs := _pairs(X)) <= FEW_PAIRS:
            return _listed_products(X, weight)
        if pairs >= max(MANY_PAIRS, d * d / 2):
            from thalweg.kernels.sparse import gram

            return gram(X.indptr, X.indices, X.data, np.array(weight, float), d)
        weighted = X.data * weight.repeat(np.diff(X.indptr))
        return (X.T.tocsr() @ self._holding(X, weighted)).toarray()

    @staticmethod
    def _holding(pattern: Any, data: Array) -> Any:
        return csr_view(data, pattern.indices, pattern.indptr, pattern.shape)

    def minus(self, origin: Array) -> "Sparse":
        if origin.shape != self.shape[1:]:  # SciPy's loops would trust columns that are not there
            raise ValueError(f"An origin of shape {origin.shape} cannot shift {self.shape} rows.")
        X = self._holding(self.values, as_float(self.values.data))
        moved = np.flatnonzero(origin).astype(X.indices.dtype)
        if not len(moved):
            return Sparse(X, self.large)
        n = self.shape[0]
        starts = np.arange(n + 1) * len(moved)
        offsets = csr_view(np.tile(origin[moved], n), np.tile(moved, n), starts, X.shape)
        return Sparse(X - offsets, self.large)

    def squared(self) -> "Sparse":
        return Sparse(self._holding(self.values, as_float(self.values.data) ** 2), self.large)

    def _mostly_stored(self) -> tuple[Array, Dense]:
        """The only columns whose median may not be zero, and their entries."""
        X, (n, d) = self.values, self.shape
        common = np.bincount(X.indices, minlength=d) > n / 2
        columns, kept = common.nonzero()[0], common[X.indices].nonzero()[0]
        full, rows = np.zeros((n, len(columns))), X.indptr.searchsorted(kept, "right") - 1
        full[rows, columns.searchsorted(X.indices[kept])] = X.data[kept]
        return columns, Dense(full)

    def median(self) -> Array:
        median, (columns, full) = np.zeros(self.shape[1]), self._mostly_stored()
        median[columns] = full.median()
        return median

    def origin(self) -> Array:
        """A shift is dear here. A column near zero, such as a common word's, needs none."""
        origin, (columns, full) = np.zeros(self.shape[1]), self._mostly_stored()
        median = full.median()
        with np.errstate(over="ignore"):
            spread = abs(full.values - median).mean(axis=0)
        origin[columns] = np.where(abs(median) / NEAR <= spread, 0, median)
        return origin

    def first_nonfinite(self) -> tuple[int, int, float] | None:
        X = self.values
        if (found := Dense(X.data[:, None]).first_nonfinite()) is None:
            return None
        entry, _, value = found
        return int(np.searchsorted(X.indptr, entry, "right")) - 1, int(X.indices[entry]), value

    def to_dense(self) -> Array:
        return self.values.toarray()

    def to_csr(self) -> Any:
        return self.values


class Unconverted(Sparse):
    """SciPy's CSC or COO storage, whose product is over long before it could be converted."""

    def __init__(self, given: Any) -> None:
        self.given, self.shape, self.large = given, given.shape, False

    @cached_property
    def values(self) -> Any:
        return self.given.tocsr()

    def __matmul__(self, v: Array) -> Array:
        return (self.given @ v).reshape(self.shape[0], *v.shape[1:])  # COO drops a side of 1
