"""The linear support vector machine."""

import math
from dataclasses import KW_ONLY, replace
from typing import Any, Self

import numpy as np

from thalweg.models.base import estimator, fitting
from thalweg.models.margins.costs import MOST_UNKNOWNS, Costs
from thalweg.models.margins.design import Design, without_zeros
from thalweg.models.margins.hessian import Hessian
from thalweg.models.margins.linear_classifier import LinearClassifier
from thalweg.models.margins.objective import Objective
from thalweg.models.margins.span import has_small_span
from thalweg.models.margins.strategy import solve
from thalweg.models.parameters import check_choice, check_number
from thalweg.models.svm.hinge import minimise_hinge
from thalweg.models.svm.near_rows import by_near_rows, may_lie_apart
from thalweg.models.svm.together import solve_together
from thalweg.optimize.dual_descent import CROWDED, DualRows, descend_dual
from thalweg.optimize.losses import SQUARED_HINGE
from thalweg.optimize.newton import Stop
from thalweg.optimize.solution import Solution
from thalweg.rows import Dense, Rows, Sparse
from thalweg.rows.arrays import as_float
from thalweg.rows.narrowing import Occupied
from thalweg.rows.threads import side_by_side

FEWEST_SHARED = 2**17  # entries; with fewer, threads would only wait for Python's lock
FEWEST_DUAL_ENTRIES = 2**15  # fewer are fitted before the compiler could be loaded
TALL, TALLEST = 3, 25  # rows to a column, between which the dual is quick only for a rare class
FEWEST_DUAL_COLUMNS, MOST_COPIED = 100, 2**23  # of such rows; and their entries
TRIAL_PASSES, NEAR_PASSES = 3, 60  # of the dual: over a sample, and over the rows near the margin


