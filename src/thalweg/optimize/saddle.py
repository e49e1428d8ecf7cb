"""The equations of an interior-point step, in which the rows' pulls α balance a ridge on β:

    Xᵀ(α + Δα) = ridge·(β + Δβ),    XΔβ + Δα / give = gap.

They leave an equation for each column if Δα is eliminated, and one for each row if Δβ is.
"""

from collections.abc import Callable

import numpy as np

from thalweg.optimize.preconditioners import DAMPING, Full
from thalweg.rows import Array, Block, Matrix, rows_of
from thalweg.rows.arrays import EPSILON, reciprocal
from thalweg.rows.base import tile_rows
from thalweg.rows.centred import row_products
from thalweg.rows.moments import require_squarable

Step = Callable[[Array, Array, Array], tuple[Array, Array]]  # from α, ridge·β and gap to Δβ and Δα
Stepper = Callable[[Array], Step]  # which factors the equations, for some give


def by_columns(X: Matrix, ridge: Array, damping: float = DAMPING) -> Stepper:
    return lambda give: by_normal_equations(
        X, give, Full(_normal_matrix(X, give, ridge), damping).solve
    )


def by_normal_equations(X: Matrix, give: Array, solve: Callable[[Array], Array]) -> Step:
    """`solve` applies the inverse of Xᵀ·diag(give)·X + diag(ridge)."""

    def step(alpha: Array, shrinkage: Array, gap: Array) -> tuple[Array, Array]:
        d_beta = solve(X.tdot(give * gap + alpha) - shrinkage)
        return d_beta, give * (gap - X @ d_beta)

    return step


def _normal_matrix(X: Matrix, D: Array, ridge: Array) -> Array:
    """XᵀDX + diag(ridge)."""
    tile = max(tile_rows(Block(X)), 2 * len(ridge))
    rows = rows_of(Block(X, None, D))
    H = X.gram(D) if len(D) <= tile else rows.fold(lambda b: b.X.gram(b.weight), tile=tile)
    H.flat[:: len(H) + 1] += ridge
    require_squarable(H.diagonal())
    return H


def by_rows(X: Matrix, ridge: Array) -> Stepper:
    """Only the last column may have no ridge. K = X·diag(1 / ridge)·Xᵀ serves for any give. But it
    rounds small columns away beside far larger ones, and then the path ends short."""
    softness, last = reciprocal(ridge), X @ np.eye(1, len(ridge), len(ridge) - 1)[0]
    if not ridge[-1]:  # any softness gives the same steps, and an average one keeps K regular
        softness[-1] = (X.squared() @ softness).mean() / (last @ last)
    K = row_products(X, 0 * ridge, np.sqrt(softness))

    def stepper(give: Array) -> Step:
        A = K.copy()
        A.flat[:: len(A) + 1] += 1 / give
        solve = Full(A, EPSILON / 2).solve  # tied rows leave directions that damping would freeze
        along = None if ridge[-1] else solve(last)

        def roughly(imbalance: Array, gap: Array) -> tuple[Array, Array]:
            d_alpha, d_free = solve(gap - X @ (softness * imbalance)), 0.0
            if along is not None:  # a free intercept moves until the pulls on it cancel
                d_free = (last @ d_alpha + imbalance[-1]) / (last @ along)
                d_alpha -= d_free * along
            d_beta = softness * (X.tdot(d_alpha) + imbalance)
            d_beta[-1] += d_free
            return d_beta, d_alpha

        def step(alpha: Array, shrinkage: Array, gap: Array) -> tuple[Array, Array]:
            d_beta, d_alpha = roughly(X.tdot(alpha) - shrinkage, gap)
            # A weak ridge magnifies the rounding of the imbalance, so the gap is closed again.
            more_beta, more_alpha = roughly(0 * ridge, gap - X @ d_beta - d_alpha / give)
            return d_beta + more_beta, d_alpha + more_alpha

        return step

    return stepper
