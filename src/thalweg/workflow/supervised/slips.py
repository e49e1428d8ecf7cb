"""Values so far from the rest of their column that they are very likely slips of the keyboard.

One such target outweighs all the other rows together. But incomes and claims have long tails by
nature. So a slip must lie far beyond the next value, further than the tail of the others could
explain, and with no other column to bear it out.
"""

import numpy as np
import polars as pl

from thalweg.models.linear.regression import Ridge
from thalweg.rows import Array, Block, MemoryRows
from thalweg.tables.encoder import Encoder, Style

FEWEST_TO_JUDGE = 15  # values, for each slip among them
MOST_SLIPS = 5  # at one end of a column
LEAST_RATIO = 3  # of a slip's distance from the median to the next value's
LEAST_GAP = 4  # from a slip to the next value, in standard deviations of the logarithms
TAIL, TAIL_POWER = 60, 1.3  # values; and a margin, found on simulated tails and planted slips
DOMINANT = 2 / 3  # of the variance

Span = tuple[float, float]


def suspected_span(y: Array, ends: Span) -> Span | None:
    """The span beyond which values may be slips. `y` may be a sample, which lacks the `ends`."""
    values = np.r_[y, [end for end in ends if not y.min() <= end <= y.max()]]
    return None if (span := usual_span(values, gap=0)) == ends else span


def trusted_span(frame: pl.DataFrame, y: Array) -> Span | None:
    """If a target has slips, the span of its other values."""
    if not (suspected := suspected_span(y, (y.min(), y.max()))):
        return None
    # The better the columns predict the target, the less of a gap can be chance.
    guess, unexplained = _predicted(frame, y, np.flatnonzero(y == y.clip(*suspected)))
    span = usual_span(y, LEAST_GAP * unexplained)
    if not (far := y != y.clip(*span)).any():
        return None
    misses = abs(y - guess - np.median((y - guess)[~far]))
    unexplainable = _is_past_tail(misses[far].max(), misses[~far]) and not _sets_apart(frame, far)
    return span if unexplainable else None


def usual_span(values: Array, gap: float = LEAST_GAP) -> Span:
    """The least and the greatest of the values that are not slips."""
    ordered = np.sort(values)
    below, above = _slips_on_top(-ordered[::-1], gap), _slips_on_top(ordered, gap)
    return float(ordered[below]), float(ordered[-1 - above])


def dominant(values: Array) -> Array:
    """The indices of any few values far beyond the rest that make most of the variance."""
    distances = abs(values - np.median(values))
    order, squares = np.argsort(-distances), (values - values.mean()) ** 2
    for k in range(min(MOST_SLIPS, len(values) // FEWEST_TO_JUDGE), 0, -1):
        apart = distances[order[k - 1]] > LEAST_RATIO * distances[order[k]] > 0
        if apart and squares[order[:k]].sum() > DOMINANT * squares.sum():
            return order[:k]
    return order[:0]


def _slips_on_top(x: Array, gap: float) -> int:
    """How many of the last of these sorted values are slips."""
    n = len(x)
    low, median, high = x[n // 10], x[n // 2], x[-1 - n // 10]
    origin = 0 if x[0] >= 0 else low - (high - low) / 2  # from which logarithms are taken
    for k in range(min(MOST_SLIPS, n // FEWEST_TO_JUDGE), 0, -1):
        others, jump = x[:-k], x[-k] - median
        if jump > LEAST_RATIO * (others[-1] - median) > 0 and _is_past_tail(jump, others - median):
            logs = np.log(np.unique(others[others > origin]) - origin)
            if len(logs) >= 5 and np.log(x[-k] - origin) - logs[-1] > gap * logs.std():
                return k
    return 0


def _is_past_tail(distance: float, others: Array) -> bool:
    """Whether a distance is too great to belong with the other positive distances.

    Where the largest of those is many times a middling one, the next may be as many times again.
    """
    tail = np.sort(others[others > 0])[-TAIL:]
    return not len(tail) or distance / tail[-1] > (tail[-1] / np.median(tail)) ** TAIL_POWER


def _predicted(frame: pl.DataFrame, y: Array, usual: Array) -> tuple[Array, float]:
    """Every row's y by a linear model of half the `usual` rows, and √(1 − R²) on the other half."""
    block = Block(Encoder.learn(frame[usual], Style(limit=4, vocabulary=0)).encode(frame), y)
    seen, unseen = usual[::2], usual[1::2]
    if not (block.X.shape[1] and np.ptp(y[unseen])):
        return 0 * y, 1
    model = Ridge(1).fit(MemoryRows(block[seen], finite=True), None)
    guess = model.predict(MemoryRows(block, finite=True))
    error = np.sqrt(np.mean((guess - y)[unseen] ** 2))
    return guess, float(np.clip(error / y[unseen].std(), 0.25, 1))


def _sets_apart(frame: pl.DataFrame, rows: Array) -> bool:
    """Whether some column singles out these rows, as a giant's height bears out his weight."""
    for values in frame:
        own, others = values.filter(rows), values.filter(~rows)
        if own.has_nulls() or others.count() < 2:
            continue
        if isinstance(values.dtype, pl.Enum):
            recur = values.n_unique() <= len(values) / 5  # of many levels, some are rare by chance
            if recur and others.is_in(own.implode()).sum() < len(own):
                return True
        elif values.dtype == pl.Float64:
            x, rest = own.to_numpy(), others.drop_nulls().to_numpy()
            margin = np.ptp(rest) / 2
            if np.all((x > rest.max() + margin) | (x < rest.min() - margin)):
                return True
    return False
