"""Dense storage."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from thalweg.rows import products
from thalweg.rows.arrays import (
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
from thalweg.rows.halves import shared_dot
from thalweg.rows.matrix import Matrix

LARGE = 2**21  # entries; fewer are done by NumPy sooner than the compiler can be loaded
MIDDLING = 2**13  # entries; from here a copy costs more than a few calls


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
        return products.times(self.values, self.beside(v), self.large)

    def times_apart(self, V: Array) -> Array:
        by_rows = self.large and products.is_quicker_by_rows(self.values, V.shape[1])
        if by_rows or self.xp is not np:
            return super().times_apart(V)
        return shared_dot(V.T, as_float(self.values).T).T

    def for_products(self, vectors: int) -> "Dense":
        as_it_is = self.large and products.reads_in_place(self.values, vectors)
        return self if as_it_is else Dense(as_float(self.values), self.large)

    def tdot(self, v: Array) -> Array:
        return products.transposed_times(self.values, v, self.large)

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
