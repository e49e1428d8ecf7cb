"""Support vector machines with a kernel."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, Self

import numpy as np

from thalweg import progress
from thalweg.errors import InputError
from thalweg.models.base import Regressor, estimator, fitting
from thalweg.models.classifier import Classifier
from thalweg.models.parameters import check_choice, check_flags, check_number, generator
from thalweg.models.svm import one_vs_one
from thalweg.models.svm.kernel_machine import KernelMachine
from thalweg.models.svm.kernel_matrix import each_part
from thalweg.models.svm.platt import folds, platt
from thalweg.optimize.losses import sigmoid
from thalweg.optimize.smo import Gram
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Matrix
from thalweg.rows.arrays import namespace, to_host

MOST_CLASSES = 1000  # each two of them need a machine


@estimator
class SVC(KernelMachine, Classifier):
    """The widest margin between two classes y = ±1, with f(x) = w·φ(x) + b:

        minimise  ½‖w‖² + C · Σᵢ weightᵢ · max(0, 1 − yᵢ f(xᵢ))

    The kernel K(x, z) = φ(x)·φ(z) stands in for φ. More classes hold a contest between each two;
    the one with most wins is predicted, and the margins break a tie.

    With `probability`, a sigmoid is fitted to margins from five-fold cross-validation, and the
    predicted class always has the largest probability. `random_state` draws those folds.

    Fitted, in scikit-learn's shapes: `support_`, `support_vectors_`, `n_support_`, `dual_coef_`,
    `intercept_`, `n_iter_`, and for a linear kernel `coef_`. Also `gamma_`, and `sigmoids_`.
    """

    class_weight: Any = None
    probability: bool = False
    decision_function_shape: str = "ovr"
    break_ties: bool = True
    random_state: Any = 0

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        check_flags(self, "probability")
        check_choice("break_ties", self.break_ties, (True,))  # or the classes' names would decide
        check_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        rows = self._training_rows(X, y, sample_weight)
        block, rows = self._gathered(rows), self._numbered(rows)
        self.class_weight_ = self._class_weights(rows, self.class_weight)
        y, k = np.searchsorted(self.classes_, to_host(block.y)), len(self.classes_)
        box = self._boxes(block) * self.class_weight_[y]
        order = np.flatnonzero(box)
        order = order[np.argsort(y[order], kind="stable")]
        members = np.split(order, np.cumsum(np.bincount(y[order], minlength=k))[:-1])
        if sum(len(some) > 0 for some in members) < 2:
            raise InputError("SVC needs at least 2 classes with weight, but y has only 1 class.")
        if k > MOST_CLASSES:
            raise InputError(f"SVC takes up to {MOST_CLASSES:,} classes, not {k:,}.")

        K, (entrants, signs) = self._gram(rows, block.X), one_vs_one.draw(y, members)
        with progress.task("Fitting support vector machines", len(entrants)) as advance:

            def contest(gram: Gram, m: int) -> Solution:
                solution = self._separate(gram, signs[m], box[entrants[m]])
                advance()
                return solution

            solutions = each_part(K, entrants, contest)
        max(solutions, key=lambda solution: bool(solution.trouble)).warn_if_short(self)

        beta = one_vs_one.by_rival(y, k, entrants, [solution.x[:-1] for solution in solutions])
        support = order[beta.any(axis=0)[order]]
        self.n_support_ = np.bincount(y[support], minlength=k).astype(np.int32)
        self.n_iter_ = np.array([solution.steps for solution in solutions])
        b = np.array([solution.x[-1] for solution in solutions])
        self._keep(block.X, rows.origin, support, beta[:, support], b)

        vars(self).pop("sigmoids_", None)
        if self.probability:
            fold = folds(block.X.minus(rows.origin), members, generator(self.random_state))
            self.sigmoids_ = self._calibrated(K, entrants, signs, box, fold)
        return self

    def _separate(self, K: Gram, sign: Array, box: Array) -> Solution:
        """The machine for rows on the sides `sign`. A side with no rows loses everywhere."""
        reach = sign * box
        lower, upper = np.minimum(reach, 0.0), np.maximum(reach, 0.0)
        if not (np.count_nonzero(lower) and np.count_nonzero(upper)):
            return Solution(np.append(0 * sign, np.sign(reach.sum())), 0)
        return self._solve(K, sign, lower, upper, 0.0, self.tol)

    def _calibrated(
        self, K: Gram, entrants: list[Array], signs: list[Array], box: Array, fold: Array
    ) -> Array:
        """(contests, 2): each sigmoid, from margins by machines that did not see their rows."""

        def calibrate(gram: Gram, m: int) -> tuple[float, float]:
            some, margins = entrants[m], np.zeros(len(entrants[m]))
            for out in (fold[some] == f for f in np.unique(fold[some])):
                x = self._separate(gram, signs[m], box[some] * ~out).x
                margins[out] = x[-1]
                if len(used := np.flatnonzero(x[:-1])):
                    margins[out] += gram.times(used, x[used])[out]
            return platt(margins, signs[m] > 0, box[some] / self.C)

        with progress.task("Calibrating probabilities"):
            return np.array(each_part(K, entrants, calibrate))

    def _groups(self) -> list[slice]:
        if len(self.classes_) == 2:
            return super()._groups()
        return [slice(a, b) for a, b in pairwise([0, *np.cumsum(self.n_support_).tolist()])]

    def _by_machine(self, sums: Array) -> Array:
        return sums if len(self.classes_) == 2 else one_vs_one.joined(sums, len(self.classes_))

    def _scores(self, X: Matrix) -> Array:
        margins, k = self._margins(X), len(self.classes_)
        return margins[:, 0] if k == 2 else one_vs_one.votes(margins, k)

    def decision_function(self, X: Any) -> Array:
        """(n,) f(x) for two classes. For more, each class's wins ("ovr") or each margin ("ovo")."""
        self._require_fitted()
        each_pair = self.decision_function_shape == "ovo" and len(self.classes_) > 2
        return self._map(X, self._margins if each_pair else self._scores)

    def _probabilities(self, X: Matrix) -> Array:
        xp, margins, k = X.xp, self._margins(X), len(self.classes_)
        slope, shift = (X.beside(column) for column in self.sigmoids_.T.copy())
        chances = sigmoid(slope * margins + shift, xp)
        if k == 2:
            chances, winner = 1 - chances, xp.astype(margins[:, 0] > 0, xp.int64)
        else:
            winner = xp.argmax(one_vs_one.votes(margins, k), axis=1)
        return one_vs_one.led_by(winner, one_vs_one.coupled(chances, k))

    @property
    def predict_proba(self) -> Callable[[Any], Array]:
        """(n, classes) calibrated probabilities. Only a model with `probability` has them."""
        if not self.probability:
            raise AttributeError("predict_proba needs SVC(probability=True).")

        def predict_proba(X: Any) -> Array:
            self._require_fitted()
            if not hasattr(self, "sigmoids_"):
                raise InputError("This SVC was fitted without probability=True. Fit it again.")
            return self._map(X, self._probabilities)

        return predict_proba

    @property
    def predict_log_proba(self) -> Callable[[Any], Array]:
        probabilities = self.predict_proba

        def predict_log_proba(X: Any) -> Array:
            p = probabilities(X)
            return namespace(p).log(p)

        return predict_log_proba


