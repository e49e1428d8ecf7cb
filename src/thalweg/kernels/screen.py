"""Exact nearest rows by brute force: a float32 screen, then float64 for the few that pass it.

The screen's estimate s of a cost c is off by at most ε·(‖z‖ + ‖q‖), where z is the centred query, q
the centred row and ‖·‖ the cost from the origin. As ‖q‖ ≤ 2‖z‖ + 2c,

    |s − c| ≤ slack + 2ε·c,    slack = 3ε·‖z‖.

So k estimates bound the k-th cost from above, and a row whose estimate is too large even for that
bound cannot be a neighbour. Every other row is measured by direct differences.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from thalweg.kernels.compiler import bare_kernel
from thalweg.kernels.distances import aligned, pack_panels, pack_rows, plain
from thalweg.kernels.heap import cost, empty_heaps, offer, sort_heaps
from thalweg.kernels.lanes import WIDTH, absolute_sums, not_above
from thalweg.kernels.product import PATCH_ROWS, product

STRIP = 8 * PATCH_ROWS  # queries whose estimates stay in the nearest cache
TINY, HUGE = 1e-30, 1e30  # beyond these, float32 may have underflowed or overflowed


class Screen:
    """The rows X, packed about an `origin` and at a `scale` that suit float32."""

    def __init__(self, X: Any, p: int, origin: Any, scale: float, rounding: float) -> None:
        usable = X.flags.forc and X.dtype in (np.float32, np.float64)
        self.X = X.view() if usable else plain(X)
        self.X.flags.writeable = False
        self.p, self.origin, self.scale, self.rounding = p, origin, scale, rounding
        self.panels = pack_panels(X, origin, scale, width=WIDTH)

    def nearest(self, Q: Any, k: int) -> tuple[Any, Any]:
        """(n, k) costs and row numbers, nearest first."""
        n, Q = len(Q), plain(Q)
        if self.p == 2:
            packed, unit = pack_rows(Q, self.origin, self.scale), self.scale**2
            norms = packed[:, -2].astype(float)
        else:  # the panels hold −2q
            packed, unit = pack_rows(Q, self.origin, -2 * self.scale), 2 * self.scale
            norms = np.abs(packed[:, :-2]).sum(axis=1, dtype=float)
        slack = np.where(norms < HUGE, 3 * self.rounding * norms + TINY, np.inf)
        costs, rows = empty_heaps(n, k)
        room = 8 * k + 64
        waiting = (
            np.empty((n, room), np.float32),
            np.empty((n, room), np.intp),
            np.zeros(n, np.intp),
        )
        _search(
            (Q, self.X, self.p, unit, costs, rows),
            (packed, self.panels, aligned((STRIP, WIDTH), np.float32)),
            (slack, 2 * self.rounding, np.full(n, np.inf, np.float32), *empty_heaps(n, k)),
            waiting,
        )
        sort_heaps(costs, rows)
        return costs, rows


@bare_kernel
def _limit(bound: float, slack: float, growth: float) -> float:
    """The largest estimate that a cost within `bound` can have."""
    limit = bound * (1 + growth) + slack
    return limit if limit < HUGE else np.inf


@bare_kernel
def _measure(exact: Any, waiting: Any, i: int, limit: float) -> None:
    """Offer query i those of its waiting rows that are still within the limit."""
    Q, X, p, _, costs, rows = exact
    estimates, candidates, counts = waiting
    for place in range(counts[i]):
        if not estimates[i, place] > limit:
            j = candidates[i, place]
            offer(costs, rows, i, cost(Q, i, X, j, p), j)
    counts[i] = 0


@bare_kernel
def _search(exact: Any, screen: Any, bounds: Any, waiting: Any) -> None:
    Q, X, p, unit, costs, _ = exact
    packed, panels, room = screen
    slack, growth, limits, uppers, upper_rows = bounds
    estimates, candidates, counts = waiting
    for b in range(len(panels)):
        panel, real = panels[b], -1 if (b + 1) * WIDTH <= len(X) else (1 << len(X) % WIDTH) - 1
        for first in range(0, len(Q), STRIP):
            strip = packed[first : first + STRIP]
            tile = room[: len(strip)]
            if p == 2:
                product(strip, panel, tile, False)
            else:
                for r in range(len(strip)):
                    absolute_sums(strip, panel, tile, r, Q.shape[1])
            for r in range(len(strip)):
                i = first + r
                passed = not_above(tile, r, limits[np.uint64(i)]) & real
                while passed:
                    column = trailing_zeros(passed)
                    passed &= passed - 1
                    estimate, j = tile[r, column], b * WIDTH + column
                    if estimate > limits[i]:
                        continue
                    # Most who pass now are beaten later, so measuring them can wait.
                    estimates[i, counts[i]], candidates[i, counts[i]] = estimate, j
                    counts[i] += 1
                    if abs(estimate) < HUGE:
                        offer(uppers, upper_rows, i, (estimate + slack[i]) / (1 - growth), j)
                    if counts[i] == estimates.shape[1]:
                        _measure(exact, waiting, i, limits[i])
                    limits[i] = _limit(min(uppers[i, 0], costs[i, 0] * unit), slack[i], growth)
    for i in range(len(Q)):
        _measure(exact, waiting, i, limits[i])
