"""Least squares with too many columns for a Gram matrix: by the rows' products, or by iteration.

Where those fail, `Squares` and its Gram matrix take over after all, if that can be held.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from thalweg import progress
from thalweg.models.linear.by_rows import ByRows
from thalweg.models.linear.mixed_precision import RoughSquares
from thalweg.models.linear.polynomial import Polynomial
from thalweg.models.linear.squared_error import SquaredError
from thalweg.models.linear.squares import Fit, Squares
from thalweg.optimize.conjugate_gradients import conjugate_gradients
from thalweg.optimize.inverse import NARROW
from thalweg.rows import Array, Coded, Dense, Rows, Sparse
from thalweg.rows.centred import Centred
from thalweg.rows.moments import Moments, moments
from thalweg.rows.narrowing import Occupied

# The largest matrices worth factoring. Sparse rows make iteration cheap, so it takes over sooner.
LARGEST = {Dense: 10_000, Coded: 4096, Sparse: 1024}
LARGEST_RESCUE = 4096  # a side, for a problem on which iteration fails
FEWEST_STEPS = 30  # that are worth a trial of iteration
MOST_STEPS = 5000  # of each kind, scaled and unscaled
WEAKEST_PENALTY = 1e4  # for a trial: a column's squares, over alpha
WEAKEST_SCALED = 100  # for scaled steps on few rows: the squares of a spare column, over alpha


def squares_of(
    rows: Rows,
    terms: Polynomial,
    fit_intercept: bool,
    alphas: list[float],
    tol: float,
    max_steps: int | None,
) -> Squares:
    """The method that suits the rows, and the penalties that they are to be solved for."""
    d = terms.count
    if d <= NARROW:
        return Squares(rows, terms, fit_intercept)
    storage, once = type(rows.glimpse.X) if terms.degree == 1 else Dense, len(alphas) == 1
    largest = LARGEST.get(storage, LARGEST[Dense])
    factorable = min(rows.count, d) <= largest
    # With no penalty a factor is worth its cost, for the rank. A larger one is a last resort.
    tempting = any(alphas) if factorable else rows.count <= min(d - 1, LARGEST_RESCUE)
    trial = _steps_for_a_factor(rows) if storage is Sparse and once and tempting else 0
    factorable |= trial > 0
    if d > min(rows.count, largest) or trial:
        return WideSquares(rows, terms, fit_intercept, factorable, trial, tol, max_steps)
    if once and terms.degree == 1 and RoughSquares.suits(rows):
        return RoughSquares(rows, terms, fit_intercept)
    return Squares(rows, terms, fit_intercept)


def _steps_for_a_factor(rows: Rows) -> int:
    """How many steps on sparse rows cost as much as the direct solution, or 0 if too few do."""
    n, d, targets = rows.count, rows.width, rows.target_count
    side, entries = min(n, d), n * rows.row_entries
    # In nanoseconds: the products, the passes over their matrix, and Cholesky's factor.
    direct = entries * (rows.row_entries / 2 if d <= n else 3 * min(rows.row_entries, n / 12))
    direct += 10 * side**2 + side**3 / 100
    steps = int(direct / (40_000 + targets * (1.5 * entries + 8 * min(d, entries))))
    return steps if steps >= FEWEST_STEPS and rows.copyable else 0


class WideSquares(Squares):
    """Rows that are `factorable` are solved directly, unless a `trial` of so many steps does it."""

    def __init__(
        self,
        rows: Rows,
        terms: Polynomial,
        fit_intercept: bool,
        factorable: bool,
        trial: int,
        tol: float,
        max_steps: int | None,
    ) -> None:
        super().__init__(rows, terms, fit_intercept)
        self.factorable, self.trial, self.tol, self.max_steps = factorable, trial, tol, max_steps

    def _moments(self) -> tuple[Moments, Moments, Array]:
        x = moments(self.rows, diagonal=True)
        # Without an intercept, large means fill the gradient, and the first step removes them. So
        # a share of that gradient would be too loose a test by as much as they exceed the spread.
        self.dominance = 1.0
        if not self.fit_intercept and (varies := x.variance > 0).any():
            shares = x.variance[varies] / (x.variance + x.mean**2)[varies]
            self.dominance = float(shares.mean() ** -0.5)
        return self._apart(x)

    def solve(self, alpha: float) -> Fit:
        return self.solve_each([alpha])[0]

    def solve_each(self, alphas: list[float]) -> list[Fit]:
        once = len(alphas) == 1
        fits = {alpha: self._by_trial(alpha) or self._by_rows(alpha, once) for alpha in alphas}
        rescue = self.d <= LARGEST_RESCUE and (self.factorable or self.max_steps is None)
        left = [alpha for alpha, fit in fits.items() if not fit]
        if left and not (rescue and self.factorable):
            steps = 300 if rescue else MOST_STEPS
            unscaled = 0 if self._may_scale(min(left)) else steps
            if not rescue:  # scaled steps finish what unlike units keep the others from
                steps += unscaled
            found = self._by_iteration(left, self.tol, self.max_steps or steps, unscaled)
            for alpha, fit in zip(left, found, strict=True):
                fits[alpha] = fit if fit.search.converged or not rescue else None
        return [fits[alpha] or self._plain.solve(alpha) for alpha in alphas]

    def _error_for(self, alpha: float) -> SquaredError:
        """With no penalty, sparse columns may crawl where their Gram matrix does not."""
        if not alpha and isinstance(self.rows.glimpse.X, Sparse) and self.d <= LARGEST_RESCUE:
            return self._plain._error
        return self._error

    @cached_property
    def _error(self) -> SquaredError:
        return SquaredError.of(self.rows, self.fit_intercept)

    def _by_trial(self, alpha: float) -> Fit | None:
        """A weak penalty magnifies what is left of the residual. So the trial asks for more, unless
        few rows let it take unscaled steps instead."""
        if not self.trial:
            return None
        weakness = 1 if self.rows.count < self.d else 1 + self.squares.max() / alpha
        if weakness > WEAKEST_PENALTY:
            return None
        unscaled = 0 if self._may_scale(alpha) else self.trial
        [fit] = self._by_iteration([alpha], self.tol / weakness, self.trial, unscaled)
        return fit if fit.search.converged else None

    def _may_scale(self, alpha: float) -> bool:
        """Of more long columns than rows, some are spare: the others can stand in for them.
        Scaled steps give them too large a part, and only a penalty of their size takes it back."""
        return int(np.sum(self.squares > WEAKEST_SCALED * alpha)) <= self.rows.count

    @cached_property
    def _few_rows(self) -> ByRows:
        centred = Centred(self.rows, self.origin, self.shift, self.squares / self.weight)
        return ByRows(centred, self.y_mean, self.squares, self.fit_intercept)

    def _by_rows(self, alpha: float, once: bool) -> Fit | None:
        if not (self.factorable and self.rows.count < self.d):
            return None
        if (found := self._few_rows.solve(alpha, once)) is None:
            return None
        W, rank, left = found
        if rank + self.fit_intercept < self.rows.counted and self.d <= LARGEST_RESCUE:
            return None  # there are rows to spare, so the Gram matrix can give standard errors
        theta = self.with_intercept((W * (self.squares > 0)).T)
        return Fit(theta, self.origin, residual_squares=left, rank=rank)

    def _by_iteration(
        self, alphas: list[float], tol: float, steps: int, unscaled: int
    ) -> list[Fit]:
        used = Occupied(self.rows)
        given = self.origin, self.shift, self.squares, self.cross.T
        origin, shift, squares, cross = map(used.narrowed, given)
        centred = Centred(used.rows, origin, shift, squares / self.weight)
        fits_exactly = self.rows.count <= len(squares) and not all(alphas)
        with progress.task("Solving least squares") as advance:

            def times(V: Array) -> Array:
                advance()
                return centred.scatter_times(V)

            search = conjugate_gradients(
                times,
                squares,
                np.repeat(alphas, len(cross)),
                np.tile(cross, (len(alphas), 1)),
                tol=max(tol / self.dominance, 1e-14),
                max_steps=steps,
                unscaled=unscaled,
                totals=None if fits_exactly else np.tile(self.total_squares, len(alphas)),
            )
        return [
            Fit(self.with_intercept(W.T), self.origin, search=replace(search, x=None))
            for W in np.split(used.widened(search.x), len(alphas))
        ]
