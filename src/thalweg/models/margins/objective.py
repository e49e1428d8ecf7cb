"""The penalised objective of a linear model, for any loss, as sums over rows.

    J(θ) = Σᵢ weightᵢ·L(zᵢ, yᵢ) + ½ Σⱼ l2ⱼ·θⱼ² + Σⱼ l1ⱼ·|θⱼ|,    zᵢ = (xᵢ − origin)·w + unit·b

θ stacks w on b. It is (d + 1,), or (d + 1, k) for a softmax over k classes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from thalweg.models.margins.design import Design
from thalweg.optimize.line_search import Point
from thalweg.optimize.losses import LOG, Loss
from thalweg.rows import Array, Block, Dense, Rows, Sparse, rows_of
from thalweg.rows.arrays import as_float, one_hot, with_quick_exp
from thalweg.rows.base import add, most_in_a_tile, tile_rows
from thalweg.rows.matrix import MOST_APART
from thalweg.rows.narrowing import only
from thalweg.rows.threads import even_share

FEW_ENTRIES = 2**21  # so few fit the processor's last cache
MANY_CLASSES = 16  # from which the loss is quicker by their indices than by one-hot columns
TILE_SCORES = 128_000  # and a quarter as many rows: beyond that, temporaries cost page faults


@dataclass(frozen=True, eq=False)
class Objective:
    """J over some rows. With `classes`, y is the index of a class, and the loss a softmax's."""

    rows: Rows
    design: Design
    loss: Loss
    l2: Array  # (d + 1,)
    l1: Array = None  # (d + 1,), if there is any
    classes: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.l2), self.classes) if self.classes else (len(self.l2),)

    @property
    def at_zero(self) -> float:
        """J(0), when every row has the same loss."""
        first_class = np.eye(1, self.classes or 1)
        return self.rows.total_weight * self.loss.value(0 * first_class, first_class, np).item()

    def each(self, penalty: Array) -> Array:
        """A number for each column, shaped to multiply θ."""
        return penalty[:, None] if self.classes else penalty

    @cached_property
    def sizes(self) -> tuple[Array, Array]:
        """The mean and the median of each column's squares in a glimpse."""
        squares = self.rows.glimpse.X.minus(self.design.origin).squared()
        return squares.tdot(squares.ones()) / squares.shape[0], squares.median()

    @cached_property
    def ordinary(self) -> Array:
        """A small part of the curvature that a column has from rows that are not wild."""
        mean, median = self.sizes
        return (
            self.rows.total_weight * np.where(median > 0, np.minimum(mean, 10 * median), mean) / 100
        )

    def sample(self, count: int) -> "Objective | None":
        """An estimate of J from `count` rows, unless these have no weight."""
        rows, total = self.rows, self.rows.total_weight
        some = rows.sample_in_place(count) or rows_of(rows.sample(count))
        if not some.total_weight:
            return None
        factor = total / some.total_weight
        some = some.retarget(lambda y, w: (y, factor * (np.ones(len(y)) if w is None else w)))
        some.total_weight = total  # which spares a pass
        return replace(self, rows=some)

    def restricted(self, columns: Array) -> "Objective":
        """J with every other column's coefficients at zero, on a copy of these `columns`."""
        block, kept = self.rows.gather(), np.append(columns, -1)
        rows = rows_of(Block(only(block.X, columns), block.y, block.weight))
        design = Design.about(self.design.origin[columns], rows, self.design.unit)
        l1 = None if self.l1 is None else self.l1[kept]
        return replace(self, rows=rows, design=design, l2=self.l2[kept], l1=l1)

    @property
    def is_small(self) -> bool:
        """Whether the rows fit the processor's last cache, with a prepared copy."""
        return (self.rows.row_entries + self.classes) * self.rows.count <= FEW_ENTRIES

    @property
    def exponentials(self) -> int:
        """How many exponentials and logarithms two evaluations take. No fit makes do with fewer."""
        each_row = 2 if self.loss is LOG else self.classes  # and none for a hinge
        return 2 * self.rows.count * each_row

    @cached_property
    def tile(self) -> int:
        """The rows of a tile, whose scores must fit the cache too."""
        rows = self.rows
        if rows.on_device:
            return 2**18 // (rows.width + 4 * self.classes) + 1
        most = max(TILE_SCORES // max(self.classes, 4), rows.width)
        if isinstance(rows.glimpse.X, Sparse):
            most = min(most, most_in_a_tile(rows))
        # Threads must take turns at each of the loss's many calls. So few rows are not shared out
        # at all, and more make tiles of twice the usual size.
        if self.is_small and rows.count <= most:
            return rows.count
        return even_share(rows.count, min(most, 2 * tile_rows(rows.glimpse)))

    @cached_property
    def whole(self) -> Block | None:
        """Rows that make a single tile are prepared once, which halves the time of a small fit."""
        if self.rows.at_hand and self.tile >= self.rows.count:
            return _prepared(self.design, self.classes, self.rows.gather())
        return None

    def fold(
        self,
        theta: Array,
        statistic: Callable[[Block, Array], Any],
        merge: Callable[[Any, Any], Any] = add,
        least: int = 0,
    ) -> Any:
        """Merge `statistic(block, z)` over blocks of shifted features, of `least` rows or more."""
        design, k = self.design, self.classes
        if self.whole is not None:
            return statistic(self.whole, design.scores(self.whole.X, theta))

        keeps = self.is_small

        def scored(block: Block) -> Any:
            if (ready := block.memo.get(design)) is None:
                ready = _prepared(design, k, block)
            if keeps:
                block.memo[design] = ready
            return statistic(ready, design.scores(ready.X, theta))

        return self.rows.fold(scored, merge, tile=max(self.tile, least))

    def __call__(self, theta: Array) -> Point:
        """J without its l1 term, and the gradient of that."""
        design, loss, count = self.design, self.loss, self.exponentials

        def sums(block: Block, z: Array) -> tuple[Array, Array]:
            xp = with_quick_exp(block.X.xp, count)
            value, slope = map(block.weighted, loss.value_and_slope(z, block.y, xp))
            return xp.sum(value), design.times(block.X, slope)

        value, gradient = self.fold(theta, sums)
        shrinkage = self.each(self.l2) * theta
        return Point(
            theta, float(value) + float(np.vdot(theta, shrinkage)) / 2, gradient + shrinkage
        )


def _prepared(design: Design, classes: int, block: Block) -> Block:
    """The block with its features shifted, and for a softmax a few classes one-hot."""
    X, y = design.features(block).for_products(classes or 1), block.y
    if classes and (classes < MANY_CLASSES or X.xp is not np):
        # Laid out as the scores are.
        by_class = X.xp is np and (classes <= MOST_APART or isinstance(X, Dense))
        y = as_float(np.arange(classes)[:, None] == y).T if by_class else one_hot(y, classes)
    return Block(X, y, block.weight)
