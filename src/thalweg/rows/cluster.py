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
from operator import getitem
from typing import Any

import cloudpickle
import dask
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from thalweg.errors import InputError
from thalweg.rows.arrays import Array
from thalweg.rows.block import Block
from thalweg.rows.dense import LARGE, Dense
from thalweg.rows.parts import Form, Part, PartedRows, hand
from thalweg.rows.threads import limit_threads

MERGED_AT_ONCE = 16  # results
FETCHED_AT_ONCE = 64  # results that are not merged
MOST_SAMPLED = 2**24  # entries


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    """A lazy call. Its name has a stem, by which Dask learns how long such calls take."""
    name = f"thalweg{function.__name__.replace('_', '-')}-{os.urandom(12).hex()}"
    return dask.delayed(function, pure=False)(*arguments, dask_key_name=name)


def _apply(pickled: bytes, part: Part) -> Any:
    if isinstance(part, Block) and isinstance(part.X, Dense):
        # An array that came by wire may start at any byte, and NumPy would round it differently.
        X, y, weight = (
            None if a is None else np.require(a, requirements="A")
            for a in (part.X.values, part.y, part.weight)
        )
        part = Block(Dense(X), y, weight)
    with limit_threads(1):  # the worker's other threads have parts of their own
        return pickle.loads(pickled)(part)


def _merge(pickled: bytes, first: Any, *rest: Any) -> Any:
    # A merge may work in place, and Dask may want `first` again.
    return reduce(pickle.loads(pickled), rest, deepcopy(first))


def _join(pickled: bytes, *hands: Part) -> Part:
    return pickle.loads(pickled)(list(hands))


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
        return self.client.persist(list(self.parts)) if self.client else self.parts

    def _compute(self, tasks: Sequence[Any]) -> Sequence[Any]:
        return dask.compute(*tasks, scheduler=self.client, optimize_graph=not self.client)

    @cached_property
    def sizes(self) -> Sequence[int]:  # type: ignore[override]
        if self.known_sizes is not None:
            return self.known_sizes
        return self._compute([task(len, part) for part in self._kept])

    @cached_property
    def count(self) -> int:  # type: ignore[override]
        if not (count := sum(self.sizes)):
            raise InputError("X has 0 sample(s) while a minimum of 1 is required.")
        self.form = replace(self.form, large=count * self.width >= LARGE)
        return count

    def _calls(self, jobs: Mapping[int, Callable[[Part], Any]]) -> list[Any]:
        pickled = {function: cloudpickle.dumps(function) for function in set(jobs.values())}
        return [task(_apply, pickled[function], self._kept[i]) for i, function in jobs.items()]

    def _each(self, jobs: Mapping[int, Callable[[Part], Any]]) -> Iterator[Any]:
        calls = self._calls(jobs)
        for first in range(0, len(calls), FETCHED_AT_ONCE):
            yield from self._compute(calls[first : first + FETCHED_AT_ONCE])

    def _merged(self, function: Callable[[Part], Any], merge: Callable[[Any, Any], Any]) -> Any:
        results, pickled = self._calls(dict.fromkeys(self._filled, function)), None
        while len(results) > MERGED_AT_ONCE:
            pickled = pickled or cloudpickle.dumps(merge)
            firsts = range(0, len(results), MERGED_AT_ONCE)
            results = [task(_merge, pickled, *results[i : i + MERGED_AT_ONCE]) for i in firsts]
        return reduce(merge, self._compute(results))

    def _dealt(self, groups: list[range], turn: int) -> "ClusterRows":
        join = cloudpickle.dumps(self.form.join)
        parts = [
            task(_join, join, *(task(hand, self._kept[i], j, len(group), (turn, i)) for i in group))
            for group in groups
            for j in range(len(group))
        ]
        return ClusterRows(parts, self._dealt_sizes(groups), self.width, self.form, self.client)

    def gather(self) -> Block:
        raise InputError(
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
