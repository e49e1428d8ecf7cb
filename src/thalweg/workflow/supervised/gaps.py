"""What it costs a prediction that a cell is blank, where training had too few blanks to tell."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.profile import FEW_BLANKS, Profile
from thalweg.workflow.supervised.predictor import Blend

COMMONEST = 20  # levels to try
DECILE_SQUARES = 5.38  # Σ z² over the nine deciles of a normal whose variance is 1


def variance_from_blanks(blend: Blend, profiles: Sequence[Profile], values: pl.DataFrame) -> Array:
    """For each row, the mean square by which its prediction would move if its blanks were known."""
    unlearned = (p for p in profiles if p.blanks < FEW_BLANKS and values[p.name].has_nulls())
    if not (blank := [profile for profile in unlearned if profile.typical is not None]):
        return 0.0
    typical = pl.DataFrame([each.with_typical(values[each.name].clear()) for each in profiles])
    variance = np.zeros(values.height)
    for profile in blank:
        variance[values[profile.name].is_null().to_numpy()] += _swing(blend, typical, profile)
    return variance


def _swing(blend: Blend, typical: pl.DataFrame, blank: Profile) -> float:
    """The same for a typical row, as one column goes through its deciles or commonest levels."""
    if blank.levels:
        tried: list[Any] = [level for level in blank.commonest if level is not None][:COMMONEST]
        counts = np.array([blank.levels[level] for level in tried])
        dtype: pl.DataType = pl.Enum(tried)
        weights = counts / counts.sum()
    else:
        tried, dtype = list(map(blank.value, blank.deciles)), typical[blank.name].dtype
        weights = np.full(len(tried), 1 / DECILE_SQUARES)
    column = pl.Series(blank.name, [None, *tried], dtype)
    predicted = blend.predict(typical[[0] * len(column)].with_columns(column))
    return float(weights @ (predicted[1:] - predicted[0]) ** 2)
