"""Newton's method where the Hessian is cheap, L-BFGS where it is out of reach, and all between.

Each step is −H⁻¹g. H starts as some picture of the Hessian, and learns from the steps taken since.
A fresh or a better picture is bought when it costs less than the steps that it would save.

The quantity g·H⁻¹g is twice the height above the minimum, as far as H can tell (Newton's
decrement: Boyd and Vandenberghe, *Convex Optimization*, §9.5). It has no units but the objective's,
and does not shrink in a narrow valley, as steps and gradients do. So it decides when to stop.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from thalweg.optimize.pictures import Picture
from thalweg.optimize.search import ROUNDING, Function, Point, line_search
from thalweg.optimize.secants import Secants
from thalweg.optimize.solution import Solution
from thalweg.rows import Array

STALLED = "no step lowers the objective, which is too badly conditioned. Use a smaller C."


class Offer(NamedTuple):
    """A way to picture the Hessian at a point."""

    picture: Callable[[Array], Picture]
    price: float  # in evaluations of the function
    exact: bool = False


@dataclass(frozen=True)
class Stop:
    """Stop within tol²·(objective + floor) of the minimum, or else after `max_steps`."""

    tol: float
    max_steps: int
    floor: float = 0.0  # for an objective that may fall to zero

    def height(self, value: float) -> float:
        return max(self.tol, 1e-11) ** 2 * (value + self.floor)

    def stalled(self, x: Array, steps: int, decrement: float, value: float) -> Solution:
        """The outcome when no step helps, which is as it should be if only rounding is left."""
        return Solution(x, steps, STALLED if decrement > 1e3 * ROUNDING * value else "")

    def exhausted(self, x: Array) -> Solution:
        trouble = f"it was still descending after {self.max_steps} steps. Raise max_iter."
        return Solution(x, self.max_steps, trouble)


def minimise(function: Function, offers: Sequence[Offer], point: Point, stop: Stop) -> Solution:
    """The minimum of a smooth convex function. `offers` run from the crudest to the best."""
    secants, market = Secants(point.x.size), _Market(offers)
    curvature = offers[0].picture(point.x)
    decrements: list[float] = []
    for steps in range(1, stop.max_steps + 1):
        step = -secants.solve(point.gradient, curvature.solve) if market.patient else None
        if step is not None:
            decrements.append(-float(np.vdot(point.gradient, step)))
        if offer := market.worth_buying(_steps_left(decrements, stop.height(point.value))):
            curvature, step, decrements = offer.picture(point.x), None, []
            if offer.exact:
                secants.clear()
        if step is None:
            step = -secants.solve(point.gradient, curvature.solve)
            decrements.append(-float(np.vdot(point.gradient, step)))
        if abs(decrements[-1]) <= stop.height(point.value):
            return Solution(point.x + step, steps)  # the last step needs no checking

        found, trials = line_search(function, point, step) if decrements[-1] > 0 else (None, 0)
        market.spent += trials
        if found is None:
            if not secants.count and market.fresh(trials):
                return stop.stalled(point.x, steps, abs(decrements[-1]), point.value)
            secants.clear()
            curvature, decrements = market.buy(len(offers) - 1).picture(point.x), []
            continue
        if market.patient:
            secants.add(found.x - point.x, found.gradient - point.gradient)
        point = found
    return stop.exhausted(point.x)


def _steps_left(decrements: Sequence[float], goal: float) -> float:
    """How many more steps the goal is away, at the pace of the last few."""
    recent = decrements[-4:]
    if recent and recent[-1] <= goal:
        return 0
    if len(recent) < 2 or not recent[0] > recent[-1] > goal > 0:
        return math.inf
    return (len(recent) - 1) * math.log(recent[-1] / goal) / math.log(recent[0] / recent[-1])


class _Market:
    """Decides when to buy a picture. It counts evaluations, not seconds, so that runs repeat."""

    def __init__(self, offers: Sequence[Offer]) -> None:
        self.offers, self.held = offers, 0
        self.spent = 0  # evaluations so far
        self.bought = [0] * len(offers)  # `spent`, when each offer or a better one was last taken

    @property
    def patient(self) -> bool:
        """Whether pictures are dear enough to try making do with an old one."""
        return self.offers[-1].price > 1

    def fresh(self, trials: int) -> bool:
        """Whether the best picture was taken just before the last few `trials`."""
        return self.held == len(self.offers) - 1 and self.bought[-1] == self.spent - trials

    def buy(self, index: int) -> Offer:
        self.held = index
        self.bought[: index + 1] = [self.spent] * (index + 1)
        return self.offers[index]

    def worth_buying(self, steps_left: float) -> Offer | None:
        for index in reversed(range(self.held, len(self.offers))):
            offer, since = self.offers[index], self.spent - self.bought[index]
            # A crude picture changes little once the point has settled, so renew it ever less.
            wait = offer.price / 2
            if not offer.exact:
                wait = max(offer.price / 4, 3 * self.bought[index], 3)
            if since > wait and steps_left > offer.price + 2:
                return self.buy(index)
        return None
