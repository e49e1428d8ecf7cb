"""Conjugate gradients, for systems too wide to factor."""

from collections.abc import Callable

import numpy as np

from thalweg.optimize.solution import Solution
from thalweg.rows import Array


def conjugate_gradients(
    times_G: Callable[[Array], Array],
    diagonal: Array,
    alphas: Array,
    B: Array,
    *,
    tol: float,
    max_steps: int,
) -> Solution:
    """Solve (G + alphas[k]·I) x = B[k] for every k at once; `times_G` maps rows v to rows Gv.

    Each unknown is scaled by the `diagonal` of G, so that neither the steps nor the test depend
    on units. A system is solved when its residual is `tol` of what it was at x = 0.
    """
    solved, active = np.zeros(B.shape), np.arange(len(B))
    alphas = alphas[:, None]
    unit = 1 / np.where(diagonal > 0, diagonal + alphas, np.inf)
    x, residual, direction = np.zeros(B.shape), B.copy(), unit * B
    size = np.vecdot(residual, direction)
    goal = tol**2 * size
    for step in range(max_steps + 1):
        going = size > goal
        if step == max_steps or not going.all():
            solved[active] = x
            state = active, alphas, unit, x, residual, direction, size, goal
            active, alphas, unit, x, residual, direction, size, goal = (v[going] for v in state)
            if step == max_steps or not len(active):
                break
        bent = times_G(direction)
        bent += alphas * direction
        rate = (size / np.vecdot(direction, bent))[:, None]
        x += rate * direction
        residual -= rate * bent
        downhill = unit * residual
        size, last = np.vecdot(residual, downhill), size
        direction *= (size / last)[:, None]
        direction += downhill
    if not len(active):
        return Solution(solved, step)
    left = tol * np.sqrt(size / goal).max()
    return Solution(
        solved,
        step,
        f"after {step:,} steps the gradient is still {left:.1g} of what it was. The columns are "
        "nearly dependent: use Ridge with a larger alpha or max_iter.",
    )
