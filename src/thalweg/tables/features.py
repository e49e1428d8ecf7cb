"""A column's values as numbers: quantities, ranks, or the codes of a category or a date's cycle."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Self

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.series import labels_of

BLANK = "(blank)"
LONGEST_DURATION = 1000 / 24  # days, which are held as dates from the start of 1970
MOST_LEVELS = 2_000  # of one category; rarer ones are encoded as an unseen one would be

# The cycles of a date: their length in days, and the names of their steps.
CYCLES = {
    "month": (365, "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()),  # noqa: SIM905
    "weekday": (7, "Mon Tue Wed Thu Fri Sat Sun".split()),  # noqa: SIM905
    "hour": (1, [f"{hour:02}:00" for hour in range(24)]),
}


def quantity(values: pl.Series) -> Array:
    """A column of numbers, or of dates in days since 1970, with NaN for a blank. Read-only."""
    if isinstance(values.dtype, pl.Datetime):
        return values.dt.epoch("ms").to_numpy() / 86_400_000
    return values.to_numpy()


def known_quantities(values: pl.Series) -> Array:
    """The same without the blanks."""
    x = quantity(values)
    return x[~np.isnan(x)] if values.has_nulls() else x


def numbered(values: pl.Series, cycle: str = "") -> tuple[Array, list[str | None]]:
    """A category, or a date's place in a cycle, as indices into a list of labels. None is blank."""
    if cycle:
        labels, index = CYCLES[cycle][1], getattr(values.dt, cycle)() - (cycle != "hour")
    else:
        labels, index = labels_of(values), values.cat.physical()
    places = np.fmin(index.to_numpy(), len(labels)) if index.has_nulls() else index.to_numpy()
    return places.astype(np.intp), [*labels, None]


def ranks(values: pl.Series) -> Array:
    """0 for the least value, 1 for the next, and so on. Blanks come first."""
    rank = values.rank("dense").fill_null(0).to_numpy().astype(int)
    return rank - rank.min()


@dataclass(frozen=True)
class Category:
    """A column of 0s and 1s for each of `levels`. Any other label has 0 in them all."""

    column: str
    cycle: str  # for a date, one of CYCLES
    levels: tuple[str | None, ...]

    @classmethod
    def learn(cls, name: str, cycle: str, counts: dict[str | None, int], reference: bool) -> Self:
        """With `reference`, the commonest level has no column: the others are measured from it."""
        commonest = sorted(counts, key=lambda level: -counts[level])[reference:MOST_LEVELS]
        kept = set(commonest)
        return cls(name, cycle, tuple(level for level in counts if level in kept))

    @property
    def names(self) -> list[str]:
        stem = f"{self.column} {self.cycle}".strip()
        return [f"{stem} = {BLANK if level is None else level}" for level in self.levels]

    def codes(self, frame: pl.DataFrame) -> Array:
        index, labels = numbered(frame[self.column], self.cycle)
        codes = map(self._position.get, labels, repeat(-1))
        return np.fromiter(codes, np.int32, len(labels)).take(index)

    @cached_property
    def _position(self) -> dict[str | None, int]:
        return {level: j for j, level in enumerate(self.levels)}


def level_counts(values: pl.Series, cycle: str = "") -> dict[str | None, int]:
    """How many rows have each label that occurs."""
    index, labels = numbered(values, cycle)
    counts = np.bincount(index, minlength=len(labels)).tolist()
    return {label: count for label, count in zip(labels, counts, strict=True) if count}


def on_a_clock(low: float, high: float) -> bool:
    """Whether days from `low` to `high` are times of day or durations, rather than dates."""
    return -LONGEST_DURATION < low <= high < LONGEST_DURATION


def cycles_of(dates: pl.Series, whole: Sequence[str] | None = None) -> list[str]:
    """The cycles that these dates go round more than once, with rows enough to learn from.

    Part of a table must stand in for all of it, so it has the `whole` table's after one turn.
    """
    dates = dates.drop_nulls()
    days = quantity(dates)
    if not len(days):
        return []
    times_of_day = days.min() >= 0 and days.max() <= 1
    if on_a_clock(days.min(), days.max()) and not times_of_day:
        return []  # a duration has no hour or weekday

    def shows(cycle: str, length: float) -> bool:
        turns = np.inf if cycle == "hour" and times_of_day else np.ptp(days) / length
        if whole is not None:
            return cycle in whole and turns >= 0.9  # the last step ends the turn
        if turns <= 1.5 or (cycle == "weekday" and _stand_for_months(dates)):
            return False
        return 1 < len(level_counts(dates, cycle)) <= len(days) / 1.75

    return [cycle for cycle, (length, _) in CYCLES.items() if shows(cycle, length)]


def _stand_for_months(dates: pl.Series) -> bool:
    """Whether most are one day of their months, or the last. Then their weekdays are chance."""
    day = dates.dt.day().to_numpy()
    at_the_end = np.count_nonzero(dates.dt.offset_by("1d").dt.day().to_numpy() == 1)
    return bool(max(np.bincount(day).max(), at_the_end) > 0.6 * len(day))
