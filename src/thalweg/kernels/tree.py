"""Exact nearest rows in few dimensions, by a k-d tree (Friedman, Bentley and Finkel, 1977).

Each node keeps the tight box around its rows. Rounding is monotonic, so the cost to a box as it is
computed never exceeds that to a row inside, and skipping a box loses no neighbour.
"""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import bare_kernel
from thalweg.kernels.distances import plain
from thalweg.kernels.heap import cost, empty_heaps, offer, sort_heaps

LEAF = 24  # rows at most
SAMPLE = 9  # rows that choose a split
FAIREST = 8  # a child has at least one in so many of its parent's rows,
DEEPEST = 256  # which keeps any tree shallower than this


class Tree:
    def __init__(self, X: Any, p: int) -> None:
        n, d = X.shape
        self.p, self.X, self.order = p, np.array(X, np.float64, order="C"), np.arange(n)
        # A node is its first row, the end of its rows, and the first of its two children or 0.
        nodes = np.empty((2 * n // (LEAF // FAIREST) + 1, 3), np.intp)
        self.nodes = nodes[: _grow(self.X, self.order, nodes, np.empty(SAMPLE))].copy()
        self.boxes = np.empty((len(self.nodes), 2, d))
        _enclose(self.X, self.nodes, self.boxes)

    def nearest(self, Q: Any, k: int) -> tuple[Any, Any]:
        """(n, k) costs and row numbers, nearest first."""
        return self._visit(Q, k)[:2]

    def effort(self, Q: Any, k: int) -> float:
        """How many rows and boxes a query like these is measured against."""
        return self._visit(Q, k)[2] / len(Q)

    def _visit(self, Q: Any, k: int) -> tuple[Any, Any, int]:
        costs, rows = empty_heaps(len(Q), k)
        tree = self.X, self.order, self.nodes, self.boxes
        stack = np.empty(DEEPEST, np.intp), np.empty(DEEPEST)
        measured = _search(plain(Q), self.p, tree, stack, costs, rows)
        sort_heaps(costs, rows)
        return costs, rows, measured


@bare_kernel
def _choose_split(X: Any, start: int, stop: int, sample: Any) -> tuple[int, float]:
    """The column along which a few rows spread most, and their median there."""
    step, widest, spread = (stop - start - 1) // (SAMPLE - 1), 0, -1.0
    for column in range(X.shape[1]):
        low, high = np.inf, -np.inf
        for s in range(SAMPLE):
            low, high = (
                min(low, X[start + s * step, column]),
                max(high, X[start + s * step, column]),
            )
        if high - low > spread:
            widest, spread = column, high - low
    for s in range(SAMPLE):  # an insertion sort without branches
        value = X[start + s * step, widest]
        for t in range(s):
            sample[t], value = min(sample[t], value), max(sample[t], value)
        sample[s] = value
    median = sample[SAMPLE // 2]
    return widest, median if median > sample[0] else np.nextafter(median, np.inf)


@bare_kernel
def _grow(X: Any, order: Any, nodes: Any, sample: Any) -> int:
    """Rearrange the rows so that each node's are together. Returns the number of nodes."""
    nodes[0, 0], nodes[0, 1], count = 0, len(X), 1
    for node in range(len(nodes)):
        if node == count:
            break
        start, stop, nodes[node, 2] = nodes[node, 0], nodes[node, 1], 0
        if stop - start <= LEAF:
            continue
        widest, pivot = _choose_split(X, start, stop, sample)
        left = np.uint64(start)
        for i in range(np.uint64(start), np.uint64(stop)):  # always swapping beats a branch
            goes_left = X[i, np.uint64(widest)] < pivot
            for column in range(X.shape[1]):
                X[i, column], X[left, column] = X[left, column], X[i, column]
            order[i], order[left] = order[left], order[i]
            left += np.uint64(goes_left)
        fewest = (stop - start) // FAIREST
        middle = min(max(np.intp(left), start + fewest), stop - fewest)
        nodes[count, 0], nodes[count, 1] = start, middle
        nodes[count + 1, 0], nodes[count + 1, 1] = middle, stop
        nodes[node, 2], count = count, count + 2
    return count


@bare_kernel
def _enclose(X: Any, nodes: Any, boxes: Any) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        child = nodes[node, 2]
        for column in range(X.shape[1]):
            low, high = np.inf, -np.inf
            if child:
                for c in range(child, child + 2):
                    low, high = min(low, boxes[c, 0, column]), max(high, boxes[c, 1, column])
            else:
                for i in range(np.uint64(nodes[node, 0]), np.uint64(nodes[node, 1])):
                    low, high = min(low, X[i, column]), max(high, X[i, column])
            boxes[node, 0, column], boxes[node, 1, column] = low, high


@bare_kernel
def _cost_to_box(Q: Any, i: int, boxes: Any, node: int, p: int) -> float:
    total, box = 0.0, np.uint64(node)
    for column in range(Q.shape[1]):
        q = Q[i, column]
        gap = q - min(max(q, boxes[box, 0, column]), boxes[box, 1, column])
        total += gap * gap if p == 2 else abs(gap)
    return total


@bare_kernel
def _search(Q: Any, p: int, tree: Any, stack: Any, costs: Any, rows: Any) -> int:
    (X, order, nodes, boxes), (pending, floors) = tree, stack
    measured = 0
    for i in range(len(Q)):
        pending[0], floors[0], depth = 0, 0.0, 1
        while depth > 0:
            depth -= 1
            node, child = pending[depth], nodes[pending[depth], 2]
            if floors[depth] > costs[i, 0]:
                pass
            elif child > 0:  # the nearer child goes on top
                left = _cost_to_box(Q, i, boxes, child, p)
                right = _cost_to_box(Q, i, boxes, child + 1, p)
                pending[depth], floors[depth] = child + (left <= right), max(left, right)
                pending[depth + 1], floors[depth + 1] = child + (left > right), min(left, right)
                depth, measured = depth + 2, measured + 4
            else:
                for j in range(nodes[node, 0], nodes[node, 1]):
                    found = cost(Q, i, X, j, p)
                    if found <= costs[i, 0]:
                        offer(costs, rows, i, found, order[j])
                measured += nodes[node, 1] - nodes[node, 0]
    return measured
