"""Naive Bayes for numbers: in each class, column j is normal with mean μⱼ and variance σⱼ².

log P(x | class) = −½ Σⱼ log(2πσⱼ²) − ½ Σⱼ (xⱼ − μⱼ)² / σⱼ²
"""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import estimator
from thalweg.models.bayes.base import NaiveBayes
from thalweg.models.parameters import check_number
from thalweg.rows import Array, Dense, Matrix, Rows
from thalweg.rows.arrays import EPSILON
from thalweg.rows.classes import class_moments, class_ranges
from thalweg.rows.magnitudes import check_magnitudes, out_of_range
from thalweg.rows.moments import pool, require_squarable

SMOOTHING = 1e-9  # unless another is given
MOST_CANCELLATION = 1e5  # in an expanded square, which then keeps a score right to 1e-11
MOST_COMPILED = 12  # classes; with more, matrix products outrun the direct loop


@estimator
class GaussianNB(NaiveBayes):
    """Each column is normal within each class. `priors` are the classes' shares unless given.

    `var_smoothing` times a column's own variance is added to that of each class, so that units do
    not matter. "auto" adds 1e-9 of it, and does one thing more. If one class always has a column's
    least or greatest value and another has it sometimes, as with a one-hot level, then each class
    gets at least the variance pooled over the classes in that column.
    """

    _: KW_ONLY
    priors: Any = None
    var_smoothing: float | str = "auto"

    def _learn(self, rows: Rows, resume: bool) -> None:
        if not (automatic := self.var_smoothing == "auto"):
            check_number("var_smoothing", self.var_smoothing, at_least=0)
        check_magnitudes(rows)
        k, smoothing = len(self.classes_), SMOOTHING if automatic else float(self.var_smoothing)
        origin = None if isinstance(rows.glimpse.X, Dense) else rows.glimpse.X.median()
        with np.errstate(over="ignore", invalid="ignore"):
            found = self._sum_by_class(
                rows, lambda block: Gaussians(*class_moments(block, k, origin), smoothing)
            )
            found = self.likelihood_ + found if resume else found
            require_squarable(found.overall[1])
        if automatic and (flat := found.flat_columns()).any():  # these alone need a second pass
            ends, columns = np.full((2, *found.mean.shape), np.inf), np.flatnonzero(flat)
            ends[..., flat] = rows.fold(lambda block: class_ranges(block, k, columns), np.minimum)
            if resume and (earlier := self.likelihood_.ends) is not None:
                np.minimum(ends, earlier, out=ends, where=flat)
            found = replace(found, ends=ends)
        self.likelihood_ = found
        self.class_prior_ = self._set_prior(self.likelihood_.total, self.priors)
        if abs(self.class_prior_.sum() - 1) > 1e-5:
            raise InputError(f"The sum of the priors should be 1, not {self.class_prior_.sum():g}.")

    def _log_prior(self) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.class_prior_)  # which users assign, where the classes' shares shift

    @property
    def theta_(self) -> Array:
        """(classes, d): the means."""
        return self.likelihood_.mean

    @property
    def var_(self) -> Array:
        """(classes, d): the variances, smoothed."""
        return self.likelihood_.variance

    @property
    def epsilon_(self) -> Array:
        """(d,): what smoothing adds to each column's variances."""
        return self.likelihood_.smoothing * self.likelihood_.overall[1]


@dataclass(frozen=True, eq=False)
class Gaussians:
    """A normal distribution for each class and column. A constant column is no evidence."""

    total: Array  # (k,): the weight of each class's rows
    mean: Array  # (k, d)
    scatter: Array  # (k, d): Σ weight·(x − mean)²
    smoothing: float  # the share of a column's variance that is added to each class's
    alpha: float = 0.0  # imagined rows in each class, as spread out as the whole column
    ends: Array = None  # for `_widened`: the `class_ranges` of flat columns, and infinity elsewhere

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

    @cached_property
    def variance(self) -> Array:
        """(k, d): σ². A class with no rows has that of the whole column."""
        spread, rows = self.overall[1], self.total[:, None] + self.alpha
        own = (self.scatter + self.alpha * spread) / np.where(rows > 0, rows, 1)
        own = np.where(rows > 0, own if self.ends is None else self._widened(own), spread)
        # Even unsmoothed, a class that never varies must have a density.
        return own + max(self.smoothing, EPSILON**2) * spread

    def flat_columns(self) -> Array:
        """(d,): whether some class has so far shown next to no variation in a column."""
        spread = self.overall[1]
        flat = self.scatter <= SMOOTHING * spread * self.total[:, None]
        return flat.any(axis=0) | (spread == 0)

    def _widened(self, variance: Array) -> Array:
        """Give every class at least the pooled variance, in columns that are no bell curves.

        In such a column one class always has the least (or the greatest) value, and another has it
        sometimes: a one-hot level, say, or a blank pixel. The first class's variance of zero would
        claim every row with that value, and outvote all the other columns.
        """
        constant = self.ends[0] == -self.ends[1]
        at_end = self.ends == self.ends.min(axis=1, keepdims=True)
        shared = ((at_end & constant).any(axis=1) & (at_end & ~constant).any(axis=1)).any(axis=0)
        return np.maximum(variance, shared * self.scatter.sum(axis=0) / self.total.sum())

    @cached_property
    def _density(self) -> tuple[Array, Array, Array]:
        """μ and 1 / σ², each (k, d); and each class's log density at its mean."""
        centre, spread = self.overall
        variance = np.where(spread > 0, self.variance, 1 / (2 * np.pi))
        mean = np.where(self.total[:, None] > 0, self.mean, centre)
        peak = -np.log(2 * np.pi * variance).sum(axis=1) / 2
        return np.ascontiguousarray(mean), np.ascontiguousarray((spread > 0) / variance), peak

    @cached_property
    def _expansion(self) -> tuple[Array, Array, Array, Array]:
        """An origin, a, b and c, such that Σ (x − μ)² / σ² = z²·a + z·b + c for z = x − origin.

        That is two matrix products for all the classes. A sparse column's origin is zero.
        """
        (mean, precision, _), (centre, spread) = self._density, self.overall
        origin = np.where(centre**2 > spread, centre, 0)
        pull = precision * (mean - origin)
        return origin, precision.T.copy(), -2 * pull.T.copy(), (pull * (mean - origin)).sum(axis=1)

    def _distances(self, X: Matrix) -> Array:
        """(n, k): Σⱼ (xⱼ − μⱼ)² / σⱼ²."""
        (mean, precision, _), (origin, a, b, c) = self._density, self._expansion
        direct = isinstance(X, Dense) and c.max() > MOST_CANCELLATION
        if isinstance(X, Dense) and X.large and (direct or len(mean) <= MOST_COMPILED):
            from thalweg.kernels.classes import scaled_distances

            return scaled_distances(X.values, mean, precision).T
        if direct:
            each = [X.minus(m).squared() @ p for m, p in zip(mean, precision, strict=True)]
            return X.xp.stack(each, axis=1)
        Z = X.minus(origin)
        return Z.squared() @ a + Z.affine(b, c)

    def log_likelihood(self, X: Matrix) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            scores = self._distances(X)
        if not X.xp.max(scores) < np.inf:
            raise out_of_range("X", small=False)
        scores *= -0.5
        scores += X.beside(self._density[2])
        return scores
