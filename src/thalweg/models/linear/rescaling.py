"""Descent on standardised columns, without ever forming them.

A step of −g on z = (x − mean) / sd moves the user's w by −(g_w − mean·g_b) / sd², and b so as to
make up for the mean. So only the gradient is rescaled, and sparse rows stay sparse. The
correlations among the columns are divided out too, which rounds the valleys that standardising
leaves.
"""

import math

import numpy as np

from thalweg.models.linear.factors import Factors
from thalweg.optimize.inverse import damped, inverse_root
from thalweg.rows import Array, Dense, Rows, rows_of
from thalweg.rows.arrays import reciprocal
from thalweg.rows.centred import offset_of, shifted
from thalweg.rows.moments import Moments, moments, pool

MOST_AT_ONCE = 2**24  # entries, of wide rows under an L1 penalty, that make a single batch
SLIGHT = 1e-3  # a pull that is not worth stopping a weight at zero for, among many rows
FEWEST_ENTRIES, STEP_ENTRIES = 2**13, 2**16  # in a batch that repays its calls, and outweighs them
WIDEST, WIDEST_SPARSE = 1024, 256  # columns whose correlations are all divided out
FEW_ROWS, NARROWEST = 2**14, 128  # within either, they are taken from all the rows
SAMPLE, FACTOR_SAMPLE = 4096, 256  # rows that otherwise estimate them, or their strongest factors


def _is_narrow(rows: Rows) -> bool:
    return rows.width <= (WIDEST if isinstance(rows.glimpse.X, Dense) else WIDEST_SPARSE)


def _is_short(rows: Rows) -> bool:
    """Whether the products of the rows are worth having, and fewer than those of the columns."""
    few = rows.count <= FACTOR_SAMPLE or _is_narrow(rows)
    return few and rows.width > max(rows.count, 64) and isinstance(rows.glimpse.X, Dense)


def pooled(rows: Rows, earlier: Moments | None = None, whole: bool = True) -> Moments:
    """The moments of [x, y] over `rows` and the `earlier` ones.

    The `whole` of the rows get their covariances too, in the same pass, if that costs little more.
    """
    cheap = rows.count <= FEW_ROWS or rows.width <= NARROWEST
    whole = whole and cheap and _is_narrow(rows)
    new = moments(rows, target=True, diagonal=not whole or _is_short(rows))
    if earlier is None:
        return new
    gap = new.origin - earlier.origin + new.shift - earlier.shift
    move, scatter = pool(earlier.weight, earlier.squares, new.weight, new.squares, gap)
    return Moments(earlier.weight + new.weight, earlier.origin, earlier.shift + move, scatter)


