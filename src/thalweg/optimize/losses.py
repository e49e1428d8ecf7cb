"""The loss of one row, as a function of its score z = w·x + b and its target y.

Each formula takes its namespace `xp`. So the same lines serve NumPy, a GPU, and the `Tape` that
records a network's passes for the compiled loop.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from thalweg.rows import Array

Formula = Callable[[Array, Array, Any], Array]


@dataclass(frozen=True)
class Loss:
    value: Formula  # L(z, y)
    slope: Formula  # ∂L/∂z
    curvature: Formula  # ∂²L/∂z²
    both: Formula | None = None  # (L, ∂L/∂z), where the two share their costly terms

    @staticmethod
    def of_both(both: Formula, curvature: Formula) -> "Loss":
        return Loss(lambda *row: both(*row)[0], lambda *row: both(*row)[1], curvature, both)

    def value_and_slope(self, z: Array, y: Array, xp: Any) -> tuple[Array, Array]:
        return self.both(z, y, xp) if self.both else (self.value(z, y, xp), self.slope(z, y, xp))


def squared(z: Array, y: Array, xp: Any) -> Array:
    return (z - y) ** 2 / 2


def squared_slope(z: Array, y: Array, xp: Any) -> Array:
    return z - y


def absolute(z: Array, y: Array, xp: Any) -> Array:
    return xp.abs(z - y)


def absolute_slope(z: Array, y: Array, xp: Any) -> Array:
    return xp.sign(z - y)


def sigmoid(z: Array, xp: Any) -> Array:
    """1 / (1 + e⁻ᶻ), arranged so that no exponential overflows."""
    odds = xp.exp(-xp.abs(z))
    return xp.maximum(odds, xp.copysign(1.0, z)) / (1 + odds)


def log_curvature(z: Array, y: Array, xp: Any) -> Array:
    """p·(1 − p)."""
    odds = xp.exp(-xp.abs(z))
    return odds / (1.0 + odds) ** 2


def log_and_slope(z: Array, y: Array, xp: Any) -> tuple[Array, Array]:
    """−y·log p − (1 − y)·log(1 − p), for p = sigmoid(z); and its slope p − y.

    Both come from the odds against the likelier class, which keep their digits however sure p is.
    """
    odds = xp.exp(-xp.abs(z))
    miss = xp.copysign(0.5, z) + 0.5 - y  # the likelier class, less y
    return miss * z + xp.log1p(odds), miss - xp.copysign(odds / (1.0 + odds), z)


SQUARED = Loss(squared, squared_slope, lambda z, y, xp: xp.ones_like(z))
ABSOLUTE = Loss(absolute, absolute_slope, lambda z, y, xp: xp.zeros_like(z))
LOG = Loss.of_both(log_and_slope, log_curvature)


def huber(epsilon: float) -> Loss:
    """The squared loss for errors up to `epsilon`, and straight on from there."""

    def slope(z: Array, y: Array, xp: Any) -> Array:
        return xp.clip(z - y, -epsilon, epsilon)

    def value(z: Array, y: Array, xp: Any) -> Array:
        pull = slope(z, y, xp)
        return pull * (z - y - pull / 2)

    return Loss(value, slope, lambda z, y, xp: xp.astype(absolute(z, y, xp) < epsilon, z.dtype))


def insensitive(loss: Loss, epsilon: float, factor: float = 1.0) -> Loss:
    """`factor` times `loss`, of that part of the error which exceeds `epsilon`."""

    def beyond(formula: Callable[..., Array]) -> Callable[..., Array]:
        return lambda z, y, xp: factor * formula(z - y, xp.clip(z - y, -epsilon, epsilon), xp)

    return Loss(beyond(loss.value), beyond(loss.slope), beyond(loss.curvature))


# For a margin, y is the row's side: −1 or 1.


def shortfall(z: Array, y: Array, xp: Any) -> Array:
    """How far a row is from clearing the margin."""
    return 1.0 - y * z


def hinge(z: Array, y: Array, xp: Any) -> Array:
    return xp.maximum(shortfall(z, y, xp), 0.0)


def squared_hinge_and_slope(z: Array, y: Array, xp: Any) -> tuple[Array, Array]:
    short = hinge(z, y, xp)
    return short * short, -2.0 * y * short


def squared_hinge_curvature(z: Array, y: Array, xp: Any) -> Array:
    return 2.0 * xp.sign(hinge(z, y, xp))


SQUARED_HINGE = Loss.of_both(squared_hinge_and_slope, squared_hinge_curvature)


def rounded_hinge(width: float) -> Loss:
    """The hinge, with a parabola for its corner: for a shortfall within `width` / 2 of zero."""

    def both(z: Array, y: Array, xp: Any) -> tuple[Array, Array]:
        into = xp.maximum(shortfall(z, y, xp) + width / 2, 0.0)
        pull = xp.minimum(into / width, 1.0)
        return pull * (into - pull * (width / 2)), -y * pull

    def curvature(z: Array, y: Array, xp: Any) -> Array:
        return xp.astype(xp.abs(shortfall(z, y, xp)) <= width / 2, z.dtype) / width

    return Loss.of_both(both, curvature)


# With several classes, Z and Y have a column for each, and Y is one-hot.


def log_softmax(Z: Array, xp: Any) -> Array:
    shifted = Z - xp.max(Z, axis=1, keepdims=True)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=1, keepdims=True))


def softmax(Z: Array, xp: Any) -> Array:
    E = xp.exp(Z - xp.max(Z, axis=1, keepdims=True))
    E /= xp.sum(E, axis=1, keepdims=True)
    return E


def cross_entropy_curvature(Z: Array, Y: Array, xp: Any) -> Array:
    """The diagonal of each row's Hessian, diag(p) − ppᵀ."""
    P = softmax(Z, xp)
    return P * (1 - P)


def cross_entropy_and_slope(Z: Array, Y: Array, xp: Any) -> tuple[Array, Array]:
    """−Σ Y·log P, and its slope P − Y, for P = softmax(Z).

    As for two classes, both come from the odds against the likeliest, and so keep their digits.
    Y may be the index of each row's class, which among many spares half the work.
    """
    shifted = Z - xp.max(Z, axis=1, keepdims=True)
    slope = xp.exp(shifted)
    slope = _less(slope, Y)
    odds = xp.sum(slope, axis=1)
    slope = _less(slope, Y, odds)
    slope *= (1.0 / (1.0 + odds))[:, None]
    own = shifted[np.arange(len(Y)), Y] if len(Y.shape) == 1 else xp.sum(Y * shifted, axis=1)
    return xp.log1p(odds) - own, slope


def _less(A: Array, Y: Array, factor: Array = None) -> Array:
    """A − factor·Y, in place."""
    if len(Y.shape) == 1:
        A[np.arange(len(Y)), Y] -= 1 if factor is None else factor
    else:
        A -= Y if factor is None else Y * factor[:, None]
    return A


CROSS_ENTROPY = Loss.of_both(cross_entropy_and_slope, cross_entropy_curvature)
