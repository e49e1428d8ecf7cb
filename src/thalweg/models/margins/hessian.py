"""The Hessian of an `Objective`, H = Σᵢ weightᵢ·L″(zᵢ, yᵢ)·xᵢxᵢᵀ + diag(l2), and cheaper stand-ins.

Each method takes θ. `strategy` chooses among them, and `optimize.preconditioners` inverts them.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from thalweg.models.margins.design import touching
from thalweg.models.margins.objective import Objective
from thalweg.models.margins.rough import RoughGram
from thalweg.optimize.losses import Loss, softmax
from thalweg.optimize.preconditioners import ByClass, Deflated, Diagonal, Full, Pooled
from thalweg.rows import Array, Block, Dense, Matrix
from thalweg.rows.arrays import reciprocal
from thalweg.rows.moments import require_squarable

FEWEST_ROUGH = 2**21  # products in H that repay a float32 copy of the rows
ORDINARY = 100  # times the median column's squares
SLIGHT = 3e-3  # of the mean curvature
SOUND = 1e-5  # the least pivot of an H whose rounding to float32 does not matter


class Hessian:
    def __init__(self, objective: Objective) -> None:
        self.objective, rows = objective, objective.rows
        # A tile needs enough rows to outweigh the square of sums that it returns.
        self.tile = int(2 * len(objective.l2) ** 2 / max(rows.row_entries, 1))
        self.grams = max(math.comb(objective.classes, 2), 1)  # that make up H
        many = rows.count * rows.width * (rows.width - 8) * self.grams >= FEWEST_ROUGH
        whole = objective.whole if many else None
        self.may_be_rough = whole is not None and isinstance(whole.X, Dense)
        narrow = 2 * objective.classes > rows.width + 24 and not rows.on_device
        self.by_columns = narrow and isinstance(rows.glimpse.X, Dense)

    def __call__(self, theta: Array) -> Array:
        """H, for θ flattened."""
        H = self._matrix(theta, self.objective.design.gram)
        if not H.trace() < np.inf:
            require_squarable(H.diagonal().reshape(self.objective.shape))
        return H

    def _matrix(self, theta: Array, product: Callable[[Matrix, Array], Array]) -> Array:
        J = self.objective
        loss, k, width = J.loss, J.classes, len(J.l2)

        def gram(block: Block, z: Array) -> Array:
            return product(block.X, _curvature(loss, block, z))

        def grams_of_pairs(block: Block, Z: Array) -> tuple[Array, ...]:
            P = softmax(Z, block.X.xp)
            pairs = combinations(range(k), 2)
            return tuple(product(block.X, block.weighted(P[:, a] * P[:, b])) for a, b in pairs)

        if k:
            # A row's diag(p) − ppᵀ is the sum over pairs of p_a·p_b·(e_a − e_b)(e_a − e_b)ᵀ.
            H: Array = np.zeros((k, k, width, width))
            grams = J.fold(theta, grams_of_pairs, least=max(self.tile, 4096))
            for (a, b), G in zip(combinations(range(k), 2), grams, strict=True):
                H[a, b] = H[b, a] = -G
            H[range(k), range(k)] = -H.sum(axis=1)
            H = H.transpose(2, 0, 3, 1).reshape(width * k, width * k)
        else:
            H = J.fold(theta, gram, least=self.tile)
        H.flat[:: len(H) + 1] += J.l2.repeat(k) if k else J.l2
        return H

    @cached_property
    def _rough(self) -> RoughGram:
        J, d = self.objective, self.objective.rows.width
        assert J.whole is not None
        return RoughGram(J.whole.X.to_dense()[:, :d], J.design.unit, J.l2[:d])

    def full(self, theta: Array) -> Full:
        """All of H: summed in float32, where that is quicker and proves precise enough."""
        if self.may_be_rough:
            H = self._matrix(theta, lambda X, weight: self._rough(weight))
            if np.isfinite(H.trace()) and (found := self._factored(H)).is_sound(SOUND):
                return found
            self.may_be_rough = False
        return self._factored(self(theta))

    def _factored(self, H: Array) -> Full:
        if k := self.objective.classes:
            # Raising every class's score alike changes no probability, and no gradient asks for
            # it. Curvature in that direction spares H from being singular, and alters no step.
            shape = self.objective.shape
            j, stiffness = np.arange(shape[0]), H.diagonal().reshape(shape).mean(axis=1)
            H.reshape(shape * 2)[j, :, j, :] += stiffness[:, None, None] / k
        return Full(H)

    def may_exceed(self, gradient: Array, bound: float) -> bool:
        """Whether g·H⁻¹·g might exceed `bound`. H is at least diag(l2), so it is at most Σ g² / l2.

        That overstates a column far larger than most, such as a price among word counts, along
        which the rows surely curve J too. So such a column counts as if it were in their units.
        """
        J = self.objective
        terms = (gradient**2 * J.each(reciprocal(J.l2)))[:-1].T
        if terms.sum() > bound:
            mean, median = (size * reciprocal(J.l2[:-1]) for size in J.sizes)
            if mean.any():  # by the median, one wild row makes no column large
                usual = ORDINARY * np.median(mean[mean > 0])
                terms *= usual / np.maximum(median, usual)
        return bool(terms.sum() > bound)

    def is_held(self, gradient: Array, bound: float) -> bool:
        """The same for H itself, which a wild row can make stiff until that row's loss has quite
        vanished. Meanwhile the gradient is far beyond what ordinary rows would leave."""
        J = self.objective
        squares = gradient[:-1] ** 2
        if J.l2[:-1].all() and (squares.T / J.l2[:-1]).sum() <= bound:
            return False
        return bool((squares.T * reciprocal(J.l2[:-1] + J.ordinary)).sum() > bound)

    def pooled(self, theta: Array) -> Pooled:
        """A softmax's H, as if its classes were alike but for their means and their sizes."""
        J = self.objective
        design, loss = J.design, J.loss

        def sums(block: Block, Z: Array) -> tuple[Array, Array, Array]:
            X, D = block.X, _doubts(loss, block, Z)
            edges = design.unit * design.times(X, D)
            return design.gram(X, X.xp.sum(D, axis=1)), edges, X.xp.sum(D, axis=0)

        gram, edges, totals = J.fold(theta, sums, least=self.tile)
        require_squarable(gram.diagonal())
        return Pooled(gram, edges, totals, J.l2)

    def by_class(self, theta: Array) -> ByClass | Pooled:
        """A softmax's H, less its terms between classes. At θ = 0 all the classes are alike."""
        if not theta.any():
            return self.pooled(theta)
        J, by_columns = self.objective, self.by_columns
        design, loss, penalised = J.design, J.loss, J.l2[:-1].all()
        rough = self._rough if self.may_be_rough and not by_columns else None

        def grams(block: Block, Z: Array) -> Array:
            D = _doubts(loss, block, Z)
            if by_columns:
                return _grams_by_columns(design.with_unit(block.X).to_dense(), D)
            if penalised:  # then rows that hardly curve a class can be passed over
                D = D * (SLIGHT * block.X.xp.mean(D, axis=0) < D)
            if rough:
                return np.array([rough(weight) for weight in D.T])
            return block.X.xp.stack([design.gram(block.X, D[:, a]) for a in range(D.shape[1])])

        blocks = J.fold(theta, grams, least=self.tile)
        require_squarable(blocks.diagonal(axis1=1, axis2=2).T)
        blocks += np.diag(J.l2)
        return ByClass(blocks)

    def diagonal(self, theta: Array, stiffening: float = 1.0) -> Diagonal:
        """H, as if the columns were uncorrelated, and the penalty `stiffening` times as strong."""
        J = self.objective
        design, loss = J.design, J.loss

        def sums(block: Block, z: Array) -> tuple[Array, Array]:
            D = _curvature(loss, block, z)
            return design.times(block.X, D), design.times(block.X.squared(), D)

        first, second = J.fold(theta, sums)
        require_squarable(second)
        return Diagonal(design.unit * first, second[:-1], J.each(stiffening * J.l2), J.l1 is None)

    def deflated(self, theta: Array) -> Deflated:
        """The same, but for the few strongest correlations."""
        J = self.objective
        design, loss = J.design, J.loss

        def products(V: Array, block: Block, z: Array) -> Array:
            D = _curvature(loss, block, z)
            X, D = touching(block.X, block.X.xp.mean(D, axis=1) if D.ndim == 2 else D)
            return design.times(X, D[:, None] * design.scores(X, V))

        def times(V: Array) -> Array:
            return J.fold(theta, partial(products, V), least=256) + J.l2[:, None] * V

        return Deflated(self.diagonal(theta), times)


def _curvature(loss: Loss, block: Block, z: Array) -> Array:
    return block.weighted(loss.curvature(z, block.y, block.X.xp))


def _doubts(loss: Loss, block: Block, Z: Array) -> Array:
    """Each row's curvature in each class. What one class gains the others lose, and at θ = 0 this
    factor allows for that exactly."""
    return _curvature(loss, block, Z) * (Z.shape[1] / (Z.shape[1] - 1))


def _grams_by_columns(X: Array, D: Array) -> Array:
    """XᵀDX for each column of D. If those are many, a product for each column of X is quicker."""
    columns, grams = np.ascontiguousarray(X.T), np.empty((D.shape[1], X.shape[1], X.shape[1]))
    for j, x in enumerate(columns):
        grams[:, j, j:] = grams[:, j:, j] = D.T.dot((columns[j:] * x).T)
    return grams
