"""Numbers that only name things, such as stores 101 to 125. As quantities they teach little."""

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.features import MOST_LEVELS
from thalweg.workflow.guards import words_of
from thalweg.workflow.supervised.subjects import names_subjects

FEWEST_CODES = 4
_KINDS = {
    *("code", "number", "type", "category", "sku", "product", "item", "supplier", "vendor"),
    *("branch", "site", "location", "region", "district", "zone", "route", "warehouse"),
    *("department", "dept", "centre", "center", "team", "school", "hospital", "machine"),
}


def holds_codes(values: pl.Series, y: Array) -> bool:
    """Whether whole numbers are named as codes are, and matter to y in no order."""
    named = names_subjects(values.name) or _KINDS & set(words_of(values.name)[-1:])
    if not named or values.dtype != pl.Float64:
        return False
    x, y = values.drop_nulls().to_numpy(), y[values.is_not_null().to_numpy()]
    codes, level, counts = np.unique(x, return_inverse=True, return_counts=True)
    if not FEWEST_CODES <= len(codes) <= min(len(x) / 2, MOST_LEVELS) or np.any(codes % 1):
        return False
    sums, variance = _centred_sums(level, counts, y)
    order = np.arange(len(codes)) - level.mean()
    between = np.sum(sums**2 / counts[:, None])
    by_order = np.sum((order @ sums) ** 2) / (counts @ order**2)
    # By chance, each degree of freedom gives a sum of squares of about the variance.
    freedom = len(codes) - 2
    unordered = between - by_order - freedom * variance
    return bool(unordered > max(by_order, 3 * np.sqrt(2 * freedom) * variance))


def _centred_sums(level: Array, counts: Array, y: Array) -> tuple[Array, float]:
    """For each level, the sum of y less its mean, or that of each class's 1s; and y's variance."""
    if y.dtype.kind == "f":
        return np.bincount(level, y - y.mean())[:, None], float(y.var())
    shares = np.bincount(y) / len(y)
    sums = -np.outer(counts, shares)
    np.add.at(sums, (level, y), 1)
    return sums, float(1 - shares @ shares)
