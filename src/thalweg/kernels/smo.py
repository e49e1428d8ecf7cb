"""Steps on the dual of a support vector machine whose kernel matrix K is at hand.

`optimize.smo` states the problem. Each kernel changes β and residual = target − Kβ in place.
"""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import inner_kernel, kernel

INDEX_MASK = 2**12 - 1  # so K may have up to 4,096 rows
EPS = float(np.finfo(float).eps)
FLATTEST = 1e-300  # stands in for the zero curvature between two copies of a row


@inner_kernel
def _ranked(value: float, index: int) -> int:
    """An integer that sorts like `value`, with `index` in its last bits: its maximum vectorises."""
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & (2**63 - 1))) & ~INDEX_MASK) | index  # type: ignore[return-value]


@inner_kernel
def _stops(beta: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    """How far β can fall and rise before it meets a bound, or the corner of ε·|β|."""
    return 0.0 if epsilon and beta > 0 else lower, 0.0 if epsilon and beta < 0 else upper


@inner_kernel
def _tolls(beta: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    """The slope of ε·|β| just below β and just above it. It is infinite past a bound."""
    below = -np.inf if beta <= lower else epsilon if beta > 0 else -epsilon
    above = np.inf if beta >= upper else -epsilon if beta < 0 else epsilon
    return below, above


@kernel
def slopes(residual: Any, beta: Any, lower: Any, upper: Any, epsilon: float) -> tuple[Any, Any]:
    """What raising each β gains, and what lowering it costs, for each unit that it moves."""
    gain, cost = np.empty(len(beta)), np.empty(len(beta))
    for k in range(len(beta)):
        below, above = _tolls(beta[k], lower[k], upper[k], epsilon)
        gain[k], cost[k] = residual[k] - above, residual[k] - below
    return gain, cost


@kernel
def standing(
    residual: Any, beta: Any, lower: Any, upper: Any, epsilon: float, diagonal: Any
) -> tuple[float, float, float]:
    """The gap, how far rounding leaves it in doubt, and b."""
    gain, cost, total, free, squares, largest = -np.inf, np.inf, 0.0, 0, 0.0, 0.0
    for k in range(len(beta)):
        below, above = _tolls(beta[k], lower[k], upper[k], epsilon)
        gain, cost = max(gain, residual[k] - above), min(cost, residual[k] - below)
        if lower[k] < beta[k] < upper[k] and beta[k] != 0:
            total, free = total + residual[k] - above, free + 1
        squares, largest = squares + abs(diagonal[k]) * beta[k] ** 2, max(largest, abs(diagonal[k]))
    doubt = 4 * EPS * np.sqrt(largest) * np.sqrt(squares)
    return gain - cost, doubt, total / free if free else (gain + cost) / 2


@kernel
def pair_steps(
    K: Any, residual: Any, beta: Any, lower: Any, upper: Any, epsilon: float, tol: float, most: int
) -> int:
    """Raise one βᵢ and lower one βⱼ, up to `most` times. Returns how many steps were taken.

    i has the steepest gain, and j is its most profitable partner by a second-order estimate (Fan,
    Chen and Lin, Working Set Selection Using Second Order Information, 2005).
    """
    n = len(beta)
    below, above, diagonal = np.empty(n), np.empty(n), np.empty(n)
    for k in range(n):
        below[k], above[k] = _tolls(beta[k], lower[k], upper[k], epsilon)
        diagonal[k] = K[k, k]
    i, j, step = 0, 0, 0.0
    for taken in range(most + 1):
        steepest = -(2**63)
        for k in range(n):
            residual[k] -= step * (K[i, k] - K[j, k])
            steepest = max(steepest, _ranked(residual[k] - above[k], k))
        i = steepest & INDEX_MASK
        gain, best, violations = residual[i] - above[i], 0, 0
        for k in range(n):
            slope = max(gain - (residual[k] - below[k]), 0.0)
            curvature = max(diagonal[i] + diagonal[k] - 2 * K[i, k], FLATTEST)
            best = max(best, _ranked(slope * slope / curvature if slope > tol / 2 else 0.0, k))
            violations += slope > tol
        if not violations or taken == most:
            return taken
        j = best & INDEX_MASK
        ceiling = _stops(beta[i], lower[i], upper[i], epsilon)[1]
        floor = _stops(beta[j], lower[j], upper[j], epsilon)[0]
        curvature = max(diagonal[i] + diagonal[j] - 2 * K[i, j], FLATTEST)
        step = (gain - (residual[j] - below[j])) / curvature
        step = min(step, ceiling - beta[i], beta[j] - floor)
        beta[i] = _moved(beta[i], step, ceiling)
        beta[j] = _moved(beta[j], -step, floor)
        for k in (i, j):
            below[k], above[k] = _tolls(beta[k], lower[k], upper[k], epsilon)
    return most


@inner_kernel
def _moved(beta: float, step: float, stop: float) -> float:
    """β + step, or `stop` if only rounding parts them: a hair short, a row would count as free."""
    return stop if abs(stop - beta) - abs(step) <= 1e-13 * abs(step) else beta + step


@kernel
def newton_steps(
    K: Any, residual: Any, beta: Any, lower: Any, upper: Any, epsilon: float, free: Any
) -> None:
    """Move all the `free` β at once towards their optimum, leaving each at any stop that it meets.

    Pairs zigzag down a narrow valley, such as uneven columns or a large C make. This does not.
    """
    m = len(free)
    R = np.empty((m, m))
    _factor(K, free, R)
    slope, ones, pull, stop = np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    move, response = np.empty(m), np.empty(len(beta))
    for moving in range(m, 1, -1):
        mean = 0.0
        for a, i in enumerate(free):
            ones[a] = R[a, a] < np.inf
            slope[a] = ones[a] * (residual[i] - epsilon * np.sign(beta[i]))
            mean += slope[a] / moving
        for a in range(m):
            move[a] = slope[a] = slope[a] - mean * ones[a]
            pull[a] = ones[a]
        _solve(R, move)
        _solve(R, pull)
        _balance(move, pull)
        _balance(move, ones)  # again, for what the first cancellation left

        response[:] = 0.0
        add_rows(K, free, move, response)
        descent, curvature, room, first = 0.0, 0.0, np.inf, np.intp(0)
        for a, i in enumerate(free):
            descent += slope[a] * move[a]
            curvature += response[i] * move[a]
            floor, ceiling = _stops(beta[i], lower[i], upper[i], epsilon)
            stop[a] = ceiling if move[a] > 0 else floor
            if move[a] and (stop[a] - beta[i]) / move[a] < room:
                room, first = (stop[a] - beta[i]) / move[a], np.intp(a)
        if not descent > 0:
            return
        step = min(descent / max(curvature, FLATTEST), room)
        for k in range(len(beta)):
            residual[k] -= step * response[k]
        for a, i in enumerate(free):
            beta[i] = _moved(beta[i], step * move[a], stop[a])
        if step < room:
            return
        _pin(R, first)


@kernel
def add_rows(K: Any, rows: Any, weights: Any, total: Any) -> None:
    """total += weights · K[rows]."""
    for a, i in enumerate(rows):
        weight = weights[a]
        if weight != 0:
            for k in range(len(total)):
                total[k] += weight * K[i, k]


@kernel
def gather(K: Any, rows: Any) -> Any:
    """K[rows][:, rows], from one triangle of K: fetching it is the slow part."""
    part = np.empty((len(rows), len(rows)))
    for a in range(len(rows)):
        for b in range(a + 1):
            part[a, b] = K[rows[a], np.uint64(rows[b])]
    for start in range(0, len(rows), 8):
        for b in range(min(start + 8, len(rows))):
            for a in range(max(start, b + 1), min(start + 8, len(rows))):
                part[b, a] = part[a, b]
    return part


@inner_kernel
def _balance(move: Any, along: Any) -> None:
    """Subtract the multiple of `along` that makes Σ move = 0."""
    excess, total = 0.0, 0.0
    for a in range(len(move)):
        excess += move[a]
        total += along[a]
    _subtract(move, excess / total, along)


@inner_kernel
def _subtract(x: Any, times: float, y: Any) -> None:
    for a in range(len(x)):
        x[a] -= times * y[a]


@inner_kernel
def _factor(K: Any, free: Any, R: Any) -> None:
    """The upper triangle R with RᵀR = K[free, free] + c·11ᵀ + a ridge the size of rounding.

    The constant changes nothing along moves that sum to zero, and keeps the rest well posed.
    """
    m, c = len(free), FLATTEST
    for i in free:
        c = max(c, K[i, i])
    ridge = 1e-15 * np.sqrt(m) * c
    for a in range(m):
        row = R[a, a:]
        for b in range(m - a):
            row[b] = K[free[a], free[a + b]] + c
        for b in range(a):
            _subtract(row, R[b, a], R[b, a:])
        row[0] = max(row[0], 0.0) + ridge
        scale = 1 / np.sqrt(row[0])
        for b in range(m - a):
            row[b] *= scale


@inner_kernel
def _solve(R: Any, x: Any) -> None:
    """x ← (RᵀR)⁻¹x."""
    for a in range(len(x)):
        x[a] /= R[a, a]
        _subtract(x[a + 1 :], x[a], R[a, a + 1 :])
    for a in range(len(x) - 1, -1, -1):
        row, later, total = R[a, a + 1 :], x[a + 1 :], x[a]
        for b in range(len(row)):
            total -= row[b] * later[b]
        x[a] = total / R[a, a]


@inner_kernel
def _pin(R: Any, k: Any) -> None:
    """Give variable k infinite curvature, and rotate its row of R into the rows below."""
    R[k, k] = np.inf
    for a in range(k):
        R[a, k] = 0.0
    for a in range(k + 1, len(R)):
        if R[k, a]:
            row, spare = R[a, a:], R[k, a:]
            length = np.hypot(row[0], spare[0])
            cos, sin = row[0] / length, spare[0] / length
            for b in range(len(row)):
                row[b], spare[b] = cos * row[b] + sin * spare[b], cos * spare[b] - sin * row[b]
            spare[0] = 0.0
