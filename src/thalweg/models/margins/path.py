"""An `Objective` with a squared hinge, handed to the interior-point method of `hard_margin`."""

from functools import partial

from thalweg.models.margins.costs import MOST_UNKNOWNS, is_by_rows
from thalweg.models.margins.objective import Objective
from thalweg.optimize.hard_margin import Margins, follow_margins
from thalweg.optimize.line_search import ROUNDING
from thalweg.optimize.newton import Stop
from thalweg.optimize.solution import Solution
from thalweg.rows.stacking import stacked, weighty


def along_path(objective: Objective, stop: Stop) -> Solution:
    """The minimum, from no start. It takes a few dozen steps, however hard the margin is."""
    rows, l2, by_rows = objective.rows, objective.l2, is_by_rows(objective.rows)
    block, l1 = stacked(rows.fold(weighty)), 0 * l2 if objective.l1 is None else objective.l1
    problem = Margins(objective.design.columns(block), block.y, block.weight, l2, l1)
    follow = partial(follow_margins, problem, max(stop.tol**2, ROUNDING), stop.height(0))
    tries = [follow(by_rows)]
    if not tries[-1].converged and by_rows and rows.width < MOST_UNKNOWNS:
        tries.append(follow(by_rows=False))
    if not tries[-1].converged and l1.any():
        tries.append(follow(by_rows, damped=True))
    if tries[-1].converged:
        return tries[-1]
    return min(tries, key=lambda found: problem.value(found.x, problem.shortfall(found.x)))
