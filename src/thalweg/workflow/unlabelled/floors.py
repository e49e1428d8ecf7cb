"""Sizes that are odd for being near zero, such as a salary of 45.

Zero may be only three deviations from the mean, which no distance would flag. But in a column that
never nears it, a value is as odd as its ratio to the least ordinary one.
"""

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.features import known_quantities

FEWEST = 30  # values
ODD, DEEPEST = 10, 1000  # times below a floor: from which a value is flagged, and is no odder


def floors_in(frame: pl.DataFrame) -> tuple[tuple[str, float], ...]:
    """The least ordinary value of each column that stays well above zero."""
    numbers = (values for values in frame if values.dtype == pl.Float64)
    return tuple((v.name, floor) for v in numbers if (floor := _floor(known_quantities(v))))


def _floor(x: Array) -> float:
    if len(x) < FEWEST:
        return 0.0
    end = max(0.01, 2 / len(x))
    x = x.clip(*np.quantile(x, [end, 1 - end], method="nearest"))
    if x.min() <= 3 * np.diff(np.unique(x)).min(initial=np.inf):  # small counts do reach zero
        return 0.0
    logs = np.log(x)
    by_ratios = logs.std() * np.exp(logs.mean()) < x.std()  # the likelier (Box and Cox, 1964)
    return float(x.min()) if by_ratios or x.min() > np.median(x) / 3 else 0.0


def depth(values: pl.Series, floor: float) -> Array:
    """How far each value is below the floor. Above 1 it is odd."""
    ratio = np.nan_to_num(values.to_numpy() / floor, nan=1).clip(1 / DEEPEST, 1)
    return -np.log(ratio) / np.log(ODD)
