"""A few wide rows under an l2 penalty need only as many unknowns as there are rows.

At the optimum l2·w = −Σᵢ slopeᵢ·xᵢ, so w = Xᵀa / l2 for some a. Let K = X·diag(1 / l2)·Xᵀ and
K⁻¹ = R·Rᵀ, and put a = R·u. Then the scores are K·R·u and the penalty is ‖u‖²/2: the same kind of
objective, on the n columns of K·R.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from thalweg.models.logistic.design import Design, tiny
from thalweg.models.logistic.objective import Objective
from thalweg.optimize.preconditioners import Full
from thalweg.rows import Array, Block, Dense, MemoryRows
from thalweg.rows.centred import row_products

MOST_ROWS = 400  # with more, K takes as long as the steps that it saves


def has_small_span(objective: Objective) -> bool:
    rows = objective.rows
    few = rows.count <= min(MOST_ROWS, rows.width / 2) and not (tiny(rows) or rows.on_device)
    return few and objective.l1 is None and bool(objective.l2[:-1].all())


def minimum_in_span(objective: Objective, solve: Callable[[Objective], Array]) -> Array:
    """θ, as nearly as the rounding of K allows; or None if K overflows."""
    n, l2 = objective.rows.count, objective.l2
    block = objective.rows.sample(n)
    X = objective.design.features(block)
    K = row_products(X, np.zeros(X.shape[1]), l2[:-1] ** -0.5)
    if not np.isfinite(K).all():
        return None
    R = Full(K.copy()).root()
    rows = MemoryRows(Block(Dense(K @ R), block.y, block.weight), finite=True)
    design = Design.of(rows, objective.design.unit, centre=False)
    u = solve(replace(objective, rows=rows, design=design, l2=np.append(np.ones(n), l2[-1])))
    return np.concatenate([X.tdot(R @ u[:-1]) / objective.each(l2[:-1]), u[-1:]])
