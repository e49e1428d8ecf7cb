"""The kernel matrix of the training rows, as the solver sees it: stored only within a budget.

With few columns a kernel value is made as fast as it is fetched, so nothing large is stored.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from thalweg.models.svm.similarity import COMPILED, Mapped
from thalweg.optimize.smo import SMALL, Gram
from thalweg.rows import Array
from thalweg.rows.arrays import to_host
from thalweg.rows.threads import limit_threads, side_by_side, thread_count

Result = TypeVar("Result")

COSTLY = 100  # multiplications for a kernel value, from which it is worth keeping
AT_ONCE = 4  # machines whose caches fill the budget
FEW = 200  # rows in a machine that is done before another thread has woken


class KernelMatrix:
    """K among some rows, made in tiles as it is needed. The latest costly rows of it are kept."""

    def __init__(self, rows: Any, diagonal: Array, budget: float) -> None:
        self.rows, self.diagonal, self.budget = rows, diagonal, budget
        room = int(budget // (8 * len(rows)))
        self.capacity = room if rows.cost >= COSTLY and room >= SMALL else 0
        self.kept: Array = None

    def __getitem__(self, rows: Array) -> Gram:
        if len(rows) > SMALL:
            self.kept = None  # the budget passes to the part
        return _within(self.rows[rows], self.diagonal[rows], self.budget)

    def matrix(self) -> Array:
        return self.rows.matrix()

    def times(self, rows: Array, weights: Array) -> Array:
        if not self.capacity or len(rows) > SMALL:
            return to_host(self.rows[rows].sums(self.rows, weights[:, None]))[:, 0]
        n = len(self.rows)
        if self.kept is None:
            self.kept, self.slot, self.next = np.empty((self.capacity, n)), np.full(n, -1), 0
        there = self.slot[rows] >= 0
        total = _combined(self.kept, self.slot[rows[there]], weights[there])
        if len(new := rows[~there]):  # they replace the oldest
            first = self.next if self.next + len(new) <= self.capacity else 0
            self.next = first + len(new)
            self.slot[(self.slot >= first) & (self.slot < self.next)] = -1
            self.slot[new] = np.arange(first, self.next)
            self.rows[new].values(self.rows, self.kept[first : self.next])
            total += _combined(self.kept, self.slot[new], weights[~there])
        return total


class Stored:
    """K among `some` rows of a matrix at hand, by default all of them."""

    def __init__(self, K: Array, some: Array = None) -> None:
        self.K, self.some = K, some
        self.diagonal = K.diagonal().copy() if some is None else K.diagonal()[some]

    def __getitem__(self, rows: Array) -> "Stored":
        return Stored(self.K, rows if self.some is None else self.some[rows])

    def matrix(self) -> Array:
        from thalweg.kernels.smo import gather

        return self.K if self.some is None else gather(self.K, self.some)

    def times(self, rows: Array, weights: Array) -> Array:
        if self.some is None:
            return _combined(self.K, rows, weights)
        return _combined(self.K, self.some[rows], weights)[self.some]


def kernel_matrix(rows: Mapped, budget: float) -> Gram:
    """K among all the training rows, in at most `budget` bytes."""
    packs = len(rows) ** 2 >= COMPILED and rows.kernel.name != "linear"
    diagonal = rows.diagonal()
    return _within((rows.packed if packs else None) or rows, diagonal, budget)


def _within(rows: Any, diagonal: Array, budget: float) -> Gram:
    n = len(rows)
    if n <= SMALL or (rows.cost >= COSTLY and 8 * n * n <= budget):
        return Stored(rows.matrix())
    return KernelMatrix(rows, diagonal, budget)


def each_part(K: Gram, parts: list[Array], work: Callable[[Gram, int], Result]) -> list[Result]:
    """`work(K among parts[m], m)` for each m, side by side. Each part is sorted."""

    def one(m: int) -> Result:
        if len(parts) == 1 and len(parts[0]) == len(K.diagonal):
            return work(K, m)
        if isinstance(K, KernelMatrix):
            share = K.budget / min(len(parts), AT_ONCE)
            return work(_within(K.rows[parts[m]], K.diagonal[parts[m]], share), m)
        return work(K[parts[m]], m)

    if sum(map(len, parts)) < FEW * len(parts):
        return [one(m) for m in range(len(parts))]
    threads = thread_count()
    if isinstance(K, KernelMatrix) and K.rows.cost >= COSTLY and max(map(len, parts)) > SMALL:
        threads = min(threads, AT_ONCE)
    with limit_threads(threads):
        return side_by_side(one, range(len(parts)))


def _combined(K: Array, rows: Array, weights: Array) -> Array:
    from thalweg.kernels.smo import add_rows

    def some(part: slice) -> Array:
        total = np.zeros(K.shape[1])
        add_rows(K, rows[part], weights[part], total)
        return total

    if len(rows) * K.shape[1] < 2**20:
        return some(slice(None))
    # One thread cannot fetch from memory as fast as it can serve.
    return np.add(*side_by_side(some, [slice(len(rows) // 2), slice(len(rows) // 2, None)]))
