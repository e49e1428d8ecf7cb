"""Losses with a corner, by a primal-dual interior-point method (Mehrotra, 1992).

Minimise Σᵢ pᵢ ρᵢ(rᵢ) + ½ Σⱼ ridgeⱼ·βⱼ², for residuals r = y − Xβ and ρᵢ(r) = max(τᵢr, (τᵢ − 1)r).
This is the quantile loss; and it is the hinge, if τ is 1 where y = 1 and 0 where y = −1. Give each
row a slope u in [τ − 1, τ], and split its residual as r = above − below. Then β is optimal when

    Xᵀ(p·u) = ridge·β,    above·(τ − u) = 0,    below·(u − τ + 1) = 0.

Newton's method is applied to these equations with the last two zeros replaced by a μ that shrinks.
Each step is a weighted least-squares fit, and a few dozen are enough however many rows there are.
"""

from dataclasses import dataclass

import numpy as np

from thalweg.optimize.saddle import Stepper
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Matrix
from thalweg.rows.threads import check_interrupt

MOST_STEPS = 300
SIDES = np.array([[-1.0], [1.0]])


@dataclass(frozen=True)
class Programme:
    X: Matrix  # (n, d), on the host
    y: Array
    p: Array  # positive weights
    tau: Array  # of each row
    stepper: Stepper
    ridge: Array = 0.0


def follow_path(
    programme: Programme, beta: Array, u: Array, accuracy: float = 0.0, share: float = 0.0
) -> tuple[Solution, Array]:
    """The optimum, to within `accuracy` plus a `share` of the objective, and the rows' slopes.

    Row 0 of `parts` and `room` is `above` and τ − u; row 1 is `below` and u − τ + 1.
    """
    X, y, p, tau, ridge = programme.X, programme.y, programme.p, programme.tau, programme.ridge
    r, room = y - X @ beta, np.stack([tau - u, u - tau + 1])
    parts = np.maximum(-SIDES * r, 0) + p @ abs(r) / p.sum() / 4 / room
    coupled, mu_per_gap = np.any(ridge), 1 / (2 * p.sum())

    for step in range(MOST_STEPS):
        check_interrupt()
        gap = float(((parts * room) @ p).sum())  # bounds how far the objective is above its least
        u, shrinkage = tau - room[0], ridge * beta
        if gap <= accuracy + share * ((p * u) @ r + beta @ shrinkage / 2):
            return Solution(beta, step), u
        stiffness = parts / room
        newton, alpha = programme.stepper(p / (stiffness[0] + stiffness[1])), p * u
        # Predict with μ = 0. How far that gets sets μ for the real step, which also corrects for
        # the products of changes that Newton's method leaves out.
        aim, pull = 0.0 * gap, r
        for predicting in (True, False):
            d_beta, d_alpha = newton(alpha, shrinkage, pull)
            d_room = SIDES * (d_alpha / p)
            d_parts = aim - parts - stiffness * d_room
            primal, dual = reach(d_parts / parts), reach(d_room / room)
            if coupled:  # β and u share an equation, so they must move alike
                primal = dual = min(primal, dual)
            next_parts, next_room = parts + primal * d_parts, room + dual * d_room
            if predicting:
                progress = float(((next_parts * next_room) @ p).sum()) / gap
                aim = (progress**3 * gap * mu_per_gap - d_parts * d_room) / room
                pull = r - aim[0] + aim[1]
        beta, parts, room = beta + primal * d_beta, next_parts, next_room
        r = y - X @ beta
    trouble = f"after {MOST_STEPS} steps the loss may still be {gap:.1g} above its least."
    return Solution(beta, MOST_STEPS, trouble), tau - room[0]


def reach(rates: Array) -> float:
    """The longest step, up to 1, that leaves positive whatever changes at these relative rates."""
    return 1 / max(-float(rates.min()) / 0.9995, 1)