class Rescaling:
    """`rows` less an `origin`, and how to step on them.

    They are `alone` if `found` is theirs. The cost is a `bowl` if it is quadratic in w and b.
    `pull` is an L1 penalty, over the slope of the loss at a typical error.
    """

    def __init__(
        self,
        rows: Rows,
        found: Moments,
        l2: float,
        intercept: bool,
        alone: bool,
        bowl: bool,
        pull: float,
    ) -> None:
        n, d = rows.count, rows.width
        mean, variance = found.mean[:d], found.variance[:d]
        self.origin = origin = offset_of(found.origin[:d], variance) * intercept
        self.mean = (found.origin[:d] - origin + found.shift[:d]) * intercept
        self.variance = variance if intercept else variance + mean**2
        self.intercept = intercept
        self.cold = np.append(np.zeros(d), found.mean[d] * intercept)  # the θ that knows no column
        self.rows = shifted(rows, origin)

        # A column that has not varied yet stays as it is.
        self._unit = np.sqrt(reciprocal(np.where(self.variance > 0, self.variance + l2, 0)))
        first = 2 * rows.total_weight > found.weight  # then the correlations repay most
        self._root: Array = None  # of the inverse of the correlations
        self._factors: Factors | None = None  # or else that inverse, by way of a few rows
        # On each column. With no intercept, its mean leaves all else that much less curved.
        self._pull = pull * self._unit * (variance * reciprocal(self.variance))
        self._stops = self._pull > SLIGHT / (10 if n <= d else 1)
        if alone and n <= 4 * d and 2 * self._stops.sum() > np.count_nonzero(self._unit):
            # Only the penalty decides most directions here. To divide out all the correlations
            # would take huge steps along those, and the noise of batches would drown its pull.
            size = self._by_strongest_factors(alone)
            size = n if rows.copyable and n * rows.row_entries <= MOST_AT_ONCE else size
        elif alone and _is_short(rows) and (bowl or _is_narrow(rows)):
            size = self._by_every_row(l2, variance)
        elif _is_narrow(rows) and (alone or n >= (3 if first else 10) * d):
            size = self._by_correlations(rows, found, alone, bowl)
        else:
            size = self._by_strongest_factors(alone)
        self.batch_size = math.ceil(n / max(round(n / size), 1))  # with no stub at the end

    def __getstate__(self) -> dict[str, object]:
        """`rescale` is sent to where the rows are, and they stay there."""
        return vars(self) | {"rows": None}

    # Three ways to divide the correlations out. Each returns the size of batch that suits it.

    def _by_every_row(self, l2: float, centred_variance: Array) -> int:
        # In these units the penalty curves the cost by 1, with a damping that outweighs rounding.
        damping = 1e-6 * centred_variance + 1e-13 * self.rows.width * self.variance
        self._unit = np.sqrt(reciprocal(damping + l2)) * (self.variance > 0)
        Z, weights = self._scaled(self.rows.count)
        Z *= np.sqrt(weights / self.rows.total_weight)[:, None]
        self._factors = Factors.every(Z)
        return len(Z)

    def _by_correlations(self, rows: Rows, found: Moments, alone: bool, bowl: bool) -> int:
        n, d, exact = rows.count, rows.width, found.scatter.ndim == 2
        kept = np.sqrt(self.variance) * self._unit  # what the penalty leaves of a correlation
        C = self._correlations(rows, found) * kept * kept[:, None]
        np.fill_diagonal(C, 1)
        # Columns that are dependent in a sample need not be so in the other rows, as when it has
        # missed a rare category. Undamped, that one direction would take over every step.
        damping = 1e-11 if exact else 1e-3 if alone else 1e-2
        # An L1 penalty pulls even along directions in which the columns cancel, as one-hot ones do.
        C.flat[:: d + 1] += np.minimum(10 * self._pull, 0.3)
        self._root = damped(inverse_root, C, damping)[0]
        # A rounded bowl needs few steps, and just one if the correlations are exact. But no batch
        # can span the partitions of a disk or a cluster.
        few = bowl and rows.copyable
        size = max(n // 128, 8 * d, min(n // (4 if few else 12), STEP_ENTRIES // d), 256)
        if few and exact and n <= FEW_ROWS:
            return n
        return min(size, max(2**18 // d, 512), 8192)

    def _by_strongest_factors(self, alone: bool) -> int:
        rows, stored = self.rows, max(self.rows.row_entries, 1)
        if alone and isinstance(rows.glimpse.X, Dense):
            self._factors = Factors.strongest(self._scaled(FACTOR_SAMPLE)[0])
        # Batches are small, so long as each outweighs the calls and the d numbers of its step.
        entries = min(max(rows.count * stored / 8, FEWEST_ENTRIES), STEP_ENTRIES)
        return max(64, int(max(entries, 4 * rows.width) / stored))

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
            found = moments(rows_of(sample))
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

    def zero(self, theta: Array, some: Array) -> None:
        """Set `some` weights to zero, in place, unless the pull on them is slight. The intercept
        makes up for their means, and the other weights for their part in the strongest factors."""
        some = some & self._stops
        change = -theta[:-1] * some
        if self._factors and change.any():
            change += self._unit * self._factors.amends(change * reciprocal(self._unit), some)
        theta[:-1] += change
        theta[-1] -= self.mean @ change
