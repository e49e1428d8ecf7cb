"""New rows that are answered sooner in one piece than they could be checked and shared out.

X must be in a form that needs no converting, and of the model's `width`. Any other takes the long
way, through `inputs`, which also says what is wrong with it.
"""

from typing import Any

import numpy as np

from thalweg.models.inputs import is_sparse
from thalweg.rows import Dense, Matrix, Sparse
from thalweg.rows.base import TILE_ENTRIES, TILE_ROWS
from thalweg.rows.dense import LARGE, MIDDLING
from thalweg.rows.sparse import Unconverted

FEW = 2**20  # entries, whose product with one vector is over before a second thread is of use
_TYPES = np.dtype(np.float64), np.dtype(np.float32), np.dtype(np.int64)


def _is_array(X: Any, width: int) -> bool:
    return type(X) is np.ndarray and X.shape[1:] == (width,) and 0 < X.size < LARGE


def is_tiny(X: Any, width: int, tile: int | None) -> bool:
    """Whether X is finite, and too small for BLAS to share out. A model that sets its own `tile`
    does more for each row, and only one of those is so little."""
    if not (_is_array(X, width) and X.dtype == np.float64):
        return False
    return bool((len(X) == 1 or (tile is None and X.size <= MIDDLING)) and np.vdot(X, X) < np.inf)


def single_tile(X: Any, width: int, tile: int | None) -> Dense | None:
    """X, if it is an array that would make one tile."""
    most = tile or min(TILE_ENTRIES // width + 1, TILE_ROWS)
    fits = _is_array(X, width) and X.dtype in _TYPES and len(X) <= most
    return Dense(X, large=False) if fits else None


def one_product(X: Any, width: int, vectors: int) -> Matrix | None:
    """X, if its product with so many `vectors` is better taken whole."""
    most = 2 * FEW / (vectors + 1)  # further vectors share the reading of X
    if _is_array(X, width):
        few = X.dtype == np.float64 and X.size <= most and len(X) <= TILE_ROWS
        return Dense(X, large=False) if few else None
    if not (is_sparse(X) and X.format in ("csr", "csc", "coo") and X.shape[1:] == (width,)):
        return None
    if X.data.dtype != np.float64 or not 0 < X.nnz == len(X.data):
        return None
    if X.format == "csr":
        return Sparse(X, large=False) if X.nnz <= most else None
    # Tiles would need a converted copy. That pays only if the product would outweigh it.
    return Unconverted(X) if X.shape[0] * vectors <= X.nnz else None
