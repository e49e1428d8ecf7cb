"""A matrix product on two threads, for rows too few to be shared out as tiles."""

import numpy as np

from thalweg.rows.arrays import Array, dot
from thalweg.rows.threads import side_by_side

LONG = 2**23  # multiplications, which outlast the waking of a second thread


def halves(length: int) -> list[slice]:
    return [slice(length // 2), slice(length // 2, None)]


def shares(length: int, multiplications: int) -> list[slice]:
    """The halves if the work is long, and otherwise the whole."""
    return halves(length) if multiplications >= LONG else [slice(None)]


def shared_dot(A: Array, B: Array) -> Array:
    """A @ B. A long product on the host is cut across its longest side."""
    if not (isinstance(A, np.ndarray) and B.ndim == 2 and A.size * B.shape[1] >= LONG):
        return dot(A, B)
    (m, inner), n = A.shape, B.shape[1]
    if inner != len(B):
        return dot(A, B)  # which says so
    if inner >= max(m, n):
        return np.add(*side_by_side(lambda some: dot(A[:, some], B[some]), halves(inner)))
    out = np.empty((m, n), np.result_type(A, B))
    if m >= n:
        side_by_side(lambda some: np.matmul(A[some], B, out=out[some]), halves(m))
    else:
        side_by_side(lambda some: np.matmul(A, B[:, some], out=out[:, some]), halves(n))
    return out
