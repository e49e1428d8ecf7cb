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
    unscaled: int = 0,
) -> Solution:
    """Solve (G + alphas[k]·I) x = B[k] for every k at once; `times_G` maps rows v to rows Gv.

    Each unknown is scaled by the `diagonal` of G, so that neither the steps nor the test depend
    on units. A system is solved when its residual is `tol` of what it was at x = 0.

    The first `unscaled` steps do without that, so they keep out of G's null space, and lead to the
    shortest solution.
    """
    solved, active = np.zeros(B.shape), np.arange(len(B))
    alphas = alphas[:, None]
    unit = 1 / np.where(diagonal > 0, diagonal + alphas, np.inf)

    def downhill_from(residual: Array, step: int) -> tuple[Array, Array, Array]:
        """The way down, its product with the residual, and the scaled residual's square."""
        downhill = unit * residual
        left = np.vecdot(residual, downhill)
        if step >= unscaled:
            return downhill, left, left
        np.multiply(diagonal > 0, residual, out=downhill)
        return downhill, np.vecdot(residual, downhill), left

    x, residual = np.zeros(B.shape), B.copy()
    direction, size, left = downhill_from(residual, 0)
    goal = tol**2 * left
    for step in range(max_steps + 1):
        going = left > goal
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
        last, (downhill, size, left) = size, downhill_from(residual, step + 1)
        direction *= (size / last)[:, None] if step + 1 != unscaled else 0
        direction += downhill
    if not len(active):
        return Solution(solved, step)
    share = tol * np.sqrt(left[going] / goal).max()
    return Solution(
        solved,
        step,
        f"after {step:,} steps the gradient is still {share:.1g} of what it was. The columns are "
        "nearly dependent: use Ridge with a larger alpha or max_iter.",
    )
