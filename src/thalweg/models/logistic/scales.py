"""The unit in which a default penalty measures each column's coefficient."""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from thalweg.rows import Array, Block, Coded, Dense, Rows
from thalweg.rows.arrays import as_float, reciprocal
from thalweg.rows.moments import moments

FAR = 5  # standard deviations


def scales(rows: Rows) -> Array:
    """The standard deviation of each dense column, and 1 for the rest."""
    X, scale = rows.glimpse.X, np.ones(rows.width)
    if isinstance(X, Dense):
        return _deviations(rows)
    if isinstance(X, Coded) and (width := X.numbers.shape[1]):
        scale[:width] = _deviations(rows.through(_numbers, width))
    return scale


def _numbers(block: Block) -> Block:
    return replace(block, X=cast(Coded, block.X).numbers)


def _deviations(rows: Rows) -> Array:
    """Without wild values, such as a 999 for "missing", where those make nearly all of one.

    They would make the penalty so strong that the column's other values counted for nothing.
    """
    found, gaps = moments(rows, diagonal=True), abs(rows.glimpse.X.minus(rows.origin).to_dense())
    scale, mean = found.scale, found.mean - rows.origin
    while True:
        # A glimpse spares most tables the pass: such a column varies, but hardly on this scale.
        near = gaps < scale / 3
        crowded = near.sum(axis=0) >= 0.75 * len(gaps)
        if not (crowded.any() and (gaps * near)[:, crowded].any()):
            return scale
        weight, total, squares = rows.fold(partial(_sums_near, rows.origin, mean, FAR * scale))
        middle = total * reciprocal(weight)
        rest = np.sqrt(np.maximum(squares * reciprocal(weight) - middle**2, 0))
        if not (wild := (1e-6 * abs(middle) < rest) & (FAR * rest < scale)).any():
            return scale
        scale, mean = np.where(wild, rest, scale), np.where(wild, middle, mean)


def _sums_near(origin: Array, mean: Array, reach: Array, block: Block) -> tuple[Array, ...]:
    """The weight, sum and squares of each column's x − origin that are within `reach` of `mean`."""
    X, weight = block.X, block.weights()
    Z = X.minus(origin).to_dense()
    near = as_float(X.xp.abs(Z - X.beside(mean)) < X.beside(reach))
    Z = Z * near
    return weight @ near, weight @ Z, weight @ (Z * Z)
