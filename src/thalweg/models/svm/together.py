"""Each class against the rest, for so few rows that calls cost more than arithmetic.

The classes' objectives have no unknown in common, so the minimum of their sum is the minimum of
each. Newton's method on that sum makes one call where it would have made one for each class.
"""

import numpy as np

from thalweg.models.margins.design import WrittenOut
from thalweg.models.margins.hessian import Hessian
from thalweg.models.margins.objective import Objective
from thalweg.optimize.newton import Stop, newton
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Matrix

MOST_UNKNOWNS, MOST_SCORES, MOST_STEPS = 200, 2**17, 50
LEAST_SHARE = 1e-6  # of the sum; a smaller objective could be far from its minimum unnoticed


class Several(WrittenOut):
    """θ is each class's θ in turn, and each has a column of the scores, slopes and weights."""

    def scores(self, X: Matrix, theta: Array) -> Array:
        return super().scores(X, theta.reshape(-1, X.shape[1]).T)

    def gram(self, X: Matrix, weight: Array) -> Array:
        Z, k, width = X.to_dense(), weight.shape[1], X.shape[1]
        H = np.zeros((k, width, k, width))
        weighted = np.multiply(weight.T[:, None], Z.T, order="C").reshape(k * width, -1)
        np.einsum("aiaj->aij", H)[...] = weighted.dot(Z).reshape(k, width, width)  # its blocks
        return H.reshape(k * width, -1)

    def times(self, X: Matrix, slope: Array) -> Array:
        return slope.T.dot(X.to_dense()).ravel()


def solve_together(objective: Objective, k: int, stop: Stop) -> Solution | None:
    """Every θ in turn, for a smooth objective whose y numbers k classes. None if they had better
    be fitted one by one."""
    rows, design, loss = objective.rows, objective.design, objective.loss
    small = k * len(objective.l2) <= MOST_UNKNOWNS and k * rows.count <= MOST_SCORES
    if not (small and isinstance(design, WrittenOut)):
        return None
    sided = rows.retarget(lambda y, weight: ((2 * np.eye(k) - 1)[:, y].T, weight))
    l2 = np.tile(objective.l2, k)
    total = Objective(sided, Several(design.origin, design.unit, design.shifts), loss, l2)
    finer = Stop(stop.tol * LEAST_SHARE**0.5, min(stop.max_steps, MOST_STEPS), wary=True)
    found = newton(total, Hessian(total), np.zeros(len(l2)), finer)
    each = total.fold(found.x, lambda block, Z: block.weights() @ loss.value(Z, block.y, np))
    each += (l2 * found.x**2).reshape(k, -1).sum(axis=1) / 2
    return found if found.converged and each.min() > LEAST_SHARE * each.sum() else None
