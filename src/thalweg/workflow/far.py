"""Values so far from the rest of their column that they are very likely slips of the keyboard.

Incomes and claims have long tails by nature. So a slip must lie far beyond the next value, further
than the tail of the others could explain.
"""

from collections.abc import Iterable
from shlex import quote

import numpy as np
import polars as pl

from thalweg.phrases import number
from thalweg.rows import Array
from thalweg.tables.features import known_quantities
from thalweg.tables.overview import Overview
from thalweg.tables.profile import Profile, Span
from thalweg.tables.table import Table

FEWEST_TO_JUDGE = 15  # values, for each slip among them
MOST_SLIPS = 5  # at one end of a column
MOST_FAR = 100  # rows that are looked at, from each piece of a table
LEAST_RATIO = 3  # of a slip's distance from the median to the next value's
LEAST_GAP = 4  # from a slip to the next value, in standard deviations of the logarithms
TAIL, TAIL_POWER = 60, 1.3  # values; and a margin, found on simulated tails and planted slips


def spans_without_slips(overview: Overview, names: Iterable[str]) -> dict[str, Span]:
    """For each of these columns that has slips, the span of its other values."""
    spans = {}
    for profile in (overview.profiles[name] for name in names):
        if profile.type == "number" and profile.deciles and _reaches_far(profile):
            x, ends = known_quantities(overview.sample[profile.name]), (profile.low, profile.high)
            if span := suspected_span(x, ends, LEAST_GAP):
                spans[profile.name] = span
    return spans


def _reaches_far(profile: Profile) -> bool:
    """What any column with slips does, and most others do not."""
    first, median, last = profile.deciles[::4]
    above, below = profile.high - median, median - profile.low
    return above > LEAST_RATIO * (last - median) or below > LEAST_RATIO * (median - first)


def suspected_span(y: Array, ends: Span, gap: float = 0) -> Span | None:
    """The span beyond which values may be slips. `y` may be a sample, which lacks the `ends`."""
    values = np.r_[y, [end for end in ends if not y.min() <= end <= y.max()]]
    return None if (span := usual_span(values, gap)) == ends else span


def usual_span(values: Array, gap: float = LEAST_GAP) -> Span:
    """The least and the greatest of the values that are not slips."""
    ordered = np.sort(values)
    below, above = _slips_on_top(-ordered[::-1], gap), _slips_on_top(ordered, gap)
    return float(ordered[below]), float(ordered[-1 - above])


def _slips_on_top(x: Array, gap: float) -> int:
    """How many of the last of these sorted values are slips."""
    n = len(x)
    low, median, high = x[n // 10], x[n // 2], x[-1 - n // 10]
    origin = 0 if x[0] >= 0 else low - (high - low) / 2  # from which logarithms are taken
    for k in range(min(MOST_SLIPS, n // FEWEST_TO_JUDGE), 0, -1):
        others, jump = x[:-k], x[-k] - median
        if jump > LEAST_RATIO * (others[-1] - median) > 0 and is_past_tail(jump, others - median):
            logs = np.log(np.unique(others[others > origin]) - origin)
            if len(logs) >= 5 and np.log(x[-k] - origin) - logs[-1] > gap * logs.std():
                return k
    return 0


def is_past_tail(distance: float, others: Array) -> bool:
    """Whether a distance is too great to belong with the other positive distances.

    Where the largest of those is many times a middling one, the next may be as many times again.
    """
    tail = np.sort(others[others > 0])[-TAIL:]
    return not len(tail) or distance / tail[-1] > (tail[-1] / np.median(tail)) ** TAIL_POWER


def sets_apart(frame: pl.DataFrame, rows: Array) -> bool:
    """Whether some column singles out these rows, as a giant's height bears out his weight."""
    for values in frame:
        own, others = values.filter(rows), values.filter(~rows)
        if own.has_nulls() or others.count() < 2:
            continue
        if isinstance(values.dtype, pl.Enum):
            recur = values.n_unique() <= len(values) / 5  # of many levels, some are rare by chance
            if recur and others.is_in(own.implode()).sum() < len(own):
                return True
        elif values.dtype == pl.Float64 and lie_apart(*map(known_quantities, (own, others))).all():
            return True
    return False


def lie_apart(x: Array, rest: Array) -> Array:
    margin = np.ptp(rest) / 2
    return (x > rest.max() + margin) | (x < rest.min() - margin)


def with_far_rows(table: Table, sample: pl.DataFrame, name: str, span: Span) -> pl.DataFrame:
    """A sample, with a few of the whole table's rows in which a column is beyond its span."""
    inside = pl.col(name).is_between(*span)
    far = pl.concat(table.pieces.each(lambda part: part.filter(~inside).head(MOST_FAR)))
    near = sample.filter(inside.fill_null(True))
    return pl.concat([near, far.gather_every(far.height // MOST_SLIPS + 1)])


def about_far(name: str, value: float, span: Span) -> str:
    low, high = (number(end, 6) for end in span)
    return f"{name} reaches {number(value, 6)}, far from its other values ({low} to {high})."


def about_slips(profile: Profile, span: Span, done: str = "Took such values for blanks") -> str:
    worst = profile.high if profile.high > span[1] else profile.low
    return (
        f"{about_far(profile.name, worst, span)} {done}, since a slip of the keyboard can spoil a "
        f"model (--keep {quote(profile.name)} takes every value as it is)."
    )
