"""Sequential minimal optimisation: the dual of a support vector machine.

    minimise  ½ βᵀKβ − targetᵀβ + ε·‖β‖₁   subject to  Σβ = 0  and  lower ≤ β ≤ upper

A classifier has targets of ±1, ε = 0, and β = y·α within [0, C] or [−C, 0]. A regressor has β
within [−C, C]. Either way the model is f(x) = Σ βᵢ K(xᵢ, x) + b.

Since the sum is fixed, one β can rise only if another falls. So β is optimal when the steepest gain
from a rise is no more than the least cost of a fall. The excess is the gap; b lies between the two.

A small problem is solved with its K at hand. A larger one picks some rows, solves their problem in
the same way with the others held, and then tells the others what changed.
"""

from typing import NamedTuple, Protocol

import numpy as np

from thalweg.errors import InputError
from thalweg.optimize.solution import Solution
from thalweg.rows import Array
from thalweg.rows.threads import check_interrupt

SMALL = 512  # rows whose kernel matrix stays near the processor
SETTLED = 0.4  # of the rows; once so many have no wish to move, the rest go on without them
# The share of the gap to which a part is solved. The other rows would undo anything finer.
ENOUGH_FOR_FEW, ENOUGH_FOR_ALL_RESTLESS = 0.1, 1e-3
EXACT = 1e-7  # of tol
NOISE = 2  # times the range of the targets; the doubt is a few times the usual error
NEWTON = 16  # Newton's steps on m of n rows take about as long as m³ / (NEWTON·n) pair steps


class Gram(Protocol):
    """A kernel matrix K, which may be too large to store."""

    diagonal: Array

    def __getitem__(self, rows: Array) -> "Gram":
        """The matrix of these rows among themselves."""

    def matrix(self) -> Array:
        """All of K."""

    def times(self, rows: Array, weights: Array) -> Array:
        """weights · K[rows]."""


class Dual(NamedTuple):
    """The problem, and how far it has got. Its arrays change in place."""

    residual: Array  # target − Kβ
    beta: Array
    lower: Array
    upper: Array
    epsilon: float

    def part(self, rows: Array) -> "Dual":
        residual, beta, lower, upper, epsilon = self
        return Dual(residual[rows], beta[rows], lower[rows], upper[rows], epsilon)

    def free(self) -> Array:
        """The rows on the margin, whose β can move either way."""
        beta = self.beta
        return np.flatnonzero((beta > self.lower) & (beta < self.upper) & (beta != 0))


def smo(
    gram: Gram, target: Array, lower: Array, upper: Array, epsilon: float, tol: float, most: int
) -> Solution:
    """β followed by b, with a gap within `tol`, in at `most` so many steps."""
    from thalweg.kernels.smo import standing

    n = len(target)
    x = np.zeros(n + 1)
    dual, steps = Dual(target.astype(float), x[:n], lower, upper, float(epsilon)), 0
    if n > SMALL:
        steps = _improve(gram, dual, tol, most)
    # With few rows on the margin, an exact finish costs little and leaves no trace of the path.
    if n <= SMALL or len(dual.free()) <= SMALL // 4:
        steps += _improve(gram, dual, EXACT * tol, most - steps)

    gap, doubt, x[n] = standing(*dual, gram.diagonal)
    trouble = ""
    if doubt > tol:
        sizes = np.abs(gram.diagonal)
        trouble = (
            f"its kernel values reach {sizes.max():.1e}, so rounding blurs the "
            f"margins by {doubt:.1e}, which is above tol. Standardise the columns, or lower C."
        )
        # The doubt is that of the largest row. If a middling one has as much, a regressor's
        # values are noise, though a classifier's signs may still tell something.
        usual = doubt * np.sqrt(np.median(sizes) / sizes.max())
        if (lower * upper).any() and usual > NOISE * np.ptp(target):
            raise InputError(f"The machine cannot be fitted: {trouble}")
    elif not gap <= tol:
        trouble = (
            f"after {steps:,} steps the margins are still off by {gap:.1e}. "
            "Standardise the columns, lower C, or raise max_iter."
        )
    return Solution(x, steps, trouble)


def _improve(gram: Gram, dual: Dual, tol: float, most: int) -> int:
    """Bring the gap within `tol`, or as near as rounding lets it. Returns the steps taken."""
    from thalweg.kernels.smo import slopes, standing

    n, steps, carried = len(dual.beta), 0, np.zeros(0, int)
    if n <= SMALL:
        return _improve_small(gram, dual, tol, most)
    while steps < most:
        gap, doubt, _ = standing(*dual, gram.diagonal)
        if not gap > max(tol, doubt):
            break
        gain, cost = slopes(*dual)
        restless = (gain >= cost.min()) | (cost <= gain.max())
        if np.count_nonzero(restless) <= (1 - SETTLED) * n:
            rows, goal = np.flatnonzero(restless), max(ENOUGH_FOR_ALL_RESTLESS * gap, 0.8 * tol)
        else:
            rows, goal = _keenest(gain, cost, carried), ENOUGH_FOR_FEW * gap
        part = dual.part(rows)
        steps += _improve(gram[rows], part, goal, most - steps)
        change = part.beta - dual.beta[rows]
        if not len(moved := np.flatnonzero(change)):
            break
        dual.beta[rows] = part.beta
        dual.residual[:] -= gram.times(rows[moved], change[moved])
        # The next rows will push against these. Held still, they would push back, round by round.
        free = part.free()
        carried = rows[free[np.argsort(-np.abs(change[free]))[: SMALL // 2]]]
    return steps


def _keenest(gain: Array, cost: Array, carried: Array) -> Array:
    """SMALL rows: the `carried`, those that most want to rise, and as many that want to fall."""
    gain[carried], count = np.inf, (SMALL + len(carried)) // 2
    chosen = np.argpartition(-gain, count)[:count]
    cost[chosen[gain[chosen] > -np.inf]] = -np.inf
    return np.sort(np.argpartition(cost, SMALL)[:SMALL])


def _improve_small(gram: Gram, dual: Dual, tol: float, most: int) -> int:
    """Steps in pairs, and Newton's whenever the pairs have taken as long as those would."""
    from thalweg.kernels.smo import newton_steps, pair_steps, standing

    K, steps, last_newton = gram.matrix(), 0, 0
    while steps < most:
        check_interrupt()
        burst = min(2 * len(K) + 200, most - steps)
        taken = pair_steps(K, *dual, max(tol, standing(*dual, gram.diagonal)[1]), burst)
        steps += taken
        if taken < burst:
            break
        free = dual.free()
        if steps - last_newton > len(free) ** 3 / (NEWTON * len(K)):
            newton_steps(K, *dual, free)
            last_newton = steps
    return steps
