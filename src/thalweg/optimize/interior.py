"""Quantile loss, by a primal-dual interior-point method (Mehrotra, 1992).

The sum Σᵢ pᵢ ρ(rᵢ) of residuals r = y − Xβ, with ρ(r) = max(τr, (τ − 1)r), is a linear programme.
Give each row a slope u in [τ − 1, τ], and split its residual as r = above − below. Then β is
optimal when

    Xᵀ(p·u) = 0,    above·(τ − u) = 0,    below·(u − τ + 1) = 0.

Newton's method is applied to these equations with the last two zeros replaced by a μ that shrinks.
Each step is a weighted least-squares fit, and a few dozen are enough however many rows there are.
"""

from dataclasses import dataclass

import numpy as np

from thalweg.errors import InputError
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Dense, Matrix, Sparse
from thalweg.rows.threads import check_interrupt

EPSILON = float(np.finfo(float).eps)
MOST_STEPS = 300
MOST_COLUMNS_IN_USE = 6_000  # each step factors a matrix of this order
FIRST_WORKING_SET = 128  # columns


@dataclass(frozen=True)
class _Programme:
    X: Matrix  # (n, d), on the host, its columns of like size
    y: Array
    p: Array  # positive weights
    tau: Array  # of each row


def quantile_fit(X: Array, y: Array, p: Array, tau: float, l1: Array, accuracy: float) -> Solution:
    """Minimise Σᵢ pᵢ ρ(yᵢ − β·xᵢ) + Σⱼ l1ⱼ|βⱼ| to within `accuracy`, for Σp = 1.

    X is a float64 array, dense or CSR. A penalised column takes part only once the slopes of a fit
    without it pull on it harder than its penalty.
    """
    size = np.sqrt((X * X).T @ p)
    possible = size > l1  # as |u| ≤ 1, no pull can exceed a column's size
    working = possible if possible.sum() <= FIRST_WORKING_SET else possible & (l1 == 0)
    beta, u, steps, trouble = np.zeros(len(l1)), tau - (y < 0), 0, ""
    while True:
        if len(used := working.nonzero()[0]) > MOST_COLUMNS_IN_USE:
            raise InputError(
                f"The fit needs {len(used):,} columns at once; the limit is "
                f"{MOST_COLUMNS_IN_USE:,}. Raise alpha, so that it chooses among them."
            )
        if len(used):
            Z = (X if working.all() else X[:, used]) * (1 / size[used])
            solution, u = _penalised(Z, y, p, tau, l1[used] / size[used], accuracy)
            beta[used], trouble = solution.x / size[used], solution.trouble
            steps += solution.steps
        waiting = (possible & ~working).nonzero()[0]
        keenness = (abs(X.T @ (p * u)) - l1)[waiting] / size[waiting] if len(waiting) else waiting
        keenest = np.argsort(-keenness)[: max(2 * np.count_nonzero(beta), FIRST_WORKING_SET)]
        if not len(joining := waiting[keenest[keenness[keenest] > 1e-11]]):
            return Solution(beta, steps, trouble)
        working[joining] = True


def _penalised(
    Z: Array, y: Array, p: Array, tau: float, l1: Array, accuracy: float
) -> tuple[Solution, Array]:
    """The optimum and the rows' slopes. l1ⱼ|βⱼ| is the loss of one more row, which says βⱼ = 0."""
    (n, d), penalised = Z.shape, l1.nonzero()[0]
    if isinstance(Z, np.ndarray) or d <= 64 or 16 * Z.nnz >= n * d:
        Z = Z if isinstance(Z, np.ndarray) else Z.toarray()
        X: Matrix = Dense(np.vstack([Z, np.eye(d)[penalised]]) if len(penalised) else Z)
    else:
        from scipy.sparse import eye_array, vstack

        X = Sparse(vstack([Z, eye_array(d, format="csr")[penalised]], format="csr"))
    y, p = np.concatenate([y, np.zeros(len(penalised))]), np.concatenate([p, 2 * l1[penalised]])
    taus = np.concatenate([np.full(n, tau), np.full(len(penalised), 0.5)])

    basis = _basis(X, p)
    if basis is not None and isinstance(X, Dense):
        solution, u = _follow_path(_Programme(Dense(X @ basis), y, p, taus), None, accuracy)
        solution = Solution(basis @ solution.x, solution.steps, solution.trouble)
    else:
        solution, u = _follow_path(_Programme(X, y, p, taus), basis, accuracy)
    # The path only nears the bounds. A slope well inside them marks a row that is fitted exactly.
    tiny = abs(solution.x[penalised]) * l1[penalised] < 1e3 * accuracy
    solution.x[penalised[tiny & (abs(u[n:]) < 0.499)]] = 0
    return solution, u[:n]


