"""The rows that may be among a query's k nearest, found on a device.

The n × m estimates are the cost, so they are written once and read once: for the least of each of
some groups of rows. The k-th least of those bounds the k-th nearest row, and only the few groups
within that bound are looked at again.
"""

import numpy as np

from thalweg.rows.arrays import Array, as_float, beside, ones, take_rows, to_host
from thalweg.rows.dense import Dense
from thalweg.rows.distances import reach, row_sums, squared_norms, typical_row

GROUPS = 16  # for each neighbour; then the nearest rows seldom share one
GAPS = 2**26  # differences held at a time


class Shortlist:
    """Dense rows X from the host, sent `there` once, under the cost Σ|x − q|ᵖ."""

    def __init__(self, X: Dense, p: int, there: Array) -> None:
        self.X, self.p, self.origin = Dense(beside(there, X.values)), p, typical_row(X)
        self.latest: tuple[int, Array] = 0, None  # a number of groups, and their panel

    def _panel(self, groups: int) -> Array:
        """A column for each row, group after group. Row j is in group j mod `groups`, so that rows
        which were sorted still spread over all of them. Infinitely far rows fill up the last place.
        """
        known, panel = self.latest
        if known != groups:
            X, xp, (m, d) = self.X, self.X.xp, self.X.shape
            if self.p == 2:  # [q, 1]·[−2x, ‖x‖²] is the cost, less ‖q‖²
                Z = X.minus(self.origin)
                rows = xp.concat([-2 * Z.values, squared_norms(Z)[:, None]], axis=1)
                far = np.append(np.zeros(d), np.inf)
            else:
                rows, far = as_float(X.values), np.full(d, np.inf)
            order = np.arange(m + -m % groups).reshape(-1, groups).T.ravel()
            panel = take_rows(xp.concat([rows, X.beside(far[None])]), np.minimum(order, m)).T
            self.latest = groups, panel
        return panel

    def _estimates(self, Q: Dense, groups: int) -> tuple[Array, Array]:
        """The estimates, each less its query's norm; and those (n,) norms."""
        xp, (n, d), panel = Q.xp, Q.shape, self._panel(groups)
        if self.p == 2:
            Z = Q.minus(self.origin)
            return xp.concat([Z.values, ones(panel, n)[:, None]], axis=1) @ panel, squared_norms(Z)
        queries = as_float(Q.values)
        total = xp.abs(queries[:, :1] - panel[0, :])
        for c in range(1, d):
            total += xp.abs(queries[:, c : c + 1] - panel[c, :])
        return total, xp.zeros_like(queries[:, 0])

    def __call__(self, Q: Dense, k: int) -> tuple[Array, Array, Array]:
        """On the host and in order, pairs of a query i and a row j, and their exact costs."""
        xp, (n, d), m = Q.xp, Q.shape, self.X.shape[0]
        groups = min(GROUPS * k, m)
        estimates, norms = self._estimates(Q, groups)
        by_group = xp.reshape(estimates, (n * groups, -1))
        least = xp.reshape(xp.min(by_group, axis=1), (n, groups)) + norms[:, None]
        a, b = reach(norms, d)
        limit = a * xp.sort(least, axis=1)[:, k - 1] + b
        opened = xp.nonzero(xp.reshape(~(least > limit[:, None]), (-1,)))[0]
        i = opened // groups
        within = take_rows(by_group, opened) + take_rows(norms, i)[:, None]
        which, place = xp.nonzero(~(within > take_rows(limit, i)[:, None]))
        j = place * groups + take_rows(opened, which) % groups
        pairs = xp.sort((take_rows(i, which) * m + j)[j < m])

        step, count, costs = GAPS // d + 1, pairs.shape[0], []
        for start in range(0, count, step):
            some = pairs[start : min(start + step, count)]
            gaps = as_float(Q[some // m].values) - as_float(self.X[some % m].values)
            costs.append(to_host(row_sums(gaps * gaps if self.p == 2 else xp.abs(gaps))))
        i, j = np.divmod(to_host(pairs), m)
        return i, j, np.concatenate(costs)
