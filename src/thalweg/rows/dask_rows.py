"""Rows on Dask's workers. Functions go to the parts, and only their results come back.

A part is a task, never data that was pushed to a worker, so Dask makes it again if the worker dies.
Results are merged in a tree of a fixed shape, so no bit depends on which worker did what.
"""

import os
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial, reduce
from operator import call, getitem
from typing import Any

import cloudpickle
import dask
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.sizeof import sizeof

from thalweg.errors import InputError, NotInMemoryError
from thalweg.rows.arrays import Array
from thalweg.rows.block import Block
from thalweg.rows.dense import LARGE, Dense
from thalweg.rows.parts import Form, Part, PartedRows, draw, hand
from thalweg.rows.threads import limit_threads, side_by_side

MERGED_AT_ONCE = 16  # results
FETCHED_AT_ONCE = 256  # results that are not merged
MOST_SAMPLED = 2**23  # entries
FEW_ENTRIES = 2**19  # of a sample that is fetched sooner than a few passes could reach it


@sizeof.register(Block)  # type: ignore[untyped-decorator]
def _size(block: Block) -> int:
    """Dask would take a block for a trifle, which it may move at will and need never spill."""
    return 8 * (block.X.entries + len(block))


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    """A lazy call. Its name has a stem, by which Dask learns how long such calls take."""
    name = f"thalweg{function.__name__.replace('_', '-')}-{os.urandom(12).hex()}"
    return dask.delayed(function, pure=False)(*arguments, dask_key_name=name)


def aligned(block: Block) -> Block:
    """An array that came by wire may start at any byte, and NumPy would round it differently."""
    if not isinstance(block.X, Dense):
        return block
    arrays = block.X.values, block.y, block.weight
    X, y, weight = (None if a is None else np.require(a, requirements="A") for a in arrays)
    return Block(Dense(X), y, weight)


def _apply(pickled: bytes, part: Part) -> Any:
    if isinstance(part, Block):
        part = aligned(part)
    with limit_threads(1):  # the worker's other threads have parts of their own
        return pickle.loads(pickled)(part)


def _runs(items: Sequence[Any], length: int) -> list[Sequence[Any]]:
    return [items[first : first + length] for first in range(0, len(items), length)]


def _merge(pickled: bytes, results: Sequence[Any]) -> Any:
    # A merge may work in place, and Dask may want the first result again.
    return reduce(pickle.loads(pickled), results[1:], deepcopy(results[0]))


def _join(pickled: bytes, parts: list[Part]) -> Part:
    return pickle.loads(pickled)(parts)


