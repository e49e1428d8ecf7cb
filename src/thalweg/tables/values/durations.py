"""Durations as pandas writes them, `1 days 01:30:00`; as a workbook does, `25:30:00`; and as
people do, `7h 32min` or `45:28`."""

import re

import polars as pl

from thalweg.tables.series import blanked
from thalweg.tables.values.numbers import MARKER

SPELT = r"^\s*(-?[0-9]{1,6})\sdays\s\+?([0-9]{2}):([0-9]{2}):([0-9]{2}(?:\.[0-9]+)?)\s*$"
HOURS = r"^\s*(-?)([0-9]{1,3}):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)\s*$"
MINUTES = r"^\s*([0-5]?[0-9]):([0-5][0-9](?:\.[0-9]+)?)\s*$"
SECONDS = "s"  # the unit of a column of durations
STOPWATCH = "minutes (m:ss)"  # and of one that has both 45:28 and 1:07:30
# 48W 94H is a size, and 6W 5D a team's record.
_WORDS = {"weeks": "(?-i:w)|wks?|weeks?", "days": "(?-i:d)|days?", "h": "h|hrs?|hours?"}
_WORDS |= {"min": "m|mins?|minutes?", "s": "s|secs?|seconds?", "ms": "ms"}
_AMOUNT = r"[0-9]{1,6}(?:[.,][0-9]{1,2})?"  # not 1,500, whose mark is in doubt
WORDED = r"(?i)^\s*{}\s*$".format(
    "".join(rf"(?:(?P<{unit}>{_AMOUNT})\s?(?:{words})[\s,.]*)?" for unit, words in _WORDS.items())
)
_SECONDS = {
    **dict.fromkeys(("day", "d"), 86_400),
    **dict.fromkeys(("hour", "hr", "h"), 3600),
    **dict.fromkeys(("minute", "min", STOPWATCH), 60),
    **dict.fromkeys(("second", "sec", SECONDS), 1),
    "ms": 1e-3,
    "week": 604_800,
}


def with_durations(cells: pl.Series) -> pl.Series:
    """The durations that the cells spell, if most of them do; otherwise the cells as they are."""
    if cells.dtype != pl.String:
        return cells
    ends = cells.first(ignore_nulls=True), cells.last(ignore_nulls=True)
    if not any(isinstance(end, str) and "days" in end and re.match(SPELT, end) for end in ends):
        return cells
    if not mostly(cells, SPELT):
        return cells
    days, hours, minutes, seconds = cells.str.extract_groups(SPELT).struct.unnest().cast(pl.Float64)
    total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    return (total * 1e6).round().cast(pl.Int64).cast(pl.Duration("us")).rename(cells.name)


def mostly(cells: pl.Series, pattern: str) -> bool:
    """Whether over half of the cells match, leaving aside the missing ones."""
    return 2 * cells.str.contains(pattern).sum() > (~cells.str.contains(f"^$|{MARKER}")).sum()


def from_hours(cells: pl.Series) -> pl.Series:
    """25:30:00 runs on into the second day. 25:30 is left unread, since it may be minutes."""
    sign, *fields = cells.str.extract_groups(HOURS).struct.unnest()
    hours, minutes, seconds = (field.cast(pl.Float64) for field in fields)
    unit = 1e6 - 2e6 * (sign == "-").cast(pl.Float64)
    total = (hours * 3600 + minutes * 60 + seconds) * unit
    return total.round().cast(pl.Int64).cast(pl.Duration("us")).rename(cells.name)


def seconds_spelt(cells: pl.Series, unit: str) -> pl.Series:
    """Of each cell that spells a duration, in a column of this unit of time."""
    parts = cells.str.extract_groups(WORDED).struct.unnest()
    amounts = (pl.col(each).str.replace(",", ".").cast(float) * seconds_in(each) for each in _WORDS)
    is_worded = pl.any_horizontal(pl.all().is_not_null())
    seconds = parts.select(pl.when(is_worded).then(pl.sum_horizontal(amounts))).to_series()
    if (seconds_in(unit) or 0) > 3600:  # beside days, 3m may be months
        seconds = blanked(seconds, cells.str.contains(r"(?i)^[^a-z]*m\s*$").fill_null(False))
    if unit == STOPWATCH:
        minutes, rest = cells.str.extract_groups(MINUTES).struct.unnest().cast(pl.Float64)
        seconds = seconds.fill_null(60 * minutes + rest)
    return seconds.fill_null(counted_in(from_hours(cells), SECONDS))


def seconds_in(unit: str) -> float | None:
    """Of a column's unit, such as "days", if it is one of time."""
    return _SECONDS.get(unit) or _SECONDS.get(unit.lower().removesuffix("s"))


def counted_in(durations: pl.Series, unit: str) -> pl.Series:
    """As numbers of a column's unit if it is one of time, and otherwise of seconds."""
    return durations.dt.total_seconds(fractional=True) / (seconds_in(unit) or 1)
