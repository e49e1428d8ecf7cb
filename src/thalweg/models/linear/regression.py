"""Linear regression: ŷ = w·x + b, fitted by least squares."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, replace
from typing import Any, ClassVar, Self

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import Regressor, estimator, fitting
from thalweg.models.linear.inference import Inference
from thalweg.models.linear.polynomial import Polynomial
from thalweg.models.linear.squares import Fit, Squares
from thalweg.models.linear.wide_squares import squares_of
from thalweg.models.parameters import check_choice, check_flags, check_number
from thalweg.models.summary import Summary, critical_value
from thalweg.optimize.compensated import Twice
from thalweg.rows import Array, Matrix, Rows
from thalweg.rows.threads import serial_blas

FAR = 1e4  # standard deviations from zero, beyond which w·x + b would cancel away digits
SOLVERS = ("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")


class _LeastSquares(Regressor):
    """What the two models share. `coef_` has an entry for each of the terms, `terms_`."""

    degree: int
    fit_intercept: bool
    positive: bool
    tol: float
    unshifted_: Any = None  # `coef_` and `intercept_` as they were fitted, beside `shifted_coef_`

    _linear: ClassVar[bool] = True
    _target: ClassVar[Any] = "numbers"
    _tags: ClassVar[dict[str, Any]] = {"target_tags.multi_output": True}

    def _squares(
        self, rows: Rows, alphas: list[float], origin: Array = None, max_steps: int | None = None
    ) -> Squares:
        check_number("tol", self.tol, at_least=0)
        check_flags(self, "fit_intercept", "positive")
        terms, fit_intercept = Polynomial(rows.width, self.degree, origin), bool(self.fit_intercept)
        alphas = [] if self.positive else alphas  # w ≥ 0 takes neither a trial nor a rough factor
        return squares_of(rows, terms, fit_intercept, alphas, self.tol, max_steps)

    def _keep(self, squares: Squares, fit: Fit, flat: bool) -> Array:
        """Take on `fit`. Returns the mean of the terms from which the model predicts.

        The fit is in terms of x − origin, and users want `coef_` in terms of x. Predictions keep
        the shift for the columns that lie far from zero.
        """
        fit.search.warn_if_short(self)
        terms, about = squares.terms, Polynomial(squares.d, 1, fit.origin)
        offset = np.zeros(squares.d)
        far = squares.weight * fit.origin**2 > FAR**2 * squares.squares
        if terms.degree == 1 and (far := far & (squares.squares > 0)).any():
            offset[far] = fit.origin[far]
            terms = replace(terms, origin=offset)
        theta = replace(about, origin=fit.origin - offset).multiply_out(fit.theta)
        if fit.low is None:
            plain = terms.multiply_out(theta)
        else:
            exact = about.multiply_out(Twice(fit.theta, fit.low).exact())
            plain = squares.terms.multiply_out(exact).astype(float)
        if flat:
            theta, plain = theta[:, 0], plain[:, 0]
        self.terms_ = terms
        self.coef_: Array = plain[1:].T
        self.intercept_: Array = plain[0] if self.fit_intercept else 0.0
        # The same function in terms of x − terms_.origin, constant first, where that is needed.
        self.shifted_coef_: Array = None if terms.origin is None else theta
        given = self.coef_, self.intercept_
        self.unshifted_ = None if terms.origin is None else list(map(np.array, given))
        self.constant_: Array = np.flatnonzero(squares.squares == 0)
        return fit.origin - offset + squares.shift

    def _predict(self, X: Matrix) -> Array:
        terms = self.terms_
        if self.shifted_coef_ is not None:
            if not self._is_edited():
                return terms.expand(X).affine(self.shifted_coef_[1:], self.shifted_coef_[0])
            terms = replace(terms, origin=None)
        return terms.expand(X).affine(self.coef_.T, self.intercept_)

    def _is_edited(self) -> bool:
        """Whether the user has changed `coef_` or `intercept_`, which then have the last word."""
        now = self.coef_, self.intercept_
        return bool(self.unshifted_ and not all(map(np.array_equiv, self.unshifted_, now)))

    def predict(self, X: Any) -> Array:
        self._require_fitted()
        vectors = self.coef_.size // self.n_features_in_
        return self._map_product(X, self._predict, tile=self.terms_.tile, vectors=vectors)

    def term_names(self, names: Sequence[str] | None = None) -> list[str]:
        """A name for each coefficient, made from the `names` of the columns."""
        columns = self._names(names)
        return self.terms_.names(columns)


@estimator
class LinearRegression(_LeastSquares):
    """Minimises Σᵢ (yᵢ − w·xᵢ − b)², over the columns or their products up to `degree`.

    `constant_` lists the terms that never vary, whose coefficients are zero, and `collinear_` those
    that depend on one another; of their equally good coefficients, the smallest are given (past
    degree 1, in powers of x less a typical value). `tol` applies where the data are too wide to
    factor. X is never written to, whatever `copy_X` is.
    """

    _: KW_ONLY
    degree: int = 1
    fit_intercept: bool = True
    positive: bool = False
    tol: float = 1e-8
    copy_X: bool = True
    n_jobs: int | None = None

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows = self._training_rows(X, y, sample_weight)
        # Powers of x − origin span the same curves as powers of x, and are far less alike.
        shifted = self.degree != 1 and self.fit_intercept and not self.positive
        squares = self._squares(rows, [0], rows.origin if shifted else None)
        fit = squares.solve_nonnegative(0) if self.positive else squares.solve(0)
        mean = self._keep(squares, fit, flat=rows.glimpse.y.ndim == 1)
        self.rank_, self.inference_ = fit.rank, Inference.of(squares, fit, mean)
        length = np.sqrt(squares.squares)
        self.collinear_: Array = (
            fit.inverse.dependent(length)
            if fit.inverse
            else np.flatnonzero(length * (fit.rank is not None))  # more columns than rows
        )
        return self

    @property
    def singular_(self) -> Array:
        """The singular values of the centred terms, largest first."""
        root = self.inference_.root
        if root is None:
            raise AttributeError("singular_ is known only where the terms were factored.")
        sigma = 1 / np.linalg.svd(root, compute_uv=False)[::-1]
        return np.pad(sigma, (0, min(self.inference_.rows, len(root)) - len(sigma)))

    def summary(
        self, names: Sequence[str] | None = None, *, level: float = 0.95, target: int = 0
    ) -> Summary:
        """The coefficients of one target, intercept first, with their uncertainty and R²."""
        terms = self.term_names(names)
        theta = np.insert(np.atleast_2d(self.coef_), 0, self.intercept_, axis=1)
        check_number("target", target, at_least=0, below=len(theta), whole=True)
        return self.inference_.summary(
            self.terms_, terms, theta[target], target, level, self.constant_, self.collinear_
        )

    def predict_interval(
        self, X: Any, level: float = 0.95, *, kind: str = "prediction"
    ) -> tuple[Array, Array]:
        """(low, high), between which a new row's target falls with probability `level`.

        With `kind="mean"` it is the narrower interval for the average target at x.
        """
        self._require_fitted()
        check_choice("kind", kind, ("prediction", "mean"))
        inference = self.inference_
        if reason := inference.obstacle:
            raise InputError(f"This model cannot give intervals. {reason}")
        reach = critical_value(level, inference.dof) * np.sqrt(inference.variance)

        def bounds(X: Matrix) -> tuple[Array, Array]:
            centre = self._predict(X)
            spread = X.xp.sqrt(inference.leverage(self.terms_.expand(X)) + (kind == "prediction"))
            half = X.xp.reshape(spread[:, None] * X.beside(reach), centre.shape)
            return centre - half, centre + half

        return self._map(X, bounds, max(2**18 // self.terms_.count, 64))


@estimator
class Ridge(_LeastSquares):
    """Minimises Σᵢ (yᵢ − w·xᵢ − b)² + alpha·‖w‖². `alpha` may have an entry for each target.

    `tol` and `max_iter` apply where iteration is cheaper than factoring: on many sparse columns.
    Every `solver` seeks the same optimum, and ours draws nothing at random and never writes to X,
    whatever `random_state` and `copy_X` are.
    """

    alpha: Any = 1.0
    _: KW_ONLY
    degree: int = 1
    fit_intercept: bool = True
    positive: bool = False
    tol: float = 1e-8
    max_iter: int | None = None
    solver: str = "auto"
    copy_X: bool = True
    random_state: Any = None

    def _solve_each(self, rows: Rows, alphas: Sequence[Any]) -> tuple[Squares, list[Fit]]:
        check_choice("solver", self.solver, SOLVERS)
        if self.max_iter is not None:
            check_number("max_iter", self.max_iter, at_least=1, whole=True)
        for alpha in alphas:
            check_number("alpha", alpha, at_least=0)
        alphas = list(map(float, alphas))
        squares = self._squares(rows, alphas, max_steps=self.max_iter)
        if self.positive:
            return squares, [squares.solve_nonnegative(alpha) for alpha in alphas]
        return squares, squares.solve_each(alphas)

    def _adopt(self, squares: Squares, fit: Fit) -> Self:
        self._keep(squares, fit, flat=fit.theta.shape[1] == 1)
        if self.fit_intercept and squares.source.glimpse.y.ndim == 2:  # even for a single column
            self.intercept_ = np.atleast_1d(self.intercept_)
        self.n_iter_ = np.full(fit.theta.shape[1], max(fit.search.steps, 1))
        return self

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows = self._training_rows(X, y, sample_weight)
        squares, fits = self._solve_each(rows, np.ravel(self.alpha).tolist())
        if len(fits) == 1:
            return self._adopt(squares, fits[0])
        if len(fits) != len(squares.y_mean):
            raise InputError(f"alpha has {len(fits)} entries for {len(squares.y_mean)} targets.")
        theta = np.column_stack([fit.theta[:, k] for k, fit in enumerate(fits)])
        search = min((fit.search for fit in fits), key=lambda search: search.converged)
        return self._adopt(squares, Fit(theta, fits[0].origin, search=search))


def ridge_path(rows: Rows, alphas: Sequence[float], runs: int = 1) -> Iterator[Ridge]:
    """`Ridge(alpha)` fitted for each alpha, from passes that they all share. They are solved in so
    many `runs`, each only when it is asked for."""
    with serial_blas:
        squares = Ridge()._squares(rows, list(alphas), max_steps=None)
    for some in np.array_split(np.array(alphas, float), runs):
        with serial_blas:
            fits = squares.solve_each(some.tolist())
        for alpha, fit in zip(some.tolist(), fits, strict=True):
            model = Ridge(alpha)._adopt(squares, fit)
            model.n_features_in_ = rows.width
            yield model
