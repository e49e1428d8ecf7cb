"""The spread of each column without its wild values, such as a 999 that stands for "missing".

On a scale that such a value has set, the column's other values would count for nothing.
"""

from functools import partial

import numpy as np

from thalweg.rows.arrays import Array, as_float, reciprocal
from thalweg.rows.base import Rows
from thalweg.rows.block import Block
from thalweg.rows.dense import Dense
from thalweg.rows.moments import Moments, moments
from thalweg.rows.narrowing import only

FAR, FAR_IF_MANY = 5, 2  # standard deviations; up to 4% and 20% of the rows can be so far
MOST_SLIPS, CRUSHED = 5, 100  # values; and a scale, over that of the others
RARE = 0.02  # of the rows; more far values that vary are a state of their own, such as "on"
TIED = 0.2  # of the far values; if so many are the very highest or lowest, they are codes
SUSPECTS = 8  # columns


def tamed(rows: Rows, found: Moments, most: float = np.inf) -> tuple[Array, Array]:
    """The mean and the scale that were `found` for some dense rows; but for a column in which far
    values make nearly all of the variance, those of its other values. Far values of more than the
    `most` weight are a long tail instead, unless they are codes, or are rare and crush the rest."""
    origin, scale = rows.origin, found.scale
    gaps, shift = abs(rows.glimpse.X.minus(origin).to_dense()), found.mean - origin
    whole = found.weight * np.array([np.ones_like(shift), shift, scale**2 + shift**2])
    while _may_be_wild(gaps, scale, whole):
        near, nearer, ends = rows.fold(partial(_sums_near, origin, shift, scale))
        # Many far values draw the standard deviation out with them, and so do not seem far.
        code, spread = _mean_and_scale(whole - nearer)
        crushing = (CRUSHED * _mean_and_scale(nearer)[1] < scale) & (
            whole[0] - nearer[0] <= np.maximum(RARE * whole[0], ends / TIED)
        )
        sure = (spread < 1e-4 * abs(code)) | crushing
        centre, rest = _mean_and_scale(sums := np.where(sure, nearer, near))
        few = sure | (whole[0] - near[0] <= most)
        if not (wild := few & (1e-6 * abs(centre) < rest) & (FAR * rest < scale)).any():
            break
        shift, scale = np.where(wild, (centre, rest), (shift, scale))
        whole = np.where(wild, sums, whole)
    return np.where(scale < found.scale, origin + shift, found.mean), scale


def tame_variance(rows: Rows) -> float:
    """The sum of the columns' variances, less wild values. Those matter only where a few columns
    make nearly all of it, so only these are examined, however the rows are stored."""
    found = moments(rows, diagonal=True)
    variance = found.variance.copy()
    top = np.sort(np.argsort(variance)[-SUSPECTS:])
    if variance[top].sum() > 0.9 * variance.sum():
        if len(top) < rows.width or not isinstance(rows.glimpse.X, Dense):
            rows = rows.through(partial(_dense_columns, top), len(top))
            found = moments(rows, diagonal=True)
        variance[top] = tamed(rows, found, MOST_SLIPS)[1] ** 2
    return float(variance.sum())


def _dense_columns(columns: Array, block: Block) -> Block:
    return Block(Dense(only(block.X, columns).to_dense()), None, block.weight)


def _may_be_wild(gaps: Array, scale: Array, sums: Array) -> bool:
    """Whether a glimpse's `gaps` from the origin leave a doubt that only a pass can settle.

    A wild column hardly varies on its own scale, but nor does a rare 0 or 1. In a column of two
    values, (Σz)² / Σz² is the count of the rarer, and so a whole number.
    """
    near = gaps < scale / 3
    if not (crowded := near.sum(axis=0) >= 0.7 * len(gaps)).any():
        return False
    rarer = sums[1] ** 2 * reciprocal(sums[2])
    varied = (gaps * near).any(axis=0) | (abs(rarer - rarer.round()) > 1e-7 * rarer)
    return bool(np.any(crowded & varied))


def _mean_and_scale(sums: Array) -> tuple[Array, Array]:
    mean, squares = sums[1:] * reciprocal(sums[0])
    return mean, np.sqrt(np.maximum(squares - mean**2, 0))


def _sums_near(origin: Array, shift: Array, scale: Array, block: Block) -> tuple[Array, ...]:
    """The weight, sum and squares of each column's z = x − origin that lie near `shift`, and
    nearer. Then the weight of those others that are the highest or the lowest."""
    X, weight = block.X, block.weights()
    Z = X.minus(origin).to_dense()
    gaps = X.xp.abs(Z - X.beside(shift))

    def within(reach: Array) -> Array:
        near = as_float(gaps < X.beside(reach))
        kept = Z * near
        return X.xp.stack([weight @ near, weight @ kept, weight @ (kept * kept)])

    low, high = X.xp.min(Z, axis=0), X.xp.max(Z, axis=0)
    is_end = (low == Z) | (high == Z)
    ends = weight @ as_float(is_end & (gaps >= X.beside(FAR_IF_MANY * scale)))
    return within(FAR * scale), within(FAR_IF_MANY * scale), ends
