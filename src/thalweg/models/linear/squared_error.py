"""The squared error as coordinate descent needs it: for an l1 term, or for w ≥ 0."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from thalweg.optimize.coordinate import FIRST_WORKING_SET, Curvature, Gram, by_stages, elastic_net
from thalweg.optimize.covariance import covariance_of
from thalweg.optimize.dual_newton import Dual
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Dense, Rows, Sparse
from thalweg.rows.arrays import reciprocal
from thalweg.rows.centred import Centred
from thalweg.rows.moments import moments

# Up to so many columns, one pass that gives all of G costs less than several that give parts.
WIDEST_GRAM, WIDEST_SPARSE_GRAM = 500, 100
EXACT = 1e-13  # the tolerance at which only rounding is left
SLIGHT = 0.03  # of the l1 term
WEAK = 1e-3  # a penalty's pull, as a share of the errors'
FEW_SPARSE_ROWS, MOST_SPARSE_ROWS = 512, 4096  # for an equation each


@dataclass(frozen=True)
class SquaredError:
    """Σᵢ pᵢ (yᵢ − w·xᵢ − b)² / 2 at the best b, which is ½ wᵀGw − crossᵀw plus a constant."""

    G: Curvature
    cross: Array  # (targets, d)
    x_mean: Array  # (d,); both means are zero without an intercept
    y_mean: Array  # (targets,)
    singular: bool  # whether G surely is so, for want of rows
    least_tol: float = EXACT  # that rounding allows
    tightening: float = 0  # of the user's tol; 0 where the exact optimum costs next to nothing more
    short: Centred | None = None  # the rows, if they are at hand, and fewer than the columns

    @classmethod
    def of(cls, rows: Rows, fit_intercept: bool, path: bool = False) -> "SquaredError":
        d = rows.width
        widest = WIDEST_SPARSE_GRAM if isinstance(rows.glimpse.X, Sparse) else WIDEST_GRAM
        if d > widest * (4 if path else 1):
            return cls._of_wide(rows, fit_intercept)
        found = moments(rows, target=True)
        products, mean = found.scatter / found.weight, found.mean
        if not fit_intercept:
            products, mean = products + np.outer(mean, mean), 0 * mean
        return cls(Gram(products[:d, :d]), products[d:, :d], mean[:d], mean[d:], d > rows.count)

    @classmethod
    def _of_wide(cls, rows: Rows, fit_intercept: bool) -> "SquaredError":
        d, found = rows.width, moments(rows, target=True, diagonal=True)
        mean, diagonal = found.mean, found.variance[:d]
        if not fit_intercept:
            mean, diagonal = 0 * mean, diagonal + mean[:d] ** 2
        centred = Centred(rows, mean[:d], np.zeros(d), diagonal)
        most = d - 1 if isinstance(rows.glimpse.X, Dense) else min(d - 1, MOST_SPARSE_ROWS)
        shares = (found.variance[:d] * reciprocal(diagonal))[diagonal > 0]
        return cls(
            G=covariance_of(centred.rows, centred.mean, diagonal),
            cross=centred.times_targets(mean[d:]) / found.weight,
            x_mean=mean[:d],
            y_mean=mean[d:],
            singular=d > rows.count,
            # Taking the means out of the products afterwards magnifies their rounding so much.
            least_tol=EXACT * (1 + float(np.max(centred.mean**2 * reciprocal(diagonal)))),
            # Without an intercept the means make up most of the first gradient, and hide the rest.
            tightening=float(shares.mean()) if len(shares) else 1.0,
            short=centred if rows.at_hand and rows.count <= most else None,
        )

    def minimum(
        self, cross: Array, l1: float, l2: float, w: Array, positive: bool, tol: float, steps: int
    ) -> Solution:
        """For one target's `cross`, with the elastic net's penalties, starting from w."""
        G, Z, tol = self.G, self.short, tol * self.tightening
        # Of the many w that fit few rows exactly, the penalty alone tells which is right.
        strength = l1 / (abs(cross).max() or 1) + l2 / (G.diagonal.max() or 1)
        weak = self.singular and 0 < strength < WEAK
        tol = max(tol * (strength / WEAK if weak else 1), self.least_tol)
        solve = partial(elastic_net, G, cross, l1, l2, positive=positive, tol=tol, max_steps=steps)
        if (
            Z
            and l2
            and _sweeps_are_slow(Z, strength)
            and _ridge_counts(G, cross, l1, l2, len(Z.block))
        ):
            if len(Z.block) >= FIRST_WORKING_SET:  # a few columns may do, and cost less
                found = solve(start=w, most_used=len(Z.block) / 2)
                if found.converged:
                    return found
                w = found.x
            m = Z.rows.total_weight
            start = Dual(Z, m * G.diagonal, m * l1, m * l2, positive).minimum(m * cross, w, tol)
            if start is not None:
                return solve(start=start)
        if self.singular and l1:
            w = by_stages(G, cross, l1, l2, w, positive)
        return solve(start=w)


def _sweeps_are_slow(Z: Centred, strength: float) -> bool:
    """Sparse ones are cheap, so it takes a weak penalty; or a very weak one, if rows are many."""
    weak = WEAK if len(Z.block) <= FEW_SPARSE_ROWS else WEAK**2
    return isinstance(Z.block.X, Dense) or strength < weak


def _ridge_counts(G: Curvature, cross: Array, l1: float, l2: float, n: int) -> bool:
    """Whether l2 pulls hard enough, on the keenest columns, to keep more of them than n rows."""
    keenest = np.argpartition(abs(cross), -min(2 * n, len(cross)))[-2 * n :]
    sizes = abs(cross[keenest]) * reciprocal(G.diagonal[keenest])
    return bool(l2 * np.median(sizes) >= SLIGHT * l1)