class ClusterRows(PartedRows):
    """Rows whose `parts` are lazy values. A `client`'s workers keep them from the first pass on;
    with none, Dask's threads in this process make them anew on every pass."""

    def __init__(
        self, parts: Sequence[Any], sizes: Sequence[int] | None, width: int, form: Form, client: Any
    ) -> None:
        self.parts, self.width, self.form, self.client = parts, width, form, client
        self.known_sizes, self.most_sampled = sizes, max(MOST_SAMPLED // max(width, 1), 10_000)

    def __reduce__(self) -> Any:
        raise TypeError("A function of a block must not close over the rows.")

    @cached_property
    def _kept(self) -> Sequence[Any]:
        return self.client.compute(list(self.parts)) if self.client else self.parts

    def _start(self, function: Callable[..., Any], *columns: Sequence[Any]) -> Sequence[Any]:
        """A call for each row of arguments. Futures take half the time of a graph to go round."""
        if self.client:
            # The last futures are let go only now. Dask sends at most one batch of messages in
            # 10 ms, so word of their release would have held these back.
            self._latest = calls = self.client.map(function, *columns, pure=False)
            return calls
        return [task(function, *arguments) for arguments in zip(*columns, strict=True)]

    def _fetch(self, calls: Sequence[Any]) -> Sequence[Any]:
        return self.client.gather(calls) if self.client else dask.compute(*calls)

    @cached_property
    def sizes(self) -> Sequence[int]:  # type: ignore[override]
        if self.known_sizes is not None:
            return self.known_sizes
        return self._fetch(self._start(len, self._kept))

    @cached_property
    def count(self) -> int:  # type: ignore[override]
        if not (count := sum(self.sizes)):
            raise InputError("X has 0 sample(s) while a minimum of 1 is required.")
        self.form = replace(self.form, large=count * self.width >= LARGE)
        return count

    def _calls(self, jobs: Sequence[tuple[int, Callable[[Part], Any]]]) -> Sequence[Any]:
        indices, functions = zip(*jobs, strict=True)
        pickled = {function: cloudpickle.dumps(function) for function in set(functions)}
        return self._start(
            _apply, [pickled[f] for f in functions], [self._kept[i] for i in indices]
        )

    def _each(self, jobs: Mapping[int, Callable[[Part], Any]]) -> Iterator[Any]:
        for some in _runs(list(jobs.items()), FETCHED_AT_ONCE):
            yield from self._fetch(self._calls(some))

    def _merged(self, function: Callable[[Part], Any], merge: Callable[[Any, Any], Any]) -> Any:
        results = self._calls([(i, function) for i in self._filled])
        while len(results) > MERGED_AT_ONCE:
            runs = _runs(results, MERGED_AT_ONCE)
            results = self._start(_merge, [cloudpickle.dumps(merge)] * len(runs), runs)
        return reduce(merge, self._fetch(results))

    def labels(self) -> Array:
        """Every classifier wants a glimpse next, so the two trips are made together."""
        self._kept, self.count  # noqa: B018  settled before there are two threads to ask
        with limit_threads(2):  # both only wait, so they need no cores
            return side_by_side(call, [super().labels, lambda: self.glimpse])[0]

    def sample_in_place(self, count: int) -> "ClusterRows | None":
        if not self.client or count * self.width <= FEW_ENTRIES:
            return None
        drawn = draw(self.sizes, count, seed=0)
        parts, sizes = self._start(getitem, self._kept, drawn), list(map(len, drawn))
        if len(parts) > MERGED_AT_ONCE:  # a pass pays for each part, however small
            length = -(-len(parts) // MERGED_AT_ONCE)
            runs, sizes = _runs(parts, length), list(map(sum, _runs(sizes, length)))
            parts = self._start(_join, [cloudpickle.dumps(self.form.join)] * len(runs), runs)
        some = ClusterRows(parts, sizes, self.width, self.form, self.client)
        some._kept, some.glimpse = parts, self.glimpse
        return some

    def _dealt(self, groups: list[range], turn: int) -> "ClusterRows":
        join = cloudpickle.dumps(self.form.join)
        parts = [
            task(_join, join, [task(hand, self._kept[i], j, len(group), (turn, i)) for i in group])
            for group in groups
            for j in range(len(group))
        ]
        return ClusterRows(parts, self._dealt_sizes(groups), self.width, self.form, self.client)

    def gather(self) -> Block:
        raise NotInMemoryError(
            "This model cannot be distributed: it needs all its rows in one place, and these are "
            "held by Dask. Choose another model, or fit this one without Dask."
        )


class LazyRows(ClusterRows):
    """The rows of a Dask array or frame, whose outputs are lazy and partitioned alike."""

    def map(self, function: Callable[[Block], Any], *, tile: int | None = None) -> Any:
        import dask.array as da

        example = function(Block(Dense(np.zeros((1, self.width)))))
        several = isinstance(example, tuple)
        nothing = tuple(each[:0] for each in example) if several else example[:0]
        pickled = cloudpickle.dumps(partial(_mapped, self.form, function, tile, nothing))
        pieces = [task(_apply, pickled, part) for part in vars(self).get("_kept", self.parts)]
        sizes = vars(self).get("sizes") or self.known_sizes or [np.nan] * len(pieces)

        def stacked(pieces: list[Any], like: Array) -> Any:
            name, rest = f"thalweg-map-{os.urandom(12).hex()}", like.shape[1:]
            layer = {(name, i, *[0] * len(rest)): piece.key for i, piece in enumerate(pieces)}
            graph = HighLevelGraph.from_collections(name, layer, dependencies=pieces)
            return da.Array(graph, name, (tuple(sizes), *((k,) for k in rest)), meta=like)

        if not several:
            return stacked(pieces, nothing)
        return tuple(
            stacked([task(getitem, piece, j) for piece in pieces], like)
            for j, like in enumerate(nothing)
        )


def _mapped(form: Form, function: Any, tile: int | None, nothing: Any, part: Part) -> Any:
    return form.mapped(function, tile, part) if len(part) else nothing
