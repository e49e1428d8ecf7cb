"""A few wide rows under an l2 penalty need only as many unknowns as there are rows.

At the optimum l2·w = −Σᵢ slopeᵢ·xᵢ, so w = Xᵀa / l2 for some a. Let K = X·diag(1 / l2)·Xᵀ and
K⁻¹ = R·Rᵀ, and put a = R·u. Then the scores are K·R·u and the penalty is ‖u‖²/2: the same kind of
objective, on the n columns of K·R.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from thalweg.models.margins.design import Design, tiny
from thalweg.models.margins.objective import Objective
from thalweg.optimize.losses import SQUARED_HINGE
from thalweg.optimize.preconditioners import Full
from thalweg.rows import Array, Block, Dense, rows_of
from thalweg.rows.centred import row_products

MOST_ROWS = 1000  # with more, K takes as long as the steps that it saves
DWARFING = 1e7  # times the squares of the n-th largest column
MOST_FETCHED = 2**23  # entries, from a disk or a cluster


def has_small_span(objective: Objective) -> bool:
    """Whether the span is open to this objective, and so small as to repay factoring K."""
    rows = objective.rows
    n, d = rows.count, rows.row_entries
    if n > min(MOST_ROWS, d / 2, (160 * d) ** 0.5) or rows.on_device:
        return False
    if tiny(rows) and objective.loss is not SQUARED_HINGE:  # whose crude steps are slow at any size
        return False
    within_reach = rows.at_hand or n * d <= MOST_FETCHED
    return within_reach and objective.l1 is None and bool(objective.l2[:-1].all())


def minimum_in_span(objective: Objective, solve: Callable[[Objective], Array]) -> Array:
    """θ, as nearly as the rounding of K allows; or None if K overflows."""
    n, design, l2 = objective.rows.count, objective.design, objective.l2
    block, own = objective.rows.sample(n), _dwarfing(objective)
    inverse = np.append(1 / l2[:-1], 0)
    inverse[own] = 0
    K = row_products(block.X, design.origin, np.sqrt(inverse[:-1]))
    if not np.isfinite(K).all():
        return None
    R = Full(K.copy()).root()
    apart = [block.X @ np.eye(1, len(l2) - 1, j)[0] - design.origin[j] for j in own]
    columns = Dense(np.column_stack([K @ R, *apart]))
    rows = rows_of(Block(columns, block.y, block.weight))
    smaller = replace(objective, rows=rows, design=Design.of(rows, design.unit, centre=False))
    u = solve(replace(smaller, l2=np.concatenate([np.ones(n), l2[own], l2[-1:]])))
    with_a = rows_of(Block(block.X, R @ u[:n]))
    sums = with_a.fold(lambda some: design.times(design.features(some), some.y))
    theta = sums * objective.each(inverse)
    theta[[*own, -1]] = u[n:]
    return theta


def _dwarfing(objective: Objective) -> Array:
    """Columns, such as timestamps, so large that in K the others would be lost to rounding.

    They are left out of K, and their coefficients stay as unknowns beside u.
    """
    size, n = objective.sizes[0], objective.rows.count
    return np.flatnonzero(size > DWARFING * np.partition(size, -n)[-n])
