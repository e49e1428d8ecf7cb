"""How to minimise an `Objective`: where to start, and how its Hessian may be approximated."""

import math
from dataclasses import replace
from functools import partial
from itertools import chain, repeat

import numpy as np

from thalweg.models.margins.costs import AFFORDABLE, MOST_UNKNOWNS, Costs, is_by_rows
from thalweg.models.margins.design import tiny
from thalweg.models.margins.hessian import Hessian
from thalweg.models.margins.objective import Objective
from thalweg.models.margins.path import along_path
from thalweg.models.margins.span import has_small_span, minimum_in_span
from thalweg.models.margins.sparsity import is_weak, levelled, with_l1
from thalweg.optimize.line_search import Point
from thalweg.optimize.losses import SQUARED_HINGE
from thalweg.optimize.newton import Approximation, Stop, minimise
from thalweg.optimize.preconditioners import RANK
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Rows
from thalweg.rows.arrays import reciprocal
from thalweg.rows.moments import largest_by_chance

MOST_HELD = 60  # steps, each of which takes a wild row's loss down by a half or more
FEWEST_STEPS = 50  # on a squared hinge, before it is taken for a hard margin
SMALLEST_SAMPLE, LARGEST_SAMPLE = 2_500, 200_000  # rows
ROWS_PER_UNKNOWN = 42  # with far fewer, a sample's Hessian misleads
# Of the penalty, in each new diagonal for sparse rows. A descent that needs many has columns that
# vary together, and `optimize.conjugate_gradients` tells why those are better scaled more alike.
STIFFENING = (1, 1, 10, 150)


@np.errstate(over="ignore", invalid="ignore")  # a wild step is simply refused
def solve(objective: Objective, stop: Stop, start: Array = None) -> Solution:
    """The minimum of J. Many rows are approached through a sample of them, and that likewise.

    The sample gives the start and the Hessian, so that all the rows are read only three or four
    times. They still decide when to stop, since a sample can miss a rare class or category.
    A few wide rows are approached through their span.
    """
    sample = _sample(objective)
    if start is None and sample is not None:
        start = solve(sample, Stop(0.03, 30, floor=objective.at_zero / 100)).x
        stop = replace(stop, wary=stop.wary or not start.all())  # it has missed a rare column
    elif start is None and has_small_span(objective):
        # So little is left for the crude steps below. But tol²·floor is rounding, and must stay.
        finer = replace(stop, tol=stop.tol / 100, floor=stop.floor * 100**2)
        start = minimum_in_span(objective, lambda smaller: solve(smaller, finer).x)
    elif start is None and is_weak(objective):
        smooth = replace(objective, l1=None, l2=objective.l2 + objective.l1)
        start = levelled(objective, solve(smooth, Stop(1e-3, 100)).x)
    point = None if start is None else objective(start)
    if point is None or not point.value < objective.at_zero:
        point = objective(np.zeros(objective.shape))
    if objective.l1 is not None:
        return with_l1(objective, point, stop)
    options = _approximations(objective, sample)
    if objective.classes > 3 and sample is None:  # a class of a few rows leaves H nearly flat
        stop = replace(stop, wary=True)
    if objective.loss is SQUARED_HINGE and _may_be_hard(objective.rows):
        return _with_hard_margin(objective, options, point, stop)
    return minimise(objective, options, point, stop)


def _may_be_hard(rows: Rows) -> bool:
    """Whether the rows are few enough to be separable by chance, and to be held and factored."""
    return rows.at_hand and rows.count / 4 <= rows.width < MOST_UNKNOWNS


