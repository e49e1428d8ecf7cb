"""Approximations of a linear model's Hessian H, from exact to crude. Each applies its H⁻¹.

All of them follow the units of the columns, so the steps that they give do not depend on those.
"""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from thalweg.optimize.inverse import damped, inverse_root, whitening
from thalweg.rows import Array, Dense
from thalweg.rows.arrays import reciprocal
from thalweg.rows.halves import LONG
from thalweg.rows.threads import scipy_linalg, side_by_side

DAMPING = 1e-13  # of a unit diagonal: what dependent columns have instead of curvature
RANK = 24  # directions that `Deflated` takes apart
LARGEST_SMALL = 100  # unknowns; so few are solved by NumPy sooner than SciPy can be loaded
FEW_SOLVES = 2  # which cost less than an inverse


class Preconditioner(Protocol):
    def solve(self, gradient: Array) -> Array:
        """H⁻¹·gradient, in the shape of the gradient."""


def _equilibrated(H: Array, damping: float = DAMPING) -> tuple[Array, float]:
    """Scale H, in place, to a diagonal of ones, or zeros where it is flat. Returns what each row
    and column was multiplied by, and the damping that suits H."""
    diagonal = H.diagonal()
    scale = (diagonal + (diagonal <= 0.0)) ** -0.5
    H *= scale
    H *= scale[:, None]
    return scale, damping * len(H) ** 0.5


class _Small:
    """A matrix A, which is solved afresh until its inverse would repay the making."""

    def __init__(self, A: Array, damping: float) -> None:
        A.flat[:: len(A) + 1] += damping
        self.A, self.damping, self.solves = A, damping, 0
        self.R: Array = None

    def root(self) -> Array:
        if self.R is None:
            self.R, self.damping = damped(inverse_root, self.A.copy(), DAMPING)
        return self.R

    def pivots(self) -> Array:
        return 1 / self.root().diagonal()

    def solve(self, g: Array) -> Array:
        self.solves += 1
        if self.R is None and self.solves <= FEW_SOLVES:
            return np.linalg.solve(self.A, g)
        return self.root() @ (g @ self.root())


class _Cholesky:
    """A matrix A = LLᵀ."""

    def __init__(self, A: Array, damping: float) -> None:
        self.linalg = scipy_linalg()
        cholesky = partial(self.linalg.cho_factor, lower=True, check_finite=False)
        (self.L, _), self.damping = damped(cholesky, A.T, damping)

    def root(self) -> Array:
        return np.tril(self.linalg.lapack.dtrtri(self.L, lower=1)[0]).T

    def pivots(self) -> Array:
        return self.L.diagonal()

    def solve(self, g: Array) -> Array:
        substitute = partial(self.linalg.blas.dtrsv, self.L, lower=1)
        return substitute(substitute(g), trans=1)


class Full:
    """H itself, which is overwritten."""

    def __init__(self, H: Array, damping: float = DAMPING) -> None:
        small = len(H) <= LARGEST_SMALL and damping >= DAMPING  # with less, only a factor is safe
        self.scale, damping = _equilibrated(H, damping)
        self.scaled = (_Small if small else _Cholesky)(H, damping)

    def root(self) -> Array:
        """R for which H⁻¹ = R·Rᵀ."""
        return self.scale[:, None] * self.scaled.root()

    def is_sound(self, least: float) -> bool:
        """Whether each unknown keeps at `least` this share of its curvature once the earlier ones
        are taken out, and owes none of it to damping."""
        return bool(self.scaled.pivots().min() ** 2 > least and self.scaled.damping < 1e-10)

    def solve(self, gradient: Array) -> Array:
        step = self.scaled.solve(self.scale * gradient.ravel())
        return (self.scale * step).reshape(gradient.shape)


def _root(H: Array) -> Array:
    """R for which H⁻¹ = R·Rᵀ. It overwrites H."""
    scale, damping = _equilibrated(H)
    return damped(inverse_root, H, damping)[0] * scale[:, None]


class ByClass:
    """A softmax's H without its terms between classes: one of the `blocks` for each."""

    def __init__(self, blocks: Array) -> None:
        each = map if blocks.shape[1] <= LARGEST_SMALL else side_by_side
        self.roots = np.array(list(each(_root, blocks)))

    def solve(self, gradient: Array) -> Array:
        turned = np.ascontiguousarray(gradient.T)[:, None] @ self.roots
        return _balanced((self.roots @ turned.mT)[..., 0].T.copy())


