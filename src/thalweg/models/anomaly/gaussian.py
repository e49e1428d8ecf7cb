"""A normal distribution, and how far rows lie from it in a way that no unit changes."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from thalweg.rows import Array, Dense, Matrix
from thalweg.rows.arrays import EPSILON
from thalweg.rows.moments import Moments

# The variance allowed to a combination of standardised columns that never varied, such as a total
# less its parts. A row that breaks the rule is then very far away, but not infinitely.
LEAST_VARIANCE = 1e-9
WIDEST_COMPILED = 128  # columns; wider products belong to BLAS
FARTHEST = 1e250  # stands in for a distance that overflows


@dataclass(frozen=True, eq=False)
class Gaussian:
    mean: Array  # (d,)
    # u = (x − mean)·whitening has covariance I. It is (d, d), or (d,) for independent columns.
    whitening: Array
    log_peak: float  # the log density at the mean
    rank: int  # how many directions vary

    @classmethod
    def of(cls, found: Moments, strict: bool = True) -> "Gaussian":
        """The normal with these moments: μ is the mean, and Σ the covariance.

        If `strict`, any move in a direction in which the rows never varied is very far. If not, a
        constant column has its own size as its standard deviation, or 1 if it is zero.
        """
        mean, variance = found.mean, found.variance
        varies, size = variance > (EPSILON * mean) ** 2, abs(mean)
        constant = np.maximum(1e-12 * size, 1e-30) if strict else size + (size == 0)
        scale = np.where(varies, np.sqrt(variance), constant)
        log_volume = np.log(2 * np.pi * variance[varies]).sum()
        if found.scatter.ndim == 1:
            return cls(mean, 1 / scale, float(-log_volume / 2), int(varies.sum()))
        among = np.s_[:, :] if varies.all() else np.ix_(varies, varies)
        correlation = found.scatter / found.weight / scale / scale[:, None]
        values, V = np.linalg.eigh(correlation[among])
        real = values > LEAST_VARIANCE
        # Of all whitenings, the symmetric root keeps each uⱼ closest to its own column.
        root = np.eye(len(mean))
        root[among] = V / np.sqrt(np.where(real, values, LEAST_VARIANCE if strict else 1)) @ V.T
        log_volume += np.log(values[real]).sum()
        return cls(mean, root / scale[:, None], float(-log_volume / 2), int(real.sum()))

    @property
    def full(self) -> bool:
        return bool(self.whitening.ndim == 2)

    @cached_property
    def precision(self) -> Array:
        """Σ⁻¹, if it is `full`."""
        return self.whitening @ self.whitening.T

    @cached_property
    def colouring(self) -> Array:
        """What undoes the whitening, if it is `full`."""
        return np.linalg.inv(self.whitening)

    @cached_property
    def covariance(self) -> Array:
        return self.colouring.T @ self.colouring

    @property
    def tile(self) -> int:
        """How many rows to whiten at a time."""
        return max(2**18 // len(self.mean), 256 if self.full else 16)

    def _whiten(self, X: Matrix) -> Array:
        centred = (X if isinstance(X, Dense) else Dense(X.to_dense())).minus(self.mean)
        if self.full:
            return centred @ self.whitening
        U = centred.values
        U *= X.beside(self.whitening)
        return U

    def parts(self, X: Matrix) -> Array:
        """(n, d): uⱼ², which is column j's part of a row's distance."""
        with np.errstate(over="ignore", invalid="ignore"):
            U = self._whiten(X)
            U *= U
        return np.fmin(U, FARTHEST, out=U) if X.xp is np else U

    def distance(self, X: Matrix) -> Array:
        """The squared Mahalanobis distance (x − mean)ᵀΣ⁻¹(x − mean) of each row."""
        narrow = self.full and len(self.mean) <= WIDEST_COMPILED
        if narrow and isinstance(X, Dense) and X.large and X.values.dtype.char in "fd":
            from thalweg.kernels.whitened import whitened_squares

            whitening = np.ascontiguousarray(self.whitening, float)
            return whitened_squares(X.values, self.mean, whitening)
        with np.errstate(over="ignore", invalid="ignore"):
            U = self._whiten(X)
            return np.einsum("ij,ij->i", U, U) if X.xp is np else X.xp.sum(U * U, axis=1)

    def usual_limit(self, rate: float, n: int) -> float:
        """The distance that the share `rate` of new normal rows pass, after a fit to n rows.

        With the true μ and Σ, that is a quantile of χ², as Wilson and Hilferty (1931) give it. The
        error of the fit widens it to about Hotelling's T², as by Bartlett (1938).
        """
        d = max(self.rank, 1)
        chi = d * (1 - 2 / (9 * d) - NormalDist().inv_cdf(rate) * math.sqrt(2 / (9 * d))) ** 3
        if self.full:
            return (n + 1) * math.expm1(chi / d * math.log1p(d / max(n - 1 - d, 0.5)))
        dof = (n - 1) * max(d / 3, 1)  # at which one F spreads like a sum of d squares of t
        return (n + 1) / max(n - 2, 1) * dof * math.expm1(chi / dof)
