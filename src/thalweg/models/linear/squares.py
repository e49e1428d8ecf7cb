"""Least squares by the normal equations (XᵀX + alpha·I) w = Xᵀy, and what rescues them.

One pass gives the centred Gram matrix, and easy data needs no more. Its inverse tells how many
digits the answer has lost, and only then do more passes follow:

    columns seem dependent     one pass checks that their combination really comes to zero
    it does not, or nearly so  one pass of QR, which resolves twice the digits
    digits were lost           refinement: solve again for what is left in the residuals
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from thalweg.models.linear.polynomial import Polynomial
from thalweg.models.linear.residuals import ExactResiduals, residual_sums
from thalweg.models.linear.squared_error import SquaredError
from thalweg.optimize.compensated import Twice
from thalweg.optimize.coordinate import Gram
from thalweg.optimize.elimination import Elimination
from thalweg.optimize.inverse import (
    NARROW,
    NEGLIGIBLE,
    UNRESOLVED,
    Inverse,
    irregular_blend,
    solve_positive,
)
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Coded, Dense, Rows
from thalweg.rows.arrays import EPSILON, column_sums, reciprocal
from thalweg.rows.centred import Centred
from thalweg.rows.moments import Moments, moments
from thalweg.rows.qr import triangle

SMALL = 2**15  # entries; so few can be refined in compensated arithmetic within milliseconds
TINY = 2**12  # and so few within the time of the fit itself
# The factor by which a solution may magnify rounding before it is refined.
TOLERATED_IF_SMALL, TOLERATED = 1e3, 1e7
TOLERATED_BY_FLOATS = 1e5  # up to here, refinement in plain floats keeps about 13 digits
TOLERATED_BY_REFINEMENT = 1e10  # the most that refinement can undo; more needs QR
MOST_REFINEMENTS, MANY_TARGETS = 6, 64


@dataclass(frozen=True)
class Fit:
    """ŷ = theta[0] + (x − origin)·theta[1:], for k targets."""

    theta: Array  # (1 + d, k)
    origin: Array  # (d,)
    low: Array = None  # what theta lost to rounding, where that is known
    inverse: Inverse | None = None
    residual_squares: Array = None  # (k,)
    rank: int | None = None
    search: Solution = field(default=Solution(None, 1))  # how an iterative solver ended


class Squares:
    """The sum of squared errors over the `terms` of some rows, with any penalty."""

    def __init__(self, rows: Rows, terms: Polynomial, fit_intercept: bool) -> None:
        self.source, self.terms, self.fit_intercept = rows, terms, fit_intercept
        self.rows, self.d = terms.rows(rows), terms.count
        x, y, cross = self._moments()
        self.weight, self.mean, self.G, self.cross = x.weight, x.mean, x.scatter, cross
        self.origin, self.shift, self.y_mean = x.origin, x.shift, y.mean
        squares, self.total_squares = x.variance * x.weight, y.variance * x.weight
        if not fit_intercept:  # then sums are about zero, not about the mean
            squares += x.weight * self.mean**2
            self.total_squares += x.weight * self.y_mean**2
            self.cross += np.outer(x.weight * self.mean, self.y_mean)
            if self.G.ndim == 2:
                self.G += np.outer(x.weight * self.mean, self.mean)
            self.origin, self.shift, self.y_mean = 0 * x.origin, 0 * x.shift, 0 * y.shift
        # A column that differs only in its last bit is a constant that was worked out by sums.
        varies = squares > self.weight * (EPSILON * self.mean) ** 2
        self.squares = squares * varies

    def _moments(self) -> tuple[Moments, Moments, Array]:
        """Those of x, those of y, and Σ (x − mean)(y − mean)ᵀ."""
        if self.source.target_count > MANY_TARGETS:
            return self._apart(moments(self.rows))
        return self._split(moments(self.rows, target=True))

    def _split(self, both: Moments) -> tuple[Moments, Moments, Array]:
        x, y = slice(self.d), slice(self.d, None)
        return both[x], both[y], both.scatter[x, y]

    def _apart(self, x: Moments) -> tuple[Moments, Moments, Array]:
        """The targets' part in passes of its own, which spares their products with one another."""
        y = moments(self.source.targets(), diagonal=True)
        return x, y, Centred(self.rows, x.origin, x.shift, x.variance).times_targets(y.mean).T

    @cached_property
    def _plain(self) -> "Squares":
        """This method, for a subclass whose own has failed."""
        return Squares(self.source, self.terms, self.fit_intercept)

    def with_intercept(self, w: Array) -> Array:
        """theta for these slopes. The best line passes through the means."""
        return np.concatenate([(self.y_mean - self.shift @ w)[None], w])

    def solve_each(self, alphas: list[float]) -> list[Fit]:
        return [self.solve(alpha) for alpha in alphas]

    def solve(self, alpha: float) -> Fit:
        G, cross = self.G, self.cross
        entries = self.rows.count * cross.size
        small = entries <= SMALL
        tolerated = TOLERATED_IF_SMALL if small else TOLERATED / self._cancellation()
        if self.squares.max() < alpha * tolerated:  # then the penalty bounds the condition
            w = self._solver(alpha, cross) * (self.squares > 0)[:, None]
            return Fit(self.with_intercept(w), self.origin)

        length = np.sqrt(self.squares + alpha) * (self.squares > 0)
        inverse = Inverse.of_gram(G, length)
        if inverse.inflation < TOLERATED_BY_REFINEMENT and self._is_null(inverse, length, alpha):
            inverse, error = (
                inverse.shortest(length, lambda: self._noise),
                EPSILON * inverse.inflation,
            )
            explained = inverse.root.T @ cross
        else:
            inverse, explained = self._by_qr(length, alpha)
            inverse, error = (
                inverse.shortest(length, lambda: self._noise),
                EPSILON * np.sqrt(inverse.inflation),
            )
        theta = self.with_intercept(inverse.root @ explained)
        left = np.maximum(self.total_squares - (explained**2).sum(axis=0), 0)
        rank = inverse.root.shape[1]
        snug = not alpha and (self.total_squares > tolerated * left).any()  # `left` has few digits
        powers = small and self.terms.degree > 1  # multiplying the terms out will cancel digits
        if inverse.inflation > tolerated or snug or powers:
            most = SMALL if powers or inverse.inflation > TOLERATED_BY_FLOATS else TINY
            twice = entries <= most
            found, left = self._refined(theta, inverse, alpha, error, twice)
            return Fit(found.high, self.origin, found.low if twice else None, inverse, left, rank)
        return Fit(theta, self.origin, None, inverse, left, rank)

    @cached_property
    def _solver(self) -> Callable[[float, Array], Array]:
        """From alpha and B, (G + alpha·I)⁻¹B."""
        X = self.rows.glimpse.X
        if isinstance(X, Coded) and self.fit_intercept and max(X.levels, default=0) > NARROW:
            return Elimination(self.G, X.largest_category, self.mean, self.weight).solve
        return partial(solve_positive, self.G)

    def _cancellation(self) -> float:
        """By how much moving the sums from their origin to the mean has magnified rounding."""
        return 1 + self.weight * float((self.shift**2 * reciprocal(self.squares)).max())

    def solve_nonnegative(self, alpha: float) -> Fit:
        error, l2 = self._error_for(alpha), alpha / self.weight
        searches = [
            error.minimum(cross, 0, l2, 0 * cross, positive=True, tol=1e-10, steps=1000)
            for cross in error.cross
        ]
        theta = self.with_intercept(np.column_stack([search.x for search in searches]))
        return Fit(theta, self.origin, search=min(searches, key=lambda search: search.converged))

    def _error_for(self, alpha: float) -> SquaredError:
        return self._error

    @cached_property
    def _error(self) -> SquaredError:
        G, cross = Gram(self.G / self.weight), self.cross.T / self.weight
        return SquaredError(G, cross, self.origin + self.shift, self.y_mean, singular=False)

    @cached_property
    def _noise(self) -> Array:
        """The rounding that each column came with, as a share of its length."""
        X = self.source.glimpse.X
        single = isinstance(X, Dense) and X.values.dtype == np.float32
        spread = np.sqrt(np.where(self.squares > 0, self.squares / self.weight, np.inf))
        noise = (2.0**-23 if single else EPSILON) * (1 + abs(self.mean) / spread)
        return np.minimum(noise, np.sqrt(UNRESOLVED))

    def _is_null(self, inverse: Inverse, length: Array, alpha: float) -> bool:
        """Whether the rows agree that the combinations in `inverse.null` come to zero."""
        if not inverse.null.size:
            return True
        centred = Centred(self.rows, self.origin, self.shift, self.squares / self.weight)

        def is_zero(v: Array) -> bool:
            level, noise = float(centred.mean @ v), (self._noise + NEGLIGIBLE) * length * v
            found = centred.rows.fold(lambda b: column_sums(b.weighted((b.X @ v - level) ** 2)))
            return bool(found + alpha * (v @ v) <= noise @ noise)

        # G's own rounding may be all that is left. A step of refinement takes that out.
        v = irregular_blend(inverse.null)
        return is_zero(v) or is_zero(v - inverse @ centred.scatter_times(v[None])[0])

    def _by_qr(self, length: Array, alpha: float) -> tuple[Inverse, Array]:
        """The inverse, and the targets in the orthonormal basis X·root."""
        R = self._triangle
        if alpha:  # the penalty is the error on d more rows, √alpha·I, whose targets are zero
            R = np.vstack([R, np.sqrt(alpha) * np.eye(self.d, R.shape[1])])
        inverse, basis = Inverse.of_triangle(R[:, : self.d], length, self._noise)
        return inverse, basis.T @ R[:, self.d :]

    @cached_property
    def _triangle(self) -> Array:
        return triangle(self.rows, np.r_[self.origin, self.y_mean], centre=self.fit_intercept)

    def _refined(
        self, start: Array, inverse: Inverse, alpha: float, error: float, twice: bool
    ) -> tuple[Twice, Array]:
        """Newton's steps, each leaving at most the share `error`; and the residual squares.

        With `twice`, the residuals are taken in compensated arithmetic.
        """
        sums_at: Callable[[Twice], tuple[Array, Array]] = (
            ExactResiduals(self.source, self.terms, self.origin)
            if twice
            else lambda theta: residual_sums(self.rows, self.origin, theta.high)
        )
        theta, last = Twice(start, 0 * start), np.inf
        for _ in range(MOST_REFINEMENTS):
            sums, squares = sums_at(theta)
            level = sums[0] * (self.fit_intercept / self.weight)
            pull = sums[1:] - self.shift[:, None] * sums[0] - alpha * theta.high[1:]
            step = inverse @ pull
            gain = (step * pull).sum(axis=0) + level * sums[0]
            size = np.max(self.squares @ step**2 / (self.squares @ theta.high[1:] ** 2 + 1e-300))
            if size > last:
                break  # rounding in the residuals has the last word
            theta += np.concatenate([(level - self.shift @ step)[None], step])
            if last == np.inf and not twice:  # the start was such a step too, from zero
                error = min(error, 10 * np.sqrt(size))
            squares, last = np.maximum(squares - gain, 0), size / 4
            if error * np.sqrt(size) < (1e-22 if twice else 1e-11):
                break
        return theta, squares
