"""Rows, wherever they live, and the three things that can be done with them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from thalweg.rows.arrays import Array
from thalweg.rows.block import Block
from thalweg.rows.classes import class_totals, distinct
from thalweg.rows.dense import Dense

Statistic = TypeVar("Statistic")
State = TypeVar("State")

ORIGIN_SAMPLE = 63  # rows
TILE_ENTRIES, TILE_ROWS = 2**18, 2**16  # the most of each, on the host
DEVICE_TILES = 256  # of the host's in one of a GPU's, which wants few, large launches

# glibc hands a tile's temporaries back to the system, to fault them in again for the next tile,
# until it has seen a larger block freed (mallopt(3), M_MMAP_THRESHOLD). This one is never touched.
np.empty(2**24, np.uint8)


def add(a: Any, b: Any) -> Any:
    """a + b, entry by entry for tuples."""
    return tuple(map(add, a, b)) if isinstance(a, tuple) else a + b


def drawn(total: int, count: int, seed: int) -> Array:
    """Up to `count` of `total` row numbers, at random and sorted: the same wherever rows live."""
    rng = np.random.default_rng(seed)
    return np.sort(rng.choice(total, min(count, total), replace=False, shuffle=False))


class Rows(ABC):
    """`count` rows of `width` features, with or without targets and weights.

    A function of a block may run on another thread, machine or device, and more than once. So it
    takes what it needs from its closure, changes nothing, and returns its result. It never sees an
    empty block, a NaN or an infinity. `tile` asks for blocks of at most so many rows; by default
    they fit the processor's cache. A GPU multiplies it by `DEVICE_TILES` to fold or to map.
    """

    count: int
    width: int
    on_device = False  # whether blocks are in a GPU's memory
    at_hand = False  # whether they are one block in the host's memory
    copyable = True  # whether there is room for a model to keep a copy of the rows

    @abstractmethod
    def fold(
        self,
        statistic: Callable[[Block], Statistic],
        merge: Callable[[Statistic, Statistic], Statistic] = add,
        *,
        tile: int | None = None,
    ) -> Statistic:
        """Merge the `statistic` of every block, in order. Its arrays come to the host first."""

    @abstractmethod
    def map(self, function: Callable[[Block], Any], *, tile: int | None = None) -> Any:
        """Stack the array, or each of a tuple of arrays, that `function` gives for each block."""

    @abstractmethod
    def scan(
        self,
        step: Callable[[State, Block], State],
        state: State,
        *,
        shuffle: np.random.Generator | None = None,
        tile: int | None = None,
    ) -> State:
        """Carry `state` through every row once, block by block, in order or shuffled."""

    @abstractmethod
    def sample(self, count: int, seed: int = 0) -> Block:
        """Up to `count` rows drawn at random, in their order, on the host."""

    @abstractmethod
    def gather(self) -> Block:
        """All the rows at once, for a model that keeps them. Or else a `NotInMemoryError`."""

    def sample_in_place(self, count: int) -> "Rows | None":
        """The rows of `sample(count)`, left where they are; None if they had better be fetched."""
        return None

    def fold_unchecked(
        self,
        statistic: Callable[[Block], Array],
        merge: Callable[[Array, Array], Array] = add,
        *,
        tile: int | None = None,
    ) -> Array:
        """`fold`, for an array that any NaN or infinity in X would spoil. The `statistic` may
        meet one, since the rows need be searched only if the result is spoilt."""
        return self.fold(statistic, merge, tile=tile)

    def map_unchecked(
        self,
        function: Callable[[Block], Array],
        finish: Callable[[Array], Array],
        *,
        tile: int | None = None,
    ) -> Array:
        """`map` of `finish(function(block))`, where any NaN or infinity in X would spoil the
        `function`. As in `fold_unchecked`, it may meet one."""
        return self.map(lambda block: finish(function(block)), tile=tile)

    def through(self, function: Callable[[Block], Block], width: int | None = None) -> "Rows":
        """These rows as `function` rewrites them, row for row, anew on every pass."""
        return Rewritten(self, function, self.width if width is None else width)

    def retarget(self, function: Callable[[Array, Array], tuple[Array, Array]]) -> "Rows":
        """The same features, with `y, weight = function(y, weight)` row by row."""
        return Retargeted(self, lambda block: block.retarget(function), self.width)

    def targets(self) -> "Rows":
        """These rows with their targets in place of their features."""
        return self.through(lambda b: Block(Dense(b.Y), None, b.weight), self.target_count)

    @property
    def target_count(self) -> int:
        return self.glimpse.Y.shape[1]

    def labels(self) -> Array:
        """The distinct targets, sorted."""
        return self.fold(lambda block: distinct(block.y), np.union1d)

    def class_totals(self, k: int) -> Array:
        """The weight of each of k classes, which the targets number."""
        return self.fold(lambda block: class_totals(block, k))

    @cached_property
    def total_weight(self) -> float:
        return self.fold(lambda block: float(block.X.xp.sum(block.weights())))

    @cached_property
    def counted(self) -> int:
        """How many rows have a positive weight."""
        if self.glimpse.weight is None:
            return self.count
        return int(self.fold(lambda block: block.X.xp.count_nonzero(block.weight)))

    @cached_property
    def glimpse(self) -> Block:
        """A few rows, which show the storage, the type and the shape of the rest."""
        return self._with_weight(self.sample(ORIGIN_SAMPLE))

    @property
    def row_entries(self) -> float:
        """About how many numbers are stored for a row."""
        return self.glimpse.X.entries / len(self.glimpse)

    def _with_weight(self, some: Block) -> Block:
        """Those of `some`, or of more, that have weight. Any other row may hold anything, such as
        a code for "missing", and is no guide to the rest."""
        if some.weight is None or some.weight.all():
            return some
        more = some if 4 * np.count_nonzero(some.weight) > 3 * len(some) else self.sample(4096)
        counted = np.flatnonzero(more.weight)
        return more[counted[:: len(counted) // len(some) + 1]] if len(counted) else some

    @cached_property
    def origin(self) -> Array:
        """A typical value of each column. Subtract it before squaring or summing.

        A median lies within a standard deviation of the mean, so it removes nearly all of an
        offset such as a timestamp's. Unlike the mean it costs no pass, cancels a constant column
        exactly, and is zero for a sparse column, which therefore stays sparse.
        """
        return self.glimpse.X.origin()

    def far_origin(self, deviations: float) -> Array:
        """`origin`, but zero for a column that lies within so many standard `deviations` of zero.

        Such a column loses few digits unshifted. If all are such, no tile needs a shifted copy.
        """
        some, origin = self.glimpse.X, self.origin
        if not np.count_nonzero(origin):
            return origin
        with np.errstate(over="ignore"):
            squares = some.minus(origin).squared().tdot(some.ones())
        return origin * (abs(origin) > deviations * some.shape[0] ** -0.5 * np.sqrt(squares))


class Rewritten(Rows):
    """Rows seen through a function of each block."""

    def __init__(self, source: Rows, function: Callable[[Block], Block], width: int) -> None:
        self.source, self.count, self.width = source, source.count, width
        self.on_device, self.copyable = source.on_device, source.copyable

        def with_own_memo(block: Block) -> Block:
            new = function(block)
            return Block(new.X, new.y, new.weight, block.memo.setdefault(function, {}))

        self.function = with_own_memo

    def _tile(self, tile: int | None) -> int | None:
        return tile or (tile_rows(self.glimpse) if self.width > self.source.width else None)

    def fold(
        self,
        statistic: Callable[[Block], Statistic],
        merge: Callable[[Statistic, Statistic], Statistic] = add,
        *,
        tile: int | None = None,
    ) -> Statistic:
        rewrite = self.function
        return self.source.fold(lambda b: statistic(rewrite(b)), merge, tile=self._tile(tile))

    def map(self, function: Callable[[Block], Any], *, tile: int | None = None) -> Any:
        rewrite = self.function
        return self.source.map(lambda b: function(rewrite(b)), tile=self._tile(tile))

    def scan(
        self,
        step: Callable[[State, Block], State],
        state: State,
        *,
        shuffle: np.random.Generator | None = None,
        tile: int | None = None,
    ) -> State:
        rewrite = self.function
        return self.source.scan(
            lambda s, b: step(s, rewrite(b)), state, shuffle=shuffle, tile=self._tile(tile)
        )

    def sample(self, count: int, seed: int = 0) -> Block:
        return self.function(self.source.sample(count, seed))

    @cached_property
    def glimpse(self) -> Block:
        return self._with_weight(self.function(self.source.glimpse))

    def sample_in_place(self, count: int) -> Rows | None:
        some = self.source.sample_in_place(count)
        return some and type(self)(some, self.function, self.width)

    def gather(self) -> Block:
        return self.function(self.source.gather())


class Retargeted(Rewritten):
    """The same features, with weights for all the rows or for none. That spares two passes."""

    @cached_property
    def glimpse(self) -> Block:
        return self.function(self.source.glimpse)

    @cached_property
    def total_weight(self) -> float:
        return float(self.count) if self.glimpse.weight is None else super().total_weight


def tile_rows(block: Block) -> int:
    """How many rows like these make a tile: about 2 MB, enough to hide Python's overhead."""
    n, d = block.X.shape
    per_row = max(block.X.entries // n, 1)
    if block.X.xp is not np:
        return DEVICE_TILES * max(min(2**18 // per_row, 2**14), 1)
    # A wide or a sparse tile must outweigh the d sums that it returns.
    outweighing = max(min(2**20 // per_row, 256), 16 * d // per_row, 64)
    return max(min(TILE_ENTRIES // per_row, TILE_ROWS), outweighing)


def most_in_a_tile(rows: Rows) -> int:
    """For products with sparse rows: half of them, if that outweighs the sums that it returns and
    the waking of a second thread."""
    shared = rows.count * rows.row_entries >= max(TILE_ENTRIES, 6 * rows.width)
    return rows.count // 2 + 1 if shared else rows.count
