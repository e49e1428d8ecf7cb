"""Principal component analysis: the directions in which the rows vary most."""

import math
from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import estimator, fitting
from thalweg.models.inputs import as_rows
from thalweg.models.parameters import check_choice, check_flags, check_number
from thalweg.models.pca.axes import NOTHING, principal_axes
from thalweg.models.transformer import Transformer
from thalweg.rows import Array, Matrix
from thalweg.rows.arrays import to_host
from thalweg.rows.centred import offset_of
from thalweg.rows.narrowing import Occupied

# scikit-learn's names. Those that ask for an approximation get whichever method is quicker.
WHOLE, QUICKEST = ("full", "covariance_eigh"), ("auto", "randomized", "arpack")


@estimator
class PCA(Transformer):
    """z = components_·(x − mean_), where the components are eigenvectors of the covariance.

    `n_components` is a count, a share of the variance to keep, or None for all. The largest entry
    of each component is positive. A few components of very wide rows are found by iteration, until
    a pass raises no variance by the share `tol`. X is never written to, whatever `copy` is.
    """

    n_components: int | float | None = None
    _: KW_ONLY
    whiten: bool = False
    svd_solver: str = "auto"
    tol: float = 1e-4
    random_state: Any = None
    copy: bool = True

    _linear: ClassVar[bool] = True

    def _wanted(self, most: int) -> int | float:
        if self.n_components is None:
            return most
        if isinstance(self.n_components, Integral):
            check_number("n_components", self.n_components, at_least=1, at_most=most)
            return int(self.n_components)
        check_number("n_components, as a share of variance,", self.n_components, above=0, below=1)
        return float(self.n_components)

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        check_choice("svd_solver", self.svd_solver, QUICKEST + WHOLE)
        check_flags(self, "whiten")
        check_number("tol", self.tol, at_least=0)
        rows = self._training_rows(X)
        if rows.count < 2:
            raise InputError("PCA needs at least 2 rows to measure variance, but X has 1 sample.")
        most, exact = min(rows.count, rows.width), self.svd_solver in WHOLE
        seed = 0 if self.random_state is None else self.random_state
        used = Occupied(rows, fewest=math.ceil(wanted := self._wanted(most)))
        found, squares, axes = principal_axes(used.rows, wanted, exact, self.tol, seed)
        k, mean, variance = len(axes), found.mean, found.variance
        total = variance.sum() * found.weight
        # Of entries that are level but for rounding, the first decides the sign.
        size = abs(axes)
        largest = (size >= (1 - 1e-9) * size.max(axis=1, keepdims=True)).argmax(axis=1)
        self.components_: Array = used.widened(axes * np.sign(axes[np.arange(k), largest])[:, None])
        self.n_components_, self.n_samples_ = k, rows.count
        self.mean_, self.offset_ = used.widened(mean), used.widened(offset_of(mean, variance))
        self.singular_values_ = np.sqrt(squares)
        self.explained_variance_: Array = squares / (rows.count - 1)
        self.explained_variance_ratio_ = squares / (total or 1)
        left = max(total - squares.sum(), 0) / (rows.count - 1)
        self.noise_variance_ = float(left / (most - k)) if k < most else 0.0
        return self

    def _n_outputs(self) -> int:
        return len(self.components_)

    def _project(self, X: Matrix, V: Array) -> Array:
        """(X − mean)·V."""
        X = X.minus(self.offset_) if self.offset_.any() else X
        return X.affine(V, (self.offset_ - self.mean_) @ V)

    def _transform(self, X: Matrix) -> Array:
        if not self.whiten:
            return self._project(X, self.components_.T)
        # A component with no variance stays zero; scaled up, it would be pure rounding.
        variance = self.explained_variance_
        deviation = np.sqrt(np.where(variance > NOTHING * variance[0], variance, np.inf))
        return self._project(X, self.components_.T / deviation)

    def transform(self, X: Any) -> Any:
        self._require_fitted()
        return self._as_asked(self._map_product(X, self._transform, vectors=self._n_outputs()), X)

    def inverse_transform(self, X: Any) -> Array:
        """The rows, in their own units, that these coordinates stand for."""
        self._require_fitted()
        rows, V, mean = as_rows(X), self.components_, self.mean_
        if rows.width != len(V):
            raise InputError(f"X has {rows.width} columns, but there are {len(V)} components.")
        V = V * np.sqrt(self.explained_variance_)[:, None] if self.whiten else V
        return rows.map(lambda block: block.X.affine(V, mean), tile=max(2**18 // len(mean), 64))

    def get_covariance(self) -> Array:
        """The components' covariance, with `noise_variance_` in every other direction."""
        self._require_fitted()
        V, noise = self.components_, self.noise_variance_
        return (V.T * (self.explained_variance_ - noise)) @ V + noise * np.eye(V.shape[1])

    def get_precision(self) -> Array:
        """The inverse of `get_covariance`."""
        self._spectrum()  # which refuses if there is none
        V, noise = self.components_, self.noise_variance_
        elsewhere = 1 / noise if len(V) < V.shape[1] else 0
        return (V.T * (1 / self.explained_variance_ - elsewhere)) @ V + elsewhere * np.eye(len(V.T))

    def _spectrum(self) -> Array:
        """The eigenvalues of that covariance, if it has an inverse."""
        self._require_fitted()
        k, d = self.components_.shape
        spectrum = np.append(self.explained_variance_, np.full(d - k, self.noise_variance_))
        if spectrum.min() <= NOTHING * spectrum[0]:
            raise InputError("Some direction has no variance. Keep fewer components to score rows.")
        return spectrum

    def score_samples(self, X: Any) -> Array:
        """The log density of each row under the normal of that covariance (Tipping and Bishop)."""
        level = float(np.log(2 * np.pi * self._spectrum()).sum())
        V, variance, noise = self.components_, self.explained_variance_, self.noise_variance_
        k, d = V.shape

        def log_density(X: Matrix) -> Array:
            xp, Z = X.xp, self._project(X, V.T)
            distance = Z**2 @ X.beside(1 / variance)
            if k < d:
                rest = X.minus(self.mean_).to_dense() - Z @ X.beside(V)
                distance += xp.sum(rest**2, axis=1) / noise
            return -(distance + level) / 2

        return self._map(X, log_density, max(2**18 // d, 16))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log density of the rows."""
        return float(to_host(self.score_samples(X)).mean())
