"""Least squares with too many columns for a Gram matrix: by the rows' products, or by iteration."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from thalweg import progress
from thalweg.models.linear.mixed_precision import RoughSquares
from thalweg.models.linear.polynomial import Polynomial
from thalweg.models.linear.squares import TOLERATED, Fit, Squares
from thalweg.optimize.conjugate_gradients import conjugate_gradients
from thalweg.optimize.inverse import NARROW, Inverse, solve_positive
from thalweg.rows import Array, Coded, Dense, Rows, Sparse
from thalweg.rows.centred import Centred
from thalweg.rows.moments import Moments, moments

# The largest matrices worth factoring. Sparse rows make iteration cheap, so it takes over sooner.
LARGEST = {Dense: 10_000, Coded: 4096, Sparse: 1024}
LARGEST_RESCUE = 4096  # columns, for a problem on which the methods here fail


def squares_of(
    rows: Rows,
    terms: Polynomial,
    fit_intercept: bool,
    tol: float,
    max_steps: int | None,
    once: bool,
) -> Squares:
    """The method that suits the rows, and whether they are to be solved just `once`."""
    d = terms.count
    if d > NARROW:
        largest = LARGEST.get(type(rows.glimpse.X) if terms.degree == 1 else Dense, LARGEST[Dense])
        if d > min(rows.count, largest):
            return WideSquares(rows, terms, fit_intercept, rows.count <= largest, tol, max_steps)
        if once and terms.degree == 1 and RoughSquares.suits(rows):
            return RoughSquares(rows, terms, fit_intercept)
    return Squares(rows, terms, fit_intercept)


class WideSquares(Squares):
    def __init__(
        self,
        rows: Rows,
        terms: Polynomial,
        fit_intercept: bool,
        few_rows: bool,
        tol: float,
        max_steps: int | None,
    ) -> None:
        super().__init__(rows, terms, fit_intercept)
        self.few_rows, self.tol, self.max_steps = few_rows, tol, max_steps
        self.centred = Centred(self.rows, self.origin, self.shift, self.squares / self.weight)

    def _moments(self) -> tuple[Moments, Moments, Array]:
        return self._apart(moments(self.rows, diagonal=True))

    def solve(self, alpha: float) -> Fit:
        return self.solve_each([alpha])[0]

    def solve_each(self, alphas: list[float]) -> list[Fit]:
        fits = {alpha: self._by_rows(alpha) if self.few_rows else None for alpha in alphas}
        rescue = self.d <= LARGEST_RESCUE and self.max_steps is None
        if (left := [alpha for alpha in fits if not fits[alpha]]) and not (
            rescue and self.few_rows
        ):
            for alpha, fit in zip(left, self._by_iteration(left), strict=True):
                fits[alpha] = fit if fit.search.converged or not rescue else None
        return [fits[alpha] or self._plain.solve(alpha) for alpha in alphas]

    @cached_property
    def _row_products(self) -> Array:
        K, root = self.centred.row_products(), np.sqrt(self.centred.block.weights())
        if self.fit_intercept:  # centring leaves K nothing along `root`, and y has nothing there
            K += np.outer(root, root * (K.trace() / len(K) / self.weight))
        return K

    def _by_rows(self, alpha: float) -> Fit | None:
        """w = Zᵀ(ZZᵀ + alpha·I)⁻¹y. None if rows depend on one another, or units hide columns."""
        block, K = self.centred.block, self._row_products
        y = np.sqrt(block.weights())[:, None] * (block.y.reshape(len(block), -1) - self.y_mean)
        if K.diagonal().max() < alpha * TOLERATED:
            a = solve_positive(K, alpha, y)
        else:
            inverse = Inverse.of_gram(K, np.sqrt(np.maximum(K.diagonal(), 0) + alpha))
            if inverse.root.shape[1] < len(K) or inverse.inflation > TOLERATED:
                return None
            a = inverse @ y
        w = (self.centred.combine(a) * (self.squares > 0)).T
        rank = len(K) - self.fit_intercept
        return Fit(self.with_intercept(w), self.origin, residual_squares=0 * w[0], rank=rank)

    def _by_iteration(self, alphas: list[float]) -> list[Fit]:
        cross = self.cross.T
        with progress.task("Solving least squares") as advance:

            def times(V: Array) -> Array:
                advance()
                return self.centred.scatter_times(V)

            search = conjugate_gradients(
                times,
                self.squares,
                np.repeat(alphas, len(cross)),
                np.tile(cross, (len(alphas), 1)),
                tol=max(self.tol, 1e-14),
                max_steps=self.max_steps or (300 if self.d <= LARGEST_RESCUE else 5000),
            )
        return [
            Fit(self.with_intercept(W.T), self.origin, search=replace(search, x=None))
            for W in np.split(search.x, len(alphas))
        ]