def _basis(X: Matrix, p: Array) -> Array:
    """B for which XB has orthonormal columns, and spans X; None if X is as good as it is."""
    gram = X.gram(p)
    try:
        if np.linalg.cholesky(gram).diagonal().min() > 1e-2:
            return None
    except np.linalg.LinAlgError:
        pass
    if isinstance(X, Dense):  # squaring X would lose half of the digits that tell columns apart
        R = np.linalg.qr(X.values * np.sqrt(p)[:, None], mode="r")
        _, lengths, directions = np.linalg.svd(R, full_matrices=False)
        real = lengths > 1e-12 * lengths[0]
        return directions[real].T / lengths[real]
    squares, directions = np.linalg.eigh(gram)
    real = squares > 16 * len(gram) * EPSILON * squares[-1]
    return directions[:, real] / np.sqrt(squares[real])


class _Normal:
    """The equations XᵀDX·β = b, solved within the span of a basis, if there is one."""

    def __init__(self, X: Matrix, D: Array, basis: Array) -> None:
        self.basis, self.matrix = basis, X.gram(D)
        # Where the optimum is not unique D loses rank. A trace of damping then stops the drift.
        self.matrix.flat[:: len(self.matrix) + 1] *= 1 + 1e-14
        if basis is not None:
            self.matrix = basis.T @ self.matrix @ basis

    def solve(self, b: Array) -> Array:
        if self.basis is None:
            return np.linalg.solve(self.matrix, b)
        return self.basis @ np.linalg.solve(self.matrix, b @ self.basis)


def _reach(rates: Array) -> float:
    """The longest step, up to 1, that leaves positive whatever changes at these relative rates."""
    return 1 / max(-float(rates.min()) / 0.9995, 1)


SIDES = np.array([[-1.0], [1.0]])


def _follow_path(programme: _Programme, basis: Array, accuracy: float) -> tuple[Solution, Array]:
    """Row 0 of `parts` and `room` is `above` and τ − u; row 1 is `below` and u − τ + 1."""
    X, y, p, tau = programme.X, programme.y, programme.p, programme.tau
    beta = _Normal(X, p, basis).solve(X.tdot(p * y))
    r = y - X @ beta
    room = np.stack([tau, 1 - tau])
    parts = np.maximum(-SIDES * r, 0) + p @ abs(r) / 4 / room

    for step in range(MOST_STEPS):
        check_interrupt()
        gap = float(((parts * room) @ p).sum())  # bounds how far the loss is above its least
        if gap <= accuracy:
            return Solution(beta, step), tau - room[0]
        stiffness = parts / room
        give = 1 / (stiffness[0] + stiffness[1])
        normal, D, u = _Normal(X, p * give, basis), p * give, tau - room[0]
        # Predict with μ = 0. How far that gets sets μ for the real step, which also corrects for
        # the products of changes that Newton's method leaves out.
        aim, pull = 0.0 * gap, r
        for predicting in (True, False):
            d_beta = normal.solve(X.tdot(D * pull + p * u))
            d_room = SIDES * (give * (pull - X @ d_beta))
            d_parts = aim - parts - stiffness * d_room
            primal, dual = _reach(d_parts / parts), _reach(d_room / room)
            next_parts, next_room = parts + primal * d_parts, room + dual * d_room
            if predicting:
                progress = float(((next_parts * next_room) @ p).sum()) / gap
                aim = (progress**3 * gap / (2 * p.sum()) - d_parts * d_room) / room
                pull = r - aim[0] + aim[1]
        beta, parts, room = beta + primal * d_beta, next_parts, next_room
        r = y - X @ beta
    trouble = f"after {MOST_STEPS} steps the loss may still be {gap:.1g} above its least."
    return Solution(beta, MOST_STEPS, trouble), tau - room[0]
