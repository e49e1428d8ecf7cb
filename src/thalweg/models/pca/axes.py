"""The principal axes of some rows: the eigenvectors of their scatter ZᵀZ, for Z = X − mean.

Tall rows have ZᵀZ decomposed whole, and a few wide rows ZZᵀ. When both sides are long, a few axes
are found by iteration. Squaring Z loses the digits of eigenvalues that are far below the largest.
These are called *blurred*, and are found again from the rows, without the larger ones.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.models.parameters import generator
from thalweg.optimize.inverse import NARROW
from thalweg.optimize.lanczos import MOST_BLOCKS, SPARE, leading_eigenvectors, orthonormal
from thalweg.rows import Array, Block, Dense, Rows
from thalweg.rows.centred import Centred
from thalweg.rows.moments import Moments, moments
from thalweg.rows.threads import scipy_linalg

LARGEST = 10_000  # the side of the largest matrix that is decomposed whole
WIDE = 700  # the side from which products with a matrix repay loading a kernel
FIRST_GUESS = 16  # at how many components make up a share of the variance
EXACT = 1e-13  # the tolerance at which iteration is as good as a whole decomposition
BLURRED = 1e-7  # an eigenvalue below this share of the largest has lost half its digits
NOTHING = 1e-26  # and one below this share is the rounding of the rows themselves

Search = Callable[[Callable[[Array], Array], int, int], tuple[Array, Array]]  # G, its side, a count


def principal_axes(
    rows: Rows, wanted: int | float, exact: bool, tol: float, seed: Any
) -> tuple[Moments, Array, Array]:
    """The moments, eigenvalues and axes (rows): `wanted` of them, or that share of the variance."""
    (n, d), share = (rows.count, rows.width), isinstance(wanted, float)
    side, count = min(n, d), FIRST_GUESS if share else int(wanted)
    whole, tol = _route(rows, count, share, exact, tol)
    tall = whole and d <= max(n, NARROW)
    found = moments(rows, diagonal=not tall)
    variance = found.variance
    centred = Centred(rows, found.origin, found.shift, variance)

    def enough(values: Array) -> int:
        if not share:
            return count
        goal = wanted * variance.sum() * found.weight
        return min(int(np.searchsorted(values.cumsum(), goal, "right")) + 1, side)

    if tall:
        values, axes = _largest_first(found.scatter, d if share else count, exact)
    elif whole:
        values, U = _largest_first(centred.row_products(), n if share else count, exact)
        values, axes = _axes_from_rows(centred, values, U, enough(values))
    else:
        values, axes = _by_iteration(centred, count, tol, generator(seed))
        while enough(values) > count:
            count *= 3
            if count > _most_by_iteration(side):
                return principal_axes(rows, wanted, True, tol, seed)
            values, axes = _by_iteration(centred, count, tol, generator(seed))
    count, rank = enough(values), min(n - 1, int(np.count_nonzero(variance)))
    _sharpen(centred, values, axes, min(count, rank))
    values[rank:] = 0
    return found, np.maximum(values[:count], 0), axes[:count]


def _most_by_iteration(side: int) -> int:
    """With more components, Lanczos' basis would fill half the space."""
    return (side - 1) // (2 * MOST_BLOCKS) - SPARE


def _route(rows: Rows, count: int, share: bool, exact: bool, tol: float) -> tuple[bool, float]:
    """Whether to decompose a whole matrix; and if not, the tolerance at which to iterate."""
    side, dense = min(rows.count, rows.width), isinstance(rows.glimpse.X, Dense)
    quick = 4096 if share else 1500 if dense else 500  # the side up to which the whole is quick
    if not (share or dense) and rows.count <= 5000 and side <= 1500:  # passes cost next to nothing
        quick, tol = min(230 + 20 * count, quick), EXACT
    whole = exact or side <= quick or count > _most_by_iteration(side)
    if whole and side > LARGEST:
        raise InputError(
            f"That many components of {rows.count:,} rows and {rows.width:,} columns would take "
            f"too long. Ask for at most {_most_by_iteration(side):,}, with svd_solver='auto'."
        )
    return whole, tol


