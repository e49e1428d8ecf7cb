"""Telling gross outliers from a long tail, so that they spoil neither a fit nor its threshold.

The bulk of the rows foretells a tail: the logarithms of their distances, continued as a normal
distribution. Skewed columns foretell a long one. Rows far beyond it are left out of the fit, but
the threshold follows the tail that is really there, for as long as it has no gap.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from thalweg.models.anomaly.gaussian import Gaussian
from thalweg.rows import Array, Block, Dense, Matrix, MemoryRows
from thalweg.rows.arrays import as_float
from thalweg.rows.moments import moments

GROSS = 3e-5  # the share of a foretold tail beyond which a row is gross
FEWEST_ROWS = 8  # from which a tail can be foretold
CORE, CORE_STEPS = 0.85, 2  # the share of rows, nearest the centre, that is trusted at first
ENOUGH_ROWS = 2048  # to place the fences
RECENT = 50  # steps in the tail, beside which the next is judged
MOST_GROSS = 0.125


def _quantile(values: Array, share: float) -> float:
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])


def foretold(distances: Array, rate: float, known: tuple[float, float] = (0.5, 0.75)) -> float:
    """The distance that the share `rate` would pass, going by two `known` quantiles."""
    low, high = (np.float64(_quantile(distances, share)) for share in known)
    z_low, z_high, z = map(NormalDist().inv_cdf, (*known, 1 - rate))
    with np.errstate(over="ignore"):
        return float(high * (high / low) ** ((z - z_high) / (z_high - z_low))) if low else np.inf


def unbroken(distances: Array, start: float) -> float:
    """How far the distances run on from `start` before there is a gap in them, if ever.

    In a tail of any weight, the step between logarithms times the number of rows beyond it is about
    exponential, with a mean that changes slowly (Rényi, 1953). A gap is a step far above that mean.
    """
    tail = np.clip(np.sort(distances)[len(distances) // 2 :], 1e-300, 1e300)
    steps = np.diff(np.log(tail)) * np.arange(len(tail) - 1, 0, -1)
    recent = np.convolve(steps, np.append(0, np.ones(RECENT)))[: len(steps)]
    mean = recent / np.clip(np.arange(len(steps)), 1, RECENT)
    far = tail[1:] > start
    # The more steps there are to choose from, the larger one must be to mean anything.
    gaps = np.flatnonzero(far & (steps > (3 + 1.2 * np.log(max(far.sum(), 1))) * mean))
    return max(start, float(tail[gaps[0]])) if len(gaps) else np.inf


def as_if_new(distances: Array, gaussian: Gaussian, n: int) -> Array:
    """The distances of rows among the n fitted, had each been left out of the fit."""
    # Independent columns have each been pulled towards the row by its own part of the distance.
    pull = distances / (n - 1) / (1 if gaussian.whitening.ndim == 2 else max(gaussian.rank, 1))
    return distances * n / (n - 1) / np.maximum(1 - pull, 1e-9)


@dataclass(frozen=True)
class Screen:
    """Tests that a row passes if it lies within a fence of a centre."""

    fences: list[tuple[Gaussian, float]]
    tied: Array  # (d,): whether a column mostly holds one value, as a category's columns do

    @classmethod
    def of(cls, X: Array, full: bool, robust: bool) -> "Screen":
        """Learned from a sample X: first by medians, which outliers cannot move, and then by the
        covariance of the rows that pass, which reveals those that are odd only in combination."""
        X = X[:: max(len(X) // max(ENOUGH_ROWS, 10 * X.shape[1]), 1)]
        n, gaps = len(X), np.array(X.T, order="C")  # each column in one piece, to sort in place
        gaps.sort()
        centre = gaps[:, (n - 1) // 2].copy()
        gaps -= centre[:, None]
        np.abs(gaps, out=gaps).sort()
        zeros = np.count_nonzero(gaps == 0, axis=1)
        tied = zeros > n / 2
        if n < FEWEST_ROWS or not robust:
            return cls([], tied)
        typical = gaps[np.arange(len(gaps)), np.minimum((zeros + n) // 2, n - 1)]
        # In a tied column, any other value is rare without being gross.
        scale = np.where(typical > 0, typical * np.where(tied, 10, 1.5), np.inf)
        by_medians = Gaussian(centre, 1 / scale, 0, len(scale))
        distances = by_medians.distance(Dense(X))
        fences = [(by_medians, max(foretold(distances, GROSS), by_medians.usual_limit(GROSS, n)))]
        passed = distances <= fences[0][1]
        free = Dense(np.where(tied, 0, X) if tied.any() else X)
        for _ in range(CORE_STEPS):  # each step tightens the core (Rousseeuw and Van Driessen)
            core = passed & (distances <= _quantile(distances, CORE))
            fit, distances, fence = _fenced(free, core, full)
        if (beyond := passed & (distances > fence)).any():  # a fit to all the rest is fairer
            fit, distances, fence = _fenced(free, passed & ~beyond, full)
        # What shuts out many rows has found a part of the data, not a few outliers.
        if np.mean(passed & (distances <= fence)) >= 1 - MOST_GROSS:
            return cls([(fit, fence), *(fences if tied.any() else [])], tied)
        return cls(fences if passed.mean() >= 1 - MOST_GROSS else [], tied)

    def passes(self, X: Matrix) -> Array:
        passed = X.beside(np.ones(X.shape[0], bool))
        for gaussian, fence in self.fences:
            passed &= gaussian.distance(X) <= fence
        return passed


def _fenced(X: Dense, kept: Array, full: bool) -> tuple[Gaussian, Array, float]:
    """A fit to the `kept` rows, every row's distance, and a fence."""
    rows = MemoryRows(Block(X[np.flatnonzero(kept)]), finite=True)
    fit = Gaussian.of(moments(rows, diagonal=not full), strict=False)
    distances = fit.distance(X)
    distances[kept] = as_if_new(distances[kept], fit, rows.count)
    usual = fit.usual_limit(GROSS, rows.count)
    fence = max(foretold(distances, GROSS), usual)
    if distances.max() > usual:
        fence = min(fence, unbroken(distances, max(usual, foretold(distances, 0.005))))
    return fit, distances, fence


