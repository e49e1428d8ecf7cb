"""The cost function J and its gradient, exactly as the lectures write them.

    J(w, b) = Σᵢ L(w·xᵢ + b, yᵢ) / m + l2·Σⱼ wⱼ² / 2m

L is (ŷ − y)² / 2 for the squared loss, |ŷ − y| for the absolute loss, and
−y·log p − (1 − y)·log(1 − p) with p = sigmoid(w·x + b) for the log loss.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.models.inputs import as_numbers, as_rows, is_sparse
from thalweg.models.parameters import check_choice, check_number
from thalweg.optimize.losses import ABSOLUTE, LOG, SQUARED
from thalweg.phrases import count, number
from thalweg.rows import Array, Block, Rows
from thalweg.rows.arrays import to_host
from thalweg.rows.base import tile_rows

LOSSES = {"squared": SQUARED, "absolute": ABSOLUTE, "log": LOG}


@dataclass(frozen=True, eq=False)
class Cost:
    """J over some rows, as a function of θ: the weights w, and last the intercept b."""

    rows: Rows
    loss: str = "squared"
    l2: float = 0.0

    def __post_init__(self) -> None:
        check_choice("loss", self.loss, LOSSES)
        check_number("l2", self.l2, at_least=0)

    @cached_property
    def penalty(self) -> Array:
        """The penalty is Σ penalty·θ² / 2. The intercept is free."""
        return np.append(np.full(self.rows.width, self.l2 / self.rows.count), 0.0)

    @cached_property
    def _only_block(self) -> Block | None:
        """All the rows, if they are so few that handing them out would cost more than the sums."""
        return self.rows.sample(self.rows.count) if self.rows.count <= 2048 else None

    def __call__(self, theta: Array, batch: Block | None = None) -> tuple[float, Array]:
        """J and ∂J/∂θ, or their estimates from one `batch` of the rows."""
        loss, w, b = LOSSES[self.loss], theta[:-1], theta[-1:]

        def sums(block: Block) -> tuple[Array, Array, Array]:
            X, xp = block.X, block.X.xp
            value, slope = loss.value_and_slope(X.affine(w, b), block.y, xp)
            return xp.sum(value), X.tdot(slope), xp.sum(slope, keepdims=True)

        block = batch or self._only_block
        value, by_w, by_b = sums(block) if block else self.rows.fold(sums)
        m, pull = len(block) if block else self.rows.count, self.penalty * theta
        return float(value / m + pull @ theta / 2), np.concatenate([by_w, by_b]) / m + pull

    def values(self, thetas: Array) -> Array:
        """J at each row of `thetas`."""
        loss, W, b = LOSSES[self.loss], thetas[:, :-1].T, thetas[:, -1]

        def sums(block: Block) -> Array:
            xp = block.X.xp
            return xp.sum(loss.value(block.X.affine(W, b), block.y[:, None], xp), axis=0)

        tile = min(tile_rows(self.rows.glimpse), 2**16 // len(thetas) + 1)
        return self.rows.fold(sums, tile=tile) / self.rows.count + thetas**2 @ self.penalty / 2


def examples(X: Any, y: Any, loss: str) -> Rows:
    """The rows of X and y. A 1-D X is one column, as in the first lectures."""
    if not is_sparse(X) and not hasattr(X, "columns") and (X := as_numbers(X, "X")).ndim == 1:
        X = X[:, None]
    if np.shape(y)[1:] == (1,):
        y = as_numbers(y, "y")[:, 0]
    rows = as_rows(X, y, target="number")
    if loss == "log" and (strays := np.setdiff1d(rows.labels(), (0, 1))).size:
        raise InputError(f"The log loss needs y to be 0 or 1, but it holds {number(strays[0])}.")
    return rows


def parameters(w: Any, b: Any, width: int) -> Array:
    """θ from the user's w and b."""
    w, b = (np.ravel(to_host(as_numbers(part, "w and b"))) for part in (w, b))
    if len(w) != width:
        raise InputError(
            f"w has {count(len(w), 'number')}, but needs {width}: one for each column. "
            "The intercept goes in b."
        )
    theta = np.concatenate([w, b], dtype=float)
    if len(b) != 1 or not np.isfinite(theta).all():
        raise InputError("w must hold finite numbers, and b must be one finite number.")
    return theta


def _at(X: Any, y: Any, w: Any, b: Any, loss: str, l2: float) -> tuple[float, Array]:
    rows = examples(X, y, loss)
    return Cost(rows, loss, l2)(parameters(w, b, rows.width))


def cost(X: Any, y: Any, w: Any, b: Any = 0.0, loss: str = "squared", l2: float = 0) -> float:
    """J(w, b). `loss` is "squared" (Σ(ŷ − y)² / 2m), "absolute" or "log"; `l2` adds l2·Σw² / 2m."""
    return _at(X, y, w, b, loss, l2)[0]


def gradient(
    X: Any, y: Any, w: Any, b: Any = 0.0, loss: str = "squared", l2: float = 0
) -> tuple[Any, float]:
    """(∂J/∂w, ∂J/∂b) of `cost`. The first is a number if w is, and otherwise an array."""
    slopes = _at(X, y, w, b, loss, l2)[1]
    return (slopes[:-1] if np.ndim(w) else float(slopes[0])), float(slopes[-1])
