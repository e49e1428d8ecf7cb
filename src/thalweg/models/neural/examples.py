"""A network's examples: rows that are scaled and in float32, either held in memory or streamed."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Self

import numpy as np

from thalweg.errors import InputError, NotInMemoryError
from thalweg.models.neural.network import LOSSES, Network, total
from thalweg.models.neural.scaling import DenseAndSparse, Scaling, features
from thalweg.rows import Array, Block, Dense, MemoryRows, Rows
from thalweg.rows.arrays import beside, namespace, take_rows, to_host
from thalweg.rows.base import add, tile_rows
from thalweg.rows.threads import in_order

MOST_HELD = 2**28  # entries of X; a float32 copy of more would pass 1 GB
TILE = 1024  # rows whose activations fit the cache


@dataclass(frozen=True, eq=False)
class Examples:
    X: Any  # (n, d), from `features`
    y: Array  # (n, outputs), or (n, 1) for the index of a class
    weight: Array  # (n, 1)

    def __len__(self) -> int:
        return self.y.shape[0]

    def each(self, take: Callable[[Any], Any], xp: Any = np) -> "Examples":
        """These examples with `take` applied to each of their arrays."""
        X, both = self.X, isinstance(self.X, DenseAndSparse)
        X = DenseAndSparse(take(X.dense), take(X.sparse), xp) if both else take(X)
        return Examples(X, take(self.y), take(self.weight))

    def __getitem__(self, rows: slice | Array) -> "Examples":
        return self.each(lambda A: A[rows] if hasattr(A, "indptr") else take_rows(A, rows))


Step = Callable[[Any, Examples, Array], Any]  # (state, examples, the order to visit them) → state


@dataclass
class Held:
    """Those of the `examples` that `index` lists."""

    rows: Rows
    examples: Examples
    index: Array

    @property
    def count(self) -> int:
        return len(self.index)

    def scan(self, step: Step, state: Any, batch: int, shuffle: np.random.Generator | None) -> Any:
        order = shuffle.permutation(self.index) if shuffle else self.index
        return step(state, self.examples, order)

    def fold(self, statistic: Callable[[Examples], Any]) -> Any:
        tile = TILE * (64 if self.rows.on_device else 1)
        tiles = [self.index[start : start + tile] for start in range(0, self.count, tile)]
        return reduce(add, in_order(lambda some: statistic(self.examples[some]), tiles))

    def split(self, share: float, by_class: bool, rng: np.random.Generator) -> tuple[Self, Self]:
        """Those to learn from, and a `share` (of each class) to validate on."""
        y, weight = to_host((self.examples.y[:, 0], self.examples.weight[:, 0]))
        order, held = rng.permutation(np.flatnonzero(weight)), np.zeros(self.count, bool)
        if by_class:
            order = order[np.argsort(y[order], kind="stable")]
        for group in np.split(order, np.flatnonzero(np.diff(y[order])) + 1 if by_class else 1):
            held[group[: min(round(share * len(group)), len(group) - 1)]] = True  # one must stay
        return replace(self, index=self.index[~held]), replace(self, index=self.index[held])


@dataclass
class Streamed:
    """Examples that are prepared anew on every pass, a block at a time."""

    rows: Rows
    prepare: Callable[[Block], tuple[Any, Array, Array]]

    @property
    def count(self) -> int:
        return self.rows.count

    def scan(self, step: Step, state: Any, batch: int, shuffle: np.random.Generator | None) -> Any:
        prepare, batches = self.prepare, math.ceil(4 * tile_rows(self.rows.glimpse) / batch)

        def through(state: Any, block: Block) -> Any:
            return step(state, Examples(*prepare(block)), np.arange(len(block)))

        return self.rows.scan(through, state, shuffle=shuffle, tile=batches * batch)

    def fold(self, statistic: Callable[[Examples], Any]) -> Any:
        prepare = self.prepare
        return self.rows.fold(lambda block: statistic(Examples(*prepare(block))), tile=TILE)


Source = Held | Streamed


def _prepared(inputs: Scaling | None, target: Scaling | None, block: Block) -> tuple[Any, Any, Any]:
    weight = block.X.xp.astype(block.weights()[:, None], block.X.xp.float32)
    return features(block.X, inputs), features(Dense(block.Y), target), weight


def source_of(rows: Rows, inputs: Scaling | None, target: Scaling | None) -> Source:
    prepare = partial(_prepared, inputs, target)
    if rows.count * rows.row_entries > MOST_HELD or not rows.copyable:
        return Streamed(rows, prepare)
    by_tiles = inputs and isinstance(rows.glimpse.X, Dense)  # with no float64 copy of the whole
    try:
        block = rows.block if by_tiles and isinstance(rows, MemoryRows) else rows.gather()
    except NotInMemoryError:
        return Streamed(rows, prepare)
    examples = Examples(*(rows.map(prepare) if by_tiles else prepare(block)))
    return Held(rows, examples, np.arange(rows.count))


def assess(network: Network, w: Array, source: Source) -> tuple[float, float]:
    """The mean loss of the parameters w, and their R² or accuracy."""

    def sums(some: Examples) -> tuple[Array, ...]:
        xp, y, weight = namespace(some.y), some.y, some.weight
        z, _, _ = network.forward(beside(y, w), some.X, xp)
        Y = network.targets(y, beside(y, network.classes), xp)
        if network.output == "identity":
            terms = [(z - y) ** 2, y, y**2]
        elif network.output == "softmax":
            terms = [xp.astype(xp.argmax(z, axis=1, keepdims=True), y.dtype) == y]
        else:
            terms = [xp.all((z > 0) == (y > 0), axis=1, keepdims=True)]
        weighted = (xp.sum(weight * xp.astype(t, xp.float64), axis=0) for t in [weight > 0, *terms])
        cost = total(LOSSES[network.output].value(z, Y, xp), weight, xp)
        return float(cost), *map(to_host, weighted)

    cost, [weight], *terms = source.fold(sums)
    if not weight:
        raise InputError("The validation rows all have a weight of zero.")
    score = terms[0] / weight
    if network.output == "identity":  # so far it is the mean squared error
        variance = terms[2] / weight - (terms[1] / weight) ** 2
        score = 1 - score / np.where(variance > 0, variance, 1)
    return cost / float(weight), float(score.mean())
