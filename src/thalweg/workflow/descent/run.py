"""A finished descent: where it went, in the user's units, and how it ended."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from thalweg.errors import InputError
from thalweg.models.inputs import column_names, select_columns
from thalweg.models.linear.cost import examples
from thalweg.models.linear.polynomial import Polynomial
from thalweg.optimize.descent import Path
from thalweg.optimize.losses import sigmoid
from thalweg.phrases import count, listing
from thalweg.rows import Array, Block, Rows
from thalweg.workflow.descent.methods import Method
from thalweg.workflow.descent.surface import CostSurface
from thalweg.workflow.descent.verdict import Verdict, brief, verdict_on

if TYPE_CHECKING:
    from thalweg.report.page import Page


@dataclass(frozen=True, eq=False)
class History:
    """Row k of each array belongs to `step[k]`, in the user's units. Step 0 is the start.

    A long run keeps its early steps, ever fewer of the later ones, and the last.
    """

    step: Array
    w: Array
    b: Array
    cost: Array
    dj_dw: Array
    dj_db: Array

    def __len__(self) -> int:
        return len(self.step)


class Optimum(NamedTuple):
    w: Array
    b: float
    cost: float


@dataclass(frozen=True, eq=False, repr=False)
class Descent:
    """A finished run. Print it for the verdict; display it, or `plot` it, for the explorer."""

    alpha: float
    annealed: bool  # whether α was halved along the way
    method: Method
    path: Path  # in the coordinates that the descent walked in
    rows: Rows  # as given
    polynomial: Polynomial
    columns: Sequence[str]
    target: str

    @property
    def surface(self) -> CostSurface:
        return self.method.surface

    @cached_property
    def history(self) -> History:
        path, surface = self.path, self.surface
        dj_db = path.gradient[:, -1]
        dj_dw = path.gradient[:, :-1] * surface.scale + np.outer(dj_db, surface.centre)
        return History(path.step, *surface.in_user_units(path.theta), path.cost, dj_dw, dj_db)

    @property
    def w(self) -> Array:
        """A weight for each of `names`."""
        return self.history.w[-1]

    @property
    def b(self) -> float:
        return float(self.history.b[-1])

    @property
    def cost(self) -> float:
        return float(self.path.cost[-1])

    @property
    def steps(self) -> int:
        return int(self.path.step[-1])

    @property
    def names(self) -> list[str]:
        """The columns, or their polynomial terms."""
        return self.polynomial.names(self.columns)

    @property
    def optimum(self) -> Optimum | None:
        """The exact minimum of the same cost, unless there is none."""
        if self.surface.optimum is None:
            return None
        w, b = self.surface.in_user_units(self.surface.optimum[0])
        return Optimum(w, float(b), self.surface.optimum[1])

    @cached_property
    def verdict(self) -> Verdict:
        return verdict_on(self.path, self.method, self.alpha)

    @property
    def converged(self) -> bool:
        return self.verdict.status == "converged"

    @property
    def diverged(self) -> bool:
        return self.verdict.status == "diverged"

    @property
    def message(self) -> str:
        """How the run ended, why, and what to try."""
        rate = f"α = {brief(self.alpha)}{', halved whenever the cost rose' * self.annealed}"
        if self.diverged and not self.steps:
            costs = "the first step took J past the largest number"
        elif self.diverged:
            costs = f"J rose from {brief(self.path.cost.min(), 6)} to {brief(self.cost, 6)}"
        else:
            costs = f"J = {brief(self.cost, 6)}"
            if self.optimum and not self.converged:
                costs += f", but the minimum is {brief(self.optimum.cost, 6)}"
        state = {"not converged": "has not converged"}.get(self.verdict.status, self.verdict.status)
        outcome = f"The descent {state} after {count(self.steps, 'step')} at {rate}: {costs}."
        return f"{outcome} {self.verdict.cause}".rstrip()

    def predict(self, X: Any) -> Array:
        """ŷ for new rows; with the log loss, the probability that y is 1."""
        if set(column_names(X) or ()) & set(self.columns):  # a data frame's are matched by name
            X = select_columns(X, self.columns)
        rows = examples(X, np.zeros(np.shape(X)[:1]), "squared")
        if rows.width != self.rows.width:
            raise InputError(f"X has {count(rows.width, 'column')}, not {self.rows.width}.")
        w, b, loss = self.w, self.history.b[-1:], self.surface.cost.loss

        def predictions(block: Block) -> Array:
            z = block.X.affine(w, b)
            return sigmoid(z, block.X.xp) if loss == "log" else z

        return self.polynomial.rows(rows).map(predictions)

    def plot(self) -> "Page":
        """The explorer: a notebook displays it, and its `save("page.html")` writes it."""
        from thalweg.report.explorer import explorer

        return explorer(self)

    def _repr_html_(self) -> str:
        return self.plot()._repr_html_()

    def __repr__(self) -> str:
        def line(w: Array, b: float) -> str:
            return f"w = {listing(brief(each, 7) for each in w)}; b = {brief(b, 7)}"

        lines = [self.message, f"  reached: {line(self.w, self.b)}"]
        if self.optimum and not self.converged:
            lines.append(f"  optimum: {line(self.optimum.w, self.optimum.b)}")
        return "\n".join(lines)