def _largest_first(G: Array, count: int, exact: bool = True) -> tuple[Array, Array]:
    """At least `count` eigenvalues and their vectors as rows; all, if any wanted one is blurred."""
    if len(G) > max(NARROW, 8 * count):
        if not exact and len(G) > max(60 * (count + SPARE), 320):
            times = Dense(G.T, large=len(G) >= WIDE).times_apart
            rng = np.random.default_rng(0)
            values, V = leading_eigenvectors(lambda B: times(B.T).T, len(G), count, EXACT, rng)
        else:
            values, V = scipy_linalg().eigh(G, subset_by_index=(len(G) - count, len(G) - 1))
            values, V = values[::-1], V.T[::-1]
        # LAPACK returns too few if the subset ends among equal eigenvalues.
        if len(values) >= count and values[count - 1] > BLURRED * values[0]:
            return values[:count], V[:count]
    values, V = np.linalg.eigh(G)
    return values[::-1], np.ascontiguousarray(V.T[::-1])


def _axes_from_rows(centred: Centred, values: Array, U: Array, count: int) -> tuple[Array, Array]:
    """If u is an eigenvector of ZZᵀ, then Zᵀu is one of ZᵀZ, with the same eigenvalue."""
    clear = int(np.count_nonzero(values[:count] > BLURRED * values[0]))
    axes = centred.combine(U[: count if clear == count else None].T)
    axes[:clear] /= np.sqrt(values[:clear, None])
    if clear < count:
        axes[clear:] = orthonormal(axes[clear:], axes[:clear])
    return values[: len(axes)], axes


def _blurred_tails(values: Array, count: int) -> Iterator[int]:
    """Yield the place of the first blurred value among `count`, which the caller then mends along
    with all after it. Some of those may still be blurred beside that one, and so on."""
    first = 0
    while values[first] > NOTHING * values[0]:
        first += int(np.count_nonzero(values[first:] > BLURRED * values[first]))
        if first >= count:
            return
        yield first


def _by_iteration(
    centred: Centred, count: int, tol: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Lanczos' method; and again for any blurred axes, at right angles to the clear ones."""
    rows, d = centred.rows, len(centred.mean)
    # Each pass over dense rows costs much, however few the vectors; and over distant ones, more.
    dense = isinstance(rows.glimpse.X, Dense)
    narrowest = (16 if dense else 4) if rows.at_hand and rows.copyable else np.inf
    search: Search = partial(leading_eigenvectors, tol=tol, rng=rng, narrowest=narrowest)
    short = rows.at_hand and 3 * rows.count < d
    if short and (found := _by_iteration_on_rows(centred, count, search)):
        return found
    values, axes = search(centred.scatter_times, d, count)
    for first in _blurred_tails(values, count):

        def deflated(V: Array, known: Array = axes[:first]) -> Array:
            image = centred.scatter_times(V - V @ known.T @ known)
            return image - image @ known.T @ known

        values[first:], rest = search(deflated, d, count - first)
        axes[first:] = orthonormal(rest, axes[:first])
    return values, axes


def _by_iteration_on_rows(
    centred: Centred, count: int, search: Search
) -> tuple[Array, Array] | None:
    """The same for ZZᵀ, whose vectors are much shorter. None if any axis is blurred."""
    n = len(centred.block)
    values, U = search(lambda U: centred.times(centred.combine(U.T)).T, n, count)
    if not values[count - 1] > BLURRED * values[0]:
        return None
    axes = _axes_from_rows(centred, values, U, count)[1]
    scores = centred.times(axes)  # which hold a little more variance than U foretold
    values, turn = _largest_first(scores.T @ scores, count)
    return values, turn @ axes


def _sharpen(centred: Centred, values: Array, axes: Array, count: int) -> None:
    """Mend the blurred among the first `count`, in place. The space that their axes span is still
    right, so the rows are projected on it and decomposed there."""
    for first in _blurred_tails(values, count):
        V = np.ascontiguousarray(axes[first:].T)
        level = -(centred.mean @ V)

        def project(block: Block, V: Array = V, level: Array = level) -> Block:
            return Block(Dense(block.X.affine(V, level)), None, block.weight)

        scatter = moments(centred.rows.through(project, len(level))).scatter
        values[first:], U = _largest_first(scatter, len(scatter))
        axes[first:] = U @ V.T
