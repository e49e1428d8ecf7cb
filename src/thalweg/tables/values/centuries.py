"""The century of a two-digit year. It falls in a *window* of 100 years, known by the first."""

import re
from collections.abc import Collection, Sequence
from datetime import date
from itertools import pairwise

import polars as pl

USUAL = 1950
WIDEST_STEP = 5  # years, between two that belong to one run
_BIRTH = r"(?i)birth|geburt|naissance|nacimiento|(?<![a-z])(?:born|d\.?o\.?b)(?![a-z])"
_TO_COME = r"(?i)expected|estimated|planned|next|due"


def are_short(cells: pl.Series) -> pl.Series:
    """Whether each date has a two-digit year. Four digits may also be an offset or a fraction."""
    return ~cells.str.contains(r"^[^:]*[0-9]{4}| [0-9]{4}$")


def window_for(name: str, years: Collection[int], span: Sequence[float]) -> int:
    """For a column with these short `years`, whose dates had this `span` of years in training."""
    if not years:
        return USUAL
    if re.search(_BIRTH, name) and not re.search(_TO_COME, name):
        return date.today().year - 99
    if span and span[1] - span[0] < 100:
        return int(span[0] + span[1] + 1) // 2 - 50
    # The usual window must not cut a run of years in two, if there is a far wider gap elsewhere.
    ring = sorted(years)
    cut = ring[0] + 100 - ring[-1]
    gap, first = max(((b - a, b) for a, b in pairwise(ring)), default=(0, 0))
    if cut > WIDEST_STEP or gap <= 2 * cut:
        return USUAL
    return first if first + (100 - gap) / 2 < USUAL + 100 else first - 100


def in_window(moments: pl.Series, short: pl.Series, first: int) -> pl.Series:
    """Move the `short` ones by whole centuries, to the 100 years from `first` on."""
    centuries = (first + 99 - moments.dt.year()) // 100 * short.fill_null(False)
    return moments.dt.offset_by((100 * centuries).cast(pl.String) + "y")
