"""Least squares with a penalty that sets coefficients to zero."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from thalweg.models.base import LinearRegressor, estimator, fitting
from thalweg.models.parameters import check_choice, check_flags, check_number
from thalweg.optimize.coordinate import FIRST_WORKING_SET, Curvature, Gram, by_stages, elastic_net
from thalweg.optimize.covariance import covariance_of
from thalweg.optimize.dual_newton import Dual
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Dense, MemoryRows, Rows, Sparse
from thalweg.rows.arrays import reciprocal
from thalweg.rows.centred import Centred
from thalweg.rows.moments import moments
from thalweg.rows.narrowing import Occupied
from thalweg.rows.threads import serial_blas

# Up to so many columns, one pass that gives all of G costs less than several that give parts.
WIDEST_GRAM, WIDEST_SPARSE_GRAM = 500, 100
EXACT = 1e-13  # the tolerance at which only rounding is left
SLIGHT = 0.03  # of the l1 term


@dataclass(frozen=True)
class _SquaredError:
    """Σᵢ pᵢ (yᵢ − w·xᵢ − b)² / 2 at the best b, which is ½ wᵀGw − crossᵀw plus a constant."""

    G: Curvature
    cross: Array  # (targets, d)
    x_mean: Array  # (d,); both means are zero without an intercept
    y_mean: Array  # (targets,)
    least_tol: float  # that rounding allows
    tightening: float  # of the user's tol; 0 where the exact optimum costs next to nothing more
    singular: bool  # whether G surely is so, for want of rows
    short: Centred | None = None  # the rows, if they are dense, at hand, and fewer than the columns

    @classmethod
    def of(cls, rows: Rows, fit_intercept: bool, path: bool = False) -> "_SquaredError":
        d = rows.width
        widest = WIDEST_SPARSE_GRAM if isinstance(rows.glimpse.X, Sparse) else WIDEST_GRAM
        if d > widest * (4 if path else 1):
            return cls._of_wide(rows, fit_intercept)
        found = moments(rows, target=True)
        products, mean = found.scatter / found.weight, found.mean
        if not fit_intercept:
            products, mean = products + np.outer(mean, mean), 0 * mean
        G, cross = Gram(products[:d, :d]), products[d:, :d]
        return cls(G, cross, mean[:d], mean[d:], EXACT, 0.0, d > rows.count)

    @classmethod
    def _of_wide(cls, rows: Rows, fit_intercept: bool) -> "_SquaredError":
        d, found = rows.width, moments(rows, target=True, diagonal=True)
        mean, diagonal = found.mean, found.variance[:d]
        if not fit_intercept:
            mean, diagonal = 0 * mean, diagonal + mean[:d] ** 2
        x_mean, y_mean = mean[:d], mean[d:]
        centred = Centred(rows, x_mean, np.zeros(d), diagonal)
        G = covariance_of(centred.rows, centred.mean, diagonal)
        cross = centred.times_targets(y_mean) / found.weight
        # Taking the means out of the products afterwards magnifies their rounding so much.
        cancellation = 1 + float(np.max(centred.mean**2 * reciprocal(diagonal)))
        at_hand = isinstance(rows, MemoryRows) and not rows.on_device
        short = at_hand and d > rows.count and isinstance(rows.glimpse.X, Dense)
        # Without an intercept the means make up most of the first gradient, and hide the rest.
        shares = (found.variance[:d] * reciprocal(diagonal))[diagonal > 0]
        tolerances = EXACT * cancellation, float(shares.mean()) if len(shares) else 1.0
        return cls(
            G, cross, x_mean, y_mean, *tolerances, d > rows.count, centred if short else None
        )


def _ridge_counts(G: Curvature, cross: Array, l1: float, l2: float, n: int) -> bool:
    """Whether l2 pulls hard enough, on the keenest columns, to keep more of them than n rows."""
    keenest = np.argpartition(abs(cross), -min(2 * n, len(cross)))[-2 * n :]
    sizes = abs(cross[keenest]) * reciprocal(G.diagonal[keenest])
    return bool(l2 * np.median(sizes) >= SLIGHT * l1)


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
        used = Occupied(rows)
        warm = self.warm_start and np.shape(getattr(self, "coef_", ()))[-1:] == (rows.width,)
        error = _SquaredError.of(used.rows, self.fit_intercept)
        self._descend(error, used.narrowed(np.asarray(self.coef_)) if warm else None)
        self.coef_: Array = used.widened(self.coef_)
        if self.fit_intercept and rows.glimpse.y.ndim == 2:  # even for a single column
            self.intercept_ = np.atleast_1d(self.intercept_)
        return self

    def _descend(self, error: _SquaredError, start: Array) -> Self:
        """Find the optimum for each target, from the coefficients `start` if they suit."""
        W = np.zeros(error.cross.shape)
        if start is not None and np.size(start) == W.size:
            W = np.array(start, dtype=float).reshape(W.shape)
        steps, tol = [], max(self.tol * error.tightening, error.least_tol)
        for target, cross in enumerate(error.cross):
            solution = self._minimum(error, cross, W[target], tol)
            solution.warn_if_short(self)
            W[target] = solution.x
            steps.append(max(solution.steps, 1))
        b = error.y_mean - W @ error.x_mean
        self.coef_ = W[0] if len(W) == 1 else W
        self.intercept_ = b[0] if len(W) == 1 else b
        self.n_iter_ = steps[0] if len(W) == 1 else steps
        return self

    def _minimum(self, error: _SquaredError, cross: Array, w: Array, tol: float) -> Solution:
        G, l1, l2 = error.G, self.alpha * self.l1_ratio, self.alpha * (1 - self.l1_ratio)
        solve = partial(
            elastic_net, G, cross, l1, l2, positive=self.positive, tol=tol, max_steps=self.max_iter
        )
        if (Z := error.short) and l2 and _ridge_counts(G, cross, l1, l2, n := len(Z.block)):
            if n >= FIRST_WORKING_SET:  # a few columns may do, and cost less
                if (found := solve(start=w, most_used=n / 2)).converged:
                    return found
                w = found.x
            m = Z.rows.total_weight
            dual = Dual(Z, m * G.diagonal, m * l1, m * l2, self.positive)
            if (start := dual.minimum(m * cross, w, tol)) is not None:
                return solve(start=start)
        if error.singular and l1:
            w = by_stages(G, cross, l1, l2, w, self.positive)
        return solve(start=w)

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse matrix, with a row for each target."""
        from scipy.sparse import csr_matrix

        return csr_matrix(np.atleast_2d(self.coef_))


@estimator
class Lasso(ElasticNet):
    """Minimises Σᵢ (yᵢ − w·xᵢ − b)² / 2m + alpha·‖w‖₁: the elastic net with `l1_ratio` 1."""

    l1_ratio: ClassVar[float] = 1.0  # type: ignore[misc]


def lasso_path(rows: Rows, alphas: Sequence[float], **parameters: Any) -> list[ElasticNet]:
    """A fitted model for each penalty, each started from the fit of the next larger one.

    `parameters` are `Lasso`'s, or with `l1_ratio` among them `ElasticNet`'s.
    """
    pattern = (ElasticNet if "l1_ratio" in parameters else Lasso)(**parameters)
    pattern._check()
    with serial_blas:
        error = _SquaredError.of(rows, pattern.fit_intercept, path=True)
        models, start = [replace(pattern, alpha=alpha) for alpha in alphas], None
        for model in sorted(models, key=lambda model: -model.alpha):
            model._check()
            model.n_features_in_ = rows.width
            start = model._descend(error, start).coef_
        return models
