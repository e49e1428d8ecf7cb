"""The linear support vector machine."""

import math
from dataclasses import KW_ONLY, replace
from typing import Any, Self

import numpy as np

from thalweg.models.base import estimator, fitting
from thalweg.models.logistic.design import Design, Several, WrittenOut, at_hand
from thalweg.models.logistic.linear_classifier import LinearClassifier
from thalweg.models.logistic.objective import Objective
from thalweg.models.logistic.strategy import MOST_UNKNOWNS, Costs, solve
from thalweg.models.parameters import check_choice, check_number
from thalweg.models.svm.hinge import minimise_hinge
from thalweg.optimize.dual_descent import DualRows, descend_dual
from thalweg.optimize.losses import SQUARED_HINGE
from thalweg.optimize.newton import Stop, newton
from thalweg.optimize.solution import Solution
from thalweg.rows import Array
from thalweg.rows.arrays import as_float
from thalweg.rows.threads import side_by_side

MOST_TOGETHER = 200  # unknowns, of classes that are fitted as one
FEWEST_SHARED = 2**17  # entries; with fewer, threads would only wait for Python's lock
FEWEST_DUAL_ENTRIES = 2**15  # fewer are fitted before the compiler could be loaded


@estimator
class LinearSVC(LinearClassifier):
    """The boundary with the widest margin. With more than two classes, each against the rest.

    Minimises  C·Σᵢ weightᵢ·L(1 − yᵢ·(w·xᵢ + b)) + ‖w‖²/2,  for y = ±1.

    loss: L(s) is max(s, 0)² for "squared_hinge", and max(s, 0) for "hinge".
    penalty: "l1" puts ‖w‖₁ in place of ‖w‖²/2, for the squared hinge only.
    intercept_scaling: None leaves b free, so that the origin of a column does not matter. A number
        s penalises b/s like a coefficient, as scikit-learn always does.
    tol: the fit stops once the objective is within about tol² of its minimum, as a share.
    dual, random_state: accepted for scikit-learn's sake. They do not change the optimum.
    """

    penalty: str = "l2"
    loss: str = "squared_hinge"
    _: KW_ONLY
    dual: bool | str = "auto"
    tol: float = 1e-5
    C: float = 1.0
    multi_class: str = "ovr"
    fit_intercept: bool = True
    intercept_scaling: float | None = None
    class_weight: Any = None
    random_state: Any = None
    max_iter: int = 10_000

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        stop, unit = self._stop(), self._unit()
        rows = self._class_rows(X, y, sample_weight)
        free = math.isinf(unit)
        design = Design.of(rows, 1.0 if free else unit, centre=free)
        strength = np.full(rows.width + 1, 1 / self.C)
        strength[-1] *= not free
        l2, l1 = (strength, None) if self.penalty == "l2" else (0 * strength, strength)
        objective = Objective(rows, design, SQUARED_HINGE, l2, l1)
        # The objective is zero for a class with no rows, and margins round at about 1e-14.
        stop = replace(stop, floor=1e-18 * rows.total_weight)
        with self._announced(rows):
            solutions = self._together(objective, stop) or self._one_by_one(objective, stop)
        self._keep(design, np.array([each.x for each in solutions]).reshape(-1, len(l2)).T)
        self.n_iter_ = max(solution.steps for solution in solutions)
        min(solutions, key=lambda solution: solution.converged).warn_if_short(self)
        return self

    def _together(self, objective: Objective, stop: Stop) -> list[Solution] | None:
        """The fits of a small problem's classes, as the minimum of the sum of their objectives."""
        k, design, rows = len(self.classes_), objective.design, objective.rows
        smooth = self.loss == "squared_hinge" and self.penalty == "l2"
        small = k * len(objective.l2) <= MOST_TOGETHER and k * rows.count < FEWEST_SHARED
        if not (k > 2 and smooth and small and isinstance(design, WrittenOut)):
            return None
        rows = rows.retarget(lambda y, weight: (_sides(y, np.arange(k)[:, None]).T, weight))
        design, l2 = Several(design.origin, design.unit, design.shifts), np.tile(objective.l2, k)
        total = Objective(rows, design, SQUARED_HINGE, l2)
        found = newton(total, total.hessian, 0 * l2, Stop(stop.tol / 1000, min(stop.max_steps, 50)))
        each = total.fold(found.x, lambda b, Z: b.weights() @ SQUARED_HINGE.value(Z, b.y, np))
        each += (l2 * found.x**2).reshape(k, -1).sum(axis=1) / 2
        # The finer tol vouches for any class that is a millionth of the sum.
        return [found] if found.converged and each.min() > 1e-6 * each.sum() else None

    def _one_by_one(self, objective: Objective, stop: Stop) -> list[Solution]:
        """The fit of each class against the rest; with two classes, of the second alone."""
        k, rows, (dual, passes) = len(self.classes_), objective.rows, self._dual(objective)

        def against_the_rest(one: int) -> Solution:
            sided = rows.retarget(lambda y, weight: (_sides(y, one), weight))
            return self._minimise(replace(objective, rows=sided), stop, dual, passes)

        if k == 2:
            return [against_the_rest(1)]
        if dual is None and rows.count * rows.row_entries < FEWEST_SHARED:
            return list(map(against_the_rest, range(k)))
        return side_by_side(against_the_rest, range(k))

    def _unit(self) -> float:
        """The column that the intercept multiplies: 0 if there is none, infinity if it is free."""
        check_number("C", self.C, above=0)
        check_choice("loss", self.loss, ("squared_hinge", "hinge"))
        check_choice("penalty", self.penalty, ("l2",) if self.loss == "hinge" else ("l2", "l1"))
        check_choice("dual", self.dual, ("auto", True, False))
        check_choice("multi_class", self.multi_class, ("ovr",))
        scaling = math.inf if self.intercept_scaling is None else self.intercept_scaling
        check_number("intercept_scaling", scaling, above=0, below=None)
        return float(scaling) if self.fit_intercept else 0.0

    def _dual(self, objective: Objective) -> tuple[DualRows | None, float]:
        """The rows for descent on the dual, if that is worth a try, and for how many passes."""
        rows = objective.rows
        n, d = rows.count, rows.width
        if self.loss == "hinge" and d >= MOST_UNKNOWNS:  # there is no other way
            return DualRows(rows.gather().X.to_host(), objective.design.origin), self.max_iter
        few = rows.row_entries * n < FEWEST_DUAL_ENTRIES
        if few or self.penalty == "l1" or not at_hand(rows):
            return None, 0
        # Many rows to a column pull against each other, and the dual then settles slowly.
        costs, squared = Costs(objective), self.loss == "squared_hinge"
        if costs.full < 20 or (n > 3 * d and (squared or costs.dense)):
            return None, 0
        passes = min(2 * costs.full, 200) if squared else 10 * costs.full
        return DualRows(rows.gather().X, objective.design.origin), min(passes, self.max_iter)

    def _minimise(
        self, objective: Objective, stop: Stop, dual: DualRows | None, passes: float
    ) -> Solution:
        squared, start = self.loss == "squared_hinge", None
        if dual is not None:
            block = objective.rows.gather().to_host()
            C, unit = self.C * block.weights(), self._unit()
            found = descend_dual(dual, block.y, C, squared, unit, max(stop.tol, 1e-11), passes)
            found.x[-1] /= objective.design.unit or 1
            if found.converged or (not squared and dual.width >= MOST_UNKNOWNS):
                return found
            start = found.x
        return solve(objective, stop, start) if squared else minimise_hinge(objective, stop)


def _sides(y: Array, one: Array) -> Array:
    """1 for the rows of `one` class, and −1 for the rest."""
    return 2.0 * as_float(y == one) - 1.0
