"""Conjugate gradients, for systems too wide to factor."""

from collections.abc import Callable

import numpy as np

from thalweg.optimize.solution import Solution
from thalweg.rows import Array

SLIVER, FINEST = 1e-3, 1e-15  # a share of the squares; and the tightest tolerance
ALIKE = 5  # a curvature of scaled unknowns which shows that their columns vary together
STIFFENING = 50  # of the penalty, in the scaling of such columns


def conjugate_gradients(
    times_G: Callable[[Array], Array],
    diagonal: Array,
    alphas: Array,
    B: Array,
    *,
    tol: float,
    max_steps: int,
    unscaled: int = 0,
    totals: Array = None,
) -> Solution:
    """Solve (G + alphas[k]·I) x = B[k] for every k at once; `times_G` maps rows v to rows Gv.

    Each unknown is scaled by the `diagonal` of G, so that neither the steps nor the test depend
    on units. A system is solved when its residual is `tol` of what it was at x = 0.

    The first `unscaled` steps do without scaling, so they keep out of G's null space, and lead to
    the shortest solution.

    Where columns vary together, as words do, the diagonal overstates what each adds to the others.
    Many directions then have only the penalty's curvature, and scaling would spread that one
    eigenvalue into many. So the short columns are then all scaled alike (Hsia, Chiang and Lin,
    Preconditioned Conjugate Gradient Methods in Truncated Newton Frameworks, 2018).

    `totals` are the sums of squares that x is to explain. If it leaves only a sliver of them, as
    when one column nearly gives the target, the test tightens in step, for the others' sake.
    """
    solved, active = np.zeros(B.shape), np.arange(len(B))
    alphas = alphas[:, None]

    def scaling(penalty: Array) -> Array:
        return 1 / np.where(diagonal > 0, diagonal + penalty, np.inf)

    unit = scaling(alphas)
    guide, is_plain = (np.sign(unit), False) if unscaled else (unit, True)
    x, residual = np.zeros(B.shape), B.copy()
    direction = guide * residual
    size, left = np.vecdot(residual, direction), np.vecdot(residual, unit * residual)
    goal, explained = tol**2 * left, np.zeros(len(B))
    totals = np.full(len(B), np.inf) if totals is None else np.where(totals > 0, totals, np.inf)
    for step in range(max_steps + 1):
        going = left > goal * np.clip((1 - explained / totals) / SLIVER, (FINEST / tol) ** 2, 1)
        if step == max_steps or not going.all():
            solved[active] = x
            active, alphas, unit, guide = (v[going] for v in (active, alphas, unit, guide))
            state = x, residual, direction, size, goal, explained, totals
            x, residual, direction, size, goal, explained, totals = (v[going] for v in state)
            if step == max_steps or not len(active):
                break
        bent = times_G(direction)
        bent += alphas * direction
        rate = (size / np.vecdot(direction, bent))[:, None]
        x += rate * direction
        explained += rate[:, 0] * size
        residual -= rate * bent
        if step + 1 == unscaled:  # each new guide starts the directions afresh
            guide, is_plain, size = unit, True, np.inf
        elif is_plain and alphas.all() and rate.min() < 1 / ALIKE:
            guide, is_plain, size = scaling(STIFFENING * alphas), False, np.inf
        downhill = guide * residual
        last, size = size, np.vecdot(residual, downhill)
        left = size if is_plain else np.einsum("kj,kj,kj->k", residual, residual, unit)
        direction *= (size / last)[:, None]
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
