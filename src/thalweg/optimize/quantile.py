"""The quantile loss with an L1 penalty, made ready for the interior-point method.

The penalty becomes more rows, and columns are let in as they are needed. If they come to outnumber
the rows, each step solves an equation for each row. If not, it solves one for each column, and
near-dependent ones are replaced by an orthogonal basis.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from thalweg.errors import InputError
from thalweg.optimize.interior_point import Programme, follow_path
from thalweg.optimize.inverse import whitening
from thalweg.optimize.preconditioners import LARGEST_SMALL, Full
from thalweg.optimize.saddle import Step, Stepper, by_normal_equations, by_rows
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Dense, Matrix, Sparse
from thalweg.rows.arrays import EPSILON

LARGEST = 6_000  # the order of the matrix that each step factors
FIRST_WORKING_SET = 128  # columns
COLUMNS_A_ROW = 16  # that join at once, when their number no longer sets the cost
MOST_MADE_DENSE = 2**23  # entries
PENALTY_ENTRY = 0.5  # the only one in each row of the penalty
TOLERATED = 1e4  # times the accuracy: by how much rounding may leave the rows' path short
TOO_WEAK = "the penalty is too weak to choose among the best fits. Raise alpha."


def quantile_fit(X: Array, y: Array, p: Array, tau: float, l1: Array, accuracy: float) -> Solution:
    """Minimise Σᵢ pᵢ ρ(yᵢ − β·xᵢ) + Σⱼ l1ⱼ|βⱼ| to within `accuracy`, for Σp = 1.

    X is a float64 array, dense or CSR, and may be overwritten. If there is a penalty, only the last
    column may be free of it. A penalised column takes part only once the slopes of a fit without
    it pull on it harder than its penalty.
    """
    size = np.sqrt((X * X).T @ p)
    possible = size > l1  # as |u| ≤ 1, no pull can exceed a column's size
    working = possible if possible.sum() <= FIRST_WORKING_SET else possible & (l1 == 0)
    beta, u, steps, trouble = np.zeros(len(l1)), tau - (y < 0), 0, ""
    side = min(len(y), int(possible.sum()))
    while True:
        if len(used := working.nonzero()[0]) > LARGEST and (side > LARGEST or not l1.any()):
            raise InputError(
                f"The fit needs {len(used):,} columns at once; the limit is "
                f"{LARGEST:,}. Raise alpha, so that it chooses among them."
            )
        if len(used):
            Z = X if len(used) == len(l1) else X[:, used]  # X itself has no later round to serve
            Z = _scaled(Z, 1 / size[used])
            solution, u = _Problem(Z, y, p, tau, l1[used] / size[used], accuracy).solve()
            beta[used], trouble = solution.x / size[used], solution.trouble
            steps += solution.steps
        if not len(waiting := (possible & ~working).nonzero()[0]):
            return Solution(beta, steps, trouble)
        keenness = (abs(X.T @ (p * u)) - l1)[waiting] / size[waiting]
        if not (keen := np.count_nonzero(keenness > 1e-11)):
            return Solution(beta, steps, trouble)
        room = max(2 * int(np.count_nonzero(beta)), FIRST_WORKING_SET)
        # A set that still grows fast, and nears the cost of any larger one, skips those rounds.
        leaps = len(used) > 1 and keen > room and side < 3 * (len(used) + room) and side <= LARGEST
        joining = np.argsort(-keenness)[: COLUMNS_A_ROW * side if leaps else min(keen, room)]
        working[waiting[joining]] = True


def _scaled(Z: Array, factors: Array) -> Array:
    """Z * factors, in place if Z is dense."""
    return np.multiply(Z, factors, out=Z) if isinstance(Z, np.ndarray) else Z * factors


class _Problem:
    """n rows of data, and m of the penalty: l1ⱼ|βⱼ| is the loss of a row which says βⱼ = 0."""

    def __init__(
        self, Z: Array, y: Array, p: Array, tau: float, l1: Array, accuracy: float
    ) -> None:
        (n, d), m = Z.shape, int(np.count_nonzero(l1))
        # Sparse columns often repeat, and then need a basis, which costs more than a few rows do.
        self.rows_a_column = 1 if isinstance(Z, np.ndarray) else 2
        if not isinstance(Z, np.ndarray) and (min(n, d) <= 64 or 16 * Z.nnz >= n * d):
            Z = Z.toarray()
        # A far row, such as one with a rare word, would block every step. Shorter and heavier by
        # the same factor, it has the same loss, but the path keeps further from its bounds.
        length = 1 + np.sqrt((Z * Z) @ np.ones(d))
        Z = _scaled(Z, 1 / length[:, None])
        self.data = Dense(Z) if isinstance(Z, np.ndarray) else Sparse(Z.tocsr())
        self.y = np.append(y / length, np.zeros(m))
        self.p = np.append(p * length, 2 * l1[:m] / PENALTY_ENTRY)
        self.tau = np.append(np.full(n, tau), np.full(m, 0.5))
        self.n, self.m, self.l1, self.accuracy = n, m, l1, accuracy

    def solve(self) -> tuple[Solution, Array]:
        """The optimum, and the slopes of the data's rows."""
        n, m = self.n, self.m
        wide = m > FIRST_WORKING_SET and n <= min(self.rows_a_column * m, LARGEST)
        solution, u = self._by_rows() if wide else self._by_columns()
        if wide and not solution.converged and m <= LARGEST:
            solution, u = self._by_columns()
        # The path only nears the bounds. A slope well inside them marks a row that is fitted.
        tiny = abs(solution.x[:m]) * self.l1[:m] < 1e3 * self.accuracy
        solution.x[:m][tiny & (abs(u[n:]) < 0.499)] = 0
        return solution, u[:n]

    def _by_rows(self) -> tuple[Solution, Array]:
        """Rounding may open the rows' equations as it closes the gap, so the end is checked."""
        X = _with_penalty(self.data.to_csr(), self.m)
        solution, u = self._follow(X, partial(_step_by_rows, self.data))
        r = self.y - X @ solution.x
        excess = self.p @ (np.maximum(self.tau * r, (self.tau - 1) * r) - u * r)
        sound = excess <= TOLERATED * self.accuracy
        return solution if sound else replace(solution, trouble=TOO_WEAK), u

    def _by_columns(self) -> tuple[Solution, Array]:
        X = _with_penalty(self.data.values, self.m)
        basis, d = _basis(X, self.p), X.shape[1]
        # The penalty alone may decide some directions, and a Gram matrix has too few digits there.
        blurred = basis is not None and isinstance(X, Sparse) and self.m > 0
        if blurred and len(self.y) * d <= MOST_MADE_DENSE:
            X, blurred = Dense(X.to_dense()), False
            basis = _basis(X, self.p)
        if basis is not None and isinstance(X, Dense):
            X = Dense(X @ basis)
            solution, u = self._follow(X, partial(_step_by_columns, X, None))
            return replace(solution, x=basis @ solution.x), u
        solution, u = self._follow(X, partial(_step_by_columns, X, basis))
        lost = blurred and basis.shape[1] < d
        return replace(solution, trouble=TOO_WEAK) if lost else solution, u

    def _follow(self, X: Matrix, stepper: Stepper) -> tuple[Solution, Array]:
        y, p = self.y, self.p
        start = stepper(p)(0 * y, 0.0, y)[0]  # by least squares
        return follow_path(Programme(X, y, p, self.tau, stepper), start, 0 * y, self.accuracy)


