"""How one column becomes numbers. Each kind learns from training rows, then encodes any rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.series import labels_of

BLANK = "(blank)"
WILD = 10  # times as far from the median as nine values in ten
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


def numbered(values: pl.Series, cycle: str = "") -> tuple[Array, list[str | None]]:
    """A category, or a date's place in a cycle, as indices into a list of labels. None is blank."""
    if cycle:
        labels, index = CYCLES[cycle][1], getattr(values.dt, cycle)() - (cycle != "hour")
    else:
        labels, index = labels_of(values), values.cat.physical()
    if index.has_nulls():
        index = index.cast(pl.Int32).fill_null(len(labels))
    return index.to_numpy().astype(np.intp), [*labels, None]


def ranks(values: pl.Series) -> Array:
    """0 for the least value, 1 for the next, and so on. Blanks come first."""
    rank = values.rank("dense").fill_null(0).to_numpy().astype(int)
    return rank - rank.min()


@dataclass(frozen=True)
class Number:
    """(x − centre) / scale, then its pieces, then a 1 where x was blank and `fill` stood in.

    Piece j rises by ½ between knots j and j + 1, and has mean 0. So a weighted sum of the
    pieces is any broken line through the knots (Gorishniy, Rubachev and Babenko, 2022).
    """

    column: str
    fill: float
    flags_blanks: bool
    centre: float = 0.0
    scale: float = 1.0
    limit: float | None = None  # far values are eased towards so many standard deviations
    knots: Array = field(default_factory=lambda: np.empty(0))
    passed: Array = field(default_factory=lambda: np.empty(0))  # of each piece, by the mean row
    held: tuple[float, float] | None = None  # with a limit, the span to which dates are held
    shift: float | None = None  # if given, log(x + shift) stands for x, but for blanks' `fill`

    @classmethod
    def learn(cls, values: pl.Series, scaled: bool, limit: float | None, pieces: int) -> Self:
        x = quantity(values)
        known = x[~np.isnan(x)]
        if not len(known):
            return cls(values.name, 0.0, False)
        known.sort()
        middle = float(known[(len(known) - 1) // 2] + known[len(known) // 2]) / 2  # the median
        blanks = len(known) < len(x)
        if not scaled or known[0] == known[-1]:
            return cls(values.name, middle, blanks, middle if scaled else 0.0)
        shifted = known - middle
        if limit:  # one wild value must not squeeze all the others together
            reach = WILD * np.quantile(abs(shifted[shifted != 0]), 0.9, method="lower")
            shifted = shifted.clip(-reach, reach)
        centre, scale = middle + float(shifted.mean()), float(shifted.std())
        knots = _knots(known, pieces)
        passed = _passed(known[:: len(known) // 500 + 1], knots).mean(axis=0)
        dates = limit and isinstance(values.dtype, pl.Datetime)
        held = (float(known[0]), float(known[-1])) if dates else None
        return cls(values.name, middle, blanks, centre, scale, limit, knots, passed, held)

    def logged(self, values: pl.Series) -> Self:
        """The same on a logarithmic scale, for `values` that are never negative."""
        x = quantity(values.drop_nulls())
        logged = replace(self, shift=log_shift(x))
        logs = logged.straightened(x)
        return replace(logged, centre=float(logs.mean()), scale=float(logs.std()))

    def straightened(self, x: Array) -> Array:
        """x, or its logarithm. New values may be 0 or less, and then count as very small."""
        if self.shift is None:
            return x
        return np.log(np.maximum(x + self.shift, 1e-6 * (self.fill + self.shift)))

    @property
    def width(self) -> int:
        return max(len(self.knots), 1) + self.flags_blanks

    @property
    def names(self) -> list[str]:
        pieces = [f"{self.column} from {knot:g}" for knot in self.knots[:-1]]
        return [self.column, *pieces, *[f"{self.column} is blank"] * self.flags_blanks]

    def encode(self, frame: pl.DataFrame, out: Array) -> None:
        """Write into `out`, of shape (rows, width)."""
        values = frame[self.column]
        x = quantity(values)
        if self.flags_blanks:
            out[:, -1] = np.isnan(x)
        if values.has_nulls():
            x = np.where(np.isnan(x), self.fill, x)
        x = self.straightened(x.clip(*self.held) if self.held else x)
        z = x if (self.centre, self.scale) == (0, 1) else (x - self.centre) / self.scale
        out[:, 0] = z if self.limit is None else z / np.hypot(1, z / self.limit)
        if len(self.knots):
            out[:, 1 : len(self.knots)] = (_passed(x, self.knots) - self.passed) / 2


def log_shift(y: Array) -> float:
    """What to add to y so that it has a logarithm."""
    least = y.min()
    return 0.0 if least > 0 else float(np.quantile(y[y > least] - least, 0.1) - least)


def _passed(x: Array, knots: Array) -> Array:
    """The share of each interval between knots that lies below each x."""
    shares = (x[:, None] - knots[:-1]) / np.diff(knots)
    return shares.clip(0, 1, out=shares)


def _knots(ordered: Array, pieces: int) -> Array:
    """Quantiles of sorted values. One that fills most rows, such as 0, does not use them up."""
    if not pieces:
        return np.empty(0)
    distinct, counts = np.unique(ordered, return_counts=True)
    mass = np.minimum(counts, len(ordered) / pieces).cumsum()
    chosen = np.searchsorted(mass, np.linspace(0, mass[-1], pieces + 1)[:-1])
    knots = distinct if len(distinct) <= pieces + 1 else np.union1d(distinct[chosen], distinct[-1])
    return knots if len(knots) > 2 else np.empty(0)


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
        return np.array([self._position.get(label, -1) for label in labels], np.int32).take(index)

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
