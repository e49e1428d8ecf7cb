"""Where a network's examples come from, and how well it does on them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.models.neural.inputs import Examples, Preparation, features
from thalweg.models.neural.network import LOSSES, forward, total, unflatten
from thalweg.models.neural.steps import Design
from thalweg.rows import Array, Block, Dense, Rows
from thalweg.rows.arrays import namespace, to_host
from thalweg.rows.base import add, tile_rows
from thalweg.rows.threads import in_order

MOST_HELD = 2**28  # entries of X; a float32 copy of more would pass 1 GB
TILE = 1024  # rows whose activations fit the cache


@dataclass
class Source:
    """Examples to visit: those that `index` lists, or else those of `rows`, block by block."""

    rows: Rows
    prepare: Preparation
    examples: Examples | None = None
    index: Array = None

    @classmethod
    def of(cls, rows: Rows, prepare: Preparation) -> "Source":
        """Rows are prepared once if they can be held, and otherwise on every pass."""
        if rows.count * rows.row_entries > MOST_HELD or not rows.copyable:
            return cls(rows, prepare)
        try:
            block = rows.gather()
        except InputError:  # they live elsewhere; any other fault will show on the first pass
            return cls(rows, prepare)
        X, inputs = None, prepare.inputs
        if inputs and isinstance(block.X, Dense):  # tile by tile, to make no float64 copy
            X = rows.map(lambda tile: features(tile.X, inputs))
        return cls(rows, prepare, prepare(block, X), np.arange(rows.count))

    def split(
        self, share: float, by_class: bool, rng: np.random.Generator
    ) -> tuple["Source", "Source"]:
        """The rows to learn from, and a `share` (of each class) to validate on."""
        assert self.examples is not None
        y, weight = to_host((self.examples.y[:, 0], self.examples.weight[:, 0]))
        order = rng.permutation(np.flatnonzero(weight))
        groups = y[order] if by_class else np.zeros(len(order))
        ranking = np.argsort(groups, kind="stable")
        order, groups = order[ranking], groups[ranking]
        first, last = np.searchsorted(groups, groups), np.searchsorted(groups, groups, "right")
        quota = np.minimum(np.rint(share * (last - first)), last - first - 1)
        held = np.zeros(self.count, bool)
        held[order] = np.arange(len(order)) - first < quota
        return replace(self, index=self.index[~held]), replace(self, index=self.index[held])

    @property
    def count(self) -> int:
        return self.rows.count if self.examples is None else len(self.index)

    def scan(
        self,
        step: Callable[[Any, Examples, Array], Any],
        state: Any,
        batch: int,
        shuffle: np.random.Generator | None,
    ) -> Any:
        """Carry `state` through `step(state, examples, order)`, which takes whole batches."""
        if self.examples is not None:
            order = shuffle.permutation(self.index) if shuffle else self.index
            return step(state, self.examples, order)
        prepare, tile = self.prepare, math.ceil(4 * tile_rows(self.rows.glimpse) / batch) * batch

        def through(state: Any, block: Block) -> Any:
            return step(state, prepare(block), np.arange(len(block)))

        return self.rows.scan(through, state, shuffle=shuffle, tile=tile)

    def fold(self, statistic: Callable[[Examples], Any]) -> Any:
        if self.examples is None:
            prepare = self.prepare
            return self.rows.fold(lambda block: statistic(prepare(block)), tile=TILE)
        examples, index, tile = self.examples, self.index, TILE * (64 if self.rows.on_device else 1)

        def of_tile(start: int) -> Any:
            return statistic(examples[index[start : start + tile]])

        return reduce(add, in_order(of_tile, range(0, self.count, tile)))


def assess(design: Design, parameters: Array, source: Source) -> tuple[float, float]:
    """The mean loss, and the accuracy or R²."""

    def sums(some: Examples) -> tuple[Array, ...]:
        xp, y, weight = namespace(some.y), some.y, some.weight
        layers = unflatten(some.beside(parameters), design.sizes, xp)
        z, _, _ = forward(layers, some.X, design.activation, xp)
        Y = design.targets(y, some.beside(design.classes), xp)
        if design.output == "identity":
            terms = [(z - y) ** 2, y, y**2]
        elif design.output == "softmax":
            terms = [xp.astype(xp.argmax(z, axis=1, keepdims=True), y.dtype) == y]
        else:
            terms = [xp.all((z > 0) == (y > 0), axis=1, keepdims=True)]
        weighted = (xp.sum(weight * xp.astype(t, xp.float64), axis=0) for t in [*terms, weight > 0])
        cost = float(total(LOSSES[design.output].value(z, Y, xp), weight, xp))
        return cost, *map(to_host, weighted)

    cost, *terms, weight = source.fold(sums)
    if not weight[0]:
        raise InputError("The validation rows all have a weight of zero.")
    means = [term / weight for term in terms]
    if design.output == "identity":
        variance = means[2] - means[1] ** 2
        means[0] = 1 - means[0] / np.where(variance > 0, variance, 1)
    return cost / float(weight[0]), float(means[0].mean())
