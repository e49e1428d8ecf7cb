"""Pictures of a linear model's Hessian H, from the exact one to the crude. Each applies its H⁻¹.

All of them follow the units of the columns, so the steps that they give do not depend on those.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from thalweg.rows import Array
from thalweg.rows.threads import scipy_linalg

DAMPING = 1e-13  # of a unit diagonal: what dependent columns have instead of curvature
LARGEST_INVERTED = 128  # unknowns; so few are done by NumPy sooner than SciPy can be loaded


class Picture(Protocol):
    def solve(self, gradient: Array) -> Array:
        """H⁻¹·gradient, in the shape of the gradient."""


def _unit_diagonal(H: Array) -> Array:
    """Scale H, in place, to a diagonal of ones. Returns what each row and column was scaled by."""
    diagonal = H.diagonal()
    scale = np.where(diagonal > 0, diagonal, 1.0) ** -0.5
    H *= scale
    H *= scale[:, None]
    return scale


def _damped(cholesky: Callable[[Array], Array], H: Array) -> Array:
    """The Cholesky factor of H, with just enough added to its unit diagonal for there to be one."""
    added = DAMPING * len(H) ** 0.5
    while True:
        H.flat[:: len(H) + 1] += added
        try:
            return cholesky(H)
        except np.linalg.LinAlgError:
            added *= 100


class Full:
    """H itself, which is overwritten."""

    def __init__(self, H: Array) -> None:
        self.scale = _unit_diagonal(H)
        if len(H) <= LARGEST_INVERTED:
            self.factor = np.linalg.inv(_damped(np.linalg.cholesky, H))
        else:
            linalg = scipy_linalg()
            self.factor = _damped(lambda A: linalg.cho_factor(A.T, True, check_finite=False), H)[0]

    def solve(self, gradient: Array) -> Array:
        g = self.scale * gradient.ravel()
        if len(g) <= LARGEST_INVERTED:
            step = self.factor @ g @ self.factor
        else:
            substitute = scipy_linalg().blas.dtrsv
            step = substitute(self.factor, substitute(self.factor, g, lower=1), lower=1, trans=1)
        return (self.scale * step).reshape(gradient.shape)


class Kronecker:
    """H = columns ⊗ classes + diag(l2) ⊗ I: a softmax whose rows all confuse the classes alike.

    One change of basis for the columns and one for the classes make this H diagonal.
    """

    def __init__(self, columns: Array, classes: Array, l2: Array) -> None:
        stiffness, self.classes = np.linalg.eigh(classes)
        # The first direction raises every class alike, which no gradient asks for.
        stiffness[0] = stiffest = max(stiffness[-1], DAMPING)
        H = stiffest * columns + np.diag(l2)
        scale = _unit_diagonal(H)
        whiten = np.linalg.inv(_damped(np.linalg.cholesky, H)) * scale
        penalty, turn = np.linalg.eigh((whiten * l2) @ whiten.T)  # its share of H, from 0 to 1
        self.columns, penalty = whiten.T @ turn, penalty.clip(0, 1)[:, None]
        self.diagonal = penalty + (1 - penalty) * np.maximum(stiffness / stiffest, 1e-10)

    def solve(self, gradient: Array) -> Array:
        turned = self.columns.T @ gradient @ self.classes
        return self.columns @ (turned / self.diagonal) @ self.classes.T


class Diagonal:
    """The H of columns that have nothing in common but their `mean`s, which the intercept undoes.

    `scatter` is the curvature of each centred column, and `total` that of the intercept. A
    `balanced` step leaves alone the sum over the classes, which a softmax cannot see.
    """

    def __init__(self, scatter: Array, mean: Array, total: Array, balanced: bool) -> None:
        self.by_w, self.by_b = (1 / np.where(v > 0, v, np.inf) for v in (scatter, total))
        self.mean, self.balanced = mean, balanced

    def solve(self, gradient: Array) -> Array:
        step = np.empty_like(gradient)
        w = np.multiply(self.mean, -gradient[-1], out=step[:-1])
        w += gradient[:-1]
        w *= self.by_w
        step[-1] = self.by_b * gradient[-1] - np.einsum("j...,j...->...", self.mean, w)
        if self.balanced:
            step -= (step @ np.full(step.shape[1], 1 / step.shape[1]))[:, None]
        return step
