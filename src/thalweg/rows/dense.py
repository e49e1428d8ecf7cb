"""Dense storage."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from thalweg.rows.arrays import (
    SHORT_ROW,
    Array,
    as_float,
    beside,
    dot,
    each_row,
    namespace,
    on_host,
    ones,
    take_rows,
    to_host,
)
from thalweg.rows.gram import host_gram
from thalweg.rows.halves import shared_dot, shares
from thalweg.rows.matrix import Matrix
from thalweg.rows.threads import side_by_side

LARGE = 2**21  # entries; fewer are done by NumPy sooner than the compiler can be loaded
MIDDLING = 2**13  # entries; from here a copy costs more than a few calls
WIDEST_SHORT, LARGEST_COMPILED_FACTOR = 4, 2**13  # columns, and entries
FEW_VECTORS, NARROWEST, NARROWEST_TRANSPOSED = 12, 20, 32  # vectors, and the columns for them
NARROWEST_FOR_MANY, MOST_TRANSPOSED = 12, 64  # columns, and vectors


class Dense(Matrix):
    """Every entry stored, in any real type and memory order, on any device."""

    def __init__(self, values: Array, large: bool | None = None) -> None:
        self.values, self.shape = values, values.shape
        # Whether a compiled kernel is worth loading. A tile inherits this from the whole.
        self.large = on_host(values) and values.size >= LARGE if large is None else large

    @property
    def xp(self) -> Any:
        return np if type(self.values) is np.ndarray else namespace(self.values)  # asked very often

    @property
    def entries(self) -> int:
        return self.shape[0] * self.shape[1]

    def __getitem__(self, rows: slice | Array) -> "Dense":
        return Dense(take_rows(self.values, rows), self.large)

    def __matmul__(self, v: Array) -> Array:
        X = self.values
        if v.ndim == 2 and self._suits_few(v.shape[1]) and len(v) == X.shape[1]:
            from thalweg.kernels.dense import times_few

            return times_few(X, v)
        if self.large and X.flags.c_contiguous and len(v) == X.shape[1] and _ill_suited(X, v):
            from thalweg.kernels.dense import times_matrix, times_vector

            return (times_vector if v.ndim == 1 else times_matrix)(X, np.array(v, float, order="C"))
        X, v = as_float(X), self.beside(v)
        if v.ndim == 2 and self._suits_many(v.shape[1]) and len(v) == X.shape[1]:
            from thalweg.kernels.dense import times_many

            out, parts = np.empty((len(X), v.shape[1])), shares(len(X), len(X) * v.size)
            side_by_side(lambda some: times_many(X[some], v, out[some]), parts)
            return out
        if self.xp is np and v.shape[1:] == (2,) and len(v) > SHORT_ROW:  # BLAS would repack X
            return np.array([dot(X, column) for column in np.ascontiguousarray(v.T)]).T
        return shared_dot(X, v)

    def _suits_few(self, vectors: int, narrowest: int = NARROWEST) -> bool:
        """Whether kernels take its products with so many vectors sooner than BLAS, which would
        first repack X for several, and needs it converted if it is float32."""
        X = self.values
        if not self.large or vectors > FEW_VECTORS:
            return False
        if not X.flags.c_contiguous:
            return vectors >= 2 and X.dtype == np.float64 and X.strides[0] == X.itemsize
        fewest = 1 if X.dtype == np.float32 else 2 if X.dtype == np.float64 else np.inf
        return vectors >= fewest and X.shape[1] >= narrowest

    def _suits_many(self, vectors: int) -> bool:
        """The same for the kernels that take many. They copy them, which enough rows must repay."""
        n, d = self.shape
        worthwhile = self.large and d >= NARROWEST_FOR_MANY and 2 < vectors <= 2 * n
        return worthwhile and self.values.flags.c_contiguous

    def times_apart(self, V: Array) -> Array:
        d, k = V.shape
        if self.xp is not np or self._suits_few(k) or (self._suits_many(k) and d > 2 * k):
            return super().times_apart(V)
        return shared_dot(V.T, as_float(self.values).T).T

    def for_products(self, vectors: int) -> "Dense":
        as_it_is = self._suits_few(vectors, NARROWEST_TRANSPOSED)
        return self if as_it_is else Dense(as_float(self.values), self.large)

    def tdot(self, v: Array) -> Array:
        vectors = v.shape[1] if v.ndim == 2 else 1
        if self._suits_few(vectors, NARROWEST_TRANSPOSED) and len(v) == self.shape[0]:
            from thalweg.kernels.dense import transposed_times_few

            return transposed_times_few(self.values, v)
        X = as_float(self.values)
        # Rows that are a power of two apart crowd the cache, unless BLAS repacks them.
        uncrowded = vectors <= MOST_TRANSPOSED and X.shape[1] % 256
        if uncrowded and self._suits_many(vectors) and len(v) == len(X):
            from thalweg.kernels.dense import inner_products

            def of_rows(some: slice) -> Array:
                return inner_products(np.asfortranarray(v[some], float), X[some]).T

            return sum(side_by_side(of_rows, shares(len(X), X.size * vectors)))
        # BLAS prefers the short side first.
        return shared_dot(v.T, X).T if v.ndim == 2 else dot(X.T, v)

    def gram(
        self, weight: Array = None, origin: Array = None, extra: Sequence[Array] = ()
    ) -> Array:
        xp = self.xp
        origin = np.zeros(self.shape[1]) if origin is None else origin
        if self.large or (xp is np and self.entries >= MIDDLING):
            return host_gram(self.values, weight, origin, extra, self.large)
        Z = xp.concat([self.minus(origin).values, *(column[:, None] for column in extra)], axis=1)
        if weight is not None:
            Z *= xp.sqrt(weight)[:, None]
        return dot(Z.T, Z)

    def minus(self, origin: Array) -> "Dense":
        if self.xp is np:  # which converts as it goes
            return Dense(each_row(np.subtract, self.values, np.asarray(origin)), self.large)
        return Dense(as_float(self.values) - self.beside(origin), self.large)

    def squared(self) -> "Dense":
        return Dense(as_float(self.values) ** 2, self.large)

    def median(self) -> Array:
        columns = to_host(self.values).T.copy()
        columns.sort()
        return columns[:, (self.shape[0] - 1) // 2].astype(float)

    def first_nonfinite(self) -> tuple[int, int, float] | None:
        values = self.values
        if on_host(values) and values.dtype.kind != "f":
            return None
        if on_host(values) and values.flags.forc:
            # BLAS sums squares faster than isfinite can look, and one NaN spoils the sum.
            flat = values.ravel("K")
            if np.vdot(flat, flat) < np.inf:
                return None
        elif self.large and values.strides[0] == values.itemsize:  # a tile in Fortran's order
            with np.errstate(over="ignore", invalid="ignore"):
                if np.isfinite((values @ np.ones(self.shape[1], values.dtype)).sum()):
                    return None
        finite = self.xp.isfinite(values)
        if self.xp.all(finite):
            return None
        row, column = map(int, np.argwhere(~to_host(finite))[0])
        return row, column, float(values[row, column])

    def to_dense(self) -> Array:
        return self.values

    def to_csr(self) -> Any:
        from scipy.sparse import csr_array

        X, (n, d) = to_host(self.values), self.shape
        places = np.flatnonzero(X != 0)  # several times quicker than SciPy's own search
        index = np.int32 if max(len(places), d) < 2**31 else np.int64
        starts = places.searchsorted(np.arange(n + 1) * d).astype(index)
        return csr_array((as_float(X.flat[places]), (places % d).astype(index), starts), (n, d))

    def beside(self, array: Array) -> Array:
        return array if self.xp is np else beside(self.values, array)

    def ones(self) -> Array:
        return super().ones() if self.xp is np else ones(self.values, self.shape[0])

    def to_host(self) -> "Dense":
        return self if self.xp is np else Dense(to_host(self.values))


class Deferred(Dense):
    """Rows on the host that are copied into one array only if `values` are asked for."""

    _copy: Array = None

    @abstractmethod
    def _copied(self) -> Array: ...

    @property
    def xp(self) -> Any:
        return np

    @property
    def values(self) -> Array:
        if self._copy is None:  # in Python 3.11, `cached_property` would make threads take turns
            self._copy = self._copied()
        return self._copy


def _ill_suited(X: Array, v: Array) -> bool:
    """Whether BLAS would have to copy X first, or would spend its time starting rows."""
    if X.dtype == np.float32:
        return v.ndim == 1 or v.size <= LARGEST_COMPILED_FACTOR
    return bool(X.dtype == np.float64 and v.ndim == 1 and 1 < len(v) <= WIDEST_SHORT)
