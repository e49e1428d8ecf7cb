"""Gradient descent as the textbook has it, on the user's own data, with nothing hidden."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from thalweg.errors import InputError
from thalweg.models.inputs import column_names, select_columns
from thalweg.models.linear.cost import examples, parameters
from thalweg.models.linear.polynomial import Polynomial
from thalweg.models.parameters import check_choice, check_number
from thalweg.optimize.descent import Path
from thalweg.optimize.losses import sigmoid
from thalweg.phrases import count, listing
from thalweg.rows import Array, Block, Rows
from thalweg.rows.threads import serial_blas
from thalweg.workflow.descent.methods import RULES, Method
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
        if self.diverged:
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


def descend(
    X: Any,
    y: Any,
    alpha: float | None = None,
    steps: int | None = None,
    *,
    method: str = "batch",
    scale: bool = False,
    start: tuple[Any, float] | None = None,
    fit_intercept: bool = True,
    loss: str = "squared",
    l2: float = 0,
    degree: int = 1,
    batch_size: int | None = None,
    seed: int = 0,
) -> Descent:
    """Minimise `thalweg.cost` by gradient descent. All parameters move at once.

    alpha: the learning rate. By default a safe one, which the methods that would otherwise hop
        about the minimum halve whenever the cost rises.
    steps: how many updates to make. By default, until convergence or a cap.
    method: "batch", "stochastic" (a row a step), "mini-batch", "momentum" or "adam".
    scale: descend on standardised columns, to which `l2` then applies. Results are in your units.
    start: (w, b); by default zero.
    degree: use every product of up to so many columns.
    batch_size: rows a step, for mini-batches (by default up to 32), momentum or Adam (all).
    seed: fixes the order of the rows in batches.
    """
    check_choice("method", method, RULES)
    check_choice("scale", scale, (True, False))
    check_choice("fit_intercept", fit_intercept, (True, False))
    check_number("seed", seed, at_least=0, whole=True)
    if alpha is not None:
        check_number("alpha", alpha, above=0)
    if steps is not None:
        check_number("steps", steps, at_least=0, whole=True)
    rows = examples(X, y, loss)
    polynomial = Polynomial(rows.width, degree)
    theta = _start(start, polynomial.count, fit_intercept)
    with serial_blas:
        surface = CostSurface.of(polynomial.rows(rows), loss, l2, bool(scale), bool(fit_intercept))
        theta = surface.from_user_units(theta)
        with np.errstate(all="ignore"):
            if not np.isfinite(surface.bowl(theta)[0] + surface.bowl.hessian.trace()):
                raise InputError("The cost at the start is too large to compute. Use larger units.")
        chosen = Method(method, surface, _batch_size(method, batch_size, rows.count), seed)
        anneal = alpha is None and chosen.jitters
        alpha = chosen.sound_rate() if alpha is None else float(alpha)
        path = chosen.run(theta, alpha, steps, anneal)
        if not path.ran_away:
            path.cost[-1] = surface.exactly(path.theta[-1], path.cost[-1])
        columns = column_names(X) or _column_names(X, rows.width)
        run = Descent(alpha, anneal, chosen, path, rows, polynomial, columns, _name(y, "y"))
        _ = run.verdict  # now, since the caller may go on to change X
    return run


def _start(start: Any, width: int, fit_intercept: bool) -> Array:
    if start is None:
        return np.zeros(width + 1)
    if not fit_intercept and not (isinstance(start, tuple) and len(start) == 2):
        start = start, 0.0
    if not isinstance(start, tuple | list | np.ndarray) or np.isscalar(start) or len(start) != 2:
        raise InputError("start must be a pair (w, b).")
    theta = parameters(start[0], start[1], width)
    if theta[-1] and not fit_intercept:
        raise InputError("With no intercept, b stays at 0 and cannot start elsewhere.")
    return theta


def _batch_size(method: str, given: int | None, m: int) -> int:
    if given is None:
        return {"stochastic": 1, "mini-batch": min(max(m // 4, 2), 32)}.get(method, m)
    check_number("batch_size", given, at_least=1, whole=True)
    if method in ("batch", "stochastic"):
        raise InputError(f"The method {method!r} has its own batch size. Use 'mini-batch'.")
    return min(given, m)


def _name(series: Any, default: str) -> str:
    name = getattr(series, "name", None)
    return name if name and isinstance(name, str) else default


def _column_names(X: Any, width: int) -> list[str]:
    return [_name(X, "x")] if width == 1 else [f"x{j + 1}" for j in range(width)]
