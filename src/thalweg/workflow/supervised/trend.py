"""Carrying a trend on past the last date.

Curves, kernels and networks know nothing beyond their training rows, and drift or flatten there.
Yet later dates are just what people ask about. So such a model learns only what is left of the
target once a straight line in time is taken out, and sees dates held to the span that it knows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from thalweg.models.linear.regression import Ridge
from thalweg.rows import Array, Block, rows_of
from thalweg.tables.encoder import Cycles, Encoder, Style
from thalweg.tables.features import quantity

MOST_ROWS = 8_000


@dataclass(frozen=True)
class Trend:
    lines: tuple[tuple[str, float, float], ...] = ()  # a column, its mean day, and the slope

    @classmethod
    def learn(cls, encoder: Encoder, frame: pl.DataFrame, z: Array, cycles: Cycles | None) -> Self:
        """The slope of z along each date that `encoder` holds, other columns being equal."""
        held = {number.column for number in encoder.numbers if number.held}
        if not held:
            return cls()
        step = len(z) // MOST_ROWS + 1
        frame, z = frame.gather_every(step), z[::step]
        plain = Encoder.learn(frame, Style(vocabulary=0), cycles=cycles)
        rows = rows_of(Block(plain.encode(frame), z))
        w, columns = Ridge(1).fit(rows, None).coef_, plain.columns
        lines = (
            (date.column, date.centre, float(w[columns.index(date.column)] / date.scale))
            for date in plain.numbers
            if date.column in held
        )
        return cls(tuple(lines))

    def __call__(self, frame: pl.DataFrame) -> Array:
        """The height of the line for each row; zero where the date is blank."""
        return sum(
            slope * np.nan_to_num(quantity(frame[name]) - mean) for name, mean, slope in self.lines
        )
