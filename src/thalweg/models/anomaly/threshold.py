"""The distance that a given share of new, ordinary rows will pass, whatever their distribution.

Many rows show it directly, as a quantile. Few do not reach so far, so their tail is continued.
Rows past a gap in the tail are outliers, and no part of it.
"""

import numpy as np

from thalweg.models.anomaly.fit import Fit
from thalweg.models.anomaly.tail import before_gap, continued
from thalweg.rows import Array

SHOWN, SHOWN_IF_SHORT = 15, 1.5  # rows beyond a quantile, which then needs no model of the tail
DOUBTFUL = 10  # times the limit; an outlier that is nearer might yet be an ordinary row
CLEAR = 1 + 1e-6  # of rounding, so that rows which tie with the limit are all within it


def threshold(fit: Fit, rate: float, tied: Array, skew: float) -> float:
    """For the share `rate`. `tied` and `skew` describe the columns, as in `Screen`."""
    distances = smooth = fit.distances
    if tied.any():  # the rare values of such columns make gaps without being outliers
        smooth = np.where(fit.fitted, fit.left_out(1.0 - tied)[0], distances)
    odd = smooth > before_gap(np.sort(smooth), fit.usual_limit(rate), rate, skew)
    ordinary = np.sort(distances[~odd])
    limit = _limit(fit, ordinary, rate, skew)
    doubtful = np.sort(distances[odd & (distances < DOUBTFUL * limit)])
    if not len(doubtful):
        return limit
    # These are flagged. But they might be the end of a long tail, so they count in it: all of
    # them if they are about as few as the rate, and otherwise the nearest.
    doubtful = doubtful[: None if len(doubtful) <= 2 * rate * len(ordinary) else 1]
    longer = _limit(fit, np.sort(np.append(ordinary, doubtful)), rate, skew)
    return max(min(longer, 0.95 * float(doubtful[0])), _quantile(ordinary, rate))


def _limit(fit: Fit, ranked: Array, rate: float, skew: float) -> float:
    """The threshold, if every one of these rows is ordinary."""
    n, rank, seen = len(ranked), fit.gaussian.rank, _quantile(ranked, rate)
    # A tail is short if the mean squared distance is below a normal's (Mardia's kurtosis).
    normal, capped = rank * (rank + 2), np.minimum(ranked, 1e9)
    short = capped @ capped / n < normal - 3 * (8 * normal / n) ** 0.5
    if rate * n >= (SHOWN_IF_SHORT if short else SHOWN):
        return seen
    return max(seen, fit.usual_limit(rate), continued(ranked, rate, skew))


def _quantile(ranked: Array, rate: float) -> float:
    n = len(ranked)
    place = (1 - rate) * (n - 1) if rate * n >= SHOWN_IF_SHORT else n - 1
    return CLEAR * float(np.interp(place, np.arange(n), ranked))
