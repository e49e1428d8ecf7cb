"""Minimise f(x) + Σⱼ l1ⱼ|xⱼ|, for a smooth convex f. The zeros of the result are exact."""

from collections.abc import Callable

import numpy as np

from thalweg.optimize.coordinate import elastic_net
from thalweg.optimize.newton import Stop
from thalweg.optimize.pictures import Picture
from thalweg.optimize.search import MOST_TRIALS, Function, Point, descends
from thalweg.optimize.secants import Secants
from thalweg.optimize.solution import Solution
from thalweg.rows import Array
from thalweg.rows.threads import check_interrupt


def _total(point: Point, l1: Array) -> float:
    return point.value + float(np.vdot(l1, abs(point.x)))


def _backtrack(
    function: Function, l1: Array, point: Point, path: Callable[[float], Array], promised: float
) -> Point | None:
    """The first point of `path` at 1, ½, ¼, ... that is lower."""
    for length in 0.5 ** np.arange(MOST_TRIALS):
        check_interrupt()
        trial = function(path(length))
        if descends(_total(point, l1), _total(trial, l1), length * promised):
            return trial
    return None


def proximal_newton(
    function: Function,
    H: Array,
    hessian: Callable[[Array], Array],
    l1: Array,
    point: Point,
    stop: Stop,
) -> Solution:
    """Each step replaces f by a quadratic, which leaves a lasso (Lee, Sun and Saunders, 2014).

    H is an estimate of the Hessian, and serves for as long as the descent is quick.
    """
    promises = [np.inf, np.inf]
    for steps in range(1, stop.max_steps + 1):
        x = point.x
        if steps > 1 and (x.size <= 32 or promises[-1] > promises[-2] / 16):
            H, promises = hessian(x), [np.inf]
        H.flat[:: len(H) + 1] *= 1 + 1e-11  # of equally good points, prefer the nearest
        cross = H @ x.ravel() - point.gradient.ravel()
        goal = elastic_net(H, cross, l1.ravel(), start=x.ravel(), max_steps=30).x.reshape(x.shape)
        promised = float(np.vdot(point.gradient, x - goal) + np.vdot(l1, abs(x) - abs(goal)))
        if promised <= stop.height(_total(point, l1)):
            return Solution(goal, steps)
        found = _backtrack(function, l1, point, lambda t: (1 - t) * x + t * goal, promised)  # noqa: B023
        if found is None:
            return stop.stalled(x, steps, promised, _total(point, l1))
        point, promises = found, [promises[-1], promised]
    return stop.exhausted(point.x)


def orthant_wise(
    function: Function, diagonal: Callable[[Array], Picture], l1: Array, point: Point, stop: Stop
) -> Solution:
    """L-BFGS on the coefficients in use, none of which may cross zero (Andrew and Gao, 2007)."""
    secants, kinked = Secants(point.x.size), l1 > 0
    for steps in range(1, stop.max_steps + 1):
        x, g = point.x, point.gradient
        if steps & (steps - 1) == 0:
            picture = diagonal(x)
        slope = np.where(x, g + np.copysign(l1, x), g - g.clip(-l1, l1))
        side = np.sign(np.where(x, x, -slope)) * kinked
        free = (side != 0) | ~kinked
        step = -secants.solve(slope, lambda v: picture.solve(v * free) * free) * free  # noqa: B023
        step[(x == 0) & (step * side < 0)] = 0
        promised = -float(np.vdot(slope, step))
        if abs(promised) <= stop.height(_total(point, l1)):
            return Solution(x, steps)

        def path(t: float, x: Array = x, step: Array = step, side: Array = side) -> Array:
            moved = x + t * step
            return np.where(moved * side < 0, 0.0, moved)

        found = _backtrack(function, l1, point, path, promised) if promised > 0 else None
        if found is None:
            if not secants.count:
                return stop.stalled(x, steps, abs(promised), _total(point, l1))
            secants.clear()
            continue
        secants.add(found.x - x, (found.gradient - g) * free)
        point = found
    return stop.exhausted(point.x)
