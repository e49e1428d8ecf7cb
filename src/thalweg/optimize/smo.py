"""Sequential minimal optimisation: the dual of a support vector machine.

    minimise  ½ βᵀKβ − targetᵀβ + ε·‖β‖₁   subject to  Σβ = 0  and  lower ≤ β ≤ upper

A classifier has targets of ±1, ε = 0, and β = y·α within [0, C] or [−C, 0]. A regressor has β
within [−C, C]. Either way the model is f(x) = Σ βᵢ K(xᵢ, x) + b.

Since the sum is fixed, one β can rise only if another falls. So β is optimal when the steepest gain
from a rise is no more than the least cost of a fall; the excess is the gap, and b lies between them.

A small problem is solved with its K at hand. A larger one picks the rows that most want to move,
solves their problem in the same way with the others held, and then tells the others what changed.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from thalweg.optimize.solution import Solution
from thalweg.rows import Array
from thalweg.rows.threads import check_interrupt

SMALL = 384  # rows whose kernel matrix stays near the processor
SHARE = 6
ENOUGH = 0.2  # of the gap; the other rows will undo a finer solution of a part
EPS = float(np.finfo(float).eps)


class Gram(Protocol):
    """A kernel matrix K, which may be too large to store."""

    def __getitem__(self, rows: Array) -> "Gram":
        """The matrix of these rows among themselves."""

    def matrix(self) -> Array:
        """All of K."""

    def diagonal(self) -> Array: ...

    def times(self, rows: Array, weights: Array) -> Array:
        """weights · K[rows]."""


@dataclass
class Dual:
    """The problem, and how far it has got."""

    residual: Array  # target − Kβ
    beta: Array
    lower: Array
    upper: Array
    epsilon: float
    size: Array  # √Kᵢᵢ

    def __getitem__(self, rows: Array) -> "Dual":
        residual, beta, lower, upper, epsilon = self.state
        return Dual(residual[rows], beta[rows], lower[rows], upper[rows], epsilon, self.size[rows])

    @property
    def state(self) -> tuple[Array, Array, Array, Array, float]:
        return self.residual, self.beta, self.lower, self.upper, self.epsilon

    def slopes(self) -> tuple[Array, Array]:
        from thalweg.kernels.smo import slopes

        return slopes(*self.state)

    def free(self) -> Array:
        """The rows on the margin, whose β can move either way."""
        beta = self.beta
        return np.flatnonzero((beta > self.lower) & (beta < self.upper) & (beta != 0))

    def rounding(self) -> float:
        """About how far rounding leaves the residuals in doubt."""
        terms = self.size * self.beta
        return float(4 * EPS * self.size.max() * np.sqrt(terms @ terms))


def smo(
    gram: Gram, target: Array, lower: Array, upper: Array, epsilon: float, tol: float, most: int
) -> Solution:
    """β followed by b, with a gap within `tol`, in at `most` so many steps."""
    n, size = len(target), np.sqrt(np.abs(gram.diagonal()))
    dual = Dual(target.astype(float), np.zeros(n), lower, upper, float(epsilon), size)
    # A small problem is finished exactly, which costs little, and leaves no trace of the path.
    steps = _improve(gram, dual, tol if n > SMALL else 1e-7 * tol, most)

    gain, cost = dual.slopes()
    gap, free = gain.max() - cost.min(), dual.free()
    b = gain[free].mean() if len(free) else (gain.max() + cost.min()) / 2
    trouble = ""
    if dual.rounding() > tol:
        trouble = (
            f"its kernel values reach {size.max() ** 2:.1e}, so rounding blurs the margins by "
            f"{dual.rounding():.1e}, which is above tol. Standardise the columns, or lower C."
        )
    elif not gap <= tol:
        trouble = (
            f"after {steps:,} steps the margins are still off by {gap:.1e}. "
            "Standardise the columns, lower C, or raise max_iter."
        )
    return Solution(np.append(dual.beta, b), steps, trouble)


def _improve(gram: Gram, dual: Dual, tol: float, most: int) -> int:
    """Bring the gap within `tol`, or as near as rounding lets it. Returns the steps taken."""
    n, steps = len(dual.beta), 0
    if n <= SMALL:
        return _improve_small(gram.matrix(), dual, tol, most)
    while steps < most:
        gain, cost = dual.slopes()
        gap = gain.max() - cost.min()
        if not gap > max(tol, dual.rounding()):
            break
        rows = _keenest(gain, cost, SMALL if n < 4 * SMALL * 2 else n // SHARE)
        part = dual[rows]
        steps += _improve(gram[rows], part, max(ENOUGH * gap, tol * 0.7), most - steps)
        change = part.beta - dual.beta[rows]
        if not len(moved := np.flatnonzero(change)):
            break
        dual.beta[rows] = part.beta
        dual.residual -= gram.times(rows[moved], change[moved])
    return steps


def _keenest(gain: Array, cost: Array, count: int) -> Array:
    """`count` rows: half that most want to rise, and half that most want to fall."""
    rising = np.argpartition(-gain, count // 2)[: count // 2]
    rising = rising[gain[rising] > -np.inf]
    cost = cost.copy()
    cost[rising] = -np.inf
    return np.sort(np.argpartition(cost, count)[:count])


def _improve_small(K: Array, dual: Dual, tol: float, most: int) -> int:
    """Steps in pairs, and Newton's whenever the pairs have taken as long as those would."""
    from thalweg.kernels.smo import newton_steps, pair_steps

    n, steps, last_newton = len(K), 0, 0
    while steps < most:
        check_interrupt()
        burst = min(2 * n, most - steps)
        taken = pair_steps(K, *dual.state, max(tol, dual.rounding()), burst)
        steps += taken
        if taken < burst:
            break
        free = dual.free()
        if steps - last_newton > len(free) ** 3 / (4 * n):
            newton_steps(K, *dual.state, free)
            last_newton = steps
    return steps
