"""Minimise f(x) + Σⱼ l1ⱼ|xⱼ|, for a smooth convex f ≥ 0. The zeros of the result are exact."""

from collections.abc import Callable
from functools import partial

import numpy as np

from thalweg.optimize.coordinate import elastic_net
from thalweg.optimize.lbfgs import Secants
from thalweg.optimize.line_search import MOST_TRIALS, Function, Point, descends
from thalweg.optimize.newton import Stop
from thalweg.optimize.preconditioners import Preconditioner
from thalweg.optimize.solution import Solution
from thalweg.rows import Array
from thalweg.rows.threads import check_interrupt

MEMORY = 8  # steps; older ones were taken with other coefficients in use
HIDDEN = 0.03  # the share of the objective that the slopes may still promise, were they to last
TINY = 32  # unknowns; so few are cheap to treat exactly at every step


def _slope(point: Point, l1: Array) -> Array:
    """The least steep of the gradients that the kinks allow."""
    x, g = point.x, point.gradient
    return np.where(x, g + np.copysign(l1, x), g - g.clip(-l1, l1))


def _total(point: Point, l1: Array) -> float:
    return point.value + float(np.vdot(l1, abs(point.x)))


def _promised(point: Point, l1: Array, x: Array) -> float:
    """How much lower x would be, if f kept its slope."""
    return float(np.vdot(point.gradient, point.x - x) + np.vdot(l1, abs(point.x) - abs(x)))


def _backtrack(
    function: Function, l1: Array, point: Point, step: Array, side: Array = None
) -> Point | None:
    """The first lower point along ever shorter steps, each coefficient kept to its `side` of 0."""
    length, start = 1.0, _total(point, l1)
    for trials in range(MOST_TRIALS):
        check_interrupt()
        x = point.x + length * step
        if side is not None:
            x[x * side < 0] = 0
        if (promised := _promised(point, l1, x)) > 0:
            trial = function(x)
            if descends(start, _total(trial, l1), promised):
                return trial
        length /= 2 if trials < 2 else 4
    return None


def proximal_newton(
    function: Function, hessian: Callable[[Array], Array], l1: Array, point: Point, stop: Stop
) -> Solution:
    """Each step replaces f by a quadratic, which leaves a lasso (Lee, Sun and Saunders, 2014).

    A Hessian that is not tiny serves for as long as the descent is quick.
    """
    H, last = hessian(point.x), np.inf
    for steps in range(1, stop.max_steps + 1):
        goal = _lasso(H, l1, point)
        promised = _promised(point, l1, goal)
        if promised <= stop.height(_total(point, l1)):
            return Solution(goal, steps)
        found = _backtrack(function, l1, point, goal - point.x)
        if found is None:
            return stop.stalled(point.x, steps, promised, _total(point, l1))
        blind = found.gradient.ravel()[H.diagonal() == 0].any()
        if l1.size <= TINY or promised > last / 16 or blind:
            H, promised = hessian(found.x), np.inf
        point, last = found, promised
    return stop.exhausted(point.x)


def _lasso(H: Array, l1: Array, point: Point) -> Array:
    """The lowest point of the quadratic, found only roughly while the optimum is far."""
    x, g, slope, tol = point.x.ravel(), point.gradient.ravel(), _slope(point, l1).ravel(), 1e-13
    # A row that is confidently wrong has a slope but no curvature. Yet no coefficient can take
    # more than everything off the objective, which is what a flatter parabola would promise.
    flattest = (slope**2 + 1e-6 * g**2) / (2 * _total(point, l1) or 1)
    # Of equally good points, prefer the nearest.
    damping = np.maximum(flattest - H.diagonal(), 1e-11 * H.diagonal())
    cross = H @ x + damping * x - g
    if x.size > TINY and cross.any():
        root = np.sqrt(np.where((curved := H.diagonal() + damping) > 0, curved, np.inf))
        share = (abs(slope) / root).max() / ((abs(cross) / root).max() or 1)
        tol = max(tol, share * 1e-3)
    found = elastic_net(H, cross, l1.ravel(), damping, start=x, tol=tol, max_steps=30)
    return found.x.reshape(l1.shape)


def orthant_wise(
    function: Function,
    diagonal: Callable[[Array], Preconditioner],
    l1: Array,
    point: Point,
    stop: Stop,
) -> Solution:
    """L-BFGS on the coefficients in use, none of which may cross zero (Andrew and Gao, 2007)."""
    secants, kinked = Secants(point.x.size, MEMORY), l1 > 0
    for steps in range(1, stop.max_steps + 1):
        x, g = point.x, point.gradient
        if steps & (steps - 1) == 0:  # ever less often
            H = diagonal(x)
        slope = _slope(point, l1)
        side = np.sign(np.where(x, x, -slope)) * kinked
        free = (side != 0) | ~kinked
        step = -secants.solve(slope, partial(_solve_within, H, free)) * free
        decrement = abs(float(np.vdot(slope, step)))
        # Where the loss has all but vanished, H hides that the penalty could still fall by much.
        total, hidden = _total(point, l1), np.vdot(abs(slope) * kinked, abs(x))
        if decrement <= stop.height(total) and hidden <= max(HIDDEN, 10 * stop.tol) * total:
            return Solution(x, steps)
        if found := _backtrack(function, l1, point, step, side):
            secants.add(found.x - x, (found.gradient - g) * free)
            point = found
        elif secants.count:
            secants.clear()
        else:
            return stop.stalled(x, steps, decrement, total)
    return stop.exhausted(point.x)


def _solve_within(H: Preconditioner, free: Array, gradient: Array) -> Array:
    return H.solve(gradient * free) * free
