"""Each query's k nearest rows so far, in a heap with the farthest on top.

A `cost` is Σ|x − q|ᵖ for p = 1 or 2. Of two rows at the same cost, the earlier is the nearer.
"""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import bare_kernel


def empty_heaps(queries: int, k: int) -> tuple[Any, Any]:
    """(queries, k) costs and row numbers, which any real row displaces."""
    return np.full((queries, k), np.inf), np.full((queries, k), np.iinfo(np.intp).max)


@bare_kernel
def cost(Q: Any, i: int, X: Any, j: int, p: int) -> float:
    """Between Q[i] and X[j], summed from left to right as every other search sums it."""
    total = 0.0
    for column in range(Q.shape[1]):
        gap = Q[i, column] - X[np.uint64(j), column]
        total += gap * gap if p == 2 else abs(gap)
    return total


@bare_kernel
def _sink(costs: Any, rows: Any, i: int, size: int, new_cost: float, new_row: int) -> None:
    """Put a row in place of the top of heap i, and let it sink to its level."""
    place, one = np.uint64(0), np.uint64(1)  # unsigned indices skip the test for a negative one
    while place + place + one < np.uint64(size):
        child = place + place + one
        other = min(child + one, np.uint64(size - 1))
        left, right = costs[i, child], costs[i, other]
        farther = right > left if right != left else rows[i, other] > rows[i, child]
        child = other if farther else child
        below = costs[i, child]
        if below < new_cost or (below == new_cost and rows[i, child] < new_row):
            break
        costs[i, place], rows[i, place] = below, rows[i, child]
        place = child
    costs[i, place], rows[i, place] = new_cost, new_row


@bare_kernel
def offer(costs: Any, rows: Any, i: int, new_cost: float, new_row: int) -> None:
    """Keep a row if it is nearer to query i than the farthest one kept."""
    if new_cost < costs[i, 0] or (new_cost == costs[i, 0] and new_row < rows[i, 0]):
        _sink(costs, rows, i, costs.shape[1], new_cost, new_row)


@bare_kernel
def sort_heaps(costs: Any, rows: Any) -> None:
    """Put every heap in order, nearest first."""
    for i in range(len(costs)):
        for last in range(costs.shape[1] - 1, 0, -1):
            moved_cost, moved_row = costs[i, last], rows[i, last]
            costs[i, last], rows[i, last] = costs[i, 0], rows[i, 0]
            _sink(costs, rows, i, last, moved_cost, moved_row)