def alarm_limit(
    gaussian: Gaussian, n: int, sample: Array, fitted: Array, tied: Array, rate: float
) -> float:
    """The distance that the share `rate` of clean rows pass. `fitted` marks those of the `sample`
    that were among the n rows of the fit."""
    with np.errstate(over="ignore", invalid="ignore"):
        parts = gaussian.whiten(Dense(sample))
        np.minimum(np.square(parts, out=parts), 1e300, out=parts)
    rare, rest = parts @ as_float(tied), parts @ as_float(~tied)
    distances = rare + rest
    inside, usual = distances[fitted], gaussian.usual_limit(rate, n)
    if len(inside) < 5 * FEWEST_ROWS:
        return usual
    distances[fitted] = as_if_new(inside, gaussian, n)
    # Tails shorter than a normal's, by Mardia's kurtosis, can be taken at their word.
    normal = gaussian.rank * (gaussian.rank + 2)
    shorter = np.mean(inside**2) < normal - 3 * np.sqrt(8 * normal / len(inside))
    if shorter and len(inside) * rate >= 1:
        return float(np.quantile(distances[fitted], 1 - rate))
    # Longer ones can too, as far as they run unbroken: what lies past a gap is the outliers.
    # Rare values of tied columns make gaps of their own, so they are allowed for apart.
    rest[fitted] = as_if_new(rest[fitted], gaussian, n)
    reach = unbroken(rest, foretold(rest[fitted], rate / 2, (0.75, 0.9)))
    allowed = min(reach, max(rest.max(), usual)) + _quantile(rare[fitted], 1 - rate / 2)
    return max(usual, min(_quantile(distances, 1 - rate), allowed))
