"""Rows with unknown entries (NaN) under a normal distribution.

A column's median in place of a blank would break the row's correlations, and so make it look odd.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from thalweg.models.anomaly.detector import GaussianAnomalyDetector
from thalweg.models.anomaly.gaussian import Gaussian
from thalweg.rows import Array

ROUNDS = 4  # of drawing and fitting again


def completed(X: Array, gaussian: Gaussian, centres: Array = None) -> Array:
    """X with each NaN at its mean given the rest of its row, where it adds nothing to the distance.

    With z = x − mean and the precision Λ, the unknown entries u solve Λᵤᵤ·zᵤ = −Λᵤₖ·zₖ.
    `centres` may give each row a mean of its own.
    """
    unknown, mean = np.isnan(X), gaussian.mean if centres is None else centres
    if not unknown.any():
        return X
    Z, counts = np.where(unknown, 0, X - mean), unknown.sum(axis=1)
    if gaussian.full:
        precision = gaussian.precision
        for m in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == m)
            for rows in np.array_split(alike, len(alike) * m * m // 2**22 + 1):
                u = np.nonzero(unknown[rows])[1].reshape(-1, m)
                pull = np.take_along_axis(Z[rows] @ precision, u, axis=1)
                among = precision[u[:, :, None], u[:, None, :]]
                Z[rows[:, None], u] = -np.linalg.solve(among, pull[..., None])[..., 0]
    return np.where(unknown, mean + Z, X)


@dataclass(frozen=True)
class Filler:
    """Draws unknown entries at random for a fit. Their means would understate the variance."""

    gaussian: Gaussian
    whole: Array  # (d,): the columns of whole numbers, such as a label's 0s and 1s

    @classmethod
    def learn(cls, X: Array, detector: GaussianAnomalyDetector, rng: np.random.Generator) -> Self:
        """By stochastic EM, which leaves the `detector` fitted to X."""
        unknown, filled, whole = np.isnan(X), X.copy(), ~np.any(np.floor(X) < X, axis=0)
        for column, gaps in zip(filled.T, unknown.T, strict=True):
            column[gaps] = 0 if gaps.all() else rng.choice(column[~gaps], gaps.sum())
        for _ in range(ROUNDS * unknown.any()):
            filled = cls(detector.fit(filled).gaussian_, whole).fill(X, rng)
        return cls(detector.fit(filled).gaussian_, whole)

    def fill(self, X: Array, rng: np.random.Generator) -> Array:
        gappy, W = np.isnan(X).any(axis=1), self.gaussian.whitening
        if not gappy.any():
            return X
        # To draw the unknown entries given the known, complete the row about a random centre.
        noise = rng.standard_normal((gappy.sum(), X.shape[1]))
        centres = self.gaussian.mean + (noise / W if W.ndim == 1 else noise @ np.linalg.inv(W))
        drawn, X = completed(X[gappy], self.gaussian, centres), X.copy()
        X[gappy] = np.where(self.whole & np.isnan(X[gappy]), drawn.round(), drawn)
        return X
