"""Rows with unknown entries (NaN) under a normal distribution.

A column's median in place of a blank would break the row's correlations, and so make it look odd.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from thalweg.models.anomaly.detector import GaussianAnomalyDetector
from thalweg.models.anomaly.gaussian import Gaussian
from thalweg.rows import Array
from thalweg.rows.threads import side_by_side

ROUNDS = 4  # of drawing and fitting again
SMALL = 12  # unknowns, which take less time to solve for than to spare


def completed(X: Array, gaussian: Gaussian, centres: Array = None) -> Array:
    """X with each NaN at its mean given the rest of its row, where it adds nothing to the distance.

    With z = x − mean and the precision Λ, the unknown entries u solve Λᵤᵤ·zᵤ = −Λᵤₖ·zₖ. Where the
    known entries k are fewer, zᵤ = Σᵤₖ·Σₖₖ⁻¹·zₖ is the same, and takes a smaller system.
    `centres` may give each row a mean of its own.
    """
    unknown, mean = np.isnan(X), gaussian.mean if centres is None else centres
    if not unknown.any():
        return X
    Z = np.where(unknown, 0, X - mean)
    if gaussian.full:
        precision = gaussian.precision
        linked = np.count_nonzero(precision, axis=0) > 1  # unlike a column that never varied
        u, k = unknown & linked, ~unknown & linked
        counts = u.sum(axis=1)
        mostly = counts > max(linked.sum() / 2, SMALL)
        some = np.flatnonzero((counts > 0) & ~mostly)
        Z[some] -= _solved(precision, Z[some] @ precision, u[some])
        if mostly.any():
            Z[mostly] = _solved(gaussian.covariance, Z[mostly], k[mostly]) @ gaussian.covariance
    return np.where(unknown, mean + Z, X)


def _solved(A: Array, B: Array, chosen: Array) -> Array:
    """For each row b of B and its `chosen` columns c: A[c, c]⁻¹·b[c] in those, and 0 elsewhere."""
    out, counts = np.zeros_like(B), chosen.sum(axis=1)

    def solve(rows: Array) -> None:
        """Each line of `rows` lists some that have the same columns, and so share one system."""
        c = np.nonzero(chosen[rows[:, 0]])[1].reshape(len(rows), -1, 1)
        among = A.take(c * len(A) + c.mT)
        out[rows[:, None], c] = np.linalg.solve(among, B[rows[:, None], c])

    batches = []
    for m in np.unique(counts[counts > 0]):
        for rows in _by_pattern(chosen, np.flatnonzero(counts == m), shares=m > SMALL):
            batches += np.array_split(rows, min(len(rows) * m * m // 2**19 + 1, len(rows)))
    side_by_side(solve, batches)
    return out


def _by_pattern(chosen: Array, rows: Array, shares: bool) -> list[Array]:
    """The rows in arrays, with a line for each pattern of columns; or, unless it `shares`, each."""
    if not shares:
        return [rows[:, None]]
    bits = np.packbits(chosen[rows], axis=1)
    keys = np.ascontiguousarray(bits).view(f"V{bits.shape[1]}").ravel()
    _, pattern, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    order = np.argsort(pattern)
    return [rows[order[sizes[pattern[order]] == n]].reshape(-1, n) for n in np.unique(sizes)]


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
        centres = self.gaussian.mean + (
            noise / W if W.ndim == 1 else noise @ self.gaussian.colouring
        )
        drawn, X = completed(X[gappy], self.gaussian, centres), X.copy()
        X[gappy] = np.where(self.whole & np.isnan(X[gappy]), drawn.round(), drawn)
        return X
