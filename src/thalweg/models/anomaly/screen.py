"""Keeping gross outliers out of a fit, in which they would hide themselves and others.

A screen is learned from a sample in two stages. Medians, which outliers cannot move, shut out the
rows that are far off in some column. A normal fitted to the core of the rest then shuts out those
that are odd only in combination. Each stage has a *fence*, beyond which a row is gross.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from thalweg.models.anomaly.fit import Fit
from thalweg.models.anomaly.gaussian import Gaussian
from thalweg.models.anomaly.tail import MOST_GROSS, before_gap
from thalweg.rows import Array, Matrix
from thalweg.rows.moments import Moments

GROSS = 3e-5  # the share of ordinary rows that a fence should shut out
GAP_RATE = 0.005  # and the share that it may, if they lie past a gap
FEWEST_ROWS, ENOUGH_ROWS = 8, 1024  # from which to place the fences
CORE, CORE_STEPS = 0.85, 2  # the share of rows, nearest the centre, that is trusted at first
PAST_A_PART = 20  # times as far as a second hump, from which a row is gross all the same
# How far a normal's GROSS quantile lies past its upper quartile, in steps from median to quartile.
REACH = NormalDist().inv_cdf(1 - GROSS) / NormalDist().inv_cdf(0.75) - 1

Fence = tuple[Gaussian, float]  # a row passes if it is no farther than this from that normal


def thinned(X: Array) -> Array:
    """Enough of the rows to show their bulk."""
    return X[:: max(len(X) // max(ENOUGH_ROWS, 10 * X.shape[1]), 1)]


@dataclass(frozen=True)
class Screen:
    fences: list[Fence]
    tied: Array  # (d,): whether a column mostly holds one value, as a category's columns do
    skew: float  # from 0 to 1: how much more lopsided than by chance the most lopsided column is

    @classmethod
    def of(cls, sample: Array, full: bool, robust: bool) -> "Screen":
        X = thinned(sample)
        median, scale, tied, skew = _describe_columns(X)
        screened = robust and len(X) >= FEWEST_ROWS
        return cls(_fences(X, median, scale, tied, full) if screened else [], tied, skew)

    def passes(self, X: Matrix) -> Array:
        passed = X.beside(np.ones(X.shape[0], bool))
        for gaussian, fence in self.fences:
            passed &= gaussian.distance(X) <= fence
        return passed


def _describe_columns(X: Array) -> tuple[Array, Array, Array, float]:
    """Each column's median, its spread about that, and whether it is tied; and their skew."""
    (n, d), gaps = X.shape, np.array(X.T, order="C")  # each column in one piece, to sort it
    gaps.sort()
    median = gaps[:, (n - 1) // 2].copy()
    gaps -= median[:, None]
    below, above, zeros = -gaps[:, n // 8], gaps[:, -1 - n // 8], (gaps == 0).sum(axis=1)
    lopsided = (abs(above - below) / (above + below + 1e-300)).max()
    skew, tied = min(max(2 * (lopsided - np.sqrt((2 + 2 * np.log(d)) / n)), 0), 1), zeros > n / 2
    np.abs(gaps, out=gaps).sort()
    typical = gaps[np.arange(d), np.minimum((zeros + n) // 2, n - 1)]  # of those that are not 0
    # A normal's deviation is 1.5 typical gaps. In a tied column, other values are rare, not gross;
    # unless it is a yes or a no, in which nearly all of them are the same. Its deviation is at
    # most half its gap, and a little is allowed for counts that go on to 2 or 3.
    least, high = (gaps[np.arange(d), at] for at in (zeros % n, -2 - (n - zeros) // 16))
    yes_or_no = (n - zeros >= FEWEST_ROWS) & (least == high)
    factor = np.where(tied, np.where(yes_or_no, 0.7, 10), 1.5)
    return median, np.where(typical > 0, typical * factor, np.inf), tied, skew


def _fences(X: Array, median: Array, scale: Array, tied: Array, full: bool) -> list[Fence]:
    """A fence that shuts out many rows has found a part of the data, and moves far past it."""
    (n, d), Z, free = X.shape, X - median, ~tied
    Z /= scale
    by_medians, distances = Gaussian(median, 1 / scale, 0, d), np.einsum("ij,ij->i", Z, Z)
    ranked = np.sort(distances)
    first = by_medians, max(_foretold(ranked), by_medians.usual_limit(GROSS, n))
    passed = distances <= first[1]
    if passed.mean() < 1 - MOST_GROSS:
        return [(by_medians, PAST_A_PART**2 * ranked[int((1 - MOST_GROSS) * n)])]
    if not free.any():
        return [first]
    Z = Z.compress(free, axis=1) if tied.any() else Z
    fit, fence = _fit_to_core(Z, distances, passed, full)
    if np.mean(passed & (fit.distances <= fence)) < 1 - MOST_GROSS:
        return [first]
    second = _in_units(fit.gaussian, median, scale, free), fence
    return [second, first] if tied.any() else [second]  # only the first watches the tied columns


def _fit_to_core(Z: Array, distances: Array, passed: Array, full: bool) -> tuple[Fit, float]:
    """A fit that outliers among the rows which `passed` have no part in, and its fence."""
    for _ in range(CORE_STEPS):  # each step tightens the core (Rousseeuw and Van Driessen, 1999)
        fit = _fit(Z, passed & (distances <= np.sort(distances)[int(CORE * len(Z))]), full)
        distances = fit.distances
    fence = _fence(fit)
    if (beyond := passed & (distances > fence)).any():  # a fit to all the rest is fairer
        fit = _fit(Z, passed & ~beyond, full)
        fence = _fence(fit)
    return fit, fence


def _fit(Z: Array, kept: Array, full: bool) -> Fit:
    core = Z.compress(kept, axis=0)
    mean = np.ones(len(core)) @ core / len(core)
    core -= mean
    scatter = core.T @ core if full else np.einsum("ij,ij->j", core, core)
    return Fit(Moments(len(core), mean, 0, scatter), Z, kept, strict=False)


def _in_units(gaussian: Gaussian, median: Array, scale: Array, free: Array) -> Gaussian:
    """A normal of the `free` columns of (x − median) / scale, as one of x that ignores the rest."""
    mean, whitening = median.copy(), np.zeros((len(free), *gaussian.whitening.shape[1:]))
    mean[free] += gaussian.mean * scale[free]
    whitening[free] = (gaussian.whitening.T / scale[free]).T
    return Gaussian(mean, whitening, 0, gaussian.rank)


def _foretold(ranked: Array) -> float:
    """The distance that the share `GROSS` would pass if the logarithms of the distances were
    normal, with this median and upper quartile. Skewed columns foretell a far one."""
    median, quartile = ranked[len(ranked) // 2], ranked[3 * len(ranked) // 4]
    return float(quartile * (quartile / median) ** REACH) if median else np.inf


def _fence(fit: Fit) -> float:
    """Where the tail is foretold to end, or has a gap; but never where normal rows would reach."""
    ranked, usual = np.sort(fit.distances), fit.usual_limit(GROSS)
    return max(min(_foretold(ranked), before_gap(ranked, usual, GAP_RATE)), usual)
