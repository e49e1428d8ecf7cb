"""Whether far values are slips, going by the rest of their rows.

One such target outweighs all the other rows together, and one such input flattens its slope. But a
far value that another column bears out is no slip.
"""

import numpy as np
import polars as pl

from thalweg.models.linear.regression import Ridge
from thalweg.rows import Array, Block, rows_of
from thalweg.tables.encoder import Encoder, Style
from thalweg.tables.profile import Span
from thalweg.workflow.far import (
    FEWEST_TO_JUDGE,
    LEAST_GAP,
    LEAST_RATIO,
    MOST_SLIPS,
    is_past_tail,
    lie_apart,
    sets_apart,
    suspected_span,
    usual_span,
)

DOMINANT = 2 / 3  # of the variance
BORNE_OUT, CHANCE = 2.5, 0.01  # standard deviations of a quantity; and of one class, by luck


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
    unexplainable = is_past_tail(misses[far].max(), misses[~far]) and not sets_apart(frame, far)
    return span if unexplainable else None


def bears_out(y: Array, ends: Span, values: pl.Series, span: Span) -> bool:
    """Whether the target is unusual too, in the rows whose `values` are beyond their `span`. If the
    sample has no such row, go by the `ends` of the whole target."""
    far = ~values.is_between(*span).fill_null(True).to_numpy()
    own, others = y[far], y[~far]
    if y.dtype.kind != "f":
        return len(set(own)) == 1 and _is_their_class(y == own[0], values.to_numpy(), far)
    if not far.any():
        return bool(lie_apart(np.array(ends), others).any())
    gaps = own - others.mean()  # which may each be large, or be smaller and all on one side
    return bool(max(np.mean(gaps**2), len(own) * gaps.mean() ** 2) > BORNE_OUT**2 * others.var())


def _is_their_class(same: Array, x: Array, far: Array) -> bool:
    """Whether the `far` rows' class is too rare for chance, or grows commoner towards them."""
    share, usual = same[~far].mean(), ~far & ~np.isnan(x)
    gaps = abs(x[usual] - x[far].mean())
    nearest = same[usual][np.argsort(gaps)[: len(gaps) // 10 + 1]]
    luck = np.sqrt(share * (1 - share) / len(nearest))
    return bool(share ** far.sum() < CHANCE or nearest.mean() > max(share + BORNE_OUT * luck, 0.5))


def dominant(values: Array) -> Array:
    """The indices of any few values far beyond the rest that make most of the variance."""
    distances = abs(values - np.median(values))
    order, squares = np.argsort(-distances), (values - values.mean()) ** 2
    for k in range(min(MOST_SLIPS, len(values) // FEWEST_TO_JUDGE), 0, -1):
        apart = distances[order[k - 1]] > LEAST_RATIO * distances[order[k]] > 0
        if apart and squares[order[:k]].sum() > DOMINANT * squares.sum():
            return order[:k]
    return order[:0]


def _predicted(frame: pl.DataFrame, y: Array, usual: Array) -> tuple[Array, float]:
    """Every row's y by a linear model of half the `usual` rows, and √(1 − R²) on the other half."""
    block = Block(Encoder.learn(frame[usual], Style(limit=4, vocabulary=0)).encode(frame), y)
    seen, unseen = usual[::2], usual[1::2]
    if not (block.X.shape[1] and np.ptp(y[unseen])):
        return 0 * y, 1
    model = Ridge(1).fit(rows_of(block[seen]), None)
    guess = model.predict(rows_of(block))
    error = np.sqrt(np.mean((guess - y)[unseen] ** 2))
    return guess, float(np.clip(error / y[unseen].std(), 0.25, 1))
