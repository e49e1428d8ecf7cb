"""How sure a least-squares fit is of its coefficients and its predictions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thalweg import phrases
from thalweg.models.linear.polynomial import Polynomial
from thalweg.models.linear.squares import Fit, Squares
from thalweg.models.summary import Summary
from thalweg.rows import Array, Matrix


@dataclass(frozen=True, eq=False)
class Inference:
    """What a fit to k targets keeps for its standard errors and intervals."""

    rows: int  # of positive weight
    weight: float  # their total
    dof: int  # rows, less the parameters that they fix
    residual_squares: Array  # (k,); NaN if the solver did not find them
    total_squares: Array  # (k,): about the mean, or about zero without an intercept
    mean: Array  # (d,), of the terms; None without an intercept
    root: Array  # (d, rank): the covariance of the coefficients is σ²·root·rootᵀ; or None

    @classmethod
    def of(cls, squares: Squares, fit: Fit, mean: Array) -> "Inference":
        rows, total = squares.source.counted, squares.total_squares
        return cls(
            rows,
            squares.weight,
            rows - squares.fit_intercept - (squares.d if fit.rank is None else fit.rank),
            total * math.nan if fit.residual_squares is None else fit.residual_squares,
            total,
            mean if squares.fit_intercept else None,
            fit.inverse.root if fit.inverse else None,
        )

    @property
    def obstacle(self) -> str:
        """Why there are no standard errors, if there are none."""
        if self.dof <= 0:
            return "There are too few rows to estimate the noise as well as the coefficients."
        if self.root is None:
            return "Standard errors are not known for a fit that is constrained or iterative."
        return ""

    @property
    def variance(self) -> Array:
        """σ², of the noise in a row of weight 1."""
        return self.residual_squares / (self.dof if self.dof > 0 else math.nan)

    def leverage(self, terms: Matrix) -> Array:
        """The variance of each row's prediction, over σ²."""
        if self.mean is None:
            return terms.xp.sum((terms @ self.root) ** 2, axis=1)
        Z = terms.affine(self.root, -(self.mean @ self.root))
        return terms.xp.sum(Z**2, axis=1) + 1 / self.weight

    def _standard_errors(self, terms: Polynomial, target: int) -> Array:
        if self.obstacle:
            return np.full(1 + terms.count, math.nan)
        # Each column is an independent source of error: one for the mean of y, then the slopes'.
        sources = np.pad(self.root, [(1, 0), (1, 0)])
        if self.mean is not None:
            sources[0] = np.append(self.weight**-0.5, -(self.mean @ self.root))
        return np.sqrt(self.variance[target]) * np.linalg.norm(terms.multiply_out(sources), axis=1)

    def summary(
        self,
        terms: Polynomial,
        names: Sequence[str],
        theta: Array,
        target: int,
        level: float,
        constant: Array,
        collinear: Array,
    ) -> Summary:
        """The table for `theta`: the intercept, then a coefficient for each of the `names`."""
        errors, first = self._standard_errors(terms, target), int(self.mean is None)
        errors[1 + constant] = errors[1 + collinear] = math.nan
        total, left = self.total_squares[target], self.residual_squares[target]
        variance = self.variance[target]
        measures = {
            "rows": self.rows,
            "r2": float(1 - left / total) if total else math.nan,
            "adjusted_r2": (
                float(1 - variance / total * (self.rows - 1 + first)) if total else math.nan
            ),
            "residual_sd": float(np.sqrt(variance)),
        }
        notes = [self.obstacle] if self.obstacle else []
        if len(constant):
            notes.append(f"Constant, so left out: {phrases.listing(names[j] for j in constant)}.")
        if len(collinear):
            notes.append(
                f"Collinear: {phrases.listing(names[j] for j in collinear)}. Other coefficients "
                "for these would fit equally well, so only their joint effect has a meaning."
            )
        if first:
            notes.append("With no intercept, R² is measured from zero, not from the mean.")
        return Summary(
            "Least squares",
            ["intercept", *names][first:],
            theta[first:],
            errors[first:],
            max(self.dof, 0),
            level,
            measures,
            notes,
        )
