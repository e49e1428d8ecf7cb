"""The quantile loss with an L1 penalty, made ready for the interior-point method.

The penalty becomes more rows, columns are let in as they are needed, and near-dependent ones are
replaced by an orthogonal basis.
"""

from contextlib import suppress
from functools import partial

import numpy as np

from thalweg.errors import InputError
from thalweg.optimize.interior_point import Programme, follow_path
from thalweg.optimize.inverse import whitening
from thalweg.optimize.preconditioners import LARGEST_SMALL, Full
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Dense, Matrix, Sparse
from thalweg.rows.arrays import EPSILON

MOST_COLUMNS_IN_USE = 6_000  # each step factors a matrix of this order
FIRST_WORKING_SET = 128  # columns
MOST_MADE_DENSE = 2**23  # entries


def quantile_fit(X: Array, y: Array, p: Array, tau: float, l1: Array, accuracy: float) -> Solution:
    """Minimise Σᵢ pᵢ ρ(yᵢ − β·xᵢ) + Σⱼ l1ⱼ|βⱼ| to within `accuracy`, for Σp = 1.

    X is a float64 array, dense or CSR, and may be overwritten. A penalised column takes part only
    once the slopes of a fit without it pull on it harder than its penalty.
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
            Z = X if len(used) == len(l1) else X[:, used]  # X itself has no later round to serve
            solution, u = _penalised(
                _scaled(Z, 1 / size[used]), y, p, tau, l1[used] / size[used], accuracy
            )
            beta[used], trouble = solution.x / size[used], solution.trouble
            steps += solution.steps
        if not len(waiting := (possible & ~working).nonzero()[0]):
            return Solution(beta, steps, trouble)
        keenness = (abs(X.T @ (p * u)) - l1)[waiting] / size[waiting]
        keenest = np.argsort(-keenness)[: max(2 * np.count_nonzero(beta), FIRST_WORKING_SET)]
        if not len(joining := waiting[keenest[keenness[keenest] > 1e-11]]):
            return Solution(beta, steps, trouble)
        working[joining] = True


def _scaled(Z: Array, factors: Array) -> Array:
    """Z * factors, in place if Z is dense."""
    return np.multiply(Z, factors, out=Z) if isinstance(Z, np.ndarray) else Z * factors


def _penalised(
    Z: Array, y: Array, p: Array, tau: float, l1: Array, accuracy: float
) -> tuple[Solution, Array]:
    """The optimum and the rows' slopes. l1ⱼ|βⱼ| is the loss of one more row, which says βⱼ = 0."""
    (n, d), penalised = Z.shape, l1.nonzero()[0]
    if isinstance(Z, np.ndarray) or d <= 64 or 16 * Z.nnz >= n * d:
        Z = Z if isinstance(Z, np.ndarray) else Z.toarray()
        Z = np.vstack([Z, np.eye(d)[penalised]]) if len(penalised) else Z
    else:
        from scipy.sparse import eye_array, vstack

        Z = vstack([Z, eye_array(d, format="csr")[penalised]], format="csr")
    y, p = np.concatenate([y, np.zeros(len(penalised))]), np.concatenate([p, 2 * l1[penalised]])
    taus = np.concatenate([np.full(n, tau), np.full(len(penalised), 0.5)])
    # A far row, such as one with a rare word, would block every step. Shorter and heavier by the
    # same factor, it has the same loss, but the path keeps further from its bounds.
    length = 1 + np.sqrt((Z * Z) @ np.ones(d))
    Z, y, p = _scaled(Z, 1 / length[:, None]), y / length, p * length
    X = Dense(Z) if isinstance(Z, np.ndarray) else Sparse(Z.tocsr())

    basis = _basis(X, p)
    # The penalty alone may decide some directions, and a Gram matrix has too few digits for them.
    blurred = basis is not None and isinstance(X, Sparse) and len(penalised) > 0
    if blurred and len(y) * d <= MOST_MADE_DENSE:
        X, blurred = Dense(Z.toarray()), False
        basis = _basis(X, p)
    within = basis
    if rotated := basis is not None and isinstance(X, Dense):
        X, within = Dense(X @ basis), None
    programme = Programme(X, y, p, taus, partial(_Normal, X, basis=within))
    solution, u = follow_path(programme, programme.normal(p).solve(X.tdot(p * y)), 0 * y, accuracy)
    if rotated:
        solution = Solution(basis @ solution.x, solution.steps, solution.trouble)
    if blurred and basis.shape[1] < d:
        trouble = (
            "the penalty is too weak to choose among the best fits of sparse rows. Raise alpha."
        )
        solution = Solution(solution.x, solution.steps, trouble)
    # The path only nears the bounds. A slope well inside them marks a row that is fitted exactly.
    tiny = abs(solution.x[penalised]) * l1[penalised] < 1e3 * accuracy
    solution.x[penalised[tiny & (abs(u[n:]) < 0.499)]] = 0
    return solution, u[:n]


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


class _Normal:
    """The equations XᵀDX·β = b, solved within the span of a basis, if there is one."""

    def __init__(self, X: Matrix, D: Array, basis: Array) -> None:
        self.basis, self.matrix = basis, X.gram(D)
        # Where the optimum is not unique D loses rank. A trace of damping then stops the drift.
        self.matrix.flat[:: len(self.matrix) + 1] *= 1 + 1e-14
        if basis is not None:
            self.matrix = basis.T @ self.matrix @ basis
        # Each step solves twice. A small matrix is factored twice sooner than a factor is kept.
        small = len(self.matrix) <= LARGEST_SMALL
        self._solve = partial(np.linalg.solve, self.matrix) if small else Full(self.matrix).solve

    def solve(self, b: Array) -> Array:
        if self.basis is None:
            return self._solve(b)
        return self.basis @ self._solve(b @ self.basis)
