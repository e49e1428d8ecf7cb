"""Least squares on fewer rows than columns: w = Zᵀa, where (K + alpha·I)·a = y and K = ZZᵀ.

Squaring Z loses digits, and more so in float32, which takes half the time. Refinement wins them
back: K only aims the steps, and the residuals of Z itself decide where they end.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from thalweg.models.linear.squares import TOLERATED, TOLERATED_BY_REFINEMENT
from thalweg.optimize.inverse import NEGLIGIBLE, Inverse, irregular_blend, solve_if_sound
from thalweg.rows import Array, Dense
from thalweg.rows.arrays import EPSILON, as_float
from thalweg.rows.centred import Centred
from thalweg.rows.threads import scipy_linalg

FEWEST_ROUGH, MOST_TARGETS = 700, 2  # beyond these, refinement costs what float32 saves
MOST_COPIED = 2**25  # entries
LEAST_GAIN = 4  # of a step of refinement; with less, K has lost too much


class ByRows:
    """`squares` are those of Z's columns. Rows are only `centred` if there is an `intercept`."""

    def __init__(self, centred: Centred, y_mean: Array, squares: Array, intercept: bool) -> None:
        block, weights = centred.block, centred.block.weights()
        self.centred, self.y = centred, np.sqrt(weights)[:, None] * (block.Y - y_mean)
        self.squares, self.intercept = squares, intercept
        # The mixture of rows that centring brings to zero, and of which y has nothing.
        self.idle = np.sqrt(weights / weights.sum()) * intercept
        self.may_be_rough = (
            isinstance(block.X, Dense)
            and len(block) >= FEWEST_ROUGH
            and len(y_mean) <= MOST_TARGETS
            and 1e-20 < squares.max() < min(1e3 * np.median(squares), 1e30)  # no column drowns all
        )

    def _products(self, dtype: type) -> Array:
        """K, but not singular along `idle`."""
        K = self.centred.row_products(dtype)
        level = (self.idle * K.diagonal().mean(dtype=float) ** 0.5).astype(dtype)
        for start in range(0, len(K), 128):  # in place, since K fills much of the memory
            K[start : start + 128] += level[start : start + 128, None] * level
        return K

    @cached_property
    def K(self) -> Array:
        return self._products(np.float64)

    def solve(self, alpha: float, once: bool) -> tuple[Array, int, Array] | None:
        """w for each target, as rows; then for alpha = 0 the rank, and each target's residual sum
        of squares. None if rounding hides the answer."""
        W = self._by_products(alpha, once)
        if W is None and not alpha and (found := self._of_dependent_rows()):
            return found
        W = self._by_qr(alpha) if W is None else W
        return None if W is None else (W, len(self.y) - self.intercept, np.zeros(len(W)))

    def _by_products(self, alpha: float, once: bool) -> Array:
        rough = once and self.may_be_rough and alpha < 1e30
        if rough and (W := self._by_factor(self._products(np.float32), alpha)) is not None:
            return W
        doomed = rough and alpha > 0  # what float32 could not do will need refinement anyway
        if not doomed and (a := solve_if_sound(self.K, alpha, self.y, TOLERATED)) is not None:
            return self.centred.combine(a)
        return self._by_factor(self.K.copy(), alpha) if alpha else None

    def _by_qr(self, alpha: float) -> Array:
        """For units so unlike that K has lost the small columns. The shortest v with Av = y, for
        A = [Z, √alpha·I], begins with w; and if Aᵀ = QR, then v = Q·R⁻ᵀy.

        Largest first and with pivots, each column keeps its own digits (Cox and Higham, 1998).
        """
        block, linalg = self.centred.block, scipy_linalg()
        (n, d), used = block.X.shape, np.flatnonzero(self.squares)
        if n * d > MOST_COPIED or len(used) < n:
            return None
        Z = (block.X.to_dense() - self.centred.mean)[:, used] * np.sqrt(block.weights())[:, None]
        level = np.sqrt(self.squares[used].min()) * self.idle
        A = np.vstack([Z.T, level, np.sqrt(alpha) * np.eye(n)])
        sizes = np.sqrt(np.vecdot(A, A))
        order = np.argsort(-sizes)
        Q, R, pivots = linalg.qr(A[order], mode="economic", pivoting=True, check_finite=False)
        if np.any(abs(R.diagonal()) * TOLERATED <= sizes[order[:n]]):
            return None
        V, W = np.empty((len(A), self.y.shape[1])), np.zeros((self.y.shape[1], d))
        V[order] = Q @ linalg.solve_triangular(R, self.y[pivots], trans="T")
        W[:, used] = V[: len(used)].T
        return W

    def _of_dependent_rows(self) -> tuple[Array, int, Array] | None:
        """`solve` for the shortest w where rows depend on one another, as repeated ones do. None
        if they only seem to, because units hide the columns that tell them apart."""
        inverse = Inverse.of_gram(self.K, np.sqrt(self.K.diagonal()))
        null = np.linalg.qr(inverse.null)[0]
        if inverse.inflation > TOLERATED_BY_REFINEMENT:
            return None
        if not self._is_null(irregular_blend(null), inverse):
            return None
        empty = np.arange(len(null))[:, None] == np.flatnonzero(self.K.diagonal() == 0)
        null = np.hstack([null, empty])
        if (W := self._refined(inverse.__matmul__, 0, np.column_stack([null, self.idle]))) is None:
            return None
        rank = max(inverse.root.shape[1] - self.intercept, 0)
        return W, rank, np.square(null.T @ self.y).sum(axis=0)

    def _is_null(self, a: Array, inverse: Inverse) -> bool:
        """Whether this mixture of rows is zero in every column, once K's rounding is taken out."""
        combine, A = self.centred.combine, a[:, None]
        left = combine(A - inverse @ self.centred.times(combine(A)))[0] * (self.squares > 0)
        return bool(np.all(left**2 <= NEGLIGIBLE**2 * (a @ a) * self.squares))

    def _by_factor(self, K: Array, alpha: float) -> Array:
        """w, by a factor of this K, which it overwrites."""
        factorise, substitute = scipy_linalg().get_lapack_funcs(("potrf", "potrs"), [K])
        lengths = np.sqrt(K.diagonal())
        K.flat[:: len(K) + 1] += alpha
        L, failed = factorise(K.T, lower=1, clean=0, overwrite_a=1)
        if failed or (not alpha and np.any(L.diagonal() < lengths / 30)):  # rows may be dependent
            return None
        return self._refined(lambda r: substitute(L, r, lower=1)[0], alpha, self.idle[:, None])

    def _refined(self, solve: Callable[[Array], Array], alpha: float, null: Array) -> Array:
        """w, if `solve` is near enough to (K + alpha·I)⁻¹. No w can change the residuals along the
        orthonormal columns of `null`."""
        size = np.linalg.norm(self.y, axis=0) + 1e-300
        y = self.y / size
        residual = y - null @ (null.T @ y)
        a, W, left = np.zeros(y.shape), np.zeros((len(size), len(self.centred.mean))), 1.0
        while left > 1e-12:
            step = left * as_float(solve(residual / left))
            a += step
            W += self.centred.combine(step)
            residual = y - self.centred.times(W) - alpha * a
            residual -= null @ (null.T @ residual)
            before, left = left, float(np.linalg.norm(residual))
            if not left * LEAST_GAIN < before:
                break
        return W * size[:, None] if left < EPSILON * TOLERATED else None
