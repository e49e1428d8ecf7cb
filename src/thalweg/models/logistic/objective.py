"""The penalised objective of a linear model, for any loss, as sums over rows.

    J(θ) = Σᵢ weightᵢ·L(zᵢ, yᵢ) + ½ Σⱼ l2ⱼ·θⱼ² + Σⱼ l1ⱼ·|θⱼ|,    zᵢ = (xᵢ − origin)·w + unit·b

θ stacks w on b. It is (d + 1,), or (d + 1, k) for a softmax over k classes.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from typing import Any, cast

import numpy as np

from thalweg.models.logistic.design import FEW_CLASSES, Design, at_hand
from thalweg.models.logistic.rough import RoughGram
from thalweg.optimize.line_search import Point
from thalweg.optimize.losses import Loss, softmax
from thalweg.optimize.preconditioners import Deflated, Diagonal, Full, Kronecker
from thalweg.rows import Array, Block, Dense, Matrix, MemoryRows, Rows
from thalweg.rows.arrays import as_float, one_hot
from thalweg.rows.base import add, tile_rows
from thalweg.rows.moments import require_squarable
from thalweg.rows.threads import even_share

FEW_ENTRIES = 2**21
FEWEST_ROUGH = 2**21  # products in a Hessian
SOUND = 1e-5  # the least pivot of a Hessian whose rounding to float32 does not matter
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

    def sample(self, count: int) -> "Objective | None":
        """An estimate of J from `count` rows, unless these have no weight."""
        rows, total = self.rows, self.rows.total_weight
        some = rows.sample_in_place(count) or MemoryRows(rows.sample(count), finite=True)
        if not some.total_weight:
            return None
        factor = total / some.total_weight
        some = some.retarget(lambda y, w: (y, factor * (np.ones(len(y)) if w is None else w)))
        some.total_weight = total  # which spares a pass
        return replace(self, rows=some)

    @property
    def is_small(self) -> bool:
        """Whether the rows fit the processor's last cache, with a prepared copy."""
        return (self.rows.row_entries + self.classes) * self.rows.count <= FEW_ENTRIES

    @cached_property
    def tile(self) -> int:
        """The rows of a tile, whose scores must fit the cache too."""
        rows = self.rows
        if rows.on_device:
            return 2**18 // (rows.width + 4 * self.classes) + 1
        most = max(TILE_SCORES // max(self.classes, 4), rows.width)
        # Threads must take turns at each of the loss's many calls. So few rows are not shared out
        # at all, and more make tiles of twice the usual size.
        if self.is_small and rows.count <= most:
            return rows.count
        return even_share(rows.count, min(most, 2 * tile_rows(rows.glimpse)))

    @cached_property
    def _gram_tile(self) -> int:
        """Enough rows to outweigh the square of sums that they return."""
        return int(2 * len(self.l2) ** 2 / max(self.rows.row_entries, 1))

    @cached_property
    def _whole(self) -> Block | None:
        """Rows that make a single tile are prepared once, which halves the time of a small fit."""
        if at_hand(self.rows) and self.tile >= self.rows.count:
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
        if self._whole is not None:
            return statistic(self._whole, design.scores(self._whole.X, theta))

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
        design, loss = self.design, self.loss

        def sums(block: Block, z: Array) -> tuple[Array, Array]:
            xp = block.X.xp
            value, slope = map(block.weighted, loss.value_and_slope(z, block.y, xp))
            return xp.sum(value), design.times(block.X, slope)

        value, gradient = self.fold(theta, sums)
        shrinkage = self.each(self.l2) * theta
        return Point(
            theta, float(value) + float(np.vdot(theta, shrinkage)) / 2, gradient + shrinkage
        )

    def hessian(self, theta: Array) -> Array:
        """∂²J/∂θ², for θ flattened."""
        H = self._hessian(theta, self.design.gram)
        require_squarable(H.diagonal().reshape(self.shape))
        return H

    def _hessian(self, theta: Array, product: Callable[[Matrix, Array], Array]) -> Array:
        loss, k, width = self.loss, self.classes, len(self.l2)

        def gram(block: Block, z: Array) -> Array:
            return product(block.X, _curvature(loss, block, z))

        def grams_of_pairs(block: Block, Z: Array) -> tuple[Array, ...]:
            P = softmax(Z, block.X.xp)
            pairs = combinations(range(k), 2)
            return tuple(product(block.X, block.weighted(P[:, a] * P[:, b])) for a, b in pairs)

        if k:
            # A row's diag(p) − ppᵀ is the sum over pairs of p_a·p_b·(e_a − e_b)(e_a − e_b)ᵀ.
            H: Array = np.zeros((k, k, width, width))
            grams = self.fold(theta, grams_of_pairs, least=max(self._gram_tile, 4096))
            for (a, b), G in zip(combinations(range(k), 2), grams, strict=True):
                H[a, b] = H[b, a] = -G
            H[range(k), range(k)] = -H.sum(axis=1)
            H = H.transpose(2, 0, 3, 1).reshape(width * k, width * k)
        else:
            H = self.fold(theta, gram, least=self._gram_tile)
        H.flat[:: len(H) + 1] += self.l2.repeat(k) if k else self.l2
        return H

    @property
    def may_be_rough(self) -> bool:
        """Whether these are dense rows in one tile, with products enough to repay a copy."""
        n, d, whole = self.rows.count, self.rows.width, self._whole
        products = n * d * (d - 8) * max(math.comb(self.classes, 2), 1)
        return products >= FEWEST_ROUGH and whole is not None and isinstance(whole.X, Dense)

    @cached_property
    def _rough(self) -> RoughGram:
        X, d = cast(Block, self._whole).X, self.rows.width
        return RoughGram(X.to_dense()[:, :d], self.design.unit, self.l2[:d])

    def full(self, theta: Array) -> Full:
        """The Hessian, factored: in float32 where that is quicker and precise enough."""
        if self.may_be_rough:
            H = self._hessian(theta, lambda X, weight: self._rough(weight))
            if np.isfinite(H.trace()) and (found := self._factored(H)).is_sound(SOUND):
                return found
        return self._factored(self.hessian(theta))

    def _factored(self, H: Array) -> Full:
        if k := self.classes:
            # Raising every class's score alike changes no probability, and no gradient asks for
            # it. Curvature in that direction spares H from being singular, and alters no step.
            j, stiffness = np.arange(len(self.l2)), H.diagonal().reshape(self.shape).mean(axis=1)
            H.reshape(self.shape * 2)[j, :, j, :] += stiffness[:, None, None] / k
        return Full(H)

    def kronecker(self, theta: Array) -> Kronecker:
        design = self.design

        def factors(block: Block, Z: Array) -> tuple[Array, Array]:
            xp = block.X.xp
            P = softmax(Z, xp)
            doubt = block.weighted(xp.sum(P * (1 - P), axis=1))
            return design.gram(block.X, doubt), P.T @ block.weighted(P)

        columns, together = self.fold(theta, factors, least=self._gram_tile)
        require_squarable(columns.diagonal())
        np.fill_diagonal(together, 0)
        classes = np.diag(together.sum(axis=1)) - together
        return Kronecker(columns, classes / (classes.trace() or 1), self.l2)

    def diagonal(self, theta: Array) -> Diagonal:
        design, loss = self.design, self.loss

        def sums(block: Block, z: Array) -> tuple[Array, Array]:
            D = _curvature(loss, block, z)
            return design.times(block.X, D), design.times(block.X.squared(), D)

        first, second = self.fold(theta, sums)
        require_squarable(second)
        return Diagonal(design.unit * first, second[:-1], self.each(self.l2), self.l1 is None)

    def deflated(self, theta: Array) -> Deflated:
        design, loss = self.design, self.loss

        def products(V: Array, block: Block, z: Array) -> Array:
            D = _curvature(loss, block, z)
            D = block.X.xp.mean(D, axis=1) if D.ndim == 2 else D
            return design.times(block.X, D[:, None] * design.scores(block.X, V))

        def times(V: Array) -> Array:
            return self.fold(theta, partial(products, V), least=256) + self.l2[:, None] * V

        return Deflated(self.diagonal(theta), times)


def _prepared(design: Design, classes: int, block: Block) -> Block:
    """The block with its features shifted, and for a softmax its classes one-hot."""
    X, y = design.features(block), block.y
    if classes:
        by_class = X.xp is np and (classes <= FEW_CLASSES or isinstance(X, Dense))  # as scores are
        y = as_float(np.arange(classes)[:, None] == y).T if by_class else one_hot(y, classes)
    return Block(X, y, block.weight)


def _curvature(loss: Loss, block: Block, z: Array) -> Array:
    return block.weighted(loss.curvature(z, block.y, block.X.xp))
