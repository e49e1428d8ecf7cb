"""The parts of naive Bayes: log P(x | class) for each kind of column.

Each part holds sums over the rows of k classes, and its smoothing. Parts for separate rows merge
with +, which serves blocks and `partial_fit` alike. `log_likelihood` gives (n, k).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from thalweg.rows import Array, Dense, Matrix
from thalweg.rows.arrays import EPSILON
from thalweg.rows.moments import pool, require_squarable

MOST_CANCELLATION = 1e5  # in an expanded square, which then keeps a score right to 1e-11
FEW_CLASSES = 12  # beyond which matrix products outrun the direct loop


@dataclass(frozen=True, eq=False)
class Gaussians:
    """A normal distribution for each class and column. A constant column is no evidence."""

    total: Array  # (k,)
    mean: Array  # (k, d)
    scatter: Array  # (k, d)
    smoothing: float  # the share of a column's variance that is added to each class's
    alpha: float = 0.0  # imagined rows in each class, as spread out as the whole column

    def __add__(self, other: Self) -> Self:
        total, gap = self.total + other.total, other.mean - self.mean
        weight, other_weight = self.total[:, None], other.total[:, None]
        move, scatter = pool(weight, self.scatter, other_weight, other.scatter, gap)
        return replace(other, total=total, mean=self.mean + move, scatter=scatter)

    @cached_property
    def overall(self) -> tuple[Array, Array]:
        """The mean and variance of each column, over all classes."""
        share, anchor = self.total / self.total.sum(), self.mean[self.total.argmax()]
        mean = anchor + share @ (self.mean - anchor)
        variance = self.scatter.sum(axis=0) / self.total.sum() + share @ (self.mean - mean) ** 2
        return mean, np.where(np.sqrt(variance) <= 4 * EPSILON * abs(mean), 0, variance)

    def require_finite(self) -> None:
        require_squarable(self.overall[1])

    @cached_property
    def variance(self) -> Array:
        spread, rows = self.overall[1], self.total[:, None] + self.alpha
        own = (self.scatter + self.alpha * spread) / np.where(rows > 0, rows, 1)
        # Even unsmoothed, a class that never varies must have a density.
        return np.where(rows > 0, own, spread) + max(self.smoothing, EPSILON**2) * spread

    @cached_property
    def _density(self) -> tuple[Array, Array, Array]:
        """Each class's mean and 1 / variance, and its log density at that mean."""
        centre, spread = self.overall
        variance = np.where(spread > 0, self.variance, 1 / (2 * np.pi))
        mean = np.where(self.total[:, None] > 0, self.mean, centre)
        peak = -np.log(2 * np.pi * variance).sum(axis=1) / 2
        return np.ascontiguousarray(mean), np.ascontiguousarray((spread > 0) / variance), peak

    @cached_property
    def _expansion(self) -> tuple[Array, Array, Array, Array]:
        """The distance as z²·a + z·b + c, for z = x − origin, which is x for a sparse column."""
        (mean, precision, _), (centre, spread) = self._density, self.overall
        origin = np.where(centre**2 > spread, centre, 0)
        pull = precision * (mean - origin)
        return origin, precision.T.copy(), -2 * pull.T.copy(), (pull * (mean - origin)).sum(axis=1)

    def _distances(self, X: Matrix) -> Array:
        """Σⱼ (xⱼ − meanⱼ)² / varianceⱼ."""
        (mean, precision, _), (origin, a, b, c) = self._density, self._expansion
        direct = isinstance(X, Dense) and c.max() > MOST_CANCELLATION
        if isinstance(X, Dense) and X.large and (direct or len(mean) <= FEW_CLASSES):
            from thalweg.kernels.classes import scaled_distances

            return scaled_distances(X.values, mean, precision).T
        if direct:
            each = [X.minus(m).squared() @ p for m, p in zip(mean, precision, strict=True)]
            return X.xp.stack(each, axis=1)
        Z = X.minus(origin)
        return Z.squared() @ a + Z.affine(b, c)

    def log_likelihood(self, X: Matrix) -> Array:
        scores = self._distances(X)
        scores *= -0.5
        scores += X.beside(self._density[2])
        return scores


@dataclass(frozen=True, eq=False)
class Counts:
    """How often each of d things has been seen in each class, with `alpha` imagined sightings."""

    total: Array  # (k,): the weight of each class's rows
    counts: Array  # (k, d)
    alpha: Array  # positive; a number, or (d,)

    def __add__(self, other: Self) -> Self:
        return replace(other, total=self.total + other.total, counts=self.counts + other.counts)


class Multinomials(Counts):
    """A row counts words, each drawn by itself from its class's vocabulary."""

    @cached_property
    def log_probability(self) -> Array:
        smoothed = np.add(self.counts, self.alpha, order="F")  # a word's classes lie together
        words = smoothed.sum(axis=1, keepdims=True)
        np.log(smoothed, out=smoothed)
        smoothed -= np.log(words)
        return smoothed

    def log_likelihood(self, X: Matrix) -> Array:
        return X @ self.log_probability.T


class Bernoullis(Counts):
    """Each column is 1 or 0, by the toss of a coin that depends on the class."""

    def _log_share(self, counts: Array) -> Array:
        smoothed = np.add(counts, self.alpha, order="F")
        smoothed /= self.total[:, None] + 2 * self.alpha
        return np.log(smoothed, out=smoothed)

    @cached_property
    def log_probability(self) -> Array:
        return self._log_share(self.counts)

    @cached_property
    def _line(self) -> tuple[Array, Array]:
        """x·log p + (1 − x)·log(1 − p) is linear in x, so zeros need never be visited."""
        absent = self._log_share(np.maximum(self.total[:, None] - self.counts, 0))
        return (self.log_probability - absent).T, absent.sum(axis=1)

    def log_likelihood(self, X: Matrix) -> Array:
        return X.affine(*self._line)