class Pooled:
    """The same, as if the rows that curve each class had a mean of their own but a common scatter.

    `gram` is the sum of the blocks and `edges` their intercepts' rows, both less the penalty.
    `totals` are the classes' curvatures. One change of basis makes the scatter and the penalty
    diagonal for the usual class, and nearly so for the rest.
    """

    def __init__(self, gram: Array, edges: Array, totals: Array, l2: Array) -> None:
        self.by_b = 1 / np.where(edges[-1] > 0, edges[-1], 1.0)
        self.mean = edges[:-1] * self.by_b
        scatter = gram[:-1, :-1] - edges[:-1] @ self.mean.T
        np.fill_diagonal(scatter, np.maximum(scatter.diagonal(), 1e-10 * gram.diagonal()[:-1]))
        shares = totals / (totals.sum() or 1)
        usual = max(float(np.median(shares)), shares.max() / 100, DAMPING)
        root = _root(usual * scatter + np.diag(l2[:-1]))
        self.root = Dense(root, large=root.size * len(totals) >= LONG)
        penalty = (l2[:-1] @ root**2).clip(0, 1)[:, None]  # its share of H in each direction
        self.diagonal = penalty + (1 - penalty) * np.maximum(shares / usual, 1e-10)

    def solve(self, gradient: Array) -> Array:
        w = self.root @ (self.root.tdot(gradient[:-1] - self.mean * gradient[-1]) / self.diagonal)
        return _balanced(np.vstack([w, self.by_b * gradient[-1] - np.vecdot(self.mean.T, w.T)]))


class Diagonal:
    """The H of columns that have nothing in common but their means, which the intercept undoes.

    `edge` is the intercept's row of H, and `squares` the rest of its diagonal, both less the
    penalty. A `balanced` step leaves alone the sum over classes, which a softmax cannot see.
    """

    def __init__(self, edge: Array, squares: Array, l2: Array, balanced: bool) -> None:
        self.edge, self.squares, self.l2 = edge, squares, l2
        self.balanced = balanced and edge.ndim == 2
        total = edge[-1] + l2[-1]
        self.by_b = 1 / np.where(total > 0, total, 1.0)
        self.mean = edge[:-1] * self.by_b
        scatter = np.maximum(squares - edge[:-1] * self.mean, 1e-10 * squares)
        self.by_w = reciprocal(scatter + l2[:-1])

    def averaged(self) -> "Diagonal":
        """That of the average class, which serves for any number of gradients side by side."""
        parts = (v.reshape(len(v), -1) for v in (self.edge, self.squares, self.l2))
        edge, squares, l2 = (v.mean(axis=1, keepdims=True) for v in parts)
        return Diagonal(edge, squares, l2, balanced=False)

    def solve(self, gradient: Array) -> Array:
        step = np.empty_like(gradient)
        w = np.multiply(self.mean, -gradient[-1], out=step[:-1])
        w += gradient[:-1]
        w *= self.by_w
        step[-1] = self.by_b * gradient[-1] - np.einsum("j...,j...->...", self.mean, w)
        return _balanced(step) if self.balanced else step


class Deflated:
    """A diagonal H, but exact in the few stiffest directions, where columns vary together.

    `times(V)` is H·V for the average class. Two such products find those directions (Halko,
    Martinsson and Tropp, 2011), and a block update of BFGS writes them into H.
    """

    def __init__(self, diagonal: Diagonal, times: Callable[[Array], Array]) -> None:
        average = diagonal.averaged()
        width = len(average.l2)
        HV = np.random.default_rng(0).standard_normal((width, RANK))
        HV[:-1] *= reciprocal(average.by_w) ** 0.5
        HV[-1] = 0
        for _ in range(2):
            V = average.solve(HV)
            V = V @ whitening(V.T @ HV, 1e-12)
            HV = times(V)
        whiten = whitening(V.T @ HV, 1e-12)
        self.V, self.HV, self.diagonal = V @ whiten, HV @ whiten, diagonal
        # The diagonal counted these directions too. What is left is that much less stiff.
        self.rest = max(1 - np.vdot(self.HV, average.solve(self.HV)) / width, 1e-3)
        self.softness = diagonal.by_b / average.by_b  # of each class

    def solve(self, gradient: Array) -> Array:
        along = self.V.T @ gradient
        step = self.diagonal.solve(gradient - self.HV @ along) / self.rest
        step += self.V @ (self.softness * along - self.HV.T @ step)
        return _balanced(step) if self.diagonal.balanced else step


def _balanced(step: Array) -> Array:
    step -= (step @ np.full(step.shape[1], 1 / step.shape[1]))[:, None]
    return step
