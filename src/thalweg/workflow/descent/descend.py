"""Gradient descent as the textbook has it, on the user's own data, with nothing hidden."""

from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.models.inputs import column_names
from thalweg.models.linear.cost import examples, parameters
from thalweg.models.linear.polynomial import Polynomial
from thalweg.models.parameters import check_choice, check_number
from thalweg.rows import Array
from thalweg.rows.threads import serial_blas
from thalweg.workflow.descent.methods import RULES, Method
from thalweg.workflow.descent.run import Descent
from thalweg.workflow.descent.surface import CostSurface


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
