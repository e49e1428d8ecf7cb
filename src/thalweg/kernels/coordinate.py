"""Sweeps of coordinate descent on ½ wᵀGw − crossᵀw + Σ l1ⱼ|wⱼ| + ½ Σ l2ⱼ wⱼ².

Nothing here loads the compiler until `compiled` is called: a few columns are swept sooner without.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np


def lowest_point(
    w: float, pull: float, curvature: float, l1: float, positive: bool, slack: float
) -> float:
    """The v that minimises ½ curvature·v² − pull·v + l1·|v|, by soft thresholding.

    A coefficient w that is zero stays so unless its gain passes `slack`. Otherwise rounding alone
    would let in the twin of a column that is already in use.
    """
    excess = (pull if positive else abs(pull)) - l1
    if excess <= 0 or (w == 0 and excess * excess <= slack * slack * curvature):
        return 0.0
    return (excess if pull > 0 else -excess) / curvature


def sweep_gram(
    G: Any, w: Any, cross: Any, l1: Any, l2: Any, positive: bool, slack: float, sweeps: int
) -> None:
    """Improve w in place, until no move is larger than `slack`."""
    for _ in range(sweeps):
        moving = False
        for j in range(len(w)):
            old, curvature = w[j], G[j, j] + l2[j]
            pull = cross[j] - G[j].dot(w) + G[j, j] * old
            w[j] = lowest_point(old, pull, curvature, l1[j], positive, slack)
            moving = moving or (w[j] - old) ** 2 * curvature > slack * slack
        if not moving:
            break


def sweep_columns(
    columns: tuple[Any, Any, Any, Any, Any],
    Zw: Any,
    w: Any,
    cross: Any,
    l1: Any,
    l2: Any,
    positive: bool,
    slack: float,
    sweeps: int,
) -> None:
    """The same for G = ZᵀZ − mean·meanᵀ, given Z's sparse columns, and Zw, which is kept up."""
    starts, rows, values, mean, diagonal = columns
    level = mean.dot(w)
    for _ in range(sweeps):
        moving = False
        for j in range(len(w)):
            at, z = rows[starts[j] : starts[j + 1]], values[starts[j] : starts[j + 1]]
            old, curvature, overlap = w[j], diagonal[j] + l2[j], 0.0
            for i in range(len(z)):
                overlap += z[i] * Zw[np.uint32(at[i])]  # unsigned, to spare a test of its sign
            pull = cross[j] - overlap + mean[j] * level + diagonal[j] * old
            w[j] = lowest_point(old, pull, curvature, l1[j], positive, slack)
            move = w[j] - old
            if move != 0:
                level += move * mean[j]
                for i in range(len(z)):
                    Zw[np.uint32(at[i])] += move * z[i]
                moving = moving or move * move * curvature > slack * slack
        if not moving:
            break


@cache
def compiled(sweep: Callable[..., None]) -> Callable[..., None]:
    import scipy.linalg  # noqa: F401  `dot` uses SciPy's BLAS; once loaded, the pool holds it
    from numba.extending import register_jitable

    from thalweg.kernels.compiler import kernel

    register_jitable(lowest_point)
    return kernel(sweep)
