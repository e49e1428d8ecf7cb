"""Descent on standardised columns, without ever forming them.

A step of −g on z = (x − mean) / sd moves the user's w by −(g_w − mean·g_b) / sd², and b so as to
make up for the mean. So only the gradient is rescaled, and sparse rows stay sparse. The
correlations in a sample of rows are divided out too, which rounds the valleys that standardising
leaves.
"""

import math

import numpy as np

from thalweg.models.linear.factors import Factors
from thalweg.optimize.inverse import inverse_root
from thalweg.rows import Array, Dense, MemoryRows, Rows
from thalweg.rows.centred import offset_of, shifted
from thalweg.rows.moments import Moments, moments, pool

FEWEST_ENTRIES, STEP_ENTRIES = 2**13, 2**16  # in a batch that repays its calls, and outweighs them
WIDEST, WIDEST_SPARSE = 1024, 256  # columns whose correlations are all divided out
SAMPLE, FACTOR_SAMPLE = 4096, 256  # rows that estimate them, or only their strongest factors


def _is_narrow(rows: Rows) -> bool:
    return rows.width <= (WIDEST if isinstance(rows.glimpse.X, Dense) else WIDEST_SPARSE)


def _is_short(rows: Rows) -> bool:
    """Whether the products of the rows are worth having, and fewer than those of the columns."""
    few = rows.count <= FACTOR_SAMPLE or _is_narrow(rows)
    return few and rows.width > max(rows.count, 64) and isinstance(rows.glimpse.X, Dense)


def pooled(rows: Rows, earlier: Moments | None = None) -> Moments:
    """The moments of [x, y] over `rows` and the `earlier` ones.

    A first few narrow rows get their covariances too, in the same pass.
    """
    whole = earlier is None and rows.count <= 4 * SAMPLE and _is_narrow(rows)
    new = moments(rows, target=True, diagonal=not whole or _is_short(rows))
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
        self._unit, self._root = 1 / spread, None
        self._factors: Factors | None = None
        if alone and _is_short(rows) and (bowl or _is_narrow(rows)):
            # In these units the penalty, and a trace of damping, curve the cost by 1.
            self._unit /= np.sqrt(1 - (1 - 1e-6) * self.variance / spread**2)
            Z, weights = self._scaled(n)
            Z *= np.sqrt(weights / rows.total_weight)[:, None]
            self._factors, size = Factors.every(Z), n
        elif _is_narrow(rows) and (alone or n >= 10 * d):
            kept = np.sqrt(self.variance) / spread  # what the penalty leaves of a correlation
            C = self._correlations(rows, found) * kept * kept[:, None]
            # Columns that are dependent in a sample need not be so in the other rows.
            np.fill_diagonal(C, 1 + (1e-10 if found.scatter.ndim == 2 else 1e-5 if alone else 1e-2))
            self._root = inverse_root(C)
            # A rounded bowl needs few steps, and just one if the correlations are exact. But no
            # batch can span the partitions of a disk or a cluster.
            few = bowl and rows.copyable
            size = max(n // 128, 8 * d, min(n // (4 if few else 12), STEP_ENTRIES // d), 256)
            size = n if few and found.scatter.ndim == 2 else min(size, max(2**18 // d, 512), 8192)
        else:  # small batches, so long as each outweighs the calls and the d numbers of its step
            stored = max(rows.row_entries, 1)
            entries = min(max(n * stored / 8, FEWEST_ENTRIES), STEP_ENTRIES)
            size = max(64, int(max(entries, 4 * d) / stored))
            if alone and isinstance(rows.glimpse.X, Dense):
                self._factors = Factors.strongest(self._scaled(FACTOR_SAMPLE)[0])
        self.batch_size = math.ceil(n / max(round(n / size), 1))  # with no stub at the end

    def __getstate__(self) -> dict[str, object]:
        """`rescale` is sent to where the rows are, and they stay there."""
        return vars(self) | {"rows": None}

    def _scaled(self, count: int) -> tuple[Array, Array]:
        """A sample of the rows, centred and in the units of a step; and their weights."""
        sample = self.rows.sample(count)
        Z = sample.X.to_dense() - self.mean
        Z *= self._unit
        return Z, sample.weights()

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
        step = np.empty_like(g)
        z = np.multiply(self.mean, -g[-1], out=step[:-1])  # in place, for wide rows' sake
        z += g[:-1]
        z *= self._unit
        if self._root is not None:
            z[:] = self._root @ (z @ self._root)
        elif self._factors:
            z[:] = self._factors @ z
        z *= self._unit
        step[-1] = self.intercept * g[-1] - self.mean @ step[:-1]
        return step
