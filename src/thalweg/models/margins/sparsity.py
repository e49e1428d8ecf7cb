"""How to minimise an `Objective` that has an l1 term, which leaves many coefficients at zero."""

from dataclasses import replace

import numpy as np

from thalweg.models.margins.costs import AFFORDABLE, MOST_UNKNOWNS, Costs, is_by_rows
from thalweg.models.margins.hessian import Hessian
from thalweg.models.margins.objective import Objective
from thalweg.models.margins.path import along_path
from thalweg.optimize.hard_margin import MOST_IF_ROUNDED
from thalweg.optimize.line_search import Point
from thalweg.optimize.losses import SQUARED_HINGE
from thalweg.optimize.newton import Stop
from thalweg.optimize.proximal import orthant_wise, proximal_newton
from thalweg.optimize.solution import Solution
from thalweg.rows import Array

FIRST_WORKING_SET, FIRST_SPARSE_SET = 100, 1000  # columns
DEAR = 2.5 * AFFORDABLE  # evaluations, for a step of Newton's method
STAGE = 3  # the factor by which a penalty is weakened
WEAK = 100  # times a penalty: a slope that it will hardly hold back
TRIAL_STEPS = 20  # of Newton's method, before a margin is taken for a hard one
FEW_ROWS = 5  # to a column: so few are often separable
ROUGH = 0.02  # the tol of a fit that only leads to another


def with_l1(objective: Objective, point: Point, stop: Stop) -> Solution:
    rows = objective.rows
    in_a_column = rows.count * rows.row_entries / rows.width
    wide = rows.width > max(2 * FIRST_WORKING_SET, in_a_column / 4)
    if not (wide and rows.at_hand and rows.copyable):
        return _on_all_columns(objective, point, stop)
    if objective.design.unit and not point.x.any():
        point = objective(_at_base_rates(objective, point))
    dense = Costs(Hessian(objective)).dense
    if _has_path(objective, stop) and (dense or rows.width < 2 * FIRST_SPARSE_SET):
        return _on_all_columns(objective, point, stop)
    return _by_working_sets(objective, point, stop, gradual=dense)


def _at_base_rates(objective: Objective, zero: Point) -> Array:
    """The best θ with no columns, which the slope at `zero` tells. Without that intercept, every
    common column would want to stand in for it."""
    unit, theta = objective.design.unit, np.zeros(objective.shape)
    slope = zero.gradient[-1] / unit / objective.rows.total_weight
    if objective.loss is SQUARED_HINGE:
        theta[-1] = -slope / 2 / unit  # the mean of y
    elif objective.classes:
        theta[-1] = np.log(np.maximum(1 - objective.classes * slope, 1e-9)) / unit
    else:
        theta[-1] = -2 * np.arctanh(2 * slope * (1 - 1e-9)) / unit  # the log of the odds
    return theta


