"""The cost surface: J over the columns as a descent sees them, and its lowest point."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

import thalweg
from thalweg.errors import ConvergenceWarning, InputError
from thalweg.models.linear.cost import Cost
from thalweg.models.linear.quadratic import Bowl
from thalweg.rows import Array, Block, Dense, Rows, rows_of
from thalweg.rows.arrays import as_float
from thalweg.rows.moments import moments

MOST_COLUMNS = 5_000  # their Hessian takes 200 MB
SAMPLE = 2_000  # rows that stand for all, in pictures


@dataclass(frozen=True, eq=False)
class CostSurface:
    """Here θ = [w, b] multiplies the columns (x − centre) / scale."""

    cost: Cost
    bowl: Bowl
    centre: Array
    scale: Array
    scaled: bool

    @classmethod
    def of(cls, rows: Rows, loss: str, l2: float, scaled: bool, intercept: bool) -> Self:
        if rows.width > MOST_COLUMNS:
            raise InputError(
                f"descend takes up to {MOST_COLUMNS:,} columns, not {rows.width:,}. "
                "SGDRegressor and LogisticRegression take any number."
            )
        cost, found = Cost(rows, loss, l2), moments(rows, target=True)
        # With no intercept to absorb it, a shift would change the model.
        centre = found.mean[:-1] * (scaled and intercept)
        scale = found.scale[:-1] if scaled else np.ones(rows.width)

        def standardise(block: Block) -> Block:
            X = Dense(as_float(block.X.to_dense()) - block.X.beside(centre))
            return Block(Dense(X.values / X.beside(scale)), block.y)

        if scaled:
            cost = replace(cost, rows=rows.through(standardise))
        return cls(cost, Bowl.of(found, centre, scale, l2, intercept), centre, scale, scaled)

    @property
    def quadratic(self) -> bool:
        return self.cost.loss == "squared"

    @property
    def entries(self) -> int:
        """The work of one pass over the rows. Each row's loss costs as much as several columns."""
        return self.cost.rows.count * (self.cost.rows.width + 10)

    def __call__(self, theta: Array, batch: Block | None = None) -> tuple[float, Array]:
        """J and the gradient of the parameters that may move."""
        if self.quadratic and batch is None:
            return self.bowl(theta)
        value, slopes = self.cost(theta, batch)
        slopes[-1] *= self.bowl.intercept
        return value, slopes

    def exactly(self, theta: Array, value: float) -> float:
        """J(θ). The bowl's `value` loses digits near a perfect fit, so there the rows are read."""
        summed = self.usual + theta[:-1] ** 2 @ self.bowl.C.diagonal()
        return self.cost(theta)[0] if self.quadratic and value < 1e-4 * summed else value

    @cached_property
    def usual(self) -> float:
        """About the cost of ignoring x, which gives a unit to what is large or small."""
        variance = self.bowl.y_variance or self.bowl.y_mean**2 or 1.0
        sizes = {"squared": variance / 2, "absolute": variance**0.5, "log": np.log(2)}
        return float(sizes[self.cost.loss])

    @cached_property
    def sample(self) -> "CostSurface":
        """The same surface, with fewer rows if there are many."""
        rows = self.cost.rows
        if rows.count <= SAMPLE:
            return self
        few = rows_of(rows.sample(SAMPLE))
        cost = replace(self.cost, rows=few, l2=self.cost.l2 * SAMPLE / rows.count)
        return replace(self, cost=cost)

    def in_user_units(self, theta: Array) -> tuple[Array, Array]:
        """w and b for the columns as given, from one θ or rows of them."""
        w = theta[..., :-1] / self.scale
        return w, theta[..., -1] - w @ self.centre

    def from_user_units(self, theta: Array) -> Array:
        return np.append(theta[:-1] * self.scale, theta[-1] + theta[:-1] @ self.centre)

    @cached_property
    def optimum(self) -> tuple[Array, float] | None:
        """The best θ and its J, by an exact method; None if J falls for ever."""
        rows, l2 = self.cost.rows, self.cost.l2
        shared: dict[str, Any] = {"fit_intercept": self.bowl.intercept}
        if self.quadratic:
            if (theta := self.bowl.bottom()) is None:
                model = thalweg.Ridge(l2, **shared) if l2 else thalweg.LinearRegression(**shared)
                theta = _fitted(model, rows)
            return theta, self.exactly(theta, self(theta)[0])
        if self.cost.loss == "absolute":
            theta = self._reweighted() if l2 else _fitted(thalweg.QuantileRegressor(**shared), rows)
            return theta, self(theta)[0]
        if len(rows.labels()) < 2:
            raise InputError("The log loss has no minimum unless y holds both 0 and 1.")
        logistic = thalweg.LogisticRegression(C=1 / l2 if l2 else np.inf, tol=1e-8, **shared)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            theta = _fitted(logistic, rows)
        if logistic.likelihood_ and logistic.likelihood_.separable:
            return None
        return theta, self(theta)[0]

    def _reweighted(self) -> Array:
        """The penalised least absolute error, as least squares with weights 1 / |error|."""
        ridge = thalweg.Ridge(self.cost.l2, fit_intercept=self.bowl.intercept)
        theta, lowest, floor = _fitted(ridge, self.cost.rows), np.inf, 1e-8 * self.usual

        def weigh(block: Block) -> Block:
            xp, error = block.X.xp, block.X.affine(theta[:-1], theta[-1:]) - block.y
            return Block(block.X, block.y, 1 / xp.clip(xp.abs(error), floor, None))

        while (value := self(theta)[0]) < lowest * (1 - 1e-8):
            theta, lowest = _fitted(ridge, self.cost.rows.through(weigh)), value
        return theta


def _fitted(model: Any, rows: Rows) -> Array:
    model.fit(rows, None)
    return np.append(model.coef_, model.intercept_)
