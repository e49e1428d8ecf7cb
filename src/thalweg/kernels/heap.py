"""Each query's k nearest rows so far, in a heap with the farthest on top.

A `cost` is Σ|x − q|ᵖ for p = 1 or 2. Of two rows at the same cost, the earlier is the nearer.
"""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import exact_inner_kernel

FEW = 16  # a heap up to this size is kept in order, which takes more steps but no guesses
NO_ROW = 2**36 - 1  # which leaves room in an int64 for a place in a heap


def empty_heaps(queries: int, k: int, limit: Any = np.inf) -> tuple[Any, Any]:
    """(queries, k) costs and row numbers, which any real row within the `limit` displaces."""
    return np.full((queries, k), limit), np.full((queries, k), NO_ROW)


@exact_inner_kernel
def two_costs(Q: Any, i: int, X: Any, j: int, k: int, p: int) -> tuple[float, float]:
    """From Q[i] to X[j] and to X[k], summed from left to right as every other search sums them.

    Each addition must wait for the last, so two sums take no longer than one.
    """
    first = second = 0.0
    for column in range(Q.shape[1]):
        a, b = Q[i, column] - X[np.uint64(j), column], Q[i, column] - X[np.uint64(k), column]
        first += a * a if p == 2 else abs(a)
        second += b * b if p == 2 else abs(b)
    return first, second


@exact_inner_kernel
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


@exact_inner_kernel
def offer(costs: Any, rows: Any, i: int, new_cost: float, new_row: int) -> None:
    """Keep a row if it is nearer to query i than the farthest one kept."""
    k, query = costs.shape[1], np.uint64(i)
    if k <= FEW:
        for step in range(k):  # carry whichever is the farther, from the nearest place to the top
            place = np.uint64(k - 1 - step)
            old_cost, old_row = costs[query, place], rows[query, place]
            nearer = (new_cost < old_cost) | ((new_cost == old_cost) & (new_row < old_row))
            swap = (old_row ^ new_row) & -np.intp(nearer)
            costs[query, place], rows[query, place] = min(old_cost, new_cost), old_row ^ swap
            new_cost, new_row = max(old_cost, new_cost), new_row ^ swap
    elif new_cost < costs[i, 0] or (new_cost == costs[i, 0] and new_row < rows[i, 0]):
        _sink(costs, rows, i, k, new_cost, new_row)


def nearest_first(costs: Any, rows: Any) -> tuple[Any, Any]:
    """The heaps, used up and put in order."""
    if costs.shape[1] <= FEW:
        return costs[:, ::-1].copy(), rows[:, ::-1].copy()
    order = np.argsort(costs, axis=1)
    order += costs.shape[1] * np.arange(len(costs))[:, None]
    costs, rows = costs.take(order), rows.take(order)
    rises = costs[:, 1:] != costs[:, :-1]
    if not rises.all():  # one sort of integers puts every tie in order, far sooner than `lexsort`
        rows[:, 1:] += rises.cumsum(axis=1) * (NO_ROW + 1)
        rows.sort(axis=1)
        rows &= NO_ROW
    return costs, rows
