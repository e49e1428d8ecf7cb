"""What the support vector machines share: f(x) = Σ βᵢ K(xᵢ, x) + b, and the search for β and b."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from thalweg.errors import InputError, NotInMemoryError
from thalweg.models.base import Estimator, estimator
from thalweg.models.inputs import as_matrix
from thalweg.models.parameters import check_choice, check_flags, check_number
from thalweg.models.svm.kernel_matrix import kernel_matrix
from thalweg.models.svm.similarity import Kernel, Mapped, choose_gamma, kept
from thalweg.optimize.smo import Gram, smo
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Block, Matrix, Rows
from thalweg.rows.arrays import to_host
from thalweg.rows.devices import lent_to_gpu

MOST_ROWS = 1_000_000  # time grows as their square
STEPS_AT_LEAST, STEPS_A_ROW = 2_000_000, 500  # the cap when max_iter is −1
MEGABYTE = 2**20


@estimator
class KernelMachine(Estimator):
    """One or more machines on the same support vectors."""

    C: float = 1.0
    kernel: str = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    tol: float = 1e-3
    cache_size: float = 200
    max_iter: int = -1
    shrinking: bool = True  # scikit-learn's route to the optimum; ours is the same either way

    def _gathered(self, rows: Rows) -> Block:
        """All the rows at once, if they and the parameters are fit for use."""
        check_number("C", self.C, above=0)
        check_choice("kernel", self.kernel, ("linear", "rbf", "poly"))
        check_number("degree", self.degree, at_least=0, whole=True)
        check_number("coef0", self.coef0)
        check_flags(self, "shrinking")
        check_number("tol", self.tol, above=0)
        check_number("cache_size", self.cache_size, above=0)
        check_number("max_iter", self.max_iter, at_least=-1, whole=True)
        name = type(self).__name__
        remedy = "Fit it on a sample, or use thalweg.train, which approximates the kernel."
        if rows.count > MOST_ROWS:
            raise InputError(f"{name} takes up to {MOST_ROWS:,} rows, not {rows.count:,}. {remedy}")
        try:
            return rows.gather()
        except NotInMemoryError as error:
            raise InputError(f"{error} {name} needs all its rows in memory. {remedy}") from None

    def _gram(self, rows: Rows, X: Matrix) -> Gram:
        """Choose γ from the `rows`, and give the kernel matrix of their features X."""
        self.gamma_ = choose_gamma(self.gamma, rows)
        self.kernel_ = self.kernel, self.degree, self.coef0  # which `set_params` must not change
        return kernel_matrix(self._kernel().on(X, rows.origin), self.cache_size * MEGABYTE)

    def _kernel(self) -> Kernel:
        # Older files have only the parameters.
        kind, degree, coef0 = getattr(self, "kernel_", (self.kernel, self.degree, self.coef0))
        return Kernel(kind, self.gamma_, degree, coef0)

    def _boxes(self, block: Block) -> Array:
        """The most that each |β| may be."""
        return float(self.C) * to_host(block.weights())

    def _solve(
        self, K: Gram, target: Array, lower: Array, upper: Array, epsilon: float, tol: float
    ) -> Solution:
        """β followed by b."""
        cap = STEPS_AT_LEAST + STEPS_A_ROW * len(target) if self.max_iter < 0 else self.max_iter
        return smo(K, target, lower, upper, epsilon, float(tol), int(cap))

    def _keep(self, X: Matrix, origin: Array, support: Array, beta: Array, b: Array) -> None:
        """Remember the rows that have a part in any machine."""
        self.support_, self.dual_coef_, self.intercept_ = support.astype(np.int32), beta, b
        self.support_vectors_ = kept(X, support)
        for stale in ("coef_", "_vectors"):
            vars(self).pop(stale, None)
        if self.kernel == "linear":
            # Since Σβ = 0, the slopes can be summed about the origin, where no digits cancel.
            centred = X[support].to_host().minus(origin)
            parts = [centred[group].tdot(beta.T[group]) for group in self._groups()]
            self.coef_ = self._by_machine(np.hstack(parts)).T.copy()
            self.intercept_ = b - self.coef_ @ origin
        self._vectors  # noqa: B018  made now, so that predicting changes nothing

    def _groups(self) -> list[slice]:
        """The runs of support vectors within which a row of `dual_coef_` serves one machine."""
        return [slice(0, len(self.support_))]

    def _by_machine(self, sums: Array) -> Array:
        """(·, machines), from the sums over each group for each row of `dual_coef_`."""
        return sums

    @cached_property
    def _vectors(self) -> Mapped | None:
        """The support vectors as the kernel sees them, unless `coef_` stands for them."""
        if hasattr(self, "coef_") or not len(self.support_):
            return None
        return self._kernel().on(as_matrix(self.support_vectors_))

    def _margins(self, X: Matrix) -> Array:
        """(n, machines): f(x)."""
        if hasattr(self, "coef_"):
            return X.affine(self.coef_.T, self.intercept_)
        if (vectors := self._vectors) is None:
            return X.beside(np.tile(self.intercept_, (X.shape[0], 1)))
        sums = vectors.sums(vectors.like(X), self.dual_coef_.T, self._groups())
        return self._by_machine(sums) + X.beside(self.intercept_)

    def _map(self, X: Any, function: Callable[[Matrix], Any], tile: int | None = None) -> Any:
        self._require_fitted()
        tile = max(2**18 // len(self.intercept_), 16) if len(self.intercept_) > 1 else None
        if self._vectors is not None:
            # Each row is much work, so tiles are cut by the work, as far as memory allows.
            count = len(self.support_)
            width = self.support_vectors_.size // count + 64
            tile = min(tile or 2**18, max(2**22 // count, 1024), max(2**20 // width, 128))
            if self.device == "cuda":
                X = self._rows(X)
                if (lent := lent_to_gpu(X, X.count * count * width)) is not X:
                    return to_host(super()._map(lent, function, tile))
        return super()._map(X, function, tile)