def _with_penalty(Z: Array, count: int) -> Matrix:
    """Z, and below it a row of the penalty for each of its first `count` columns."""
    if isinstance(Z, np.ndarray):
        return Dense(np.vstack([Z, PENALTY_ENTRY * np.eye(count, Z.shape[1])]) if count else Z)
    from scipy.sparse import eye_array, vstack

    return Sparse(vstack([Z, PENALTY_ENTRY * eye_array(count, Z.shape[1])], format="csr"))


def _basis(X: Matrix, p: Array) -> Array:
    """B for which XB has orthonormal columns, and spans X; None if X is as good as it is."""
    gram = X.gram(p)
    with suppress(np.linalg.LinAlgError):
        if np.linalg.cholesky(gram).diagonal().min() > 1e-2:
            return None
    if isinstance(X, Dense):  # squaring X would lose half of the digits that tell columns apart
        R = np.linalg.qr(X.values * np.sqrt(p)[:, None], mode="r")
        _, lengths, directions = np.linalg.svd(R, full_matrices=False)
        real = lengths > 1e-12 * lengths[0]
        return directions[real].T / lengths[real]
    return whitening(gram, 16 * len(gram) * EPSILON)


def _step_by_columns(X: Matrix, basis: Array, give: Array) -> Step:
    """Within the span of a basis, if there is one."""
    H = X.gram(give)
    # Where the optimum is not unique, H loses rank. A trace of damping then stops the drift.
    H.flat[:: len(H) + 1] *= 1 + 1e-14
    H = H if basis is None else basis.T @ H @ basis
    # Each step solves twice. A small matrix is factored twice sooner than a factor is kept.
    solve = partial(np.linalg.solve, H) if len(H) <= LARGEST_SMALL else Full(H).solve
    within = solve if basis is None else lambda b: basis @ solve(b @ basis)
    return by_normal_equations(X, give, within)


def _step_by_rows(Z: Matrix, give: Array) -> Step:
    """For the rows Z and then the penalty's. Those have one entry each, so they act as a ridge."""
    (n, d), m = Z.shape, len(give) - Z.shape[0]
    free = np.zeros(d - m)
    of_rows = by_rows(Z, np.append(PENALTY_ENTRY**2 * give[n:], free))(give[:n])

    def step(alpha: Array, _: Array, gap: Array) -> tuple[Array, Array]:
        pull = PENALTY_ENTRY * (alpha[n:] + give[n:] * gap[n:])
        d_beta, d_alpha = of_rows(alpha[:n], np.append(-pull, free), gap[:n])
        return d_beta, np.append(d_alpha, give[n:] * (gap[n:] - PENALTY_ENTRY * d_beta[:m]))

    return step