def _by_working_sets(objective: Objective, point: Point, stop: Stop, gradual: bool) -> Solution:
    """Fit the columns in use and those that want to join them, until no other does.

    A weak penalty would at first let in nearly every column, so it starts strong. If `gradual`,
    which suits dense columns, the keenest also join only a few at a time.
    """
    d, pull, steps = objective.rows.width, _pull(objective, point), 0
    if gradual:
        boost, room = max(pull.max() / STAGE, 1), FIRST_WORKING_SET
    else:  # a larger l2 term keeps most columns in use, and well behaved
        boost, room = np.sort(pull)[-min(FIRST_SPARSE_SET, d)], d
        if boost < STAGE or objective.l2[:-1].max() >= objective.l1[:-1].max():
            boost = 1
    while steps < stop.max_steps:
        used = point.x[:-1].reshape(d, -1).any(axis=1)
        keenness, room = np.where(used, np.inf, pull), max(room, 2 * int(used.sum()))
        wanted = int(np.sum(keenness > boost))
        count = min(room, wanted + wanted // 8 + 32, d)
        columns = np.sort(np.argpartition(keenness, -count)[-count:])
        kept, last = np.append(columns, -1), boost == 1 and count >= wanted

        part = replace(objective, l1=boost * objective.l1).restricted(columns)
        left = replace(stop, tol=stop.tol if last else ROUGH, max_steps=stop.max_steps - steps)
        found, theta = _on_all_columns(part, part(point.x[kept]), left), np.zeros(objective.shape)
        theta[kept], steps = found.x, steps + found.steps
        pull = _pull(objective, point := objective(theta))

        ended = found.converged or steps < stop.max_steps
        if last and ended and np.delete(pull, columns).max(initial=0) <= 1:
            return Solution(theta, steps, found.trouble)
        if count < wanted:
            room += room // 4
        else:
            boost = max(boost / STAGE, 1)
    return stop.exhausted(point.x)


def _pull(objective: Objective, point: Point) -> Array:
    """Each column's steepest slope over its penalty. Above 1, its coefficient should not be 0."""
    slopes = abs(point.gradient[:-1]).reshape(objective.rows.width, -1)
    return slopes.max(axis=1) / objective.l1[:-1]


def _on_all_columns(objective: Objective, point: Point, stop: Stop) -> Solution:
    """Where Hessians are dear, quasi-Newton steps for as long as a few would take. Then Newton."""
    costs = Costs(Hessian(objective))
    if _has_path(objective, stop):
        return _finished(objective, _by_steps_or_path(objective, costs, point, stop), stop)
    if point.x.size > MOST_UNKNOWNS:
        return _by_cheap_steps(objective, point, stop)
    if costs.proximal <= DEAR:
        return _by_newton(objective, point, stop)
    trial = replace(stop, max_steps=min(stop.max_steps, int(2 * costs.proximal)))
    return _finished(objective, _by_cheap_steps(objective, point, trial), stop)


def _has_path(objective: Objective, stop: Stop) -> bool:
    """Whether an interior-point method has the steps that it needs, and room for its copy of the
    rows and for its equations."""
    rows = objective.rows
    if objective.loss is not SQUARED_HINGE or stop.max_steps < TRIAL_STEPS + MOST_IF_ROUNDED:
        return False
    few = objective.is_small or rows.count <= FEW_ROWS * rows.width
    return rows.at_hand and few and (is_by_rows(rows) or rows.width < MOST_UNKNOWNS)


def _by_steps_or_path(objective: Objective, costs: Costs, point: Point, stop: Stop) -> Solution:
    """Where classes separate, each step finds only a few of the rows that lean on the margin. An
    interior-point method finds them all at once, so it takes over after a part of its own cost: the
    sooner, the weaker the penalty."""
    rows, pull = objective.rows, _pull(objective, point).max()
    if costs.proximal > DEAR:
        steps = min(costs.path / (2 if pull < 20 * WEAK else 8), stop.max_steps - MOST_IF_ROUNDED)
        first = _by_cheap_steps(objective, point, replace(stop, max_steps=int(steps)))
    elif rows.count > FEW_ROWS * rows.width or pull < WEAK:
        first = _by_newton(objective, point, replace(stop, max_steps=TRIAL_STEPS))
    else:
        return along_path(objective, stop)
    if first.converged:
        return first
    inner = along_path(objective, stop)
    return replace(inner, steps=first.steps + inner.steps)


def _finished(objective: Objective, first: Solution, stop: Stop) -> Solution:
    """The `first` search, and if it fell short, Newton's method with the steps that are left."""
    if first.converged:
        return first
    if (left := stop.max_steps - first.steps) <= 0 or first.x.size > MOST_UNKNOWNS:
        return first
    last = _by_newton(objective, objective(first.x), replace(stop, max_steps=left))
    if not last.converged and last.steps == left:
        return stop.exhausted(last.x)
    return replace(last, steps=first.steps + last.steps)


def _by_newton(objective: Objective, point: Point, stop: Stop) -> Solution:
    return proximal_newton(objective, Hessian(objective), _l1(objective), point, stop)


def _by_cheap_steps(objective: Objective, point: Point, stop: Stop) -> Solution:
    H = Hessian(objective)
    # A rare word soon loses its curvature, and no l2 term is there to keep its step in bounds.
    squares = H.diagonal(0 * point.x).squares.reshape(objective.rows.width, -1).mean(axis=1)
    if point.x[empty := np.flatnonzero(squares == 0)].any():  # a warm start's, which no step moves
        theta = point.x.copy()
        theta[empty] = 0
        point = objective(theta)
    damped = Hessian(replace(objective, l2=objective.l2 + np.append(squares, 0) / 1000))
    found = orthant_wise(objective, damped.diagonal, _l1(objective), point, stop)
    return replace(found, x=levelled(objective, found.x))


def levelled(objective: Objective, theta: Array) -> Array:
    """θ with the least penalty that gives a softmax the same probabilities.

    Taking c from all of a column's coefficients changes none. The penalty's slope in c is
    l2·k·(c − mean) + l1·(2i − k) between the i-th and the next, so the best c is a median of the
    coefficients and the zeros of those k + 1 lines.
    """
    if not (k := objective.classes):
        return theta
    w, l2 = theta[:-1], objective.l2[:-1, None]
    drift = objective.l1[:-1, None] * (k - 2 * np.arange(k + 1)) / np.maximum(k * l2, 1e-200)
    c = np.median(np.hstack([w, w.mean(axis=1, keepdims=True) * (l2 > 0) + drift]), axis=1)
    return theta - np.append(c, 0)[:, None]


def is_weak(objective: Objective) -> bool:
    """Whether so many rows outweigh the l1 term that few coefficients will be zero, and with so
    many classes that the smooth fit is worth making first."""
    rows, k = objective.rows, objective.classes
    if objective.l1 is None or k <= 4 or rows.count < 4 * rows.width * k:
        return False
    return bool(np.median(_pull(objective, objective(np.zeros(objective.shape)))) > WEAK)


def _l1(objective: Objective) -> Array:
    return np.broadcast_to(objective.each(objective.l1), objective.shape)
