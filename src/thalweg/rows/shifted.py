"""Dense rows less an origin that moves only a few of their columns, such as a year's."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from thalweg.rows.arrays import Array
from thalweg.rows.coded import Coded
from thalweg.rows.dense import MIDDLING, Deferred, Dense
from thalweg.rows.matrix import Matrix

FEW = 1 / 12  # of the columns


def less(X: Matrix, origin: Array) -> Matrix:
    """X − origin, for a product or two. It spares a copy of X where it can."""
    if isinstance(X, Coded) and not origin[(d := X.numbers.shape[1]) :].any():
        return Coded(cast(Dense, less(X.numbers, origin[:d])), X.codes, X.levels, X.words)
    few = np.count_nonzero(origin) <= FEW * len(origin)
    if few and type(X) is Dense and X.xp is np and X.entries >= MIDDLING:
        return Shifted(X, origin)
    return X.minus(origin)


class Shifted(Deferred):
    """The moved columns are copied and shifted apart. The rest take part as they are."""

    def __init__(self, X: Dense, origin: Array) -> None:
        self.given, self.by, self.shape, self.large = X, origin, X.shape, X.large
        self.moved = np.flatnonzero(origin)
        self.apart = Dense(X.values[:, self.moved] - origin[self.moved], large=False)

    def _copied(self) -> Array:
        return self.given.minus(self.by).values

    def __getitem__(self, rows: slice | Array) -> "Shifted":
        return Shifted(self.given[rows], self.by)

    def for_products(self, vectors: int) -> "Shifted":
        ready = self.given.for_products(vectors)
        return self if ready.values is self.given.values else Shifted(ready, self.by)

    def __matmul__(self, v: Array) -> Array:
        z = self.given @ self._unmoved(v)
        z += self.apart @ v[self.moved]
        return z

    def times_apart(self, V: Array) -> Array:
        Z = self.given.times_apart(self._unmoved(V))
        Z += self.apart.times_apart(V[self.moved])
        return Z

    def _unmoved(self, v: Array) -> Array:
        v = v.copy()
        v[self.moved] = 0
        return v

    def tdot(self, v: Array) -> Array:
        sums = self.given.tdot(v)
        sums[self.moved] = self.apart.tdot(v)
        return sums

    def gram(
        self, weight: Array = None, origin: Array = None, extra: Sequence[Array] = ()
    ) -> Array:
        if origin is None:
            return self.given.gram(weight, self.by, extra)
        return super().gram(weight, origin, extra)
