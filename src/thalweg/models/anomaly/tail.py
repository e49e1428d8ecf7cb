"""The far end of some distances: how it would go on, and whether it has a gap.

Distances are squared Mahalanobis ones, and those that are `ranked` are in rising order.
"""

import numpy as np

from thalweg.rows import Array

MOST_GROSS = 0.125  # the share of rows that may be outliers; more are a part of the data
TAIL = 50  # the rows from which a tail is continued, or a step in it is judged
HUDDLED = 6  # −log of the chance below which far rows are a group of their own
_BENDS = np.geomspace(0.003, 10, 12)[:, None]
_LOG_EXCESSES = np.log(np.geomspace(0.01, 1e8, 56))
_BENT = np.log1p(_BENDS * np.exp(_LOG_EXCESSES))


def continued(ranked: Array, rate: float, skew: float = 0.0) -> float:
    """The distance that the share `rate` of new rows will pass, going by the tail of these.

    Any tail tends to a generalised Pareto distribution (Pickands, 1975): for some bend θ, the
    excess x over a high base makes log(1 + θx) exponential. Its mean and θ are uncertain, so the
    chance of passing each x is averaged over their posterior: exactly, and on a grid of θ.
    The columns' `skew`, from 0 to 1, makes the prior expect a longer tail.
    """
    n = len(ranked)
    k = min(n // 2, TAIL)
    base = ranked[-k - 1]
    unit = np.sqrt(max(base, 1))  # about the spread of a χ² of that size
    sums = np.log1p(_BENDS * ((ranked[-k:] - base) / unit)).sum(axis=1, keepdims=True)
    total = sums + (0.5 + skew)  # the prior is worth one row; its mean of ½ is Student's t₄'s
    evidence = (k * np.log(_BENDS) - sums - (k + 1) * np.log(total)).ravel()
    posterior = np.exp(evidence - evidence.max())
    passing = posterior @ (1 + _BENT / total) ** -(k + 1) * ((k + 1) / (n + 1) / posterior.sum())
    excess = np.exp(np.interp(-np.log(rate), -np.log(passing + 1e-300), _LOG_EXCESSES))
    return float(base + unit * excess)


def before_gap(ranked: Array, start: float, rate: float, skew: float = 0.0) -> float:
    """The last distance before a gap that ends beyond `start`, or infinity if there is no gap.

    In a tail of any weight, the step between logarithms times the number j of rows beyond it is
    about exponential, with a mean that changes slowly (Rényi, 1953). A gap is a step far above that
    mean, to a distance that the rows before it would reach less often than the `rate`. Where a
    stray row or two make the tail seem long, a step to rows that huddle is still a gap.
    """
    n = len(ranked)
    if ranked[-1] <= start or n < 6:
        return np.inf
    tail = np.maximum(ranked[max(n // 2, n - int(MOST_GROSS * n) - TAIL - 2) :], 1e-300)
    j = np.arange(len(tail) - 1, 0, -1)
    steps = np.diff(np.log(tail)) * j
    far = np.flatnonzero((tail[1:] > start) & (j <= MOST_GROSS * n + 1))
    sums, m = np.append(0, steps.cumsum()), np.minimum(far, TAIL)
    surprise = m * np.log1p(steps[far] / (sums[far] - sums[far - m] + 1e-9))  # −log(chance)
    for i in far[surprise > 1 + 2.5 * np.log(j[far])]:  # a mistake would cost j false alarms
        if steps[max(i - TAIL, 0) : i].min() < 1e-9:
            widths = np.diff(np.sqrt(ranked[n // 2 : n - j[i] + 1]))
            if widths[-1] < 1.5 * widths[:-1].max():
                continue  # counts tie, and then go on by a like step each time
        if tail[i + 1] > continued(ranked[: -j[i]], rate / min(j[i], 3), skew):
            return float(tail[i])
    # Two rows often lie close by chance, and a step that does not double the distance is no gap.
    wide = far[(j[far] >= 3) & (tail[far + 1] > 2 * tail[far])]
    return next((float(tail[i]) for i in wide if _huddle(tail[i], tail[i + 1 :])), np.inf)


def _huddle(last: float, beyond: Array) -> bool:
    """Whether the j rows `beyond` lie too close together to be a tail that goes on from `last`.

    The longer a tail, the wider are all its steps. So whatever its weight, the step to the first of
    them is r times their own span with a chance of Π i / (i + j·r), for i from 1 to j − 1.
    """
    j, step, span = len(beyond), np.log(beyond[0] / last), np.log(beyond[-1] / beyond[0])
    if span < 1e-9:  # counts and capped values tie
        return False
    return bool(np.log1p(j * step / span / np.arange(1, j)).sum() > HUDDLED)
