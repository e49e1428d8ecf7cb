"""What it costs a prediction that a cell tells nothing, where training had too few such to learn.

Such a cell is blank, or a new label, or a text with no known word.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.profile import FEW_BLANKS, Profile
from thalweg.tables.words import Words, is_text
from thalweg.workflow.supervised.predictor import Blend

COMMONEST, MOST_TRIED = 20, 500  # levels, and rows, to try
NEW_LABEL = ""  # which no table has, since it is read as a blank
DECILE_SQUARES = 5.38  # Σ z² over the nine deciles of a normal whose variance is 1


def variance_from_gaps(
    blend: Blend, profiles: Sequence[Profile], values: pl.DataFrame, new_labels: bool
) -> Array:
    """For each row, the mean square by which its prediction would move if its gaps were filled."""
    gaps: list[tuple[Profile, Array, str | None]] = []  # with what stands in those rows
    for profile in profiles:
        if (rows := profile.surprising_blanks(values[profile.name])) is not None:
            gaps.append((profile, rows, None))
        few_lone = new_labels and profile.levels and profile.lone_labels < FEW_BLANKS
        if few_lone and (rows := profile.new_labels(values[profile.name])) is not None:
            gaps.append((profile, rows, NEW_LABEL))
    if not (gaps := [gap for gap in gaps if gap[0].typical is not None]):
        return 0.0
    typical = pl.DataFrame([each.with_typical(values[each.name].clear()) for each in profiles])
    return sum(rows * _swing(blend, typical, profile, gap) for profile, rows, gap in gaps)


def _swing(blend: Blend, typical: pl.DataFrame, blank: Profile, gap: str | None) -> float:
    """The same for a typical row, as one column goes through its deciles or commonest levels."""
    if blank.levels:
        tried: list[Any] = [level for level in blank.commonest if level is not None][:COMMONEST]
        counts = np.array([blank.levels[level] for level in tried])
        dtype: pl.DataType = pl.Enum([*tried, NEW_LABEL])
        weights = counts / counts.sum()
    else:
        tried, dtype = list(map(blank.value, blank.deciles)), typical[blank.name].dtype
        weights = np.full(len(tried), 1 / DECILE_SQUARES)
    column = pl.Series(blank.name, [gap, *tried], dtype)
    predicted = blend.predict(typical[[0] * len(column)].with_columns(column))
    return float(weights @ (predicted[1:] - predicted[0]) ** 2)


def swings_of_texts(blend: Blend, frame: pl.DataFrame) -> dict[str, float]:
    """The same for each column of texts, as its words are taken away.

    This must be done in training, since a model keeps no text to try.
    """
    some = frame.gather_every(frame.height // MOST_TRIED + 1)

    def swing(name: str) -> float:
        if (rows := some.drop_nulls(name)).is_empty():
            return 0.0
        wordless = blend.predict(rows.with_columns(pl.lit("").alias(name)))
        return float(np.mean((blend.predict(rows) - wordless) ** 2))

    return {values.name: swing(values.name) for values in some if is_text(values.dtype)}


def is_wordless(words: Words, profiles: Sequence[Profile], values: pl.DataFrame) -> Array:
    """Which texts are blank or have no known word, where that was rare in training."""
    texts, [profile] = values[words.column], (p for p in profiles if p.name == words.column)
    unknown = False if words.often_unknown else words.unknown(texts)
    return unknown if (blank := profile.surprising_blanks(texts)) is None else blank | unknown
