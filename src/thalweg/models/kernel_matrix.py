"""The kernel matrix of the training rows, as the solver sees it: stored only within a budget."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from thalweg.models.similarity import Mapped
from thalweg.optimize.smo import SMALL, Gram
from thalweg.rows import Array, Dense
from thalweg.rows.arrays import to_host
from thalweg.rows.threads import side_by_side

Result = TypeVar("Result")

AT_ONCE = 4
NARROW = 12  # columns; with so few, a kernel value is made faster than it is fetched


class KernelMatrix:
    """K among some rows. If all of it fits in `budget` bytes, each row is kept once it is made.

    If not, it is made anew in tiles, and the budget passes to the parts that the solver picks.
    """

    def __init__(self, rows: Mapped, budget: float) -> None:
        self.rows, self.budget, n = rows, budget, len(rows)
        X = rows.X
        cheap = X.xp is not np or (isinstance(X, Dense) and X.shape[1] <= NARROW)
        self.keeps = n > SMALL and 8 * n * n <= budget and not cheap
        self.keeps &= rows.kernel.name != "linear"
        if self.keeps:
            self.kept, self.slot, self.used = np.empty((n, n)), np.full(n, -1), 0

    def __getitem__(self, rows: Array) -> "KernelMatrix | Stored":
        if not self.keeps:
            return KernelMatrix(self.rows[rows], self.budget)
        return Stored(self.kept, self._slots(rows), rows)

    def diagonal(self) -> Array:
        return self.rows.diagonal()

    def matrix(self) -> Array:
        # It is symmetric, so either memory order will do.
        K = to_host(self.rows.values(self.rows))
        return np.ascontiguousarray(K if K.flags.c_contiguous else K.T)

    def times(self, rows: Array, weights: Array) -> Array:
        if self.keeps:
            return _combined(self.kept, self._slots(rows), weights)
        if not len(rows):
            return np.zeros(len(self.rows))
        some = self.rows[rows]
        sums = some.slopes_times if some.kernel.name == "linear" else some.sums
        return to_host(sums(self.rows, weights[:, None]))[:, 0]

    def each(self, work: Callable[[Gram, int], Result], subsets: list[Array]) -> list[Result]:
        """`work(the matrix of subsets[m], m)` for each m, within one budget."""
        budget = self.budget / min(len(subsets), AT_ONCE)
        return side_by_side(
            lambda m: work(KernelMatrix(self.rows[subsets[m]], budget), m), range(len(subsets))
        )

    def _slots(self, rows: Array) -> Array:
        """Where these rows of K are kept, making those that are not there yet."""
        if len(new := rows[self.slot[rows] < 0]):
            first, self.used = self.used, self.used + len(new)
            self.rows[new].values(self.rows, out=self.kept[first : self.used])
            self.slot[new] = np.arange(first, self.used)
        return self.slot[rows]


class Stored:
    """K[rows][:, columns] of a matrix at hand."""

    def __init__(self, K: Array, rows: Array, columns: Array) -> None:
        from thalweg.kernels.similarity import gather

        self.K = gather(K, rows, columns)

    def __getitem__(self, rows: Array) -> "Stored":
        return Stored(self.K, rows, rows)

    def diagonal(self) -> Array:
        return self.K.diagonal()

    def matrix(self) -> Array:
        return self.K

    def times(self, rows: Array, weights: Array) -> Array:
        return _combined(self.K, rows, weights)


def _combined(K: Array, rows: Array, weights: Array) -> Array:
    from thalweg.kernels.smo import add_rows

    total = np.zeros(K.shape[1])
    add_rows(K, rows, weights, total)
    return total
