"""The squared hinge by an interior-point method, for margins that are nearly walls.

Minimise Σᵢ pᵢ·max(1 − yᵢ·xᵢβ, 0)² + ½ Σⱼ ridgeⱼ·βⱼ² for y = ±1. Only the last column, if it is
constant, may have no ridge. Each row has a pull α ≥ 0 and a clearance c ≥ 0, and at the optimum

    Xᵀ(y·α) = ridge·β,    y·Xβ + α / 2p − c = 1,    α·c = 0.

As in `interior_point`, the last zero is replaced by a μ that shrinks. Each of Newton's steps solves

    ridge·Δβ − Xᵀ(y·Δα) = imbalance,    y·XΔβ + Δα / give = pull,

which leaves an equation for each column if Δα is eliminated, and one for each row if Δβ is.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from thalweg.optimize.interior_point import MOST_STEPS, normal_matrix, reach
from thalweg.optimize.preconditioners import Full
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Matrix
from thalweg.rows.arrays import EPSILON, reciprocal
from thalweg.rows.centred import row_products
from thalweg.rows.threads import check_interrupt

MOST_STEPS_BY_ROWS = 50  # with more, it is rounding that holds the path back

Step = Callable[[Array, Array], tuple[Array, Array]]  # from imbalance and y·pull to Δβ and y·Δα


def follow_squared_path(
    X: Matrix, y: Array, p: Array, ridge: Array, share: float, accuracy: float, by_rows: bool
) -> Solution:
    """The minimum, to within `accuracy` plus a `share` of it."""
    stepper = _by_rows(X, ridge) if by_rows else partial(_by_columns, X, ridge)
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
        imbalance = X.tdot(y * alpha) - ridge * beta
        for predicting in (True, False):
            d_beta, d_signed = step(imbalance, y * (short - alpha / (2 * p) + aim))
            d_alpha = y * d_signed
            d_clear = aim - clear - clear / alpha * d_alpha
            length = min(reach(d_alpha / alpha), reach(d_clear / clear))
            next_alpha, next_clear = alpha + length * d_alpha, clear + length * d_clear
            if predicting:
                progress = float(next_alpha @ next_clear) / gap
                aim = (progress**3 * gap / len(y) - d_alpha * d_clear) / alpha
        beta, alpha, clear = beta + length * d_beta, next_alpha, next_clear
    return Solution(beta, steps, "rounding hides how far the loss is above its least.")


def _by_columns(X: Matrix, ridge: Array, give: Array) -> Step:
    normal = normal_matrix(X, give, ridge)

    def step(imbalance: Array, pull: Array) -> tuple[Array, Array]:
        d_beta = normal.solve(X.tdot(give * pull) + imbalance)
        return d_beta, give * (pull - X @ d_beta)

    return step


def _by_rows(X: Matrix, ridge: Array) -> Callable[[Array], Step]:
    """K = X·diag(1 / ridge)·Xᵀ serves for every step. But it rounds small columns away beside far
    larger ones, and then the path ends short."""
    softness, last = reciprocal(ridge), X @ np.eye(1, len(ridge), len(ridge) - 1)[0]
    K = row_products(X, 0 * ridge, np.sqrt(softness))

    def stepper(give: Array) -> Step:
        A = K.copy()
        A.flat[:: len(A) + 1] += 1 / give
        solve = Full(A).solve
        along = None if ridge[-1] else solve(last)

        def step(imbalance: Array, pull: Array) -> tuple[Array, Array]:
            d_signed, d_free = solve(pull - X @ (softness * imbalance)), 0.0
            if along is not None:  # a free intercept moves until the two classes pull equally
                d_free = (last @ d_signed + imbalance[-1]) / (last @ along)
                d_signed -= d_free * along
            d_beta = softness * (X.tdot(d_signed) + imbalance)
            d_beta[-1] += d_free
            return d_beta, d_signed

        return step

    return stepper


def _lower_bound(X: Matrix, y: Array, p: Array, ridge: Array, alpha: Array) -> float:
    """The dual of the squared hinge's objective, which no β can go below."""
    if not ridge[-1]:  # a free intercept asks that the two classes pull equally
        up, down = alpha @ (y > 0), alpha @ (y < 0)
        alpha = alpha * (min(up, down) / np.where(y > 0, up, down))
    shrinkage = X.tdot(y * alpha) ** 2 @ reciprocal(ridge) / 2
    return float(alpha.sum() - alpha @ (alpha / p) / 4 - shrinkage)
