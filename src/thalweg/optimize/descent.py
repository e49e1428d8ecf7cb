"""Gradient descent: θ ← θ − α·∂J/∂θ, again and again, with a record of the way."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from thalweg import progress
from thalweg.optimize.updates import Rule, constants
from thalweg.rows import Array

RUNAWAY = 1e12  # times the first cost; past this, nobody doubts that a run has diverged
FEWEST_STEPS = 6  # even of such a run, so that its swings can be seen


class Path(NamedTuple):
    """Row k of each array belongs to `step[k]`. Step 0 is the start."""

    step: Array
    theta: Array
    cost: Array
    gradient: Array
    ran_away: bool


@dataclass(frozen=True)
class Plan:
    rule: Rule
    alpha: float
    steps: int
    # Every step is recorded up to this one, and then ever fewer: memory grows as log(steps).
    detail: int
    goal: float = -math.inf  # a cost that ends the run early
    anneal: bool = False  # whether to halve α when the cost has stopped falling
    usual: float = 0.0  # a cost that is no sign of trouble, even from a perfect start


def gradient_descent(
    J: Callable[[Array], tuple[float, Array]],
    theta: Array,
    plan: Plan,
    gradient: Callable[[Array], Array] | None = None,
) -> Path:
    """Descend J, which gives the cost and its gradient, from θ.

    Steps follow `gradient` if there is one: a cheaper form of J's own, or an estimate of it.
    """
    m = v = np.zeros_like(theta)
    alpha = plan.alpha
    records: list[tuple[int, Array, float, Array]] = []
    next_record, next_review, reviewed, previous = 0, 0, math.inf, math.inf
    with np.errstate(all="ignore"), progress.task("Descending", plan.steps) as advance:
        for step in count():
            recording = step in (next_record, plan.steps)
            if recording or gradient is None:
                cost, slopes = J(theta)
            if recording:
                if ran_away := not math.isfinite(cost + slopes.sum()):
                    break
                advance(step - records[-1][0] if records else 0)
                records.append((step, theta, cost, slopes))
                next_record = step + 1 + step // plan.detail
                ran_away = cost > RUNAWAY * max(records[0][2], plan.usual) and step >= FEWEST_STEPS
                # Below the goal, go on for as long as rounding still lets the cost fall.
                arrived = cost <= plan.goal and (plan.anneal or cost >= previous)
                if ran_away or arrived or step == plan.steps:
                    break
                previous = cost
                if plan.anneal and step >= next_review:
                    alpha /= 2 if cost >= reviewed else 1
                    reviewed, next_review = cost, step + 10 + step // 4
            g = slopes if gradient is None else gradient(theta)
            theta, m, v = plan.rule(theta, g, m, v, constants(alpha, step + 1), np)
    steps, thetas, costs, gradients = map(np.array, zip(*records, strict=True))
    return Path(steps, thetas, costs, gradients, ran_away)
