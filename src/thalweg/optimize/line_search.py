"""How far to go along a direction."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from thalweg.rows import Array
from thalweg.rows.threads import check_interrupt

MOST_TRIALS = 40
ROUNDING = 1e-13  # values that differ by a smaller share than this cannot be told apart


class Point(NamedTuple):
    x: Array
    value: float
    gradient: Array


Function = Callable[[Array], Point]


class _Trial(NamedTuple):
    length: float
    value: float
    slope: float


def descends(start: float, end: float, promised: float) -> bool:
    """Whether a step has gained a fair share of what its slope `promised` (Armijo's test)."""
    return end <= start - 1e-4 * promised + ROUNDING * abs(start)


def line_search(
    function: Function, start: Point, direction: Array, length: float = 1.0
) -> tuple[Point | None, int]:
    """A lower point of a convex function, where its slope has flattened; and the trials made.

    The given `length` is tried first, and nearly always does. These are Wolfe's strong
    conditions (Nocedal and Wright, *Numerical Optimization*, §3.5).
    """
    steepness = -float(np.vdot(start.gradient, direction))
    short, long = _Trial(0.0, start.value, -steepness), None
    best = None
    for trials in range(1, MOST_TRIALS + 1):
        check_interrupt()
        point = function(start.x + length * direction)
        trial = _Trial(length, point.value, float(np.vdot(point.gradient, direction)))
        lower = descends(start.value, trial.value, length * steepness)
        # A direction whose whole step failed has a bend on it, and the next step needs to see it.
        if lower and abs(trial.slope) <= (0.9 if trials == 1 else 0.3) * steepness:
            return point, trials
        if lower and trial.slope < 0:
            short, best = trial, point
        else:
            long = trial
        length = 4 * length if long is None else _between(short, long)
    return best, MOST_TRIALS


def _between(short: _Trial, long: _Trial) -> float:
    """Where the minimum between two trials seems to be."""
    width = long.length - short.length
    a, b, chord = short.slope, long.slope, (long.value - short.value) / width
    share = 0.5 if math.isfinite(long.value) else 0.0
    if a <= chord < b < math.inf:  # as convexity has it, short of rounding or overflow
        bend = a + b - 3 * chord
        root = math.sqrt(bend * bend - a * b)
        cubic = 1 - (b + root - bend) / (b - a + 2 * root)
        corner = (b - chord) / (b - a)  # where the tangents meet: after a wild step, very early
        share = min(cubic, 2 * corner)
    return short.length + width * min(max(share, 0.1 if short.length else 1e-6), 0.9)
