"""solver="lbfgs": quasi-Newton steps on the gradient of all the rows, in float64."""

from collections.abc import Callable
from typing import Any

import numpy as np

from thalweg.models.neural.examples import Examples, Source
from thalweg.models.neural.network import Network
from thalweg.optimize.solution import Solution
from thalweg.rows import Array
from thalweg.rows.arrays import beside, namespace, to_host
from thalweg.rows.threads import check_interrupt, scipy_linalg

Observer = Callable[[float, float], None]  # is given the loss and the penalty after each step


def lbfgs(
    network: Network, source: Source, w: Array, l2: float, tol: float, most: int, observe: Observer
) -> Solution:
    """Descend from w, for `most` steps at most."""
    scipy_linalg()
    from scipy.optimize import minimize

    def cost(w: Array) -> tuple[float, Array]:
        def sums(some: Examples) -> tuple[Array, Array]:
            xp = namespace(some.y)
            Y = network.targets(some.y, beside(some.y, network.classes), xp)
            J, parts = network.backpropagate(beside(some.y, w), some.X, Y, some.weight, xp)
            return to_host((J, xp.concat(parts, axis=None)))

        check_interrupt()
        loss, gradient = source.fold(sums)
        return loss / source.count + penalty(w), gradient / source.count + l2 * network.is_W * w

    def penalty(w: Array) -> float:
        return l2 * float((network.is_W * w) @ w) / 2

    def after_step(intermediate_result: Any) -> None:
        paid = penalty(intermediate_result.x)
        observe(float(intermediate_result.fun) - paid, paid)

    options, start = {"maxiter": most, "gtol": tol}, w.astype(np.float64)
    found = minimize(cost, start, jac=True, method="L-BFGS-B", callback=after_step, options=options)
    trouble = "the loss was still falling after max_iter steps." if found.status == 1 else ""
    return Solution(found.x, found.nit, trouble)