def _with_hard_margin(
    objective: Objective, options: list[Approximation], point: Point, stop: Stop
) -> Solution:
    """In large units the margin is a wall, and each step finds about one of the rows that lean on
    it. An interior-point method finds them all at once, so it takes over when that is cheaper."""
    rows, cost, cheap = objective.rows, options[-1].cost, options
    if is_by_rows(rows):
        cost *= (rows.count / rows.width) ** 3 / 3
        cheap = [option for option in options if not option.exact] or options
    steps = min(stop.max_steps, int(FEWEST_STEPS + cost))
    first = minimise(objective, cheap, point, replace(stop, max_steps=steps))
    if first.converged or steps == stop.max_steps:
        return first
    inner = along_path(objective, stop)
    if inner.converged:  # which Newton's method could not confirm, where shortfalls are rounding
        return replace(inner, steps=min(steps + inner.steps, stop.max_steps))
    point = min(objective(first.x), objective(inner.x), key=lambda point: point.value)
    last = minimise(objective, options[-1:], point, replace(stop, max_steps=stop.max_steps - steps))
    if not last.converged and steps + last.steps == stop.max_steps:
        return stop.exhausted(last.x)
    return replace(last, steps=steps + last.steps)


def _sample(objective: Objective) -> Objective | None:
    n, unknowns = objective.rows.count, math.prod(objective.shape)
    count = max(min(n // 16, LARGEST_SAMPLE), SMALLEST_SAMPLE, ROWS_PER_UNKNOWN * unknowns)
    # A GPU reads all its rows many times over before the host could solve a sample.
    if count > n / 4 or unknowns > MOST_UNKNOWNS or objective.rows.on_device:
        return None
    return objective.sample(min(count, n // 6))


def _approximations(objective: Objective, sample: Objective | None) -> list[Approximation]:
    """Those within reach, from the best that is affordable at once to the best of all."""
    width, k, H = objective.rows.width + 1, objective.classes, Hessian(objective)
    costs = Costs(H)
    # A hinge's curvature comes from few rows, and jumps. So even its exact Hessian may mislead,
    # and old steps say little about it.
    hinge = objective.loss is SQUARED_HINGE
    crude = partial(Approximation, may_exceed=H.may_exceed)
    close = partial(Approximation, may_exceed=H.is_held, doubts=MOST_HELD)
    exact = partial(crude if hinge else close, H.full, exact=True)
    if costs.full < (3 if tiny(objective.rows) else 2 if hinge and sample is None else 0):
        return [exact(0)]  # plain Newton
    factors = repeat(1) if costs.dense else chain(STIFFENING, repeat(STIFFENING[-1]))
    found = [crude(lambda theta: H.diagonal(theta, next(factors)), 2)]
    if width > 4 * RANK and costs.dense and _vary_together(objective.rows):
        found.append(crude(H.deflated, costs.deflated))
    if k and width <= min(MOST_UNKNOWNS, objective.rows.count / 2):  # else it outweighs a pass
        found.append(crude(H.pooled, costs.pooled))
        if k > 3 and k * width**2 <= MOST_UNKNOWNS**2:
            found.append(crude(H.by_class, costs.by_class))
    if sample is not None:
        sampled, share = Hessian(sample), sample.rows.count / objective.rows.count
        found.append(close(sampled.full, Costs(sampled).full * share))
    if width * (k or 1) <= MOST_UNKNOWNS:
        found.append(exact(costs.full))
    # A sample's Hessian is nearly exact, and so is the pooled one where a softmax starts.
    spared = sample is not None or (k and costs.full > 2 * costs.pooled)
    choices = [option for option in found if not (option.exact and spared)]
    first = max(i for i, option in enumerate(choices) if i == 0 or option.cost <= AFFORDABLE)
    return found[first:]


def _vary_together(rows: Rows) -> bool:
    """Whether a glimpse shows stronger correlations than independent columns have by chance."""
    Z = rows.glimpse.X.minus(rows.origin).to_dense()
    Z -= Z.mean(axis=0)
    size = np.sqrt(np.vecdot(Z.T, Z.T))
    Z *= reciprocal(size)
    chance = largest_by_chance(len(Z), int(np.count_nonzero(size)))
    return not np.isfinite(size).all() or np.linalg.eigvalsh(Z @ Z.T)[-1] > 1.15 * chance
