"""The spread of each column without its wild values, such as a 999 that stands for "missing".

On a scale that such a value has set, the column's other values would count for nothing.
"""

from functools import partial

import numpy as np

from thalweg.rows.arrays import Array, as_float, reciprocal
from thalweg.rows.base import Rows
from thalweg.rows.block import Block
from thalweg.rows.moments import Moments

FAR = 5  # standard deviations


def tamed(rows: Rows, found: Moments) -> tuple[Array, Array]:
    """The mean and the scale that were `found` for some dense rows; but for a column in which far
    values make nearly all of the variance, those of its other values."""
    gaps = abs(rows.glimpse.X.minus(rows.origin).to_dense())
    mean, scale = found.mean, found.scale
    while True:
        # A glimpse spares most tables the pass: such a column varies, but hardly on this scale.
        near = gaps < scale / 3
        crowded = near.sum(axis=0) >= 0.75 * len(gaps)
        if not (crowded.any() and (gaps * near)[:, crowded].any()):
            return mean, scale
        sums = partial(_sums_near, rows.origin, mean - rows.origin, FAR * scale)
        weight, total, squares = rows.fold(sums)
        shift = total * reciprocal(weight)
        rest = np.sqrt(np.maximum(squares * reciprocal(weight) - shift**2, 0))
        if not (wild := (1e-6 * abs(shift) < rest) & (FAR * rest < scale)).any():
            return mean, scale
        mean, scale = np.where(wild, (rows.origin + shift, rest), (mean, scale))


def _sums_near(origin: Array, shift: Array, reach: Array, block: Block) -> tuple[Array, ...]:
    """The weight, sum and squares of each column's x − origin within `reach` of `shift`."""
    X, weight = block.X, block.weights()
    Z = X.minus(origin).to_dense()
    near = as_float(X.xp.abs(Z - X.beside(shift)) < X.beside(reach))
    Z = Z * near
    return weight @ near, weight @ Z, weight @ (Z * Z)
