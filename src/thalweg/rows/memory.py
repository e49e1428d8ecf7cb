"""Rows in memory: a thread pool over cache-sized tiles."""

import mmap
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from thalweg.rows.arrays import SHORT_ROW, Array, namespace, to_host
from thalweg.rows.base import (
    DEVICE_TILES,
    TILE_ENTRIES,
    Rows,
    State,
    Statistic,
    add,
    drawn,
    tile_rows,
)
from thalweg.rows.block import Block, require_finite
from thalweg.rows.classes import class_totals, distinct
from thalweg.rows.columns import Columns
from thalweg.rows.dense import LARGE, MIDDLING, Dense
from thalweg.rows.matrix import Matrix
from thalweg.rows.stacking import Stack
from thalweg.rows.threads import (
    check_interrupt,
    even_share,
    in_order,
    one_thread_if,
    serial_blas,
    side_by_side,
)

MANY_MAPPED = 2**24  # entries
MANY_SHUFFLED = 2**14  # rows
LONGEST_TILE = 2**17  # rows; the results of more would cost fresh pages of memory


class MemoryRows(Rows):
    """The rows of one block, on the host or on a device.

    Unless they are known to be `finite`, the first pass checks each tile as it goes by, while it is
    in the cache. `names` name the columns in the error.
    """

    def __init__(
        self, block: Block, names: Sequence[str] | None = None, finite: bool = False
    ) -> None:
        self.block, self.names, self.finite = block, names, finite
        self.count, self.width = block.X.shape
        self.on_device = block.X.xp is not np
        self.at_hand = not self.on_device
        self.copyable = not _is_mapped(block.X)
        self._memos: defaultdict[tuple[int, int], dict[Any, Any]] = defaultdict(dict)

    def _tile(self, start: int, size: int) -> Block:
        stop = min(start + size, self.count)
        tile = self.block if stop - start == self.count else self.block[start:stop]
        if not self.finite:
            require_finite(tile.X, start, self.names)
        return Block(tile.X, tile.y, tile.weight, self._memos[start, stop] if self.copyable else {})

    def _of_all(self, function: Callable[[Block], Any]) -> Any:
        """`function` of rows that make a single tile, which leaves nothing to share out."""
        check_interrupt()
        with serial_blas, one_thread_if(self.on_device):
            whole = self._tile(0, self.count)
            self.finite = True
            return function(whole)

    def _size(self, tile: int | None) -> int:
        if tile and self.on_device:
            return min(DEVICE_TILES * tile, tile_rows(self.block))
        most = tile or tile_rows(self.block)
        return most if self.on_device else even_share(self.count, most)

    def _runs(self, size: int) -> list[range]:
        """The tiles' first rows, in runs that each make one task for the pool."""
        starts = range(0, self.count, size)
        length = min(max(len(starts) // 16, 1), 8)
        return [starts[first : first + length] for first in range(0, len(starts), length)]

    def fold(
        self,
        statistic: Callable[[Block], Statistic],
        merge: Callable[[Statistic, Statistic], Statistic] = add,
        *,
        tile: int | None = None,
    ) -> Statistic:
        size = self._size(tile)
        if self.count <= size:
            return to_host(self._of_all(statistic))

        def fold_run(run: range) -> Statistic:
            return reduce(merge, (to_host(statistic(self._tile(start, size))) for start in run))

        with one_thread_if(self.on_device), closing(in_order(fold_run, self._runs(size))) as parts:
            total = reduce(merge, parts)
        self.finite = True
        return total

    def fold_unchecked(
        self,
        statistic: Callable[[Block], Array],
        merge: Callable[[Array, Array], Array] = add,
        *,
        tile: int | None = None,
    ) -> Array:
        if self.finite:
            return self.fold(statistic, merge, tile=tile)
        total = rows_of(self.block).fold(statistic, merge, tile=tile)
        if not np.isfinite(total.sum()):
            self.fold(len)
        self.finite = True
        return total

    def map(self, function: Callable[[Block], Any], *, tile: int | None = None) -> Any:
        if self.count == 1:  # too little for BLAS to share out, and too quick to be worth asking
            return function(self._tile(0, 1))
        size = self._size(tile)
        if self.count <= size:
            return self._of_all(function)
        stack = Stack(self.count)

        def map_run(run: range) -> None:
            for start in run:
                check_interrupt()
                stack.put(start, function(self._tile(start, size)))

        with one_thread_if(self.on_device):
            side_by_side(map_run, self._runs(size))
        self.finite = True
        return stack.whole

    def map_unchecked(
        self,
        function: Callable[[Block], Array],
        finish: Callable[[Array], Array],
        *,
        tile: int | None = None,
    ) -> Array:
        if self.on_device or self.block.X.entries < MIDDLING:  # then the search costs little
            return super().map_unchecked(function, finish, tile=tile)

        def finished(block: Block) -> Array:
            with np.errstate(invalid="ignore"):
                values = function(block)
            if not self.finite and Dense(values.reshape(len(block), -1)).first_nonfinite():
                self.fold(len)
            return finish(values)

        if tile is None and isinstance(self.block.X, Dense):  # read once, it need not fit the cache
            usual = tile_rows(self.block)
            tile = min(usual * (4 if self.count > 4 * usual else 2), LONGEST_TILE)
        elif tile is None:  # it returns no sums for its columns, however many those are
            tile = min(int(2 * TILE_ENTRIES / self.row_entries) + 1, tile_rows(self.block))
        return rows_of(self.block).map(finished, tile=tile)

    def scan(
        self,
        step: Callable[[State, Block], State],
        state: State,
        *,
        shuffle: np.random.Generator | None = None,
        tile: int | None = None,
    ) -> State:
        size = tile or tile_rows(self.block)
        if shuffle is not None and self._is_wide_frame:
            self._lay_out_by_rows()
        block = self.gather()
        if shuffle is None and self.count <= size:
            return self._of_all(partial(step, state))
        order = None if shuffle is None else self._shuffled(shuffle)

        def fetch(start: int) -> Block:
            rows = slice(start, min(start + size, self.count))
            return block[rows if order is None else order[rows]]

        # The steps must follow one another, but the pool can fetch their rows in advance.
        blocks = in_order(fetch, range(0, self.count, size))
        with one_thread_if(self.on_device), closing(blocks):
            return reduce(step, blocks, state)

    def _shuffled(self, rng: np.random.Generator) -> Array:
        """The rows' numbers in random order. Of many narrow rows, a few neighbours stay together:
        they come from memory as quickly as one, and a batch still holds many such runs."""
        if self.count < MANY_SHUFFLED or self.width > SHORT_ROW:
            return rng.permutation(self.count)
        order = (8 * rng.permutation(-(-self.count // 8)) + np.arange(8)[:, None]).T.ravel()
        return order[order < self.count] if self.count % 8 else order

    def sample(self, count: int, seed: int = 0) -> Block:
        if count >= self.count:
            return self.gather().to_host()
        return self._checked(self.block[drawn(self.count, count, seed)])

    @cached_property
    def glimpse(self) -> Block:
        if self.count > 4096:
            return super().glimpse
        if not self.finite and self.block.X.entries < MIDDLING:  # all are checked as soon as some
            require_finite(self.block.X, names=self.names)
            self.finite = True
        # Drawing at random would cost more than a small fit.
        return self._with_weight(self._checked(self.block[:: self.count // 64 + 1]))

    @property
    def row_entries(self) -> float:
        return self.block.X.entries / self.count

    def _checked(self, some: Block) -> Block:
        if not self.finite:
            with serial_blas:  # once woken, its threads would spin on our cores for a while
                if some.X.first_nonfinite():
                    self.gather()  # fails, and names the first such row of all
        return some.to_host()

    def gather(self) -> Block:
        if isinstance(self.block.X, Columns):
            self._lay_out_by_rows()
        if not self.finite:  # few rows are searched before a second thread could wake
            self.fold(len, tile=self.count if self.block.X.entries < LARGE else None)
        return self.block

    @property
    def _is_wide_frame(self) -> bool:
        """Whether these are a frame's many columns, from which rows are far slower to pick."""
        X = self.block.X
        by_columns = type(X) is Dense and X.large and not X.values.flags.c_contiguous
        return by_columns and self.names is not None and self.width > SHORT_ROW

    def _lay_out_by_rows(self) -> None:
        values = self.map(lambda tile: tile.X.to_dense())  # which stacks them in C's order
        self.block = replace(self.block, X=Dense(values, large=True))

    def retarget(self, function: Callable[[Array, Array], tuple[Array, Array]]) -> "MemoryRows":
        return MemoryRows(self.block.retarget(function), self.names, self.finite)

    def labels(self) -> Array:
        return distinct(self.block.y)

    def class_totals(self, k: int) -> Array:
        return class_totals(self.block, k)  # a pass would read all of X, only to check it

    @cached_property
    def total_weight(self) -> float:
        weight = self.block.weight
        return float(self.count if weight is None else namespace(weight).sum(weight))


def rows_of(known: Block | Matrix) -> MemoryRows:
    """Rows that we have made or checked ourselves, and so know to be finite."""
    return MemoryRows(known if isinstance(known, Block) else Block(known), finite=True)


def _is_mapped(X: Matrix) -> bool:
    """Whether X is a view of a large file. joblib maps small arrays too, which need no care."""
    if type(X) is not Dense or X.entries < MANY_MAPPED:
        return False
    owner = X.values
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return isinstance(owner, mmap.mmap)
