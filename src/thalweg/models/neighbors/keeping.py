"""Keeping the training rows, and knowing that they are still the same.

The caller may go on to reuse the array that it gave, so most rows are copied. A large array is
borrowed instead, since a copy would double the memory, and is watched for changes.
"""

import zlib

import numpy as np

from thalweg.errors import InputError
from thalweg.rows import Coded, Dense, Matrix, Sparse
from thalweg.rows.threads import side_by_side

LARGEST_COPIED = 2**21  # entries


def keep(X: Matrix, copyable: bool) -> tuple[Matrix, int | None]:
    """The rows for a model to hold, and their checksum if they are only borrowed."""
    if isinstance(X, Sparse):
        return Sparse(X.values.copy()), None
    if not isinstance(X, Dense):  # only Thalweg makes coded rows
        return X, None
    if not copyable or (X.entries > LARGEST_COPIED and X.values.flags.c_contiguous):
        return X, checksum(X)
    return Dense(np.array(X.values, order="C")), None


def checksum(X: Matrix) -> int:
    values, step = X.to_dense(), 2**18 // X.shape[1] + 1

    def of_tile(start: int) -> int:
        return zlib.crc32(np.ascontiguousarray(values[start : start + step]).data)

    return zlib.crc32(str(side_by_side(of_tile, range(0, len(values), step))).encode())


def rebuilt(X: Matrix, width: int) -> Matrix:
    """Rows from a file, rebuilt from their arrays and checked, since compiled loops trust them."""
    if isinstance(X, Coded):
        numbers, codes, words = Dense(X.numbers.values), X.codes, X.words and Sparse(X.words.values)
        fits = codes.shape == (numbers.shape[0], len(X.levels)) and (codes < X.levels).all()
        X = Coded(numbers, codes, X.levels, words)
    else:
        X, fits = Sparse(X.values) if isinstance(X, Sparse) else Dense(X.to_dense()), True
    if not fits or X.shape[1:] != (width,) or X.first_nonfinite():
        raise InputError("This model's rows do not match its own description. Its file is damaged.")
    return X
