"""The elastic net: minimise ½ wᵀGw − crossᵀw + Σⱼ l1ⱼ|wⱼ| + ½ Σⱼ l2ⱼ wⱼ².

Coordinate descent soon learns which coefficients are zero, and the signs of the rest, but then
crawls along any narrow valley. Once the signs are fixed, though, the objective is a plain
quadratic, which one Newton step minimises. So the two take turns. Both work on a *working set*:
the columns in use, and those that most want to join them.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from thalweg.kernels.coordinate import compiled, sweep_gram
from thalweg.optimize.active_set import guess_signs
from thalweg.optimize.preconditioners import Full
from thalweg.optimize.solution import Solution
from thalweg.rows import Array
from thalweg.rows.arrays import EPSILON
from thalweg.rows.threads import check_interrupt

# Columns. A set costs a pass over the rows, unless G is written out.
FIRST_WORKING_SET, FIRST_IF_WRITTEN = 256, 64
WIDEST_INTERPRETED = 24  # columns; so few are swept before the compiler could be loaded
WIDEST_GUESSED = 128  # columns
TURNS = 10  # of sweeps and Newton steps, before the working set is chosen anew
FIRST_STAGE, STAGE = 20, 4  # factors by which a penalty is weakened
SHORTENING = np.linspace(0, 1, 6)


class Curvature(Protocol):
    """A positive semidefinite G, which need never be written out."""

    diagonal: Array

    def __matmul__(self, w: Array) -> Array: ...

    def restricted(self, columns: Array) -> "Sweepable":
        """G[columns, columns], for sorted columns."""


class Sweepable(Curvature, Protocol):
    """A G that is near enough at hand to be taken one column at a time."""

    def sweep(self, w: Array, *problem: Array) -> None:
        """Some sweeps of coordinate descent, in place, given (cross, l1, l2, positive, slack)."""

    def solver(self, ridge: Array) -> Callable[[Array, Array], Array]:
        """From b and ever fewer `free` columns to (G + diag(ridge))⁻¹ b among those, or a step
        towards it."""


class Gram:
    """G, written out."""

    def __init__(self, matrix: Array) -> None:
        self.matrix = np.ascontiguousarray(matrix)
        self.diagonal = self.matrix.diagonal()

    def __matmul__(self, w: Array) -> Array:
        return self.matrix @ w

    def restricted(self, columns: Array) -> "Gram":
        if np.array_equal(columns, np.arange(len(self.matrix))):
            return self
        return Gram(self.matrix.take(columns, axis=0).take(columns, axis=1))

    def sweep(self, w: Array, *problem: Array) -> None:
        if len(w) <= WIDEST_INTERPRETED:
            sweep_gram(self.matrix, w, *problem, 2)  # type: ignore[call-arg]
        else:  # for about as long as a Newton step would take
            compiled(sweep_gram)(self.matrix, w, *problem, 40 + len(w) // 16)

    def solver(self, ridge: Array) -> "_Dwindling":
        return _Dwindling(self.matrix, ridge)


class _Dwindling:
    """Solves among ever fewer of G's columns, with one factor. If G⁻¹ = R·Rᵀ, then to hold a
    coefficient still is to take its row of R out of Rᵀb."""

    def __init__(self, G: Array, ridge: Array) -> None:
        H = G.copy()
        H.flat[:: len(H) + 1] += ridge
        # Dependent columns leave a direction with no curvature. Damping sends the step far along
        # it if it slopes, until some coefficient reaches zero and the dependence ends.
        self.factor = Full(H)
        self.free, self.held = np.ones(len(G), bool), np.empty((0, len(G)))

    @cached_property
    def root(self) -> Array:
        return self.factor.root()

    def __call__(self, b: Array, free: Array) -> Array:
        if free.all():
            return self.factor.solve(b)
        new = self.root[self.free & ~free]
        for _ in range(2):  # the second round removes the rounding of the first
            new = np.linalg.qr((new - new @ self.held.T @ self.held).T)[0].T
        self.free, self.held = free, np.vstack([self.held, new])
        u = b @ self.root
        for _ in range(2):
            u -= self.held @ u @ self.held
        return self.root @ u * free


@dataclass
class _Problem:
    G: Sweepable
    cross: Array
    l1: Array
    l2: Array
    positive: bool

    def restricted(self, columns: Array) -> "_Problem":
        G = self.G.restricted(columns)
        return _Problem(G, self.cross[columns], self.l1[columns], self.l2[columns], self.positive)

    def pull(self, w: Array) -> Array:
        """Minus the gradient of the smooth terms."""
        return self.cross - self.G @ w - self.l2 * w if w.any() else self.cross

    def violation(self, w: Array) -> Array:
        """By how much each coordinate misses its optimality condition; negative for a safe zero."""
        pull = self.pull(w)
        at_zero = (pull if self.positive else abs(pull)) - self.l1
        return np.where(w, abs(pull - np.copysign(self.l1, w)), at_zero)


def elastic_net(
    gram: Curvature | Array,
    cross: Array,
    l1: Array,
    l2: Array = 0.0,
    *,
    start: Array = None,
    positive: bool = False,
    tol: float = 1e-13,
    max_steps: int = 1000,
    most_used: float = np.inf,
) -> Solution:
    """Minimise the objective above, over w ≥ 0 if `positive`. A penalty is a number or is (d,).

    The optimum is reached when no violation, taken on standardised columns so that units do not
    matter, exceeds `tol` times the largest entry of `cross`. Each step is one working set. It
    gives up early once more than `most_used` coefficients are not zero.
    """
    G: Array = Gram(gram) if isinstance(gram, np.ndarray) else gram
    if isinstance(G, Gram) and len(cross) <= WIDEST_GUESSED:
        with suppress(np.linalg.LinAlgError):
            if (guess := guess_signs(G.matrix, cross, l1, l2, positive)) is not None:
                return Solution(guess, 1)
    zeros = np.zeros(len(cross))
    whole = _Problem(G, cross + zeros, l1 + zeros, l2 + zeros, bool(positive))
    varies = G.diagonal + whole.l2 > 0  # any other column would divide by zero
    root = np.sqrt(np.where(varies, G.diagonal + whole.l2, 0))
    per_unit = np.divide(1, root, out=zeros.copy(), where=varies)
    w = zeros if start is None else np.where(varies, np.maximum(start, 0) if positive else start, 0)
    first = FIRST_IF_WRITTEN if isinstance(G, Gram) else FIRST_WORKING_SET
    size = float((abs(cross) * per_unit).max())

    for step in range(max_steps + 1):
        violation = whole.violation(w) * per_unit
        worst, enough = float(violation.max()), tol * size
        if worst <= enough + _noise(w, root):
            return Solution(w, step)
        if step == max_steps or np.count_nonzero(w) > most_used:
            break
        working, complete = _working_set(w, violation, varies, first)
        # Precision is wasted on a set that must yet grow.
        target = enough / 2 if complete else max(enough / 2, worst / 100)
        part = whole.restricted(working)
        w[working] = _descend(part, w[working], root[working], target)
    trouble = f"after {step} steps the gradient is still {worst / size:.1g} of its first size."
    return Solution(w, step, f"{trouble} Raise max_iter or the penalty.")


def by_stages(G: Curvature, cross: Array, l1: float, l2: float, w: Array, positive: bool) -> Array:
    """A start for a weak penalty on a singular G, by way of the rough optima of stronger ones.

    Taken at once, it would let in far more columns than G has rank, and each of those costs a
    Newton step to throw out again.
    """
    if not cross.any():
        return 0 * w
    pull = abs(cross - G @ w if w.any() else cross).max()
    stage = pull / (STAGE if w.any() else FIRST_STAGE)
    while stage > max(1.5 * l1, 1e-12 * abs(cross).max()):
        tol = stage / abs(cross).max() / 100
        w = elastic_net(G, cross, stage, l2, start=w, positive=positive, tol=tol, max_steps=10).x
        stage /= STAGE
    return w


def _noise(w: Array, root: Array) -> float:
    """The error in a standardised entry of Gw, below which a violation means nothing."""
    return 8 * EPSILON * float(abs(w) @ root)


def _working_set(w: Array, violation: Array, varies: Array, first: int) -> tuple[Array, bool]:
    """The columns in use and the keenest others, and whether they include every violator."""
    if len(w) <= FIRST_WORKING_SET:
        return varies.nonzero()[0], True
    keenness = np.where(w, np.inf, np.where(varies, violation, -np.inf))
    used, wanted = int(np.count_nonzero(w)), int(np.count_nonzero(keenness > 0))
    # Some room is left for columns that are about to violate, since each new set costs a pass.
    count = min(max(2 * used, first), wanted + wanted // 8 + 32, int(varies.sum()))
    return np.sort(np.argpartition(keenness, -count)[-count:]), count >= wanted


def _descend(problem: _Problem, w: Array, root: Array, target: float) -> Array:
    for _ in range(TURNS):
        check_interrupt()
        slack = (target + _noise(w, root)) / 4
        problem.G.sweep(w, problem.cross, problem.l1, problem.l2, problem.positive, slack)
        if (problem.violation(w) <= 4 * slack * root).all():
            break
        _newton(problem, w)
        if (problem.violation(w) <= (target + _noise(w, root) / 2) * root).all():
            break
    return w


def _newton(problem: _Problem, w: Array) -> None:
    """Move w, in place, to the lowest point at which no coefficient has changed its sign."""
    if not len(used := w.nonzero()[0]):
        return
    problem = problem.restricted(used) if len(used) < len(w) else problem
    v, solve = w[used], problem.G.solver(problem.l2)
    downhill = problem.pull(v) - np.copysign(problem.l1, v)
    # An unpenalised coefficient has no kink at zero, and may cross it.
    kinked = (problem.l1 > 0) | problem.positive
    while (free := v != 0).any():
        step = solve(downhill * free, free)
        if not step @ downhill > 0:
            break
        if not (crossing := (v * (v + step) < 0) & kinked).any():
            v += step
            break
        reach = np.divide(-v, step, out=np.full(len(v), np.inf), where=crossing)
        # As far as the first zero is surely downhill. Further, stopping each coefficient at its
        # zero, is often so too, and is rid of many at once.
        for length in reach.min() ** SHORTENING:
            move = np.where(reach <= length, -v, length * step)
            bent = problem.G @ move + problem.l2 * move
            if move @ bent < 2 * move @ downhill:
                break
        v, downhill = v + move, downhill - bent
    w[used] = v
