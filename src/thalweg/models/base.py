"""What all estimators share: taking rows in `fit`, and handing them to `predict`."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import KW_ONLY
from functools import wraps
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from thalweg.errors import InputError
from thalweg.models import metrics
from thalweg.models.inputs import (
    Target,
    as_matrix,
    as_rows,
    as_target,
    as_weights,
    column_names,
    is_sparse,
    select_columns,
)
from thalweg.models.protocol import Parameters, estimator, not_fitted
from thalweg.models.shortcuts import is_tiny, one_product, single_tile
from thalweg.rows import Array, Dense, Matrix, Rows
from thalweg.rows.arrays import on_device, to_host
from thalweg.rows.devices import check_device, placed, staying
from thalweg.rows.threads import one_thread_if, serial_blas

__all__ = ["Estimator", "LinearRegressor", "Regressor", "estimator", "fitting"]

Method = TypeVar("Method", bound=Callable[..., Any])


def fitting(method: Method) -> Method:
    """Mark `fit` or `partial_fit`: one that fails leaves the model as it was.

    BLAS is held to one thread throughout, so that the solver too gives the same bits everywhere.
    """

    @wraps(method)
    def fit(self: "Estimator", *arguments: Any, **named: Any) -> Any:
        check_device(device := getattr(self, "device", None))
        before, X = dict(vars(self)), arguments[0] if arguments else named.get("X")
        there = device == "cuda" or (X.on_device if isinstance(X, Rows) else on_device(X))
        try:
            with serial_blas, one_thread_if(there):
                return method(self, *arguments, **named)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, fit)


@estimator
class Estimator(Parameters):
    """`device` is where `fit` works: "cpu", "cuda", or with None wherever the rows are.

    What is learned is kept on the host, and predictions are returned beside the rows given.
    """

    _: KW_ONLY
    device: str | None = None

    _target: ClassVar[Target | None] = None
    _linear: ClassVar[bool] = False  # whether a prediction needs X only for a product XW
    _reads_once: ClassVar[bool] = False  # whether a fit is a single pass over X

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def _require_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            raise not_fitted(self)

    def _names(self, given: Sequence[str] | None) -> list[str]:
        """Of the columns, for a summary: those `given`, or else the data frame's, or x0, x1, …"""
        self._require_fitted()
        width = self.n_features_in_
        if given is None:
            given = getattr(self, "feature_names_in_", [f"x{j}" for j in range(width)])
        if len(given) != width:
            raise InputError(f"There are {len(given)} names for {width} columns.")
        return list(map(str, given))

    def _training_rows(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, resume: bool = False
    ) -> Rows:
        """The rows to fit. With `resume`, for `partial_fit`, they must match the earlier ones."""
        if resume and self.__sklearn_is_fitted__():
            return self._placed(self._rows(X, y, sample_weight, self._target))
        if is_sparse(X) and not self._reads_once:
            X = as_matrix(X).for_products(1)
        rows = as_rows(X, y, sample_weight, target=self._target)
        self.n_features_in_ = rows.width
        vars(self).pop("feature_names_in_", None)
        if (names := column_names(X)) is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        return self._placed(rows)

    def _reads_storage(self) -> bool:
        """Whether sparse or coded columns would give another model if they were dense."""
        return False

    def _placed(self, rows: Rows) -> Rows:
        particular = self.device == "cuda" and self._reads_storage()
        if particular and not isinstance(rows.glimpse.X, Dense):
            return staying(rows, f"{self!r} treats sparse and dense columns differently")
        return placed(rows, self.device)

    def _rows(
        self, X: Any, y: Any = None, sample_weight: Any = None, target: Target | None = None
    ) -> Rows:
        """New rows for a fitted model. A data frame's columns are matched by name."""
        self._require_fitted()
        if hasattr(self, "feature_names_in_"):
            names, fitted = column_names(X), self.feature_names_in_.tolist()
            if names is not None and names != fitted:
                X = select_columns(X, fitted)
        if self._linear and target is None and is_sparse(X):
            X = as_matrix(X, linear=True)  # sorting it would take ten times as long as the product
        rows = as_rows(X, y, sample_weight, target=target)
        if rows.width != self.n_features_in_:
            raise InputError(
                f"X has {rows.width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return rows

    def _map(self, X: Any, function: Callable[[Matrix], Any], tile: int | None = None) -> Any:
        """`function` of each block of new rows, stacked."""
        if whole := single_tile(X, self._width, tile):
            with serial_blas if len(X) > 1 else nullcontext():
                if not whole.first_nonfinite():
                    return function(whole)
        return self._rows(X).map(lambda block: function(block.X), tile=tile)

    def _map_product(
        self,
        X: Any,
        product: Callable[[Matrix], Array],
        finish: Callable[[Array], Array] = lambda z: z,
        tile: int | None = None,
        vectors: int = 0,
    ) -> Array:
        """`finish(product(X))`. A NaN in X would show in the product, so X is read only once.

        If the product is a plain XW, then W has so many `vectors`.
        """
        if is_tiny(X, self._width, tile):
            return finish(product(Dense(X, large=False)))
        if vectors and tile is None and (whole := one_product(X, self._width, vectors)):
            if isinstance(whole, Dense):
                with serial_blas, np.errstate(invalid="ignore"):
                    z = product(whole)
            else:
                z = product(whole)
            if np.isfinite(z).all():
                return finish(z)
        return self._rows(X).map_unchecked(lambda block: product(block.X), finish, tile=tile)

    @property
    def _width(self) -> int:
        self._require_fitted()
        return self.n_features_in_

    def _scored(self, X: Any, y: Any, weight: Any, kind: Target) -> tuple[Array, Array, Array]:
        """The truth, the predictions and the weights, on the host, checked as `fit` checks them."""
        predicted = np.asarray(to_host(self.predict(X)))  # type: ignore[attr-defined]
        rows = Dense(np.empty((len(predicted), 0)))
        return as_target(y, rows, kind), predicted, as_weights(weight, rows)


class Regressor(Estimator):
    """Predicts a quantity. A subclass gives `fit` and `_predict`."""

    _kind = "regressor"
    _target: ClassVar[Target | None] = "number"

    def _predict(self, X: Matrix) -> Array:
        raise NotImplementedError

    def predict(self, X: Any) -> Array:
        return self._map(X, self._predict)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predictions."""
        with serial_blas:
            return metrics.r2(*self._scored(X, y, sample_weight, "numbers"))


class LinearRegressor(Regressor):
    """Predicts ŷ = w·x + b. A subclass gives `fit`."""

    _linear: ClassVar[bool] = True

    coef_: Array
    intercept_: Array

    def _predict(self, X: Matrix) -> Array:
        return X.affine(self.coef_.T, self.intercept_)

    def predict(self, X: Any) -> Array:
        self._require_fitted()
        return self._map_product(X, self._predict, vectors=self.coef_.size // self.n_features_in_)
