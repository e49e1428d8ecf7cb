"""Logistic regression, for two classes or, by softmax, for more."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from typing import Any, Self, cast

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import estimator, fitting
from thalweg.models.logistic.maximum_likelihood import Likelihood, maximum_likelihood
from thalweg.models.margins.design import Design, for_many_classes, without_zeros
from thalweg.models.margins.linear_classifier import LinearClassifier
from thalweg.models.margins.objective import Objective
from thalweg.models.margins.strategy import solve
from thalweg.models.parameters import check_choice, check_flags, check_number
from thalweg.models.summary import Summary
from thalweg.optimize.losses import CROSS_ENTROPY, LOG, log_softmax, softmax
from thalweg.rows import Array, Block, Coded, Dense, Rows
from thalweg.rows.arrays import as_float
from thalweg.rows.magnitudes import check_magnitudes
from thalweg.rows.moments import moments
from thalweg.rows.narrowing import Occupied
from thalweg.rows.wild import tamed

SOLVERS = ("auto", "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")
PENALISED = "A penalty shrinks the coefficients. For standard errors, fit with penalty=None."
REWEIGHTED = "Class weights count rows that do not exist. For standard errors, fit without them."


@estimator
class LogisticRegression(LinearClassifier):
    """P(y = 1 | x) = sigmoid(w·x + b); with more classes, the softmax of a score for each.

    Minimises  C·Σᵢ weightᵢ·(−log P(yᵢ | xᵢ)) + (1 − l1_ratio)·‖w‖²/2 + l1_ratio·‖w‖₁.

    C: None is C = 1 with w measured on standardised columns, so that units do not matter (sparse
        columns and categories are left as they are). A number applies to the columns as given.
        Infinity, like `penalty=None`, is no penalty.
    penalty: "l2" and "l1" stand for `l1_ratio` 0 and 1.
    tol: the fit stops once the objective is within about tol² of its minimum, as a share.
    warm_start: start from the last fit, as along a path of C.
    solver, dual, n_jobs, random_state: accepted for scikit-learn's sake. There is one optimum, and
        one solver.
    """

    penalty: str | None = "elasticnet"
    _: KW_ONLY
    C: float | None = None
    l1_ratio: float | None = 0.0
    tol: float = 1e-5
    fit_intercept: bool = True
    class_weight: Any = None
    max_iter: int = 10_000
    warm_start: bool = False
    solver: str = "auto"
    dual: bool = False
    n_jobs: int | None = None
    random_state: Any = None

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        stop, (l2, l1) = self._stop(), self._strengths()
        rows = self._class_rows(X, y, sample_weight)
        k, penalised = len(self.classes_), bool(l2 or l1)
        if not penalised:
            check_magnitudes(rows)  # while they are dense, so that each column is judged
        used = Occupied(rows, wanted=penalised)
        rows = used.rows
        scale = _scale(rows) if self.C is None and penalised else np.ones(rows.width)
        rows, scale = (
            for_many_classes(without_zeros(rows), k),
            np.append(scale, 0.0),
        )  # the intercept is free
        design = Design.of(rows, float(self.fit_intercept), centre=self.fit_intercept)
        penalties = l2 * scale**2, l1 * scale if l1 else None
        if k == 2:
            zero_or_one = rows.retarget(lambda y, weight: (as_float(y), weight))
            objective = Objective(zero_or_one, design, LOG, *penalties)
        else:
            objective = Objective(rows, design, CROSS_ENTROPY, *penalties, classes=k)

        self.likelihood_: Likelihood | None = None
        start = self._start(objective, used)
        with self._announced(rows):
            if penalised:
                solution = solve(objective, stop, start)
            else:
                totals = rows.class_totals(k)
                solution, self.likelihood_ = maximum_likelihood(objective, stop, start, totals)
        if self.class_weight is not None and self.likelihood_ and self.likelihood_.measures:
            self.likelihood_ = Likelihood(None, {}, REWEIGHTED)
        theta = solution.x
        if k > 2 and not l1:  # raising every class's score alike changes no probability
            theta = theta - theta.mean(axis=1, keepdims=True)
        self._keep(design, theta, used)
        self.intercept_ -= (k > 2) * self.intercept_.mean()
        self.n_iter_ = np.array([solution.steps])
        solution.warn_if_short(self)
        return self

    def _reads_storage(self) -> bool:
        return self.C is None and self.penalty is not None

    def _strengths(self) -> tuple[float, float]:
        """The factors of ‖w‖²/2 and of ‖w‖₁, when that of the loss is 1."""
        check_choice("penalty", self.penalty, ("elasticnet", "l2", "l1", None))
        check_choice("solver", self.solver, SOLVERS)
        check_flags(self, "dual", "warm_start")
        given = 0 if self.l1_ratio is None else self.l1_ratio
        check_number("l1_ratio", given, at_least=0, at_most=1)
        C = 1.0 if self.C is None else self.C
        check_number("C", C, above=0, below=None)
        ratio = {"l2": 0.0, "l1": 1.0}.get(self.penalty or "", given)
        if given not in (0, ratio):
            raise InputError(f"penalty={self.penalty!r} contradicts l1_ratio={self.l1_ratio}.")
        C = math.inf if self.penalty is None else C
        return (1 - ratio) / C, ratio / C

    def _start(self, objective: Objective, used: Occupied) -> Array:
        """The last fit's parameters, if `warm_start` asks for them and they still suit."""
        shape = (objective.classes or 1, self.n_features_in_)
        if not (self.warm_start and hasattr(self, "coef_") and self.coef_.shape == shape):
            return None
        theta = objective.design.parameters(used.narrowed(self.coef_).T, self.intercept_)
        if objective.classes and objective.l1 is None:  # the solver keeps this mean at zero
            theta -= theta.mean(axis=1, keepdims=True)
        return theta.reshape(objective.shape)

    @staticmethod
    def _probabilities(z: Array, xp: Any) -> Array:
        if z.ndim == 1:
            odds = xp.exp(xp.minimum(z, 700.0))  # any more would overflow
            first = 1 / (1 + odds)
            return xp.stack([first, odds * first], axis=1)
        return softmax(z, xp)

    @staticmethod
    def _log_probabilities(z: Array, xp: Any) -> Array:
        if z.ndim == 1:
            return -xp.stack([LOG.value(z, y, xp) for y in (0.0, 1.0)], axis=1)
        return log_softmax(z, xp)

    def predict_proba(self, X: Any) -> Array:
        """(n, classes): the probability of each of `classes_`."""
        return self._map_scores(X, self._probabilities_by(self._probabilities, X), by_class=True)

    def predict_log_proba(self, X: Any) -> Array:
        finish = self._probabilities_by(self._log_probabilities, X)
        return self._map_scores(X, finish, by_class=True)

    def summary(self, names: Sequence[str] | None = None, level: float = 0.95) -> Summary:
        """Coefficients and odds ratios; with no penalty, also standard errors and p-values.

        The odds are those of each class against the first. Weights count as repeats of rows.
        """
        names = self._names(names)
        d, (first, *others) = self.n_features_in_, self.classes_.tolist()
        terms, table = ["intercept", *names], np.column_stack([self.intercept_, self.coef_])
        if len(others) > 1:
            terms = [f"{label}: {term}" for label in others for term in terms]
            table = table[1:] - table[0]
        known = self.likelihood_ or Likelihood(None, {}, PENALISED)
        errors = np.full(table.shape, np.nan)
        if known.standard_error is not None:
            errors = np.roll(known.standard_error.T, 1, axis=1)
        if not self.fit_intercept:
            terms = [term for i, term in enumerate(terms) if i % (d + 1)]
            table, errors = table[:, 1:], errors[:, 1:]
        subject = repr(others[0]) if len(others) == 1 else "each class"
        title = f"Logistic regression: the log odds of {subject} against {first!r}"
        summary = Summary(title, terms, table.ravel(), errors.ravel(), level=level, odds=True)
        return replace(summary, measures=known.measures, notes=[known.note] if known.note else [])


def _numbers(block: Block) -> Block:
    return replace(block, X=cast(Coded, block.X).numbers)


def _scale(rows: Rows) -> Array:
    """The standard deviation of each dense column less its wild values, and 1 for the rest."""
    X, scale = rows.glimpse.X, np.ones(rows.width)
    if isinstance(X, Dense):
        return tamed(rows, moments(rows, diagonal=True))[1]
    if isinstance(X, Coded) and (width := X.numbers.shape[1]):
        numbers = rows.through(_numbers, width)
        scale[:width] = tamed(numbers, moments(numbers, diagonal=True))[1]
    return scale