@estimator
class SVR(KernelMachine, Regressor):
    """The flattest f(x) = w·φ(x) + b that keeps most targets within a tube of half-width ε:

        minimise  ½‖w‖² + C · Σᵢ weightᵢ · max(0, |yᵢ − f(xᵢ)| − ε)

    The kernel K(x, z) = φ(x)·φ(z) stands in for φ. `C`, `epsilon` and `tol` are in the target's
    units, but `tol` shrinks with a target whose standard deviation is under 1.

    The fitted attributes are those of `SVC`, less the ones about classes.
    """

    epsilon: float = 0.1

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        check_number("epsilon", self.epsilon, at_least=0)
        rows = self._training_rows(X, y, sample_weight)
        block = self._gathered(rows)
        K, box, y = self._gram(rows, block.X), self._boxes(block), to_host(block.y)
        # An offset in y belongs to b, and would cost the rest digits.
        level, spread = np.median(y[box > 0]), float(np.std(y[box > 0]))
        tol = self.tol * min(spread or 1, 1)
        with progress.task("Fitting a support vector machine"):
            solution = self._solve(K, y - level, -box, box, self.epsilon, tol)
        solution.warn_if_short(self)
        support = np.flatnonzero(solution.x[:-1])
        self.n_support_, self.n_iter_ = np.array([len(support)], np.int32), solution.steps
        beta, b = solution.x[None, support], solution.x[-1:] + level
        self._keep(block.X, rows.origin, support, beta, b)
        return self

    def _predict(self, X: Matrix) -> Array:
        return self._margins(X)[:, 0]
