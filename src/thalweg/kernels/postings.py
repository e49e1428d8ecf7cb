"""Exact nearest sparse rows, reading only the columns that each query uses.

Σ|x|ᵖ + Σ|z|ᵖ is the cost Σ|x − z|ᵖ, but for the columns that both use. A list of the rows that use
each column corrects for those. That estimate has its rounding, so the rows which come near the
k-th least are measured by direct differences.
"""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import exact_inner_kernel, exact_kernel
from thalweg.kernels.heap import empty_heaps, nearest_first, offer


def _arrays(M: Any) -> tuple[Any, Any, Any]:
    """Those of a CSR array, in order and in one type, so that the search is compiled once."""
    M = M if M.has_sorted_indices else M.sorted_indices()
    kinds = (M.indptr, np.uint64), (M.indices, np.uint32), (M.data, np.float64)
    starts, indices, data = (np.require(array, kind, ["C", "W"]) for array, kind in kinds)
    return starts, indices, data


class Postings:
    """The CSR rows X; the same less an origin, listed by their `columns`; and their Σ|x|ᵖ."""

    def __init__(self, X: Any, columns: Any, sizes: Any, p: int) -> None:
        self.rows, self.p = (_arrays(X), _arrays(columns), sizes), p

    def nearest(self, Q: Any, Z: Any, norms: Any, reach: Any, k: int, ties: Any) -> tuple[Any, Any]:
        """Costs and row numbers: each query's k nearest, then any that come close to the last.

        Those are written over the costs and row numbers of `ties`. If it has too few places, all of
        them show the k-th cost.

        Z is Q less the origin, and has the `norms`. `reach` is (growth, slack): no row is a
        neighbour of query i if its estimate is above growth · the k-th least + slack[i].
        """
        n, m = len(norms), len(self.rows[2])
        queries, room = (_arrays(Q), _arrays(Z), norms), (np.empty(m), np.empty(m, np.intp))
        found = empty_heaps(n, k)
        _search(queries, self.rows, self.p, reach, room, empty_heaps(n, k), found, ties)
        order = np.argsort(ties[0], axis=1, kind="stable")
        costs, rows = nearest_first(*found)
        more_costs, more_rows = (np.take_along_axis(part, order, axis=1) for part in ties)
        return np.hstack([costs, more_costs]), np.hstack([rows, more_rows])


@exact_inner_kernel
def _cost(Q: Any, i: int, X: Any, j: int, p: int) -> float:
    """Between Q[i] and X[j], summed from left to right as every other search sums it."""
    (q_starts, q_columns, q), (x_starts, x_columns, x) = Q, X
    a, a_end, b, b_end = q_starts[i], q_starts[i + 1], x_starts[j], x_starts[j + 1]
    total = 0.0
    while a < a_end and b < b_end:  # by arithmetic, since no branch here could be foreseen
        in_q, in_x = q_columns[a] <= x_columns[b], x_columns[b] <= q_columns[a]
        gap = q[a] * in_q - x[b] * in_x
        total += gap * gap if p == 2 else abs(gap)
        a, b = a + np.uint64(in_q), b + np.uint64(in_x)
    for gap in q[a:a_end] if a < a_end else x[b:b_end]:
        total += gap * gap if p == 2 else abs(gap)
    return total


@exact_kernel
def _search(
    queries: Any, rows: Any, p: int, reach: Any, room: Any, least: Any, found: Any, ties: Any
) -> None:
    (Q, (starts, used, values), norms), (X, (firsts, holders, entries), sizes) = queries, rows
    (estimates, near), k, spare = room, found[0].shape[1], ties[0].shape[1]
    for i in range(len(norms)):
        norm = norms[i]
        for j in range(len(sizes)):
            estimates[j] = norm + sizes[j]
        for stored in range(starts[i], starts[i + 1]):
            column, z = used[stored], values[stored]
            for entry in range(firsts[column], firsts[column + 1]):
                x = entries[entry]
                estimates[holders[entry]] -= 2 * x * z if p == 2 else abs(x) + abs(z) - abs(x - z)
        kth = np.inf
        for j in range(len(sizes)):
            if estimates[j] < kth:
                offer(least[0], least[1], i, estimates[j], j)
                kth = least[0][i, 0]
        limit, count = reach[0] * kth + reach[1][i], 0
        for j in range(len(sizes)):
            near[np.uint64(count)] = j
            count += not estimates[j] > limit
        for j in near[:count]:
            estimates[j] = _cost(Q, i, X, j, p)
            if not estimates[j] > found[0][i, 0]:
                offer(found[0], found[1], i, estimates[j], j)
        kth, last, tied = found[0][i, 0], found[1][i, 0], 0
        for j in near[:count]:
            if estimates[j] > kth or (estimates[j] == kth and j > last):
                if count - k > spare:
                    estimates[j] = kth
                if tied < spare:
                    ties[0][i, tied], ties[1][i, tied] = estimates[j], j
                    tied += 1
