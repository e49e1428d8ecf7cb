"""Newton's method where the Hessian is cheap, L-BFGS where it is out of reach, and all between.

Each step is −H⁻¹g. H starts as a preconditioner, which is the Hessian or an approximation of it,
and learns from the steps taken since. A fresh or a better one is built when that costs less than
the steps that it would save.

The quantity g·H⁻¹g is twice the height above the minimum, as far as H can tell (Newton's
decrement: Boyd and Vandenberghe, *Convex Optimization*, §9.5). It has no units but the objective's,
and does not shrink in a narrow valley, as steps and gradients do. So it decides when to stop.

But a crude H may be far too stiff, as when one wild row inflates its whole diagonal, and then the
decrement hides most of the height. So such an H comes with a second opinion: a *ceiling* on the
true decrement. While that is high, descent goes on. Even the exact H needs one, since a wild row
curves it sharply at this point, and not at all a little further on.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from thalweg.optimize.lbfgs import Secants
from thalweg.optimize.line_search import ROUNDING, Function, Point, line_search
from thalweg.optimize.preconditioners import Full, Preconditioner
from thalweg.optimize.solution import Solution
from thalweg.rows import Array

MOST_FORESEEN = 30.0  # the gain that each step already seen may promise for the next
SLACK = 1e4  # by which the ceiling on the height may exceed the height that was asked for
MOST_DOUBTS = 8  # steps that are spent on lowering that ceiling, before the best H decides
STALLED = "no step lowers the objective, which is too badly conditioned. Use a smaller C."


class Approximation(NamedTuple):
    """A way to approximate the Hessian at a point."""

    build: Callable[[Array], Preconditioner]
    cost: float  # in evaluations of the function
    exact: bool = False
    # If this H may mislead: whether the true decrement of a gradient might exceed a given bound.
    may_exceed: Callable[[Array, float], bool] = lambda gradient, bound: False
    doubts: int = MOST_DOUBTS  # how many steps such a doubt is worth


@dataclass(frozen=True)
class Stop:
    """Stop within tol²·(objective + floor) of the minimum, or else after `max_steps`."""

    tol: float
    max_steps: int
    floor: float = 0.0  # for an objective that may fall to zero
    knee: float = 0.0  # below this, the height shrinks with the square of the objective
    wary: bool = False  # H may be blind to a wall, so even the last step must be checked

    def height(self, value: float) -> float:
        share = value / self.knee if 0 < value < self.knee else 1.0
        return max(self.tol, 1e-11) ** 2 * (share * value + self.floor)

    def stalled(self, x: Array, steps: int, decrement: float, value: float) -> Solution:
        """The outcome when no step helps, which is as it should be if only rounding is left."""
        return Solution(x, steps, STALLED if decrement > 1e3 * ROUNDING * value else "")

    def exhausted(self, x: Array) -> Solution:
        trouble = f"it was still descending after {self.max_steps} steps. Raise max_iter."
        return Solution(x, self.max_steps, trouble)


def minimise(
    function: Function, options: Sequence[Approximation], point: Point, stop: Stop
) -> Solution:
    """The minimum of a smooth convex function. `options` run from the crudest to the best."""
    secants, rebuilding = Secants(point.x.size), _Rebuilding(options)
    H = options[0].build(point.x)
    decrements: list[float] = []
    unspent = -1.0  # the share of the slope that was left at the end of a plain Newton step
    doubts = 0  # steps in a row that only seemed to arrive

    def proposed() -> Array:
        step = -secants.solve(point.gradient, H.solve)
        decrements.append(-float(np.vdot(point.gradient, step)))
        return step

    for steps in range(1, stop.max_steps + 1):
        # Try the old H first if a new one is costly, or if the last step hit the minimum.
        step = proposed() if rebuilding.patient or abs(unspent) < 1e-6 else None
        if option := rebuilding.worthwhile(_steps_left(decrements, stop.height(point.value))):
            H, step, decrements = option.build(point.x), None, []
            if option.exact:
                secants.clear()
        step = proposed() if step is None else step
        allowed = (height := stop.height(point.value)) / _pace(decrements)
        arrived = abs(decrements[-1]) <= allowed
        doubtful = arrived and rebuilding.option.may_exceed(point.gradient, SLACK * allowed)
        doubts = doubts + 1 if doubtful else 0
        weary = doubts > rebuilding.option.doubts
        if arrived and (not doubts or (weary and rebuilding.has_best)):
            if not stop.wary or function(point.x + step).value <= point.value + height:
                return Solution(point.x + step, steps)
            if abs(decrements[-1]) <= height:
                return Solution(point.x, steps)

        # Far from the optimum a loss flattens as it falls, so one short step foretells another.
        length = 1 + 2.5 * unspent * (unspent > 0.1)
        hopeful = decrements[-1] > 0 and not weary
        found, trials = line_search(function, point, step, length) if hopeful else (None, 0)
        rebuilding.spent += trials
        if found is None:
            if not secants.count and rebuilding.fresh(trials):
                return stop.stalled(point.x, steps, abs(decrements[-1]), point.value)
            secants.clear()
            H, decrements, doubts = rebuilding.take(len(options) - 1).build(point.x), [], 0
            continue
        if rebuilding.patient:
            secants.add(found.x - point.x, found.gradient - point.gradient)
        else:
            unspent = -float(np.vdot(found.gradient, step)) / decrements[-1]
        point = found
    return stop.exhausted(point.x)


def newton(
    function: Function, hessian: Callable[[Array], Array], start: Array, stop: Stop
) -> Solution:
    """Plain Newton's method, for a few unknowns."""
    exact = Approximation(lambda x: Full(hessian(x)), 0, exact=True)
    return minimise(function, [exact], function(start), stop)


