"""Durations as pandas writes them in a text file: `0 days 02:09:05`, `-1 days +23:59:55.5`."""

import re

import polars as pl

from thalweg.tables.values.numbers import MARKER

SPELT = r"^\s*(-?[0-9]{1,6})\sdays\s\+?([0-9]{2}):([0-9]{2}):([0-9]{2}(?:\.[0-9]+)?)\s*$"
_SECONDS = {
    **dict.fromkeys(("day", "d"), 86_400),
    **dict.fromkeys(("hour", "hr", "h"), 3600),
    **dict.fromkeys(("minute", "min"), 60),
    "week": 604_800,
}


def with_durations(cells: pl.Series) -> pl.Series:
    """The durations that the cells spell, if most of them do; otherwise the cells as they are."""
    if cells.dtype != pl.String:
        return cells
    ends = cells.first(ignore_nulls=True), cells.last(ignore_nulls=True)
    if not any(isinstance(end, str) and "days" in end and re.match(SPELT, end) for end in ends):
        return cells
    if 2 * cells.str.contains(SPELT).sum() <= (~cells.str.contains(f"^$|{MARKER}")).sum():
        return cells
    days, hours, minutes, seconds = cells.str.extract_groups(SPELT).struct.unnest().cast(pl.Float64)
    total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    return (total * 1e6).round().cast(pl.Int64).cast(pl.Duration("us")).rename(cells.name)


def seconds_in(unit: str) -> float:
    """Of a column's unit, such as "days". It is 1 for any that is not known here."""
    return 1e-3 if unit == "ms" else _SECONDS.get(unit.lower().removesuffix("s"), 1)
