"""The inverse of a Gram matrix G = ZᵀZ, or its pseudo-inverse where Z's columns are dependent.

Rank is decided after every column is scaled to length 1, so none is lost to its units.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from thalweg.rows import Array
from thalweg.rows.arrays import EPSILON, reciprocal
from thalweg.rows.threads import scipy_linalg

NARROW = 200  # columns; NumPy factors these in less time than SciPy takes to import
UNRESOLVED = 1e-11  # an eigenvalue of the scaled G below this may be mere rounding
NEGLIGIBLE = 1e-12  # a combination of unit columns that is no longer than this is zero
SLIGHT = 1e-6  # a column's part in a combination of unit columns
BAND = 1e2  # columns whose lengths are within this factor are alike
PROBES = 1, 2, 3, 5  # frequencies


def rounding(G: Array) -> float:
    """A little more than the rounding in G, once that has ones on its diagonal. Adding this much
    to the diagonal, which is called *damping*, keeps G from being singular."""
    return 4 * EPSILON * (len(G) + 4)


def unit_diagonal(G: Array, unit: Array, damping: float = 0.0) -> Array:
    """G for columns that are each multiplied by `unit`, which brings them to length 1."""
    scaled = G * unit
    scaled *= unit[:, None]
    scaled.flat[:: len(G) + 1] = 1 + damping
    return scaled


@dataclass(frozen=True)
class Inverse:
    root: Array  # (d, rank): G⁺ = root·rootᵀ
    null: Array  # (d, m): combinations of the columns that come to zero
    inflation: float  # the trace of the scaled inverse: by how much it magnifies an error in G

    def __matmul__(self, v: Array) -> Array:
        return self.root @ (self.root.T @ v)

    @classmethod
    def of_gram(cls, G: Array, length: Array) -> "Inverse":
        """Of G with `length`² on its diagonal. A column of length 0 is left out."""
        unit = reciprocal(length)
        scaled = unit_diagonal(G, unit)
        factor = _by_pivots if len(G) > NARROW else _in_order
        if length.all():
            return cls._unscaled(*factor(scaled), unit)
        kept = np.flatnonzero(length)
        return cls._unscaled(*_spread(factor(scaled[np.ix_(kept, kept)]), kept, len(G)), unit)

    @classmethod
    def of_triangle(cls, R: Array, length: Array, noise: Array) -> tuple["Inverse", Array]:
        """Of RᵀR, to twice the digits of `of_gram`; and R·root, whose columns are orthonormal.

        `noise` is the rounding in each column's entries, as a share of its length.
        """
        unit, kept = reciprocal(length), np.flatnonzero(length)
        U, sigma, Vt = np.linalg.svd((R * unit)[:, kept], full_matrices=len(R) < len(kept))
        floor = np.sqrt(Vt[: len(sigma)] ** 2 @ noise[kept] ** 2) + NEGLIGIBLE
        real = np.flatnonzero(sigma > floor)
        parts = Vt[real].T / sigma[real], np.delete(Vt, real, axis=0).T
        return cls._unscaled(*_spread(parts, kept, len(length)), unit), U[:, real]

    @classmethod
    def _unscaled(cls, root: Array, null: Array, unit: Array) -> "Inverse":
        flat = root.ravel("K")
        inflation = float(flat @ flat)
        root *= unit[:, None]
        return cls(root, null * unit[:, None], inflation)

    def dependent(self, length: Array) -> Array:
        """The columns that take part in a combination that comes to zero."""
        if not self.null.size:
            return np.empty(0, np.intp)
        share = abs(self.null * length[:, None])
        return np.flatnonzero((share > SLIGHT * share.max(axis=0, initial=0)).any(axis=1))

    def shortest(self, length: Array, noise: Callable[[], Array]) -> "Inverse":
        """The inverse that gives, of all the solutions, the shortest in the columns' own units.

        A column with a slight part in a combination counts as having none. To shorten its
        coefficient would take huge ones on the others, which magnify their `noise`.
        """
        if not self.null.size:
            return self
        involved, null = self.dependent(length), self.null
        N, lengths = null[involved], length[involved]
        if lengths.max() > BAND * lengths.min():
            null, N = _staircase(null, length, max(SLIGHT, noise()[involved].max() ** 0.5))
            N = N[involved]
        size = np.linalg.norm(N, axis=0)
        overlap = N.T @ N / np.outer(size, size) + NEGLIGIBLE * np.eye(len(size))
        along = np.linalg.solve(overlap, (N / size).T @ self.root[involved])
        along += NEGLIGIBLE * np.linalg.solve(overlap, along)  # undo that damping, to first order
        return Inverse(self.root - (null / size) @ along, self.null, self.inflation)


def irregular_blend(null: Array) -> Array:
    """One combination to try on the data. Were any in `null` not zero, neither would this be."""
    return null @ (2 + np.sin(np.arange(null.shape[1]) ** 2))


def _staircase(null: Array, length: Array, slight: float) -> tuple[Array, Array]:
    """Another basis of `null`, whose combinations each avoid as many short columns as they can;
    and the same with exact zeros for what is left in those.

    A short column has large coefficients. Were it in every combination, they would all be nearly
    parallel, and nothing would settle how the long columns share their part.
    """
    kept = np.flatnonzero(length)
    bands = np.log(length[kept] / length[kept].min()) // np.log(BAND)
    S = np.linalg.qr(null * length[:, None])[0]
    counted, first = np.zeros(S.shape, bool), 0
    for band in np.unique(bands):
        columns = kept[bands == band]
        _, parts, turn = np.linalg.svd(S[columns, first:], len(columns) < S.shape[1] - first)
        S[:, first:] = S[:, first:] @ turn.T
        first += int(np.sum(parts > slight))
        counted[columns, :first] = True
    S = S[:, :first] * reciprocal(length)[:, None]
    return S, S * counted[:, :first]


def _spread(parts: tuple[Array, Array], kept: Array, d: int) -> tuple[Array, Array]:
    """Both matrices, with rows of zeros for the columns that were left out."""
    root, null = (np.zeros((d, part.shape[1])) for part in parts)
    root[kept], null[kept] = parts
    return root, null


def inverse_root(G: Array) -> Array:
    """A root, such that root·rootᵀ is the inverse of the positive definite G."""
    return _inverse_of_triangle(np.linalg.cholesky(G).T)


def damped(factor: Callable[[Array], Array], G: Array, least: float) -> tuple[Array, float]:
    """`factor(G + δ·I)`, and δ: the damping, which starts at `least` and grows until that works.

    G has ones on its diagonal, and is damped in place.
    """
    added, more = 0.0, least
    while True:
        G.flat[:: len(G) + 1] += more
        added += more
        try:
            return factor(G), added
        except np.linalg.LinAlgError:
            more = 30 * added


def whitening(G: Array, least: float) -> Array:
    """W for which WᵀGW = I, strongest direction last. Any direction in which G is under the share
    `least` of its largest eigenvalue is left out."""
    squares, directions = np.linalg.eigh(G)
    real = squares > least * squares[-1]
    return directions[:, real] / np.sqrt(squares[real])


def _inverse_of_triangle(U: Array) -> Array:
    """Of an upper triangle, by halves. NumPy's own `inv` would ignore the zeros."""
    if len(U) <= 32:
        return np.linalg.inv(U)
    half, inverse = len(U) // 2, np.zeros(U.shape)
    A = inverse[:half, :half] = _inverse_of_triangle(U[:half, :half])
    B = inverse[half:, half:] = _inverse_of_triangle(U[half:, half:])
    inverse[:half, half:] = -A @ U[:half, half:] @ B
    return inverse


