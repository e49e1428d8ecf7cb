"""Logistic regression with no penalty: whether it has an optimum, and how sure that is."""

import math
from dataclasses import dataclass, replace

import numpy as np

from thalweg.models.margins.costs import MOST_UNKNOWNS
from thalweg.models.margins.hessian import Hessian
from thalweg.models.margins.objective import Objective
from thalweg.models.margins.strategy import solve
from thalweg.optimize.newton import Stop
from thalweg.optimize.preconditioners import Full
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Block, Dense
from thalweg.rows.arrays import as_float, one_hot

SEPARABLE = (
    "the classes, or some of their rows, are perfectly separable, so with no penalty there is no "
    "finite optimum: larger coefficients always fit better. Use a penalty (a finite C)."
)
ALIASED = "A coefficient with no standard error belongs to a column that the others determine."
TOO_WIDE = f"Standard errors are limited to {MOST_UNKNOWNS:,} coefficients."
DIAGNOSIS = 1e-5  # the tol at which separation shows, and has not yet sunk into rounding
MOST_INFLATION = 1e10  # of a variance by the other columns; beyond it lies only rounding


@dataclass(frozen=True, eq=False)
class Likelihood:
    """What an unpenalised fit keeps for its summary."""

    standard_error: Array  # (d + 1, classes − 1), of w and then b, against the first class; or None
    measures: dict[str, float]
    note: str = ""
    separable: bool = False  # then there is no finite optimum


def maximum_likelihood(
    objective: Objective, stop: Stop, start: Array, totals: Array
) -> tuple[Solution, Likelihood]:
    """The fit, and its standard errors. `totals` is the weight of each class."""
    stop = replace(stop, floor=totals.sum() / 100)
    # With no Hessian, a descent that has no end would use up every step before it showed why.
    hopeless = math.prod(objective.shape) > MOST_UNKNOWNS and _lacks_a_word(objective, len(totals))
    steps = min(stop.max_steps, 50) if hopeless else stop.max_steps
    solution = solve(objective, replace(stop, tol=DIAGNOSIS, max_steps=steps), start)
    point = objective(solution.x)
    unbounded = Likelihood(None, {}, f"Here {SEPARABLE}", separable=True)
    separable = replace(solution, trouble=SEPARABLE), unbounded
    if hopeless or point.value < _least_miss(objective):
        return separable
    if not solution.converged:
        return solution, Likelihood(None, {}, f"The fit did not converge: {solution.trouble}")

    newton, errors, note = np.zeros(objective.shape), None, TOO_WIDE
    if newton.size > MOST_UNKNOWNS:
        newton -= Hessian(objective).diagonal(point.x).solve(point.gradient)
    else:
        # Hold the first class's scores still, since only differences between classes matter.
        free = np.ones(objective.shape, bool)
        if objective.classes:
            free[:, 0] = False
        H = Full(Hessian(objective)(point.x)[np.ix_(free.ravel(), free.ravel())])
        newton[free] = -H.solve(point.gradient[free])
        errors = _standard_errors(objective, H)
        note = ALIASED if np.isnan(errors).any() else ""
    if _largest_change(objective, newton) > 0.5:
        return separable
    if stop.tol < DIAGNOSIS:
        finer = solve(objective, stop, point.x)
        solution = replace(finer, steps=solution.steps + finer.steps)

    totals = totals[totals > 0]
    shares = totals / totals.sum() if objective.design.unit else 1 / len(totals)
    null = -float(np.sum(totals * np.log(shares)))
    measures = {
        "rows": objective.rows.count,
        "log_likelihood": -point.value,
        "null_log_likelihood": -null,
        "pseudo_r2": 1 - point.value / null,  # McFadden's
    }
    return solution, Likelihood(errors, measures, note)


def _lacks_a_word(objective: Objective, classes: int) -> bool:
    """Whether a sparse column is never negative, and is positive in some classes but not in all."""

    def sums(block: Block) -> tuple[Array, Array]:
        X, member = block.X.to_csr(), block.weighted(one_hot(block.y, classes))
        return abs(X).T @ member, (X < 0).sum(axis=0)

    if isinstance(objective.rows.glimpse.X, Dense):
        return False
    sizes, negatives = objective.rows.fold(sums)
    return bool(np.any(sizes.any(axis=1) & ~sizes.all(axis=1) & (negatives == 0)))


def _least_miss(objective: Objective) -> float:
    """The loss below which no row can be on the wrong side."""

    def lightest(block: Block) -> float:
        xp, weight = block.X.xp, block.weights()
        return float(xp.min(xp.where(weight > 0, weight, xp.inf)))

    weighted = objective.rows.glimpse.weight is not None
    return np.log(2) * (objective.rows.fold(lightest, min) if weighted else 1.0)


def _largest_change(objective: Objective, step: Array) -> float:
    """How far a step moves the log odds of any row that has weight.

    At a finite optimum Newton's step is zero. A row that can be separated has a loss near e⁻ᶻ, for
    which it is 1 however large z has grown.
    """

    def largest(block: Block, z: Array) -> float:
        xp = block.X.xp
        change = xp.abs(z) if z.ndim == 1 else xp.max(z, axis=1) - xp.min(z, axis=1)
        return float(xp.max(change * as_float(block.weights() > 0)))

    return objective.fold(step, largest, max)


def _standard_errors(objective: Objective, H: Full) -> Array:
    """The square roots of the diagonal of H⁻¹, for the columns as the user gave them."""
    design, width, root = objective.design, len(objective.l2), H.root()
    aliased = (np.linalg.norm(root, axis=1) / H.scale) ** 2 > MOST_INFLATION
    w, b = design.coefficients(root.reshape(width, -1))
    errors = np.linalg.norm(np.vstack([w, b]).reshape(root.shape), axis=1).reshape(width, -1)
    aliased = aliased.reshape(width, -1)
    aliased[-1] = design.unit and aliased[-1] | aliased[:-1][design.origin != 0].any(axis=0)
    return np.where(aliased, np.nan, errors)
