"""Least squares with a penalty that sets coefficients to zero."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np

from thalweg.models.base import LinearRegressor, estimator, fitting
from thalweg.models.linear.regression import Ridge
from thalweg.models.linear.squared_error import SquaredError
from thalweg.models.parameters import check_choice, check_flags, check_number
from thalweg.rows import Array, Rows
from thalweg.rows.narrowing import Occupied
from thalweg.rows.threads import serial_blas


@estimator
class ElasticNet(LinearRegressor):
    """Minimises Σᵢ (yᵢ − w·xᵢ − b)² / 2m + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)·‖w‖² / 2).

    With weights, the sum is weighted and m is their total. `tol` bounds the gradient that is left,
    on standardised columns, as a share of that at w = 0; `max_iter` counts working sets. The last
    four parameters choose scikit-learn's route to the optimum. Ours is the same for all of them:
    it draws nothing at random and never writes to X.
    """

    alpha: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.5
    fit_intercept: bool = True
    max_iter: int = 1000
    tol: float = 1e-8
    warm_start: bool = False
    positive: bool = False
    copy_X: bool = True
    precompute: bool = False
    selection: str = "cyclic"
    random_state: Any = None

    _target = "numbers"
    _tags: ClassVar[dict[str, Any]] = {"target_tags.multi_output": True}

    def _check(self) -> None:
        check_number("alpha", self.alpha, at_least=0)
        check_number("l1_ratio", self.l1_ratio, at_least=0, at_most=1)
        check_number("max_iter", self.max_iter, at_least=1, whole=True)
        check_number("tol", self.tol, at_least=0)
        if self.selection != "cyclic":
            check_choice("selection", self.selection, ("cyclic", "random"))
        check_flags(self, "fit_intercept", "warm_start", "positive", "precompute")

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._check()
        rows = self._training_rows(X, y, sample_weight)
        if self.alpha and not (self.l1_ratio or self.positive):
            # Ridge's equations resolve a penalty so weak that no gradient would show it.
            ridge = Ridge(self.alpha * rows.total_weight, fit_intercept=self.fit_intercept)
            W = np.atleast_2d(ridge.fit(rows, None).coef_)
            self._keep(W, np.zeros(len(W)) + ridge.intercept_, [1] * len(W))
        else:
            used = Occupied(rows)
            warm = self.warm_start and np.shape(getattr(self, "coef_", ()))[-1:] == (rows.width,)
            error = SquaredError.of(used.rows, self.fit_intercept)
            self._descend(error, used.narrowed(np.asarray(self.coef_)) if warm else None)
            self.coef_: Array = used.widened(self.coef_)
        if self.fit_intercept and rows.glimpse.y.ndim == 2:  # even for a single column
            self.intercept_ = np.atleast_1d(self.intercept_)
        return self

    def _descend(self, error: SquaredError, start: Array) -> Self:
        """Find the optimum for each target, from the coefficients `start` if they suit."""
        W = np.zeros(error.cross.shape)
        if start is not None and np.size(start) == W.size:
            W = np.array(start, dtype=float).reshape(W.shape)
        steps, l1, l2 = [], self.alpha * self.l1_ratio, self.alpha * (1 - self.l1_ratio)
        for target, cross in enumerate(error.cross):
            solution = error.minimum(
                cross, l1, l2, W[target], self.positive, self.tol, self.max_iter
            )
            solution.warn_if_short(self)
            W[target] = solution.x
            steps.append(max(solution.steps, 1))
        return self._keep(W, error.y_mean - W @ error.x_mean, steps)

    def _keep(self, W: Array, b: Array, steps: list[int]) -> Self:
        self.coef_ = W[0] if len(W) == 1 else W
        self.intercept_ = b[0] if len(W) == 1 else b
        self.n_iter_ = steps[0] if len(W) == 1 else steps
        return self

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse matrix, with a row for each target."""
        from scipy.sparse import csr_matrix

        return csr_matrix(np.atleast_2d(self.coef_))


@estimator
class Lasso(ElasticNet):
    """Minimises Σᵢ (yᵢ − w·xᵢ − b)² / 2m + alpha·‖w‖₁: the elastic net with `l1_ratio` 1."""

    l1_ratio: ClassVar[float] = 1.0  # type: ignore[misc]


def lasso_path(rows: Rows, alphas: Sequence[float]) -> list[Lasso]:
    """`Lasso(alpha)` for each alpha, each started from the next larger one's fit."""
    with serial_blas:
        error = SquaredError.of(rows, True, path=True)
        models, start = [Lasso(alpha) for alpha in alphas], None
        for model in sorted(models, key=lambda model: -model.alpha):
            model._check()
            model.n_features_in_ = rows.width
            start = model._descend(error, start).coef_
        return models
