"""Exact nearest rows by brute force: a float32 screen, then float64 for the few that pass it.

The screen's estimate s of a cost c is off by at most ε·(‖z‖ + ‖q‖), where z is the centred query, q
the centred row and ‖·‖ the cost from the origin. As ‖q‖ ≤ 2‖z‖ + 2c,

    |s − c| ≤ slack + 2ε·c,    slack = 3ε·‖z‖.

So k estimates bound the k-th cost from above, and a row whose estimate is too large even for that
bound cannot be a neighbour. Every other row is measured by direct differences.

A row whose cost breaks the bound is no longer the one that was packed. It is given a cost of −1.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from thalweg.kernels.compiler import exact_inner_kernel, exact_kernel
from thalweg.kernels.distances import aligned, pack_panels, pack_rows, plain, readable
from thalweg.kernels.heap import empty_heaps, nearest_first, offer, two_costs
from thalweg.kernels.lanes import WIDTH, absolute_sums, not_above
from thalweg.kernels.product import PATCH_ROWS, product

STRIP = 8 * PATCH_ROWS  # queries whose estimates stay in the nearest cache
TINY, HUGE = 1e-30, 1e30  # beyond these, float32 may have underflowed or overflowed


class Screen:
    """The rows X, packed about an `origin` and at a `scale` that suit float32."""

    def __init__(self, X: Any, p: int, origin: Any, scale: float, rounding: float) -> None:
        self.X = readable(X)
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
        estimates = np.empty((n, 2 * k + 24), np.float32)
        candidates, counts = np.empty(estimates.shape, np.intp), np.zeros(n, np.intp)
        _search(
            (Q, self.X, self.p, unit, costs, rows),
            (packed, self.panels, aligned((STRIP, WIDTH), np.float32)),
            (slack, 2 * self.rounding, np.full(n, np.inf, np.float32)),
            (estimates, estimates.view(np.int32), candidates, counts),
        )
        return nearest_first(costs, rows)


@exact_inner_kernel
def _covering(bits: Any, k: int) -> Any:
    """A number that at least k of some estimates do not exceed, and seldom many more.

    Numbers that are not negative are in the order of their bits, so those are bisected.
    """
    low, high = bits[0], bits[0]
    for place in range(len(bits)):
        low, high = min(low, bits[place]), max(high, bits[place])
    while low < high:
        middle, covered = np.int32(low + (high - low) // 2), 0
        for place in range(len(bits)):
            covered += bits[place] <= middle
        if covered < k:
            low = np.int32(middle + 1)
        else:
            high = middle
            if covered <= k + k // 16:
                break
    return np.int32(high).view(np.float32)


@exact_inner_kernel
def _thin(exact: Any, bounds: Any, waiting: Any, i: int, most: Any) -> None:
    """Lower the limit of query i, and drop its waiting rows that are beyond it.

    The rest are measured now if there are more than `most`.
    """
    (Q, X, p, unit, costs, rows), (slack, growth, limits) = exact, bounds
    (estimates, bits, candidates, counts), k = waiting, costs.shape[1]
    bound = costs[i, 0] * unit
    if counts[i] >= k:
        bound = min(bound, (_covering(bits[i][: counts[i]], k) + slack[i]) / (1 - growth))
    limit = bound * (1 + growth) + slack[i]
    if limit < min(limits[i], HUGE):
        limits[i] = limit
    kept, query = np.uint64(0), np.uint64(i)
    for place in range(counts[i]):
        estimate = estimates[query, place]
        estimates[query, kept], candidates[query, kept] = estimate, candidates[query, place]
        kept += np.uint64(estimate <= limits[query])
    counts[i] = kept
    if counts[i] > most:
        following = 0.0
        for place in range(counts[i]):
            row, estimate = candidates[i, place], estimates[i, place]
            found = following
            if place % 2 == 0:
                other = candidates[i, min(place + 1, counts[i] - 1)]
                found, following = two_costs(Q, i, X, row, other, p)
            same = abs(found * unit - estimate) <= 2 * (slack[i] + growth * estimate)
            offer(costs, rows, i, found if same or estimate + slack[i] > HUGE else -1.0, row)
        counts[i] = 0


@exact_kernel
def _search(exact: Any, screen: Any, bounds: Any, waiting: Any) -> None:
    (Q, X, p), (packed, panels, room), limits = exact[:3], screen, bounds[2]
    estimates, _, candidates, counts = waiting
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
                i = np.uint64(first + r)
                passed = not_above(tile, r, limits[i]) & real
                while passed:  # most who pass now are beaten later, so measuring them can wait
                    column, place = np.uint64(trailing_zeros(passed)), np.uint64(counts[i])
                    estimate, passed = tile[r, column], passed & passed - 1
                    estimates[i, place] = abs(estimate) if estimate < HUGE else np.inf
                    candidates[i, place] = b * WIDTH + np.intp(column)
                    counts[i] += 1
                    if counts[i] == estimates.shape[1]:
                        _thin(exact, bounds, waiting, first + r, 3 * counts[i] // 4)
                        passed &= not_above(tile, r, limits[i])
    for query in range(len(Q)):
        _thin(exact, bounds, waiting, query, np.intp(0))