@estimator
class LinearSVC(LinearClassifier):
    """The boundary with the widest margin. With more than two classes, each against the rest.

    Minimises  C·Σᵢ weightᵢ·L(1 − yᵢ·(w·xᵢ + b)) + ‖w‖²/2,  for y = ±1.

    loss: L(s) is max(s, 0)² for "squared_hinge", and max(s, 0) for "hinge".
    penalty: "l1" puts ‖w‖₁ in place of ‖w‖²/2, for the squared hinge only.
    intercept_scaling: None leaves b free, so that the origin of a column does not matter. A number
        s penalises b/s like a coefficient, as scikit-learn always does.
    tol: the fit stops once the objective is within about tol² of its minimum, as a share. For the
        hinge on wide rows, within tol.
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
        used = Occupied(self._class_rows(X, y, sample_weight))
        rows = without_zeros(used.rows)
        free = math.isinf(unit)
        design = Design.of(rows, 1.0 if free else unit, centre=free)
        strength = np.full(rows.width + 1, 1 / self.C)
        strength[-1] *= not free
        l2, l1 = (strength, None) if self.penalty == "l2" else (0 * strength, strength)
        # The objective is zero for a class with no rows, and margins round at about 1e-14.
        stop = replace(stop, floor=1e-18 * rows.total_weight)
        if self._is_smooth():
            # Classes far apart have a tiny objective J, and shortfalls of about J. A row that
            # should leave the margin then hides all that is still to gain behind a step of J².
            stop = replace(stop, knee=0.01 * rows.total_weight / rows.count, wary=True)
        with self._announced(rows):
            solutions = self._each_class(Objective(rows, design, SQUARED_HINGE, l2, l1), stop)
        self._keep(design, np.array([solution.x for solution in solutions]).T, used)
        self.n_iter_ = max(solution.steps for solution in solutions)
        min(solutions, key=lambda solution: solution.converged).warn_if_short(self)
        return self

    def _is_smooth(self) -> bool:
        """Whether the objective has a gradient everywhere."""
        return self.loss == "squared_hinge" and self.penalty == "l2"

    def _each_class(self, objective: Objective, stop: Stop) -> list[Solution]:
        """The fit of each class against the rest; with two classes, of the second alone."""
        k, rows = len(self.classes_), objective.rows
        if k > 2 and self._is_smooth() and (found := solve_together(objective, k, stop)):
            return [replace(found, x=theta) for theta in found.x.reshape(k, -1)]
        dual, passes = self._dual(objective)

        def against_the_rest(one: int) -> Solution:
            sided = rows.retarget(lambda y, weight: (2.0 * as_float(y == one) - 1.0, weight))
            own = replace(objective, rows=sided)
            found = by_near_rows(own, roughly, exactly) if hopeful else None
            return found or self._minimise(own, stop, dual, passes)

        def roughly(few: Objective) -> Solution:
            return self._descend(few, stop, _as_dual(few), TRIAL_PASSES)

        def exactly(few: Objective) -> Solution:
            most = min(NEAR_PASSES + few.rows.width, self.max_iter)
            return self._minimise(few, replace(stop, tol=stop.tol / 3), _as_dual(few), most)

        classes = range(k) if k > 2 else [1]
        hopeful = self._is_smooth() and may_lie_apart(rows, len(classes))
        if dual is None and rows.count * rows.row_entries < FEWEST_SHARED:
            return list(map(against_the_rest, classes))
        return side_by_side(against_the_rest, classes)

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
            return _as_dual(objective), self.max_iter
        few = n * d < FEWEST_DUAL_ENTRIES
        if few or self.penalty == "l1" or not rows.at_hand:
            return None, 0
        # Many rows to a column pull against each other, and the dual then settles slowly.
        costs, squared = Costs(Hessian(objective)), self.loss == "squared_hinge"
        if n > TALL * d and (self._is_not_worth_a_trial(rows) if squared else costs.dense):
            return None, 0
        passes = min(100 + costs.full, 200) if squared else 10 * max(costs.full, 20)
        return _as_dual(objective), min(passes, self.max_iter)

    def _is_not_worth_a_trial(self, rows: Rows) -> bool:
        """Whether tall rows are sure to have too many on the margin; or would need a large copy."""
        n, d = rows.count, rows.width
        if d < FEWEST_DUAL_COLUMNS or n > TALLEST * d:
            return True
        if n * rows.class_totals(len(self.classes_)).min() / rows.total_weight > TALL * d:
            return True
        X = rows.gather().X
        if isinstance(X, Dense) and X.values.flags.c_contiguous and X.values.dtype.char in "fd":
            return False
        return X.entries > MOST_COPIED and not isinstance(X, Sparse)

    def _minimise(
        self, objective: Objective, stop: Stop, dual: DualRows | None, passes: float
    ) -> Solution:
        squared, start = self.loss == "squared_hinge", None
        if dual is not None:
            on_trial = squared and objective.rows.count > TALL * dual.width
            found = self._descend(objective, stop, dual, passes, on_trial)
            if found.converged or (not squared and dual.width >= MOST_UNKNOWNS):
                return found
            start = None if found.trouble == CROWDED or has_small_span(objective) else found.x
        return solve(objective, stop, start) if squared else minimise_hinge(objective, stop)

    def _descend(
        self,
        objective: Objective,
        stop: Stop,
        dual: DualRows,
        passes: float,
        on_trial: bool = False,
    ) -> Solution:
        block, squared = objective.rows.gather().to_host(), self.loss == "squared_hinge"
        C, unit = self.C * block.weights(), self._unit()
        found = descend_dual(
            dual, block.y, C, squared, unit, max(stop.tol, 1e-11), passes, on_trial
        )
        found.x[-1] /= objective.design.unit or 1
        return found


def _as_dual(objective: Objective) -> DualRows:
    block, design = objective.rows.gather().to_host(), objective.design
    mean, weights = np.zeros(block.X.shape[1]), block.weights()
    if design.unit and not objective.l2[-1] and weights.any():  # the intercept is free
        mean = block.X.tdot(weights) / weights.sum() - design.origin
    return DualRows(block.X, design.origin, mean)
