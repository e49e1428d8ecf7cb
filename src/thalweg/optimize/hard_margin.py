"""The squared hinge by an interior-point method, for margins that are nearly walls.

Minimise Σᵢ pᵢ·max(1 − yᵢ·xᵢβ, 0)² + ½ Σⱼ l2ⱼ·βⱼ² + Σⱼ l1ⱼ·|βⱼ| for y = ±1. Only the last column,
if it is constant, may have no penalty. Each row has a pull α ≥ 0 and a clearance c ≥ 0. Under an l1
penalty each coefficient is split as β = above − below, and the penalty holds it back by some s
between −l1 and l1. At the optimum

    Xᵀ(y·α) = l2·β + s,    y·Xβ + α / 2p − c = 1,    α·c = above·(l1 − s) = below·(l1 + s) = 0.

As in `interior_point`, the zeros are replaced by a μ that shrinks. Each of Newton's steps then
solves the equations of `saddle`, for the signed pulls y·α. They meet the l1 penalty as a ridge:
stiff on the coefficients that are bound for zero, and slack on the others.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from thalweg.optimize import saddle
from thalweg.optimize.interior_point import MOST_STEPS, SIDES, reach
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Matrix
from thalweg.rows.arrays import EPSILON, reciprocal
from thalweg.rows.threads import check_interrupt

MOST_IF_ROUNDED = 50  # steps by rows or with an l1 term; with more, rounding holds the path back


@dataclass(frozen=True)
class Margins:
    """The problem. One of `l2` and `l1` is all zeros."""

    X: Matrix  # on the host
    y: Array
    p: Array  # positive weights
    l2: Array
    l1: Array

    def shortfall(self, beta: Array) -> Array:
        return 1 - self.y * (self.X @ beta)

    def value(self, beta: Array, short: Array) -> float:
        penalty = self.l2 @ beta**2 / 2 + self.l1 @ abs(beta)
        return float(self.p @ np.maximum(short, 0) ** 2 + penalty)

    def lower_bound(self, alpha: Array) -> float:
        """The dual of the objective, which no β can go below."""
        y, l2, l1 = self.y, self.l2, self.l1
        if not (l2[-1] or l1[-1]):  # a free intercept asks that the two classes pull equally
            up, down = alpha @ (y > 0), alpha @ (y < 0)
            alpha = alpha * (min(up, down) / np.where(y > 0, up, down))
        pull = abs(self.X.tdot(y * alpha))
        alpha = alpha / max((pull * reciprocal(l1)).max(), 1)  # no harder than l1 can hold
        return float(alpha.sum() - alpha @ (alpha / self.p) / 4 - pull**2 @ reciprocal(l2) / 2)


class _Pairs(NamedTuple):
    """What stays positive. Row 0 of `parts` and `room` is `above` and l1 − s; row 1 is `below` and
    l1 + s. With no l1 term, these have no columns."""

    alpha: Array
    clear: Array
    parts: Array
    room: Array

    @property
    def gap(self) -> float:
        return float(self.alpha @ self.clear + np.vdot(self.parts, self.room))


def follow_margins(
    problem: Margins, share: float, accuracy: float, by_rows: bool, damped: bool = False
) -> Solution:
    """The minimum, to within `accuracy` plus a `share` of it. Its zeros are exact.

    A column in huge units hardly feels an l1 penalty, and so slack a ridge rounds the others away.
    If `damped`, each has a little more, which shortens the steps but does not move their goal.
    """
    X, y, p, l2 = problem.X, problem.y, problem.p, problem.l2
    beta, now, vanishing = np.zeros(len(l2)), _start(problem), np.zeros(len(l2), bool)
    # Rows that contradict each other dwarf a weak penalty, which more damping would then freeze.
    equations = saddle.by_rows if by_rows else partial(saddle.by_columns, damping=EPSILON / 2)
    k = now.room.shape[1]
    stepper = None if k else equations(X, l2)  # a ridge that stays as it is
    damping = 4 * EPSILON * X.squared().tdot(p)[:k] if damped else 0
    for steps in range(MOST_IF_ROUNDED if by_rows or k else MOST_STEPS):
        check_interrupt()
        (alpha, clear, parts, room), short, gap = now, problem.shortfall(beta), now.gap
        value, bare = problem.value(beta, short), np.where(vanishing, 0, beta)
        reached = problem.value(bare, problem.shortfall(bare)) if k else value
        if reached - problem.lower_bound(alpha) <= accuracy + share * value:
            return Solution(bare, steps)
        if not gap > EPSILON * value:
            break

        slack, ridge, shrinkage = parts / room, l2.copy(), l2 * beta
        stiffness = 1 / slack.sum(axis=0)
        ridge[:k] += stiffness + damping
        shrinkage[:k] += (room[1] - room[0]) / 2
        step = (stepper or equations(X, ridge))(1 / (clear / alpha + 1 / (2 * p)))
        row_aim, aim = 0 * alpha, 0 * parts
        for predicting in (True, False):
            excess, held = beta[:k] - aim[0] + aim[1], shrinkage.copy()
            held[:k] += stiffness * excess
            d_beta, d_signed = step(y * alpha, held, y * (short - alpha / (2 * p) + row_aim))
            d_alpha, d_room = y * d_signed, SIDES * (stiffness * (d_beta[:k] + excess))
            d_clear = row_aim - clear - clear / alpha * d_alpha
            d_parts = aim - parts - slack * d_room
            moves = list(zip(now, (d_alpha, d_clear, d_parts, d_room), strict=True))
            length = reach(np.concatenate([(d / v).ravel() for v, d in moves]))
            then = _Pairs(*(v + length * d for v, d in moves))
            if predicting:
                # From weak pulls the gap must first grow, though not beyond the objective.
                mu = min((then.gap / gap) ** 3 * gap, max(gap, value / 10)) / (len(y) + 2 * k)
                row_aim, aim = (mu - d_alpha * d_clear) / alpha, (mu - d_parts * d_room) / room
        # Of two factors whose product is μ, the one that shrinks faster is bound for zero.
        vanishing[:k] = then.parts.max(0) / parts.max(0) < then.room.min(0) / room.min(0)
        beta, now = beta + length * d_beta, then
    return Solution(bare, steps, "rounding hides how far the loss is above its least.")


def _start(problem: Margins) -> _Pairs:
    """For β = 0, pulls so weak that an l1 penalty could hold a typical column."""
    p, l1, pull = problem.p, problem.l1[problem.l1 > 0], 2.0
    if len(l1):
        by_chance = np.sqrt(problem.X.squared().tdot(p * p))[: len(l1)]
        pull /= max(pull * np.median(by_chance / l1), 1)
    room = np.stack([l1, l1])
    return _Pairs(pull * p, np.ones(len(p)), 10 * pull * p.mean() / room, room)
