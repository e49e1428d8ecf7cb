"""The distance that a given share of new, ordinary rows will pass, whatever their distribution.

Many rows show it directly, as a quantile. Few do not reach so far, so their tail is continued, with
allowance for how little they tell of it. Rows past a gap in the tail are outliers, not part of it.
Distances are squared Mahalanobis ones, and those that are `ranked` are in rising order.
"""

from dataclasses import dataclass

import numpy as np

from thalweg.models.anomaly.fit import Fit
from thalweg.rows import Array

MOST_GROSS = 0.125  # the share of rows that may be outliers; more are a part of the data
SHOWN, SHOWN_IF_SHORT = 15, 1.5  # rows beyond a quantile, which then needs no model of the tail
TAIL = 50  # the rows from which a tail is continued, or a step in it is judged
DOUBTFUL = 10  # times the limit; an outlier that is nearer might yet be an ordinary row
CLEAR = 1 + 1e-6  # of rounding, so that rows which tie with the limit are all within it
_BENDS = np.geomspace(0.003, 10, 12)[:, None]
_EXCESSES = np.geomspace(0.01, 1e8, 56)
_BENT = np.log1p(_BENDS * _EXCESSES)


@dataclass(frozen=True)
class Threshold:
    fit: Fit
    rate: float  # the share of new, ordinary rows to pass it
    skew: float = 0.0  # of the columns, from 0 to 1; they foretell a long tail before rows show it

    def limit(self, tied: Array) -> float:
        """The rare values of `tied` columns make gaps without being outliers."""
        fit, distances = self.fit, self.fit.distances
        smooth = distances
        if tied.any():
            smooth = fit.left_out(fit.parts * ~(fit.fitted[:, None] & tied))[0]
        odd = smooth > self.before_gap(np.sort(smooth), fit.usual_limit(self.rate))
        ordinary = np.sort(distances[~odd])
        limit = self._limit(ordinary)
        doubtful = np.sort(distances[odd & (distances < DOUBTFUL * limit)])
        if not len(doubtful):
            return limit
        # These are flagged. But they might be the end of a long tail, so they count in it: all of
        # them if they are about as few as the rate, and otherwise the nearest.
        doubtful = doubtful[: None if len(doubtful) <= 2 * self.rate * len(ordinary) else 1]
        longer = self._limit(np.sort(np.append(ordinary, doubtful)))
        return max(min(longer, 0.95 * float(doubtful[0])), self._quantile(ordinary))

    def _limit(self, ranked: Array) -> float:
        n, rank, seen = len(ranked), self.fit.gaussian.rank, self._quantile(ranked)
        normal, capped = rank * (rank + 2), np.minimum(ranked, 1e9)
        short = capped @ capped / n < normal - 3 * np.sqrt(8 * normal / n)  # Mardia's kurtosis
        if self.rate * n >= (SHOWN_IF_SHORT if short else SHOWN):
            return seen
        return max(seen, self.fit.usual_limit(self.rate), self._continued(ranked, self.rate))

    def _quantile(self, ranked: Array) -> float:
        n = len(ranked)
        place = (1 - self.rate) * (n - 1) if self.rate * n >= SHOWN_IF_SHORT else n - 1
        return CLEAR * float(np.interp(place, np.arange(n), ranked))

    def _continued(self, ranked: Array, rate: float) -> float:
        """The distance that the share `rate` of new rows pass, going by the tail of these.

        Any tail tends to a generalised Pareto distribution (Pickands, 1975): for some bend θ, the
        excess x over a high base makes log(1 + θx) exponential. Its mean and θ are uncertain, so
        the chance of passing each x is averaged over their posterior: exactly, and on a grid of θ.
        """
        n = len(ranked)
        k = min(n // 2, TAIL)
        base = ranked[-k - 1]
        unit = np.sqrt(max(base, 1))  # about the spread of a χ² of that size
        sums = np.log1p(_BENDS * ((ranked[-k:] - base) / unit)).sum(axis=1, keepdims=True)
        # The prior is worth one row. Its mean of ½ is that of Student's t₄.
        total = sums + 0.5 + self.skew
        evidence = (k * np.log(_BENDS) - sums - (k + 1) * np.log(total)).ravel()
        posterior = np.exp(evidence - evidence.max())
        passing = posterior @ (1 + _BENT / total) ** -(k + 1) / posterior.sum() * (k + 1) / (n + 1)
        excess = np.exp(np.interp(-np.log(rate), -np.log(passing + 1e-300), np.log(_EXCESSES)))
        return float(base + unit * excess)

    def before_gap(self, ranked: Array, start: float) -> float:
        """The last distance before a gap that ends beyond `start`, or infinity if there is no gap.

        In a tail of any weight, the step between logarithms times the number j of rows beyond it is
        about exponential, with a mean that changes slowly (Rényi, 1953). A gap is a step far above
        that mean, to a distance that the rows before it would not lead us to expect.
        """
        n = len(ranked)
        if ranked[-1] <= start or n < 6:
            return np.inf
        tail = np.maximum(ranked[n // 2 :], 1e-300)
        j = np.arange(len(tail) - 1, 0, -1)
        steps = np.diff(np.log(tail)) * j
        far = np.flatnonzero((tail[1:] > start) & (j <= MOST_GROSS * n + 1))
        sums, m = np.append(0, steps.cumsum()), np.minimum(far, TAIL)
        surprise = m * np.log1p(steps[far] / (sums[far] - sums[far - m] + 1e-9))  # −log(chance)
        for i in far[surprise > 1 + 2.5 * np.log(j[far])]:  # a mistake would cost j false alarms
            widths = np.diff(np.sqrt(tail[: i + 2]))
            if steps[max(i - TAIL, 0) : i].min() < 1e-9 and widths[-1] < 1.5 * widths[:-1].max():
                continue  # counts tie, and then go on by a like step each time
            if tail[i + 1] > self._continued(ranked[: -j[i]], self.rate / min(j[i], 3)):
                return float(tail[i])
        return np.inf
