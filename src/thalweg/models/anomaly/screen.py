"""Keeping gross outliers out of a fit, in which they would hide themselves and others.

The bulk of the rows foretells a tail: the logarithms of their distances, continued as a normal
distribution. Skewed columns foretell a long one. Rows far beyond it, or beyond a gap, are gross.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from thalweg.errors import InputError
from thalweg.models.anomaly.fit import Fit
from thalweg.models.anomaly.gaussian import Gaussian
from thalweg.models.anomaly.threshold import MOST_GROSS, Threshold
from thalweg.rows import Array, Block, Dense, Matrix, MemoryRows, Rows
from thalweg.rows.moments import moments

GROSS = 3e-5  # the share of a foretold tail beyond which a row is gross
GAP_RATE = 0.005  # and beyond which it is gross if it lies past a gap
FEWEST_ROWS, ENOUGH_ROWS = 8, 1024  # from which to place the fences
CORE, CORE_STEPS = 0.85, 2  # the share of rows, nearest the centre, that is trusted at first
# How far that lies beyond the upper quartile, in steps from the median to the quartile.
REACH = NormalDist().inv_cdf(1 - GROSS) / NormalDist().inv_cdf(0.75) - 1


def _some(X: Array) -> Array:
    """Enough of the rows to show their bulk."""
    return X[:: max(len(X) // max(ENOUGH_ROWS, 10 * X.shape[1]), 1)]


def plain_fit(rows: Rows, sample: Array, full: bool) -> Fit | None:
    """A fit to all the rows, if the sample shows that it needs no screen.

    Outliers that matter are many, and raise a column's kurtosis; or few and far; or else they are
    not in the sample, which then seems narrower than the fit.
    """
    with np.errstate(all="ignore"):
        X = _some(sample)
        shares = np.full(len(X), 1 / len(X))
        squares = (X - shares @ X) ** 2
        variance = shares @ squares
        kurtosis = shares @ (squares * squares) / variance**2
    if not kurtosis.max() < min(3 + 5 * np.sqrt(24 / len(X)), 5):
        return None
    try:
        fit = Fit(moments(rows, diagonal=not full), sample, np.ones(len(sample), bool))
    except InputError:  # an outlier may be too large to square; any other fault will show again
        return None
    m, rank = len(sample), fit.gaussian.rank
    near = not fit.lone and fit.distances.max() <= fit.usual_limit(0.02 / m)
    narrow = m < rows.count and (
        fit.distances.mean() < rank - 4 * np.sqrt(2 * rank / m)
        or np.min(variance / fit.moments.variance) < 1 - 5 * np.sqrt(2 / len(X))
    )
    return fit if near and not narrow else None


def _skew(gaps: Array) -> float:
    """From 0 to 1, how much more lopsided than by chance the most lopsided column is. `gaps` holds
    each column in order, less its median."""
    d, n = gaps.shape
    below, above = -gaps[:, n // 8], gaps[:, -1 - n // 8]
    lopsided = (abs(above - below) / (above + below + 1e-300)).max()
    return min(max(2 * float(lopsided - np.sqrt((2 + 2 * np.log(d)) / n)), 0), 1)


@dataclass(frozen=True)
class Screen:
    """Tests that a row passes if it lies within a fence of a centre."""

    fences: list[tuple[Gaussian, float]]
    tied: Array  # (d,): whether a column mostly holds one value, as a category's columns do
    skew: float  # for `Threshold`

    @classmethod
    def of(cls, X: Array, full: bool, robust: bool) -> "Screen":
        """Learned from a sample X: first by medians, which outliers cannot move, and then by the
        covariance of the rows that pass, which reveals those that are odd only in combination."""
        X = _some(X)
        n, gaps = len(X), np.array(X.T, order="C")  # each column in one piece, to sort in place
        gaps.sort()
        centre = gaps[:, (n - 1) // 2].copy()
        gaps -= centre[:, None]
        skew, zeros = _skew(gaps), (gaps == 0).sum(axis=1)
        tied = zeros > n / 2
        if n < FEWEST_ROWS or not robust:
            return cls([], tied, skew)
        np.abs(gaps, out=gaps).sort()
        typical = gaps[np.arange(len(gaps)), np.minimum((zeros + n) // 2, n - 1)]
        # In a tied column, any other value is rare without being gross.
        scale = np.where(typical > 0, typical * np.where(tied, 10, 1.5), np.inf)
        by_medians = Gaussian(centre, 1 / scale, 0, len(scale))
        distances = by_medians.distance(Dense(X))
        usual = by_medians.usual_limit(GROSS, n)
        fences = [(by_medians, max(_foretold(np.sort(distances)), usual))]
        passed, free = distances <= fences[0][1], X * ~tied
        for _ in range(CORE_STEPS):  # each step tightens the core (Rousseeuw and Van Driessen)
            fit = _fit(free, passed & (distances <= np.sort(distances)[int(CORE * n)]), full)
            distances = fit.distances
        fence = _fence(fit)
        if (beyond := passed & (distances > fence)).any():  # a fit to all the rest is fairer
            fit = _fit(free, passed & ~beyond, full)
            distances, fence = fit.distances, _fence(fit)
        gaussian = replace(fit.gaussian, whitening=(fit.gaussian.whitening.T * ~tied).T)
        # What shuts out many rows has found a part of the data, not a few outliers.
        if np.mean(passed & (distances <= fence)) >= 1 - MOST_GROSS:
            return cls([(gaussian, fence), *(fences if tied.any() else [])], tied, skew)
        return cls(fences if passed.mean() >= 1 - MOST_GROSS else [], tied, skew)

    def passes(self, X: Matrix) -> Array:
        passed = X.beside(np.ones(X.shape[0], bool))
        for gaussian, fence in self.fences:
            passed &= gaussian.distance(X) <= fence
        return passed


def _fit(X: Array, kept: Array, full: bool) -> Fit:
    """To the `kept` rows of X."""
    rows = MemoryRows(Block(Dense(X[kept])), finite=True)
    return Fit(moments(rows, diagonal=not full), X, kept, strict=False)


def _foretold(ranked: Array) -> float:
    """The distance that the share `GROSS` would pass, going by the median and upper quartile."""
    median, quartile = ranked[len(ranked) // 2], ranked[3 * len(ranked) // 4]
    with np.errstate(over="ignore"):
        return float(quartile * (quartile / median) ** REACH) if median else np.inf


def _fence(fit: Fit) -> float:
    ranked, usual = np.sort(fit.distances), fit.usual_limit(GROSS)
    return max(min(_foretold(ranked), Threshold(fit, GAP_RATE).before_gap(ranked, usual)), usual)
