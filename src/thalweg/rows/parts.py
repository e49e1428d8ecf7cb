"""Rows that are never all in one place: a list of parts, on disk or on a cluster.

Each verb is that of `MemoryRows`, run on one part at a time wherever the part is. A subclass says
only how to get a function to a part.
"""

import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce, wraps
from itertools import accumulate
from operator import itemgetter
from typing import Any, TypeAlias, TypeVar

import numpy as np

from thalweg.rows.arrays import Array
from thalweg.rows.base import Rows, State, Statistic, add, drawn
from thalweg.rows.block import Block
from thalweg.rows.memory import MemoryRows, rows_of
from thalweg.rows.stacking import Stack, as_large, concatenated

# A part has a length, and gives some of its rows for a slice or for indices. To a fold it may come
# as the list of its stretches, if these have been kept.
Part: TypeAlias = Any
MIXED_AT_ONCE = 8  # parts

Owner = TypeVar("Owner")
Value = TypeVar("Value")


def once(method: Callable[[Owner], Value]) -> Callable[[Owner], Value]:
    """Remember what a method returns. Threads that ask at the same time wait for the first."""

    @wraps(method)
    def remembered(self: Owner) -> Value:
        state, name = vars(self), f"{method.__name__} value"
        with state.setdefault(f"{name} lock", threading.Lock()):
            if name not in state:
                state[name] = method(self)
        return state[name]

    return remembered


@dataclass(frozen=True)
class Form:
    """What kind of thing a part is. By default it is a block."""

    encode: Callable[[Part], Block] = lambda part: part
    join: Callable[[list[Part]], Part] = concatenated
    stride: int | None = None  # the rows to encode at a time
    large: bool = False  # whether all the rows together are worth loading compiled kernels for

    def stretches(self, part: Part, unit: int = 1, order: Array = None) -> Iterator[MemoryRows]:
        """The part's rows, in `order` if one is given, encoded some whole `unit`s at a time."""
        stride = max((self.stride or len(part) + unit) // unit, 1) * unit
        for start in range(0, len(part), stride):
            rows = slice(start, min(start + stride, len(part)))
            block = self.encode(part[rows if order is None else order[rows]])
            yield rows_of(as_large(block) if self.large else block)

    def mapped(self, function: Callable[[Block], Any], tile: int | None, part: Part) -> Any:
        stack, start = Stack(len(part)), 0
        for rows in self.stretches(part):
            stack.put(start, rows.map(function, tile=tile))
            start += rows.count
        return stack.whole


class PartedRows(Rows):
    form: Form
    sizes: Sequence[int]  # of each part; some may be 0
    most_sampled: float = np.inf  # rows
    copyable = False

    @abstractmethod
    def _each(self, jobs: Mapping[int, Callable[[Part], Any]]) -> Iterator[Any]:
        """`function(part)` for each number of a part and its function, in the order given."""

    @abstractmethod
    def _dealt(self, groups: list[range], turn: int) -> "PartedRows":
        """New parts: for each group of k, `join` of the j-th `hand` of each, for j up to k."""

    def _merged(self, function: Callable[[Part], Any], merge: Callable[[Any, Any], Any]) -> Any:
        return reduce(merge, self._each(dict.fromkeys(self._filled, function)))

    @property
    def _filled(self) -> list[int]:
        return [i for i, size in enumerate(self.sizes) if size]

    def fold(
        self,
        statistic: Callable[[Block], Statistic],
        merge: Callable[[Statistic, Statistic], Statistic] = add,
        *,
        tile: int | None = None,
    ) -> Statistic:
        form = self.form

        def of_part(part: Part) -> Statistic:
            stretches = part if isinstance(part, list) else form.stretches(part)
            return reduce(merge, (rows.fold(statistic, merge, tile=tile) for rows in stretches))

        return self._merged(of_part, merge)

    def map(self, function: Callable[[Block], Any], *, tile: int | None = None) -> Any:
        stack, starts = Stack(self.count), [0, *accumulate(self.sizes)]
        jobs = dict.fromkeys(self._filled, partial(self.form.mapped, function, tile))
        for i, piece in zip(jobs, self._each(jobs), strict=True):
            stack.put(starts[i], piece)
        return stack.whole

    def scan(
        self,
        step: Callable[[State, Block], State],
        state: State,
        *,
        shuffle: np.random.Generator | None = None,
        tile: int | None = None,
    ) -> State:
        """The state goes from part to part. Shuffled, each part is a fair sample of them all."""
        form, source = self.form, self if shuffle is None else self._mixed()

        def visit(state: State, seed: int | None, part: Part) -> State:
            order = None if seed is None else np.random.default_rng(seed).permutation(len(part))
            for rows in form.stretches(part, tile or 1, order):
                state = rows.scan(step, state, tile=tile)
            return state

        for i in source._filled if shuffle is None else shuffle.permutation(source._filled):
            seed = None if shuffle is None else int(shuffle.integers(2**63))
            [state] = source._each({int(i): partial(visit, state, seed)})
        return state

    @once
    def _mixed(self) -> "PartedRows":
        """These rows dealt out afresh, for descent would forget the start of a sorted file.

        Parts that lie far apart swap rows, a few at a time, until each has heard from all the rest.
        """
        rows, count, turn = self, len(self.sizes), 0
        while MIXED_AT_ONCE**turn < count:
            apart = -(-count // MIXED_AT_ONCE)
            rows = rows._dealt([range(first, count, apart) for first in range(apart)], turn)
            turn += 1
        return rows

    def _dealt_sizes(self, groups: list[range]) -> list[int]:
        return [
            sum(len(range(j, self.sizes[i], len(group))) for i in group)
            for group in groups
            for j in range(len(group))
        ]

    def sample(self, count: int, seed: int = 0) -> Block:
        count = int(min(count, self.count, self.most_sampled))
        shares = enumerate(draw(self.sizes, count, seed))
        jobs = {i: itemgetter(rows) for i, rows in shares if len(rows)}
        return self.form.encode(self.form.join(list(self._each(jobs))))


def draw(sizes: Sequence[int], count: int, seed: int) -> list[Array]:
    """Which rows of each part are among up to `count` drawn at random from them all."""
    starts = np.array([0, *accumulate(sizes)])
    rows = drawn(int(starts[-1]), count, seed)
    shares = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    return [share - start for share, start in zip(shares, starts[:-1], strict=True)]


def hand(part: Part, j: int, hands: int, seed: tuple[int, int]) -> Part:
    """The j-th of so many hands into which the part's rows are dealt at random."""
    return part[np.sort(np.random.default_rng(seed).permutation(len(part))[j::hands])]
