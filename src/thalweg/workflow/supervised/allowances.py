"""Kinds of row whose range must reach further than the errors of all rows together suggest."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.features import quantity

BIN, MOST_BINS = 30, 40  # rows whose predictions are alike


@dataclass(frozen=True)
class Widening:
    """Errors grow by `factor` for a subject that is not `known`, or past the `last` day."""

    column: str
    known: tuple[Any, ...] = ()
    last: float | None = None
    factor: float = 1.0

    def __call__(self, frame: pl.DataFrame) -> Array:
        key = frame[self.column]
        if self.last is not None:
            return np.where(quantity(key) > self.last, self.factor, 1.0)
        key = key.cast(pl.String) if isinstance(key.dtype, pl.Enum) else key
        return np.where(key.is_in(self.known).fill_null(False), 1.0, self.factor)


@dataclass(frozen=True)
class Pile:
    """How often the true value is at a bound, such as no claim at all, as predictions rise."""

    predicted: Array  # rising
    shares: Array

    @classmethod
    def learn(cls, predicted: Array, at_bound: Array) -> Self | None:
        if not at_bound.any() or len(predicted) < 2 * BIN:
            return None
        bins = np.array_split(np.argsort(predicted), min(len(predicted) // BIN, MOST_BINS))
        return cls(*np.array([(predicted[b].mean(), at_bound[b].mean()) for b in bins]).T.copy())

    def outweighs(self, predicted: Array, tail: float) -> Array:
        """Whether the bound alone is likelier than all that a range may leave out on that side."""
        return np.interp(predicted, self.predicted, self.shares) > tail