def _in_order(G: Array) -> tuple[Array, Array]:
    """`Inverse.root` and `null` by Cholesky's factor, without pivots. It overwrites G.

    As in Gram and Schmidt's method, column j of the root is the recipe that takes Z's earlier
    columns out of its column j, and scales what is left to length 1. If column j depends on them,
    only the damping is left. That recipe is then huge, and is a combination that comes to zero.
    """
    root, damping = damped(inverse_root, G, rounding(G))
    zero = np.vecdot(root.T, root.T) * UNRESOLVED > 1
    null = root[:, :0]
    # Undo the damping δ, to first order: (G + δ·I)⁻¹ + δ·(G + δ·I)⁻² is G⁻¹.
    if np.count_nonzero(zero):
        root, null = root[:, ~zero], root[:, zero]
        null += root @ (root.T @ null * damping)
    return root + root.dot(root.T.dot(root) * (damping / 2)), null


def _by_pivots(G: Array) -> tuple[Array, Array]:
    """The same, taking the most independent column first. It overwrites G."""
    if not len(G):
        return G, G
    lapack, d = scipy_linalg().lapack, len(G)
    if d % 128 == 0:  # a row's entries would crowd the same cache sets, so add a column of zeros
        root, null = _by_pivots(np.pad(G, (0, 1)))
        return root[:d], null[:d, null[d] == 0]
    # A pivot gathers the rounding of every column that takes part in its combination.
    U, order, rank, _ = lapack.dpstrf(G.T, tol=100 * UNRESOLVED, overwrite_a=True)
    rest = U[:rank, rank:].copy()
    U[:rank, :rank] = lapack.dtrtri(U[:rank, :rank], overwrite_c=True)[0]
    root, back = U[:, :rank], np.argsort(order)
    for j in range(0, rank, 64):  # in place, since a wide one fills much of the memory
        root[:, j : j + 64] = np.tril(root[:, j : j + 64].T, j).take(back, axis=1).T
    null = root @ -rest
    null[order[rank:] - 1, np.arange(d - rank)] = 1
    return root, null


def solve_positive(G: Array, alpha: float, B: Array) -> Array:
    """(G + alpha·I)⁻¹B, where alpha is known to make the matrix well conditioned."""
    unit = (G.diagonal() + alpha) ** -0.5
    scaled, B = unit_diagonal(G, unit), B * unit[:, None]
    if len(G) <= NARROW:
        return np.linalg.solve(scaled, B) * unit[:, None]
    _, solution, failed = scipy_linalg().lapack.dposv(scaled.T, B, lower=1, overwrite_a=1)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return solution * unit[:, None]


def solve_if_sound(G: Array, alpha: float, B: Array, most_inflation: float) -> Array:
    """(G + alpha·I)⁻¹B, or None if the matrix is too near to singular.

    The inflation is a trace, so z·G⁻¹z for a few irregular z estimates it (Hutchinson, 1989).
    """
    squares = G.diagonal() + alpha
    if squares.min() <= 0:
        return None
    probes = np.sin(np.outer(np.arange(1, len(G) + 1) ** 2, PROBES)) * np.sqrt(2 * squares)[:, None]
    try:
        solved = solve_positive(G, alpha, np.hstack([probes, B]))
    except np.linalg.LinAlgError:
        return None
    answers, solution = np.hsplit(solved, [len(PROBES)])
    return solution if abs(np.vecdot(probes.T, answers.T)).mean() <= most_inflation else None
