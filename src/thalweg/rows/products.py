"""XV and XᵀV for dense rows, by whichever of BLAS and the kernels is the quicker for their shape.

BLAS first repacks X for several vectors, needs it converted if it is float32, and spends its time
starting rows if those are very short. `large` says that X is on the host, and that there are rows
enough, here or elsewhere, to repay loading a kernel.
"""

import numpy as np

from thalweg.rows.arrays import SHORT_ROW, Array, as_float, dot, on_host
from thalweg.rows.halves import shared_dot, shares
from thalweg.rows.threads import side_by_side

WIDEST_SHORT, LARGEST_COMPILED_FACTOR = 4, 2**13  # columns, and entries
FEW_VECTORS, NARROWEST, NARROWEST_TRANSPOSED = 12, 20, 32  # vectors, and the columns for them
NARROWEST_FOR_MANY, MOST_TRANSPOSED = 12, 64  # columns, and vectors


def times(X: Array, v: Array, large: bool) -> Array:
    """Xv, for a vector or a matrix v beside X."""
    if large and len(v) == X.shape[1]:  # a kernel would not notice a mismatch
        if v.ndim == 2 and _suits_few(X, v.shape[1]):
            from thalweg.kernels.dense import times_few

            return times_few(X, v)
        if _ill_suited(X, v):
            from thalweg.kernels.dense import times_matrix, times_vector

            return (times_vector if v.ndim == 1 else times_matrix)(X, np.array(v, float, order="C"))
        if v.ndim == 2 and _suits_many(X := as_float(X), v.shape[1]):
            from thalweg.kernels.dense import times_many

            out, parts = np.empty((len(X), v.shape[1])), shares(len(X), len(X) * v.size)
            side_by_side(lambda some: times_many(X[some], v, out[some]), parts)
            return out
    X = as_float(X)
    if on_host(X) and v.shape[1:] == (2,) and len(v) > SHORT_ROW:
        return np.array([dot(X, column) for column in np.ascontiguousarray(v.T)]).T
    return shared_dot(X, v)


def transposed_times(X: Array, v: Array, large: bool) -> Array:
    """Xᵀv, for a vector or a matrix v beside X."""
    vectors = v.shape[1] if v.ndim == 2 else 1
    if large and len(v) == len(X):
        if reads_in_place(X, vectors):
            from thalweg.kernels.dense import transposed_times_few

            return transposed_times_few(X, v)
        if _suits_many(X := as_float(X), vectors) and _needs_no_repacking(X, vectors):
            from thalweg.kernels.dense import inner_products

            def of_rows(some: slice) -> Array:
                return inner_products(np.asfortranarray(v[some], float), X[some]).T

            return sum(side_by_side(of_rows, shares(len(X), X.size * vectors)))
    # BLAS prefers the short side first.
    return shared_dot(v.T, as_float(X)).T if v.ndim == 2 else dot(as_float(X).T, v)


def reads_in_place(X: Array, vectors: int) -> bool:
    """Whether kernels take both products of a large X with so many vectors, as it is stored."""
    return _suits_few(X, vectors, NARROWEST_TRANSPOSED)


def is_quicker_by_rows(X: Array, vectors: int) -> bool:
    """Whether a kernel and then a transposition beat BLAS to (XV)ᵀ, for a large X."""
    return _suits_few(X, vectors) or (_suits_many(X, vectors) and X.shape[1] > 2 * vectors)


def _suits_few(X: Array, vectors: int, narrowest: int = NARROWEST) -> bool:
    if vectors > FEW_VECTORS:
        return False
    if not X.flags.c_contiguous:
        return vectors >= 2 and X.dtype == np.float64 and X.strides[0] == X.itemsize
    fewest = 1 if X.dtype == np.float32 else 2 if X.dtype == np.float64 else np.inf
    return vectors >= fewest and X.shape[1] >= narrowest


def _suits_many(X: Array, vectors: int) -> bool:
    """These kernels copy the vectors, which enough rows must repay."""
    n, d = X.shape
    return d >= NARROWEST_FOR_MANY and 2 < vectors <= 2 * n and X.flags.c_contiguous


def _needs_no_repacking(X: Array, vectors: int) -> bool:
    """Many vectors crowd the cache, as do rows that are a power of two apart. Then BLAS gains by
    repacking them, unless the kernel's registers are so wide that it reads them far less often."""
    from thalweg.kernels.product import VECTOR_BYTES

    return VECTOR_BYTES == 64 or bool(vectors <= MOST_TRANSPOSED and X.shape[1] % 256)


def _ill_suited(X: Array, v: Array) -> bool:
    """Whether X is of float32 or of very short rows, for which there are kernels of their own."""
    if not X.flags.c_contiguous:
        return False
    if X.dtype == np.float32:
        return v.ndim == 1 or v.size <= LARGEST_COMPILED_FACTOR
    return bool(X.dtype == np.float64 and v.ndim == 1 and 1 < len(v) <= WIDEST_SHORT)
