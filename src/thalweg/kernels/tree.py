"""Exact nearest rows in few dimensions, by a k-d tree (Friedman, Bentley and Finkel, 1977).

A node has up to 32 children and a leaf up to 32 rows, so that one vector step measures them all.
Each node keeps the tight box around its rows. Rounding is monotonic, so the cost to a box as it is
computed never exceeds that to a row inside, and skipping a box loses no neighbour.
"""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import exact_inner_kernel, exact_kernel
from thalweg.kernels.distances import plain
from thalweg.kernels.heap import empty_heaps, nearest_first, offer
from thalweg.kernels.lanes import RUN, box_costs, least_within

SAMPLE = 9  # rows that choose a split
FAIREST = 8  # each side of a split has at least one row in so many,
DEEPEST = 256  # which keeps any tree shallower than this
CACHED = 2**19  # entries; a smaller tree stays in the cache whatever the order of the queries
START, STOP, CHILD, CHILDREN = range(4)  # a node's range of rows; its first child, and how many


class Tree:
    def __init__(self, X: Any, p: int) -> None:
        n, d = X.shape
        self.p, self.order = p, np.arange(n)
        self.XT = np.zeros((d, n + RUN))  # by column, with room to read a whole run at the end
        self.XT[:, :n] = X.T
        nodes = np.empty((2 * n // (RUN // FAIREST) + 1, 4), np.intp)
        self.nodes = nodes[: _grow(self.XT, self.order, nodes, np.empty(SAMPLE))].copy()
        self.low, self.high = np.zeros((2, d, len(self.nodes) + RUN))
        _enclose(self.XT, self.nodes, self.low, self.high)

    def nearest(self, Q: Any, k: int, limit: Any) -> tuple[Any, Any]:
        """(n, k) costs and row numbers, nearest first. The `limit` stands in for any beyond it."""
        return self._visit(Q, k, limit)[:2]

    def effort(self, Q: Any, k: int) -> float:
        """How many nodes a query like these opens."""
        return self._visit(Q, k)[2] / len(Q)

    def _visit(self, Q: Any, k: int, limit: Any = np.inf) -> tuple[Any, Any, int]:
        costs, rows = empty_heaps(len(Q), k, limit)
        tree = self.XT, self.order, self.nodes, self.low, self.high
        path = np.empty(DEEPEST, np.intp), np.empty(DEEPEST, np.int64), np.empty((DEEPEST, RUN))
        tour = _tour(Q) if len(Q) >= 1024 and self.XT.size > CACHED else np.arange(len(Q))
        opened = _search(plain(Q), tour, self.p, tree, path, costs, rows)
        return *nearest_first(costs, rows), opened


def _tour(Q: Any) -> Any:
    """An order in which queries that follow one another find their nodes still in the cache."""
    cells = np.zeros(len(Q), np.uint16)
    for column in Q.T[:3]:
        low, high = np.sort(column[:: len(Q) // 64])[[1, -2]].astype(float)
        place = np.clip((column - low) * (16 / (high - low or 1)), 0, 15)
        cells = 16 * cells + place.astype(np.uint16)
    return np.argsort(cells, kind="stable")


@exact_inner_kernel
def _choose_split(XT: Any, start: int, stop: int, sample: Any) -> tuple[int, float]:
    """The column along which a few rows spread most, and their median there."""
    step, widest, spread = (stop - start - 1) // (SAMPLE - 1), 0, -1.0
    for column in range(len(XT)):
        low, high = np.inf, -np.inf
        for s in range(SAMPLE):
            value = XT[column, start + s * step]
            low, high = min(low, value), max(high, value)
        if high - low > spread:
            widest, spread = column, high - low
    for s in range(SAMPLE):  # an insertion sort without branches
        value = XT[widest, start + s * step]
        for t in range(s):
            sample[t], value = min(sample[t], value), max(sample[t], value)
        sample[s] = value
    median = sample[SAMPLE // 2]
    return widest, median if median > sample[0] else np.nextafter(median, np.inf)


@exact_inner_kernel
def _split(XT: Any, order: Any, start: int, stop: int, sample: Any) -> Any:
    """Put the lower rows of a range before the higher ones. Returns where those begin."""
    widest, pivot = _choose_split(XT, start, stop, sample)
    left = np.uint64(start)
    for i in range(np.uint64(start), np.uint64(stop)):  # always swapping beats a branch
        goes_left = XT[np.uint64(widest), i] < pivot
        for column in range(len(XT)):
            XT[column, i], XT[column, left] = XT[column, left], XT[column, i]
        order[i], order[left] = order[left], order[i]
        left += np.uint64(goes_left)
    fewest = (stop - start) // FAIREST
    return min(max(np.intp(left), start + fewest), stop - fewest)


@exact_kernel
def _grow(XT: Any, order: Any, nodes: Any, sample: Any) -> int:
    """Rearrange the rows so that each node's are together. Returns the number of nodes."""
    nodes[0, START], nodes[0, STOP], count = 0, len(order), 1
    for node in range(len(nodes)):
        if node == count:
            break
        first, size, aim = count, nodes[node, STOP] - nodes[node, START], RUN
        while aim * RUN // 2 < size:  # so that the lowest nodes are the full ones
            aim *= RUN // 2
        if size > RUN:
            nodes[first, START], nodes[first, STOP] = nodes[node, START], nodes[node, STOP]
            count += 1
        while first < count < first + RUN:
            largest, most = first, 0
            for c in range(first, count):
                if nodes[c, STOP] - nodes[c, START] > most:
                    largest, most = c, nodes[c, STOP] - nodes[c, START]
            if most <= aim:
                break
            middle = _split(XT, order, nodes[largest, START], nodes[largest, STOP], sample)
            nodes[count, START], nodes[count, STOP] = middle, nodes[largest, STOP]
            nodes[largest, STOP], count = middle, count + 1
        nodes[node, CHILD], nodes[node, CHILDREN] = first, count - first
    return count


@exact_kernel
def _enclose(XT: Any, nodes: Any, low: Any, high: Any) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        for column in range(len(XT)):
            least, most = np.inf, -np.inf
            for c in range(nodes[node, CHILD], nodes[node, CHILD] + nodes[node, CHILDREN]):
                least, most = min(least, low[column, c]), max(most, high[column, c])
            if nodes[node, CHILDREN] == 0:
                for i in range(np.uint64(nodes[node, START]), np.uint64(nodes[node, STOP])):
                    least, most = min(least, XT[column, i]), max(most, XT[column, i])
            low[column, node], high[column, node] = least, most


@exact_kernel
def _search(Q: Any, tour: Any, p: int, tree: Any, path: Any, costs: Any, rows: Any) -> int:
    """Depth first, opening the nearest node that could hold a neighbour. Returns how many it did.

    For each depth, the `path` holds the first of some sibling nodes, a bit for each one that is
    unopened, and the cost to each one's box.
    """
    (XT, order, nodes, low, high), (firsts, unopened, floors) = tree, path
    opened = 0
    for i in tour:
        firsts[0], unopened[0], floors[0, 0], depth = 0, 1, 0.0, 0
        while depth >= 0:
            j = least_within(floors[depth], unopened[depth], costs[i, 0])
            if j == RUN:
                depth -= 1
            else:
                unopened[depth] ^= 1 << j
                node, found, opened = firsts[depth] + j, floors[depth + 1], opened + 1
                if nodes[node, CHILDREN] > 0:
                    depth += 1
                    firsts[depth] = nodes[node, CHILD]
                    unopened[depth] = (1 << nodes[node, CHILDREN]) - 1
                    box_costs(Q[i], low, high, firsts[depth], p, found)
                else:
                    start = nodes[node, START]
                    box_costs(Q[i], XT, XT, start, p, found)
                    left = (1 << nodes[node, STOP] - start) - 1
                    j = least_within(found, left, costs[i, 0])
                    while j < RUN:
                        offer(costs, rows, i, found[j], order[start + j])
                        left ^= 1 << j
                        j = least_within(found, left, costs[i, 0])
    return opened
