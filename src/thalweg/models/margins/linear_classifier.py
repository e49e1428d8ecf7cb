"""What logistic regression and the linear SVM share: a score Xw + b for each class."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar

import numpy as np

from thalweg import progress
from thalweg.errors import InputError
from thalweg.models.classifier import FEW_CLASSES, Classifier
from thalweg.models.margins.design import Design, scores_by_class
from thalweg.models.parameters import check_flags, check_number
from thalweg.optimize.newton import Stop
from thalweg.rows import Array, Matrix, Rows
from thalweg.rows.arrays import MANY_SCORES
from thalweg.rows.narrowing import Occupied

LONG = 2e8  # products in one pass
FEWEST_SCORES, MOST_SCORES = 2**16, 2**18  # of a tile in which they outweigh the features


class LinearClassifier(Classifier):
    """`coef_` is (classes, d) and `intercept_` (classes,). Two classes share a single score."""

    _linear: ClassVar[bool] = True

    # Parameters of every subclass.
    tol: float
    max_iter: int
    fit_intercept: bool
    class_weight: Any

    coef_: Array
    intercept_: Array

    def _stop(self) -> Stop:
        check_number("tol", self.tol, at_least=0)
        check_number("max_iter", self.max_iter, at_least=1, whole=True)
        return Stop(self.tol, self.max_iter)

    def _class_rows(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        """The rows to fit, with their classes numbered and weighted."""
        check_flags(self, "fit_intercept")
        rows = self._numbered(self._training_rows(X, y, sample_weight))
        rows, present = self._reweighted(rows, self.class_weight), self.classes_
        if rows.glimpse.weight is not None:
            present = present[rows.class_totals(len(present)) > 0]
        if len(present) < 2:
            raise InputError(
                f"{type(self).__name__} needs rows of at least two classes, with weight, but y has "
                f"{f'only one class: {present.tolist()[0]!r}' if len(present) else 'none'}."
            )
        return rows

    def _announced(self, rows: Rows) -> AbstractContextManager[Any]:
        """Says that a fit is under way, if it is large enough to be waited for."""
        long = rows.row_entries * rows.count * len(self.classes_) > LONG
        return progress.task(f"Fitting {type(self).__name__}") if long else nullcontext()

    def _keep(self, design: Design, theta: Array, used: Occupied) -> None:
        w, self.intercept_ = design.coefficients(theta.reshape(len(theta), -1))
        # A column at a time, so that a product with sparse rows needs no copy.
        self.coef_ = used.widened(np.ascontiguousarray(w).T)

    def decision_function(self, X: Any) -> Array:
        """Each class's score; or, with two classes, one score that is positive for the second."""
        return self._map_scores(X, lambda scores: scores)

    def predict(self, X: Any) -> Array:
        winners = self._winners_of(X)
        by_class = len(self.classes_) <= FEW_CLASSES or self._score_count(X) >= MANY_SCORES
        return self._map_scores(X, winners, by_class)

    def _scores(self, X: Matrix, by_class: bool = False) -> Array:
        w, b = self.coef_[0] if len(self.coef_) == 1 else self.coef_.T, self.intercept_
        return scores_by_class(X, w, b) if by_class else X.affine(w, b)

    def _map_scores(
        self, X: Any, finish: Callable[[Array], Array], by_class: bool = False
    ) -> Array:
        self._require_fitted()
        (k, d), tile = self.coef_.shape, None
        if k > max(d // 4, 4):
            tile = min(max(self._score_count(X) // 4, FEWEST_SCORES), MOST_SCORES) // k + 1
        return self._map_product(X, lambda X: self._scores(X, by_class), finish, tile, k)
