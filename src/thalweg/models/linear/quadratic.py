"""The squared-error cost from the rows' means and covariances, so that it costs nothing per row.

With C the covariance of x, and c that of x with y,

    2·J(w, b) = wᵀCw − 2·cᵀw + var(y) + (w·x̄ + b − ȳ)² + l2·‖w‖² / m.

Its Hessian is XᵀX / m, which also bounds the curvature of the other losses.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from thalweg.rows import Array
from thalweg.rows.moments import Moments


@dataclass(frozen=True, eq=False)
class Bowl:
    """J as a function of θ = [w, b]. Without an `intercept`, b stays at zero."""

    C: Array  # (d, d), with the penalty on its diagonal
    c: Array  # (d,)
    x_mean: Array  # (d,)
    y_mean: float
    y_variance: float
    intercept: bool

    @classmethod
    def of(cls, found: Moments, centre: Array, scale: Array, l2: float, intercept: bool) -> Self:
        """For the columns (x − centre) / scale, from the moments of [x, y]."""
        covariance = found.scatter / found.weight
        C = covariance[:-1, :-1] / np.outer(scale, scale) + np.eye(len(scale)) * l2 / found.weight
        c, x_mean = covariance[-1, :-1] / scale, (found.mean[:-1] - centre) / scale
        return cls(C, c, x_mean, found.mean[-1], found.variance[-1], intercept)

    def __call__(self, theta: Array) -> tuple[float, Array]:
        """J and ∂J/∂θ."""
        return float(self.values(theta)), self.gradient(theta)

    def gradient(self, theta: Array) -> Array:
        return self.hessian @ theta - self._pull

    def values(self, thetas: Array) -> Array:
        """J at θ, or at each row of several."""
        w = thetas[..., :-1]
        miss = w @ self.x_mean + thetas[..., -1] - self.y_mean
        spread = np.vecdot(w @ self.C - 2 * self.c, w) + self.y_variance
        return (np.maximum(spread, 0) + miss**2) / 2

    @cached_property
    def hessian(self) -> Array:
        mean = np.append(self.x_mean, float(self.intercept))
        return np.pad(self.C, (0, 1)) + np.outer(mean, mean)

    @cached_property
    def _pull(self) -> Array:
        return np.append(self.c + self.x_mean * self.y_mean, self.intercept * self.y_mean)

    @cached_property
    def steepest(self) -> float:
        """The largest curvature in any direction. Batch descent diverges once α > 2 / this."""
        return float(np.linalg.eigvalsh(self.hessian)[-1]) or 1.0

    @cached_property
    def _axes(self) -> tuple[Array, float]:
        """A, such that AAᵀ inverts the Hessian; and how near to dependent the columns are.

        Centring and scaling come first, or else a column of years would pass for a constant.
        """
        C = self.C if self.intercept else self.hessian[:-1, :-1]
        scale = np.sqrt(np.where(C.diagonal() > 0, C.diagonal(), 1))
        curvatures, directions = np.linalg.eigh(C / np.outer(scale, scale))
        kept = curvatures > 1e-13
        A = np.pad(directions[:, kept] / np.sqrt(curvatures[kept]) / scale[:, None], (0, 1))
        if self.intercept:
            A[-1] = np.append(-self.x_mean @ A[:-1, :-1], 1)
        return A, curvatures[0]

    @cached_property
    def condition(self) -> float:
        """The steepest curvature over the gentlest, among directions that change a prediction."""
        return self.steepest * float(np.linalg.norm(self._axes[0], 2)) ** 2

    def bottom(self) -> Array:
        """The θ of least J, or None if the columns are too nearly dependent to tell from here."""
        A, independence = self._axes
        if independence < 1e-6:
            return None
        if not self.intercept:
            return A @ (A.T @ self._pull)
        w = A[:-1] @ (A[:-1].T @ self.c)
        return np.append(w, self.y_mean - self.x_mean @ w)
