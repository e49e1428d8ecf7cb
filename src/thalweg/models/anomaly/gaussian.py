"""A normal distribution, and how far rows lie from it in a way that no unit changes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thalweg.rows import Array, Dense, Matrix
from thalweg.rows.centred import offset_of
from thalweg.rows.moments import Moments

# The variance allowed to a combination of standardised columns that never varied, such as a total
# less its parts. A row that breaks the rule is then very far away, but not infinitely.
LEAST_VARIANCE = 1e-9
WIDEST_COMPILED = 128  # columns; wider products belong to BLAS


@dataclass(frozen=True, eq=False)
class Gaussian:
    mean: Array  # (d,)
    # u = (x − mean)·whitening has covariance I. It is (d, d), or (d,) for independent columns.
    whitening: Array
    log_peak: float  # the log density at the mean
    rank: int  # how many directions vary

    @classmethod
    def of(cls, found: Moments, strict: bool = True) -> "Gaussian":
        """Unless `strict`, a direction in which the rows never varied counts for nothing."""
        mean, variance = found.mean, found.variance
        varies = variance > (np.finfo(float).eps * mean) ** 2
        # Any departure from a constant, beyond rounding, is odd.
        scale = np.where(varies, np.sqrt(variance), np.maximum(1e-12 * abs(mean), 1e-30))
        scale[~(varies | strict)] = np.inf
        log_volume = np.log(2 * np.pi * variance[varies]).sum()
        if found.scatter.ndim == 1:
            return cls(mean, 1 / scale, float(-log_volume / 2), int(varies.sum()))
        among = np.s_[:, :] if varies.all() else np.ix_(varies, varies)
        values, V = np.linalg.eigh((found.scatter / found.weight / scale / scale[:, None])[among])
        real = values > LEAST_VARIANCE
        # Of all whitenings, the symmetric root keeps each uⱼ closest to its own column.
        root = np.eye(len(mean))
        root[among] = (
            V / np.sqrt(np.where(real, values, LEAST_VARIANCE if strict else np.inf)) @ V.T
        )
        log_volume += np.log(values[real]).sum()
        return cls(mean, root / scale[:, None], float(-log_volume / 2), int(real.sum()))

    @cached_property
    def _affine(self) -> tuple[Array, Array]:
        """u = (x − offset)·whitening + level, where only columns far from zero have an offset."""
        offset = offset_of(self.mean, 1 / np.maximum((self.whitening**2).sum(axis=1), 1e-300))
        return offset, (offset - self.mean) @ self.whitening

    def whiten(self, X: Matrix) -> Array:
        if self.whitening.ndim == 2:
            offset, level = self._affine
            return (X.minus(offset) if offset.any() else X).affine(self.whitening, level)
        U = X.minus(self.mean).to_dense()
        U *= X.beside(self.whitening)
        return U

    def distance(self, X: Matrix) -> Array:
        """The squared Mahalanobis distance (x − mean)ᵀΣ⁻¹(x − mean) of each row."""
        narrow = self.whitening.ndim == 2 and len(self.mean) <= WIDEST_COMPILED
        if narrow and isinstance(X, Dense) and X.large and X.values.dtype.char in "fd":
            from thalweg.kernels.whitened import whitened_squares

            return whitened_squares(
                X.values, self.mean, np.ascontiguousarray(self.whitening, float)
            )
        with np.errstate(over="ignore", invalid="ignore"):
            U = self.whiten(X)
            return np.einsum("ij,ij->i", U, U) if X.xp is np else X.xp.sum(U * U, axis=1)

    @property
    def tile(self) -> int:
        """How many rows to whiten at a time."""
        return max(2**16 // len(self.mean), 256 if self.whitening.ndim == 2 else 16)

    def usual_limit(self, rate: float, n: int) -> float:
        """The distance that the share `rate` of new normal rows pass, after a fit to n rows."""
        from scipy.special import fdtri

        d = max(self.rank, 1)
        if self.whitening.ndim == 2:  # Hotelling's T²
            dof: float = max(n - d, 1)
            return float((n + 1) * d / dof * fdtri(d, dof, 1 - rate))
        # A sum of d squares of Student's t, taken as an F of the same mean and about its spread.
        dof = (n - 1) * max(d / 3, 1)
        mean = d * (n + 1) / max(n - 3, 1)
        return float(mean * max(dof - 2, 1) / dof * fdtri(d, dof, 1 - rate))
