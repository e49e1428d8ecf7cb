"""Numbers that only name things, such as stores 101 to 125. As quantities they teach little."""

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.features import MOST_LEVELS
from thalweg.workflow.names import names_a_code

FEWEST_CODES, FEWEST_TO_CORRELATE = 4, 10
SMOOTH = 0.3  # the correlation between the effects of neighbouring values, from which order counts


def holds_codes(values: pl.Series, y: Array) -> bool:
    """Whether whole numbers are named as codes are, and matter to y in no order."""
    if values.dtype != pl.Float64 or not names_a_code(values.name):
        return False
    x, y = values.drop_nulls().to_numpy(), y[values.is_not_null().to_numpy()]
    codes, level, counts = np.unique(x, return_inverse=True, return_counts=True)
    if not FEWEST_CODES <= len(codes) <= min(len(x) / 2, MOST_LEVELS) or np.any(codes % 1):
        return False
    sums, variance = _centred_sums(level, counts, y)
    effects, freedom = sums / np.sqrt(counts)[:, None], len(codes) - 1
    # By chance, each degree of freedom gives a sum of squares of about the variance.
    real, shared = np.sum(effects**2) - freedom * variance, np.sum(effects[1:] * effects[:-1])
    if real <= 3 * np.sqrt(2 * freedom) * variance:
        return False
    if len(codes) < FEWEST_TO_CORRELATE:  # then only effects that rise or fall are in order
        return bool(np.ptp(np.sign(np.diff(sums[:, -1] / counts))))
    return bool(shared < SMOOTH * real)


def _centred_sums(level: Array, counts: Array, y: Array) -> tuple[Array, float]:
    """For each level, the sum of y less its mean, or that of each class's 1s; and y's variance."""
    if y.dtype.kind == "f":
        return np.bincount(level, y - y.mean())[:, None], float(y.var())
    shares = np.bincount(y) / len(y)
    sums = -np.outer(counts, shares)
    np.add.at(sums, (level, y), 1)
    return sums, float(1 - shares @ shares)