def _pace(decrements: Sequence[float]) -> float:
    """The share of the height that the next step will leave: the worst of the last two steps'."""
    if len(decrements) == 1:
        return 1.0
    shares = [abs(after / before) for before, after in pairwise(decrements[-3:])]
    return min(max([*shares, MOST_FORESEEN ** -len(shares)]), 1.0)


def _steps_left(decrements: Sequence[float], goal: float) -> float:
    """How many more steps the goal is away, at the pace of the last few."""
    recent = decrements[-4:]
    if recent and recent[-1] <= goal:
        return 0
    if len(recent) < 2 or not recent[0] > recent[-1] > goal > 0:
        return math.inf
    return (len(recent) - 1) * math.log(recent[-1] / goal) / math.log(recent[0] / recent[-1])


class _Rebuilding:
    """Decides when to rebuild H. It counts evaluations, not seconds, so that runs repeat."""

    def __init__(self, options: Sequence[Approximation]) -> None:
        self.options, self.held = options, 0
        self.spent = 0  # evaluations so far
        self.built = [0] * len(options)  # `spent`, when each or a better one was last built

    @property
    def patient(self) -> bool:
        """Whether H is costly enough to try making do with an old one."""
        return self.options[-1].cost > 1

    @property
    def option(self) -> Approximation:
        return self.options[self.held]

    @property
    def has_best(self) -> bool:
        return self.held == len(self.options) - 1

    def fresh(self, trials: int) -> bool:
        """Whether the best H was built just before the last few `trials`."""
        return self.has_best and self.built[-1] == self.spent - trials

    def take(self, index: int) -> Approximation:
        self.held = index
        self.built[: index + 1] = [self.spent] * (index + 1)
        return self.options[index]

    def worthwhile(self, steps_left: float) -> Approximation | None:
        for index in reversed(range(self.held, len(self.options))):
            option, since = self.options[index], self.spent - self.built[index]
            # A crude H changes little once the point has settled, so renew it ever less.
            wait = option.cost / 2
            if not option.exact:
                wait = max(option.cost / 4, 3 * self.built[index], 3)
            # The first H is slow mainly because it is stale, which renewing it mends more cheaply.
            doubt = 3 if index > self.held and not self.built[0] else 1
            if since > wait and steps_left > doubt * option.cost + 2:
                return self.take(index)
        return None
