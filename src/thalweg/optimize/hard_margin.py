"""The squared hinge by an interior-point method, for margins that are nearly walls.

Minimise Σᵢ pᵢ·max(1 − yᵢ·xᵢβ, 0)² + ½ Σⱼ ridgeⱼ·βⱼ² for y = ±1. Only the last column, if it is
constant, may have no ridge. Each row has a pull α ≥ 0 and a clearance c ≥ 0, and at the optimum

    Xᵀ(y·α) = ridge·β,    y·Xβ + α / 2p − c = 1,    α·c = 0.

As in `interior_point`, the last zero is replaced by a μ that shrinks. Each of Newton's steps then
solves the equations of `saddle`, for the signed pulls y·α.
"""

import numpy as np

from thalweg.optimize import saddle
from thalweg.optimize.interior_point import MOST_STEPS, reach
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Matrix
from thalweg.rows.arrays import EPSILON, reciprocal
from thalweg.rows.threads import check_interrupt

MOST_STEPS_BY_ROWS = 50  # with more, it is rounding that holds the path back


def follow_squared_path(
    X: Matrix, y: Array, p: Array, ridge: Array, share: float, accuracy: float, by_rows: bool
) -> Solution:
    """The minimum, to within `accuracy` plus a `share` of it."""
    stepper = (saddle.by_rows if by_rows else saddle.by_columns)(X, ridge)
    beta, alpha, clear = np.zeros(len(ridge)), 2 * p, np.ones(len(y))
    for steps in range(MOST_STEPS_BY_ROWS if by_rows else MOST_STEPS):
        check_interrupt()
        short, gap = 1 - y * (X @ beta), float(alpha @ clear)
        value = p @ np.maximum(short, 0) ** 2 + ridge @ beta**2 / 2
        if value - _lower_bound(X, y, p, ridge, alpha) <= accuracy + share * value:
            return Solution(beta, steps)
        if not gap > EPSILON * value:
            break
        step, aim = stepper(1 / (clear / alpha + 1 / (2 * p))), 0 * alpha
        for predicting in (True, False):
            d_beta, d_signed = step(y * alpha, ridge * beta, y * (short - alpha / (2 * p) + aim))
            d_alpha = y * d_signed
            d_clear = aim - clear - clear / alpha * d_alpha
            length = min(reach(d_alpha / alpha), reach(d_clear / clear))
            next_alpha, next_clear = alpha + length * d_alpha, clear + length * d_clear
            if predicting:
                progress = float(next_alpha @ next_clear) / gap
                aim = (progress**3 * gap / len(y) - d_alpha * d_clear) / alpha
        beta, alpha, clear = beta + length * d_beta, next_alpha, next_clear
    return Solution(beta, steps, "rounding hides how far the loss is above its least.")


def _lower_bound(X: Matrix, y: Array, p: Array, ridge: Array, alpha: Array) -> float:
    """The dual of the squared hinge's objective, which no β can go below."""
    if not ridge[-1]:  # a free intercept asks that the two classes pull equally
        up, down = alpha @ (y > 0), alpha @ (y < 0)
        alpha = alpha * (min(up, down) / np.where(y > 0, up, down))
    shrinkage = X.tdot(y * alpha) ** 2 @ reciprocal(ridge) / 2
    return float(alpha.sum() - alpha @ (alpha / p) / 4 - shrinkage)
