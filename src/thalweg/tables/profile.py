"""What each column looked like in training, so that new rows can be compared with it."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from thalweg.phrases import number
from thalweg.rows import Array
from thalweg.tables.column import Column
from thalweg.tables.features import (
    cycles_of,
    known_quantities,
    level_counts,
    numbered,
    on_a_clock,
)
from thalweg.tables.series import labels_of
from thalweg.tables.values.labels import is_yes

FEW_BLANKS = 5  # under so many, a model cannot have learned what a blank means

Span = tuple[float, float]


@dataclass(frozen=True)
class Profile:
    name: str
    type: str
    rows: int
    blanks: int
    levels: dict[str | None, int]  # of a category
    low: float = np.inf  # of a number, or of a date in days
    high: float = -np.inf
    total: float = 0.0  # of a number
    deciles: tuple[float, ...] = ()  # the nine that lie between
    shares: tuple[float, ...] = ()  # of the rows in each of the ten bins, then of the blanks
    # Of a date: each cycle, with the indices of its steps that no row had, such as the weekend.
    missed: tuple[tuple[str, tuple[int, ...]], ...] = ()

    @classmethod
    def of(cls, column: Column, values: pl.Series) -> Self:
        levels = level_counts(values) if column.type == "category" else {}
        counted = cls(column.name, column.type, len(values), values.null_count(), levels)
        if column.type not in ("number", "date") or counted.blanks == len(values):
            return counted
        x: Any = values if column.type == "number" else known_quantities(values)
        total = float(x.sum()) if column.type == "number" else 0.0
        return replace(counted, low=float(x.min()), high=float(x.max()), total=total)

    def __add__(self, other: "Profile") -> "Profile":
        """Of two sets of rows together."""
        levels = Counter(self.levels) + Counter(other.levels)
        in_order = sorted(levels, key=lambda level: (level is None, level))  # as `of` lists them
        return replace(
            self,
            rows=self.rows + other.rows,
            blanks=self.blanks + other.blanks,
            levels={level: levels[level] for level in in_order},
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            total=self.total + other.total,
        )

    def with_shape(self, sample: pl.Series) -> "Profile":
        """With what cannot be added up piece by piece."""
        if self.low > self.high or sample.null_count() == len(sample):
            return self
        ordered = np.sort(known_quantities(sample))
        deciles = ordered[np.arange(1, 10) * len(ordered) // 10]
        ends = [0, *ordered.searchsorted(deciles, "right").tolist(), len(ordered), len(sample)]
        shares = tuple((stop - start) / len(sample) for start, stop in pairwise(ends))
        missed = []
        for cycle in cycles_of(sample) if self.type == "date" else ():
            index, steps = numbered(sample, cycle)
            missed.append((cycle, tuple(np.setdiff1d(range(len(steps) - 1), index).tolist())))
        return replace(
            self,
            deciles=tuple(deciles.tolist()),
            shares=shares,
            missed=tuple(missed),
        )

    def fence(self, span: Span, sample: pl.Series) -> Span:
        """Between each end of the `span` and the nearest value past it, if there is one. Its
        distance from the median is the geometric mean of theirs, which leaves room for growth."""
        x, median = np.r_[known_quantities(sample), self.low, self.high], self.deciles[4]

        def beyond(end: float, side: int) -> float:
            past = abs(x[side * x > side * end] - median)
            return median + side * (
                np.sqrt(abs(end - median) * past.min()) if len(past) else np.inf
            )

        return float(beyond(span[0], -1)), float(beyond(span[1], 1))

    def within(self, span: Span, sample: pl.Series) -> "Profile":
        """Without a few far values, which the `sample` lacks too."""
        total = float(sample.sum()) / sample.count() * (self.rows - self.blanks)
        return replace(self, low=span[0], high=span[1], total=total)

    @property
    def mean(self) -> float | None:
        return self.total / (self.rows - self.blanks) if self.rows > self.blanks else None

    @property
    def is_constant(self) -> bool:
        return not self.blanks and (len(self.levels) == 1 or self.low == self.high)

    @property
    def is_tick(self) -> bool:
        """Whether each cell is a blank or one and the same yes, such as 1 or x."""
        labels = [level for level in self.levels if level is not None]
        is_one = self.type == "number" and self.low == self.high == 1
        return self.blanks > 0 and (is_one or (len(labels) == 1 and is_yes(labels[0])))

    @property
    def is_clock(self) -> bool:
        """Whether it holds times of day or durations, which are counted from 1970-01-01."""
        return self.type == "date" and on_a_clock(self.low, self.high)

    @property
    def commonest(self) -> list[str | None]:
        """The levels, from the commonest down. None is a blank."""
        return sorted(self.levels, key=lambda level: -self.levels[level])

    @property
    def typical(self) -> Any:
        """The median, the commonest level, or for a text none at all."""
        if self.levels:
            return self.commonest[0]
        return self.value(self.deciles[4]) if self.deciles else None

    def with_typical(self, values: pl.Series) -> pl.Series:
        """The values, and after them the typical one."""
        if isinstance(values.dtype, pl.Enum) and self.typical is not None:
            values = values.cast(pl.Enum(sorted({*values.dtype.categories, self.typical})))
        return pl.concat([values, pl.Series(values.name, [self.typical], values.dtype)])

    @property
    def spread(self) -> float:
        """About a standard deviation."""
        if not self.deciles:
            return 0.0
        # A normal distribution's middle 80% is 2.56 of them wide, and nearly all of it 6.
        return (self.deciles[-1] - self.deciles[0]) / 2.56 or (self.high - self.low) / 6

    def value(self, x: float) -> float | datetime:
        """A quantity as the column holds it."""
        return datetime(1970, 1, 1) + timedelta(days=x) if self.type == "date" else x

    def spelt(self, x: float, digits: int = 6) -> str:
        """A quantity for a message. What could be a year gets no comma."""
        if self.is_clock:
            seconds = round((x if self.low < 0 else max(x, 0)) * 86_400)
            minutes, rest = divmod(abs(seconds), 60)
            brief = self.high - self.low < 1 / 24  # so that minutes would hardly tell values apart
            return (
                "-" * (seconds < 0)
                + f"{minutes // 60:02}:{minutes % 60:02}"
                + f":{rest:02}" * brief
            )
        if self.type == "date":
            return format(self.value(x), "%Y-%m-%d")
        text = number(x, digits)
        return text.replace(",", "") if 1500 <= self.low <= self.high <= 2200 else text

    @cached_property
    def lone_labels(self) -> int:
        """Rows will have a new label about as often as they had a lone one (Good, 1953)."""
        return sum(rows == 1 for level, rows in self.levels.items() if level is not None)

    def surprising_blanks(self, values: pl.Series) -> Array | None:
        """Which values are blank, if any are and a model cannot have learned what that means."""
        unlearned = self.blanks < FEW_BLANKS and values.has_nulls()
        return values.is_null().to_numpy() if unlearned else None

    def new_labels(self, values: pl.Series) -> Array | None:
        """Which values are a label that training never saw, if any are."""
        unseen = list(set(labels_of(values)) - self.levels.keys())
        found = unseen and (rows := values.is_in(unseen).fill_null(False).to_numpy()).any()
        return rows if found else None
