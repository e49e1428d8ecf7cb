"""Exact nearest rows by brute force: a coarse screen, then float64 for the few that pass it.

The screen's estimate s of a cost c is off by at most ε·(‖z‖ + ‖q‖), where z is the centred query, q
the centred row and ‖·‖ the cost from the origin. As ‖q‖ ≤ 2‖z‖ + 2c,

    |s − c| ≤ slack + 2ε·c,    slack = 3ε·‖z‖.

So k estimates bound the k-th cost from above, and a row whose estimate is too large even for that
bound cannot be a neighbour. Every other row is measured by direct differences.

For p = 1 the screen works in float32. For p = 2 it needs only the products z·q, and takes them in
16-bit integers, of which a processor multiplies twice as many at a time.

A row whose mark has changed is no longer the one that was packed. It is given a cost of −1.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from thalweg.kernels.compiler import exact_inner_kernel, exact_kernel, inner_kernel, kernel
from thalweg.kernels.distances import CONVERTED, aligned, plain, readable
from thalweg.kernels.heap import empty_heaps, nearest_first, offer, two_costs
from thalweg.kernels.lanes import WIDTH, absolute_sums, not_above, squares_from_dots
from thalweg.kernels.product import PATCH_ROWS, product

STRIP = 8 * PATCH_ROWS  # queries whose estimates stay in the nearest cache
TINY, HUGE = 1e-30, 1e30  # beyond these, float32 may have underflowed or overflowed
REORDERING = 1e-10  # more than the order of its terms can change a sum of 20,000
LEVELS = 2**15 - 1  # steps in a row's length


class Screen:
    """The rows X, packed about an `origin` and at a `scale` that suit float32, whose own share of
    ε is `rounding`."""

    def __init__(self, X: Any, p: int, origin: Any, scale: float, rounding: float) -> None:
        (m, d), self.X, self.p, self.origin, self.scale = X.shape, readable(X), p, origin, scale
        # Half a step in each of d columns moves a row by at most ½√d / LEVELS of its length.
        self.rounding = rounding if p == 1 else 1.01 * d**0.5 / LEVELS + 1e-6
        self.words = d + 1 if p == 1 else (d + 1) // 2 + 2  # of a row, as `_pack` lays it out
        self.panels = aligned((-(-m // WIDTH), self.words, WIDTH), np.float32)
        self.marks, step = np.empty(m, np.uint64), CONVERTED // (d * WIDTH) + 1
        for b in range(0, len(self.panels), step):
            some = slice(b * WIDTH, (b + step) * WIDTH)
            rows, self.marks[some] = self._packed(X[some], WIDTH)
            self.panels[b : b + step] = rows.reshape(-1, WIDTH, self.words).transpose(0, 2, 1)

    def _packed(self, X: Any, multiple: int) -> tuple[Any, Any]:
        """The rows as in `_pack`, filled up with zeros to a `multiple`; and their marks."""
        rows = np.zeros((len(X) + -len(X) % multiple, self.words), np.float32)
        marks = np.empty(len(X), np.uint64)
        _pack(plain(X), plain(self.origin), self.scale, self.p, rows, rows.view(np.int16), marks)
        return rows, marks

    def nearest(self, Q: Any, k: int, limit: Any) -> tuple[Any, Any]:
        """(n, k) costs and row numbers, nearest first. The `limit` stands in for any beyond it."""
        n, Q = len(Q), plain(Q)
        screen = self._packed(Q, 1)[0], self.panels, aligned((STRIP, WIDTH), np.float32)
        norms = screen[0][:, -1].astype(float)
        slack = np.where(norms < HUGE, 3 * self.rounding * norms + TINY, np.inf)
        costs, rows = empty_heaps(n, k, limit)
        growth = 2 * self.rounding
        limits = costs[:, 0] * self.scale**self.p * (1 + growth) + slack
        estimates = np.empty((n, 2 * k + 24), np.float32)
        candidates, counts = np.empty(estimates.shape, np.intp), np.zeros(n, np.intp)
        _search(
            (Q, self.X, self.p, self.marks, self.scale**self.p, costs, rows),
            screen,
            tuple(each.view(np.int32) for each in screen),
            (slack, growth, np.where(limits < HUGE, limits, np.inf).astype(np.float32)),
            (estimates, estimates.view(np.int32), candidates, counts),
        )
        return nearest_first(costs, rows)


@inner_kernel
def _glance(x: Any, point: Any, p: int) -> tuple[float, Any]:
    """The cost from the point to x, summed in any order; and the mark of x, a hash of its bits."""
    cost, mark = 0.0, np.uint64(0)
    for j in range(len(x)):
        gap, bits = abs(x[j] - point[j]), np.float64(x[j]).view(np.uint64)
        cost += gap * (gap if p == 2 else 1.0)
        mark += np.uint64(np.uint32(bits ^ bits >> np.uint64(32))) * np.uint32(2 * j + 1)
    return cost, mark


@kernel
def _pack(X: Any, origin: Any, scale: float, p: int, rows: Any, whole: Any, marks: Any) -> None:
    """The rows [z, ‖z‖], or for p = 2 [z in whole steps, the step, ‖z‖]."""
    (n, d), words = X.shape, rows.shape[1]
    for i in range(n):
        cost, marks[i] = _glance(X[i], origin, p)
        rows[i, words - 1] = norm = cost * scale * (scale if p == 2 else 1.0)
        if p == 1:
            for j in range(d):
                rows[i, j] = (X[i, j] - origin[j]) * scale
        elif TINY**2 < norm < HUGE**2:
            rows[i, words - 2] = step = np.sqrt(norm) / LEVELS
            for j in range(d):
                whole[i, j] = np.int32(np.rint((X[i, j] - origin[j]) * (scale / step)))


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


@inner_kernel
def _thin(exact: Any, bounds: Any, waiting: Any, i: int, most: Any) -> None:
    """Lower the limit of query i, and drop its waiting rows that are beyond it.

    The rest are measured now if there are more than `most`.
    """
    (Q, X, p, marks, unit, costs, rows), (slack, growth, limits) = exact, bounds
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
        near, following = 0, 0.0
        for place in range(counts[i]):  # in a tight group, most are ruled out only now
            candidates[i, near] = row = candidates[i, place]
            cost, mark = _glance(X[np.uint64(row)], Q[query], p)
            if mark == marks[np.uint64(row)]:
                near += cost <= costs[i, 0] * (1 + REORDERING) + 1e-300
            else:
                costs[i, k - 1] = -1.0
        for place in range(near):
            found, row = following, candidates[i, place]
            if place % 2 == 0:
                other = candidates[i, min(place + 1, near - 1)]
                found, following = two_costs(Q, i, X, row, other, p)
            offer(costs, rows, i, found, row)
        counts[i] = 0


@exact_kernel
def _search(exact: Any, screen: Any, pairs: Any, bounds: Any, waiting: Any) -> None:
    (Q, X, p), (packed, panels, tile), limits = exact[:3], screen, bounds[2]
    (estimates, _, candidates, counts), h = waiting, packed.shape[1] - 2
    for b in range(len(panels)):
        panel, real = panels[b], -1 if (b + 1) * WIDTH <= len(X) else (1 << len(X) % WIDTH) - 1
        for first in range(0, len(Q), STRIP):
            strip = packed[first : first + STRIP]
            if p == 2:
                product(pairs[0][first:], pairs[1][b][:h], pairs[2][: len(strip)], False)
            for r in range(len(strip)):
                if p == 2:
                    squares_from_dots(strip, panel, tile, r, h)
                else:
                    absolute_sums(strip, panel, tile, r, Q.shape[1])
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
