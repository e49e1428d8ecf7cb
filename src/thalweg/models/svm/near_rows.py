"""The squared hinge where classes lie apart, so that few of many rows touch the margin.

Newton's method would read every row at each of its steps, and find those few one at a time. But
the optimum for some rows is the optimum for all, if it leaves the others clear of the margin. So a
sample is fitted, and then the rows that it serves worst, until none is left out (Clarkson, 1995).
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from thalweg.models.margins.design import MANY_PRODUCTS, Design
from thalweg.models.margins.objective import Objective
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Block, Dense, Rows, rows_of
from thalweg.rows.base import drawn

SAMPLE, SAMPLE_PER_COLUMN = 1000, 3  # rows
NEAR = 100  # rows of each class that join in a round
OVERLAP = 0.003  # a rough fit's mistakes, as a share of the smaller class
MOST_ROUNDS = 20

Fit = Callable[[Objective], Solution]


def may_lie_apart(rows: Rows, fits: int) -> bool:
    """Whether the rows are tall, and so many that a trial costs little beside so many `fits`."""
    tall = rows.count >= 2 * _sample_size(rows)
    many = rows.count * rows.width * fits >= MANY_PRODUCTS
    return tall and many and rows.at_hand and isinstance(rows.glimpse.X, Dense)


def by_near_rows(objective: Objective, roughly: Fit, exactly: Fit) -> Solution | None:
    """The minimum; or None as soon as it shows that the classes overlap or the margin is soft."""
    rows, block = objective.rows, objective.rows.gather()
    sample = rows.sample(_sample_size(rows))
    if len(np.unique(sample.y[sample.weights() > 0])) < 2:
        return None
    theta = _fit_to(sample, objective, roughly).x
    if _overlap(_margins(objective, theta, sample), sample.y):
        return None
    margins = rows.map(partial(_margins, objective, theta))
    if _overlap(margins, block.y):
        return None
    # The worst rows may all be of one group, so some from everywhere go along with them.
    spread, held, steps = drawn(rows.count, 2 * NEAR + rows.width, seed=0), np.zeros(0, int), 0
    sides = np.flatnonzero(block.y > 0), np.flatnonzero(block.y < 0)
    for _ in range(MOST_ROUNDS):
        near = np.unique(np.concatenate([spread, held, *(_worst(margins, side) for side in sides)]))
        found = _fit_to(some := block[near], objective, exactly)
        own = _margins(objective, found.x, some)
        held = near[own < 1]  # so that each round's minimum is higher than the last
        if not found.converged or own.min() < 0 or len(held) > 2 * rows.width + NEAR // 2:
            break
        margins, steps = rows.map(partial(_margins, objective, found.x)), steps + found.steps
        if np.delete(margins, near).min(initial=1) >= 1:
            return replace(found, steps=steps)
    return None


def _sample_size(rows: Rows) -> int:
    return max(SAMPLE, SAMPLE_PER_COLUMN * rows.width)


def _overlap(margins: Array, y: Array) -> bool:
    positives = np.count_nonzero(y > 0)
    return bool(np.count_nonzero(margins < 0) >= OVERLAP * min(positives, len(y) - positives))


def _worst(margins: Array, rows: Array) -> Array:
    return rows if len(rows) <= NEAR else rows[np.argpartition(margins[rows], NEAR)[:NEAR]]


def _margins(objective: Objective, theta: Array, block: Block) -> Array:
    """y·ŷ, but infinite for a row of no weight."""
    design = objective.design
    margins = block.y * design.scores(design.features(block), theta)
    return margins if block.weight is None else np.where(block.weight > 0, margins, np.inf)


def _fit_to(block: Block, objective: Objective, fit: Fit) -> Solution:
    """θ for these rows alone."""
    rows, design = rows_of(block), objective.design
    return fit(replace(objective, rows=rows, design=Design.about(design.origin, rows, design.unit)))
