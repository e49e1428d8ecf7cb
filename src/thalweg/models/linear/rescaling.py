"""Descent on standardised columns, without ever forming them.

A step of −g on z = (x − mean) / sd moves the user's w by −(g_w − mean·g_b) / sd², and b so as to
make up for the mean. So only the gradient is rescaled, and sparse rows stay sparse. The
correlations in a sample of rows are divided out too, which rounds the valleys that standardising
leaves.
"""

import numpy as np

from thalweg.rows import Array, Dense, MemoryRows, Rows
from thalweg.rows.centred import offset_of, shifted
from thalweg.rows.moments import Moments, moments, pool

STEP_ENTRIES = 2**16  # in a batch whose arithmetic outweighs the calls of its step
WIDEST, WIDEST_SPARSE = 1024, 256  # columns whose correlations are all divided out
SAMPLE, FACTOR_SAMPLE = 4096, 256  # rows that estimate them, or only their strongest factors


def _is_narrow(rows: Rows) -> bool:
    return rows.width <= (WIDEST if isinstance(rows.glimpse.X, Dense) else WIDEST_SPARSE)


def pooled(rows: Rows, earlier: Moments | None = None) -> Moments:
    """The moments of [x, y] over `rows` and the `earlier` ones.

    A first few narrow rows get their covariances too, in the same pass.
    """
    whole = earlier is None and rows.count <= SAMPLE and _is_narrow(rows)
    new = moments(rows, target=True, diagonal=not whole)
    if earlier is None:
        return new
    gap = new.origin - earlier.origin + new.shift - earlier.shift
    move, scatter = pool(earlier.weight, earlier.squares, new.weight, new.squares, gap)
    return Moments(earlier.weight + new.weight, earlier.origin, earlier.shift + move, scatter)


class Rescaling:
    """`rows` less an `origin`, and how to step on them.

    They are `alone` if `found` is theirs. The cost is a `bowl` if it is quadratic in w and b.
    """

    def __init__(
        self, rows: Rows, found: Moments, l2: float, intercept: bool, alone: bool, bowl: bool
    ) -> None:
        n, d = rows.count, rows.width
        mean, variance = found.mean[:d], found.variance[:d]
        self.origin = origin = offset_of(found.origin[:d], variance) * intercept
        self.mean = (found.origin[:d] - origin + found.shift[:d]) * intercept
        self.variance = variance if intercept else variance + mean**2
        self.y_mean, self.intercept = found.mean[d] * intercept, intercept
        self.rows = shifted(rows, origin)

        # A column that has not varied yet stays as it is.
        spread = np.sqrt(np.where(self.variance > 0, self.variance + l2, np.inf))
        self._unit, self._inverse, self._factors = 1 / spread, None, np.zeros((0, d))
        if _is_narrow(rows) and (alone or n >= 10 * d):
            kept = np.sqrt(self.variance) / spread  # what the penalty leaves of a correlation
            C = self._correlations(rows, found) * kept * kept[:, None]
            # Columns that are dependent in a sample need not be so in the other rows.
            np.fill_diagonal(C, 1 + (1e-11 if found.scatter.ndim == 2 else 1e-5 if alone else 1e-2))
            self._inverse = np.linalg.inv(C)
            # A rounded bowl needs few steps, and just one if the correlations are exact. But no
            # batch can span the partitions of a disk or a cluster.
            few = bowl and rows.copyable
            size = max(n // 128, 8 * d, min(n // (4 if few else 12), STEP_ENTRIES // d), 256)
            size = n if few and found.scatter.ndim == 2 else min(size, max(2**18 // d, 512), 8192)
        else:  # small batches, so long as each outweighs the calls and the d numbers of its step
            stored = max(rows.glimpse.X.entries / len(rows.glimpse), 1)
            size = int(max(64, 4 * d / stored, min(n / 8, STEP_ENTRIES / stored)))
            if alone and isinstance(rows.glimpse.X, Dense):
                self._factors = self._common_factors()
        self.batch_size = min(size, n)

    def __getstate__(self) -> dict[str, object]:
        """`rescale` is sent to where the rows are, and they stay there."""
        return vars(self) | {"rows": None}

    def _common_factors(self) -> Array:
        """F, such that I − FᵀF shortens a step along the few directions that many columns share."""
        Z = self.rows.sample(FACTOR_SAMPLE).X.to_dense() - self.mean
        Z *= self._unit
        m, d = Z.shape
        curvatures, mixes = np.linalg.eigh(Z @ Z.T / m)
        chance = (1 + np.sqrt(d / m)) ** 2  # independent columns reach this (Marchenko and Pastur)
        steep = curvatures[curvatures > chance]
        directions = mixes[:, m - len(steep) :].T @ Z / np.sqrt(m * steep)[:, None]
        return directions * np.sqrt(1 - chance / steep)[:, None]

    def _correlations(self, rows: Rows, found: Moments) -> Array:
        d = rows.width
        if found.scatter.ndim == 1:
            sample = rows.sample(SAMPLE)
            if not sample.weights().any():
                return np.eye(d)
            found = moments(MemoryRows(sample, finite=True))
        C = found.scatter[:d, :d] / found.weight
        C = C if self.intercept else C + np.outer(found.mean[:d], found.mean[:d])
        spread = np.sqrt(np.where(C.diagonal() > 0, C.diagonal(), np.inf))
        return C / spread / spread[:, None]

    def rescale(self, g: Array) -> Array:
        step, F = np.empty_like(g), self._factors
        z = np.multiply(self.mean, -g[-1], out=step[:-1])  # in place, for wide rows' sake
        z += g[:-1]
        z *= self._unit
        if self._inverse is not None:
            z[:] = self._inverse @ z
        elif len(F):
            z -= F @ z @ F
        z *= self._unit
        step[-1] = self.intercept * g[-1] - self.mean @ step[:-1]
        return step
