"""The line that a given share of the rows lies below.

With many rows, a fit to a sample shows which are near the line, and only that `Band` is gathered.
"""

from dataclasses import KW_ONLY, replace
from functools import partial
from operator import attrgetter
from typing import Any, Self

import numpy as np

from thalweg.models.band import Band
from thalweg.models.base import LinearRegressor, estimator, fitting
from thalweg.models.parameters import check_choice, check_flags, check_number
from thalweg.optimize.quantile import quantile_fit
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Block, Dense, Matrix, Rows, rows_of
from thalweg.rows.magnitudes import check_magnitudes
from thalweg.rows.moments import moments
from thalweg.rows.stacking import stacked, weighty, with_column

SOLVERS = ("highs", "highs-ds", "highs-ipm", "interior-point", "revised simplex")
ACCURACY = 1e-13  # of the loss, as a share of a typical |y − median|
SAMPLE_ACCURACY = 1e-5
BAND = 3.5  # standard errors of the sample's fit, within which a row counts as near
MOST_FETCHED = 2**22  # entries, from a disk or a cluster, when no band can be drawn


@estimator
class QuantileRegressor(LinearRegressor):
    """Minimises Σᵢ ρ(yᵢ − w·xᵢ − b) / m + alpha·‖w‖₁, for ρ(r) = max(τr, (τ − 1)r), τ = `quantile`.

    By default this is the fit of least absolute error. With weights, the sum is weighted and m is
    their total. Where several lines are equally good, the result lies amid them. `solver` may
    be any of scikit-learn's, since all seek the same optimum; ours is an interior-point method.
    """

    _: KW_ONLY
    quantile: float = 0.5
    alpha: float = 0.0
    fit_intercept: bool = True
    solver: str = "highs"

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_number("quantile", self.quantile, above=0, below=1)
        check_number("alpha", self.alpha, at_least=0)
        check_flags(self, "fit_intercept")
        check_choice("solver", self.solver, SOLVERS)
        solution = self._search(self._training_rows(X, y, sample_weight))
        solution.warn_if_short(self)
        self.coef_, self.intercept_ = solution.x[:-1], solution.x[-1]
        self.n_iter_ = solution.steps
        return self

    def _search(self, rows: Rows) -> Solution:
        check_magnitudes(rows)
        n, d, tau = rows.count, rows.width + 1, self.quantile
        # This size balances the work on the sample with that on the band, which it narrows.
        size = max(int((BAND * n * d**0.5) ** (2 / 3)), 2000)
        share = 2 * BAND * (tau * (1 - tau) * d / size) ** 0.5 + 2 * d / size
        if n > 4 * size and share < 0.4 and len((some := weighty(rows.sample(size)))[0]):
            spread, pilot = moments(rows, diagonal=True), self._solve(some, SAMPLE_ACCURACY).x
            distance = partial(_distance, pilot, spread.origin, spread.scale**-2)
            # The sample is drawn again, since to keep it would have doubled the memory.
            distances = abs(rows_of(rows.sample(size)).map(distance))
            while share < 0.8:
                band = Band(
                    _residual, distance, float(np.quantile(distances, share)), spread.origin
                )
                if solution := band.search(rows, self._solve, most_strays=share * n / 2):
                    return solution
                share *= 2
        if not rows.copyable and n * d > MOST_FETCHED:
            rows.gather()  # rows beyond memory refuse
        return self._solve(rows.fold(weighty))

    def _solve(self, blocks: list[Block], accuracy: float = ACCURACY) -> Solution:
        """The optimum (w, b) for rows on the host. It empties `blocks`, to free their memory."""
        X, y, p = attrgetter("X", "y", "weight")(stacked(blocks))
        blocks.clear()
        (n, d), ones = X.shape, float(self.fit_intercept)
        p, typical = p / p.sum(), slice(None, None, n // 256 + 1)
        origin, level = ones * _centre(X, p), ones * float(np.median(y[typical]))
        y = y - level
        # Not the mean: a gross error in y is just what this loss is chosen to ignore.
        unit = float(np.median(abs(y[y != 0]))) if y.any() else 1.0
        X = X.minus(origin)
        X = with_column(X, np.full(n, ones))
        l1 = np.append(np.full(d, float(self.alpha)), 0)
        solution = quantile_fit(X.values, y / unit, p, self.quantile, l1, accuracy)
        w, b = unit * solution.x[:-1], unit * solution.x[-1]
        return replace(solution, x=np.append(w, b + level - origin @ w))


def _residual(line: Array, block: Block) -> Array:
    return block.y - block.X.affine(line[:-1], line[-1])


def _distance(line: Array, origin: Array, precision: Array, block: Block) -> Array:
    """Residuals over their uncertainty, which is larger for a far row or a rare category."""
    leverage = 1 + block.X.minus(origin).squared() @ precision
    return _residual(line, block) / block.X.xp.sqrt(leverage)


def _centre(X: Matrix, p: Array) -> Array:
    """Each column's mean, exact for a constant; but zero for a sparse column of mostly zeros."""
    median = X[:: X.shape[0] // 64 + 1].median()
    mean = median + X.minus(median).tdot(p)
    return mean if isinstance(X, Dense) or X.shape[1] <= 64 else np.where(median, mean, 0)
