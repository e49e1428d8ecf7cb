"""The elastic net for a few columns, by guessing the signs of its coefficients.

Given the signs, the optimum solves a linear system. That solution suggests new signs, and if they
are the same ones it is the optimum (Hintermüller, Ito and Kunisch, 2002). Nothing ensures that
this happens, but it mostly does within three guesses, which is sooner than a compiler can load.
"""

import numpy as np

from thalweg.optimize.inverse import rounding, unit_diagonal
from thalweg.rows import Array

GUESSES = 10
DAMPING = 0.1  # of the first guess; least squares gives like columns large, opposite signs
MOST_INFLATION = 1e6  # of a coefficient's variance, by its column's likeness to the others


def guess_signs(G: Array, cross: Array, l1: Array, l2: Array, positive: bool) -> Array:
    """The w that minimises ½ wᵀGw − crossᵀw + Σ l1ⱼ|wⱼ| + ½ Σ l2ⱼ wⱼ², or None if not found."""
    curvature = G.diagonal() + l2
    if not curvature.min() > 0:
        return None
    scale = curvature**-0.5
    H, cross, l1 = unit_diagonal(G, scale, rounding(G)), cross * scale, l1 * scale
    w, signs, within = np.linalg.solve(H + DAMPING * np.eye(len(H)), cross), None, H
    pull = w  # on each coefficient, were it alone set to zero
    for _ in range(GUESSES):
        last, signs = signs, np.sign(pull) * ((pull if positive else abs(pull)) > l1)
        if last is not None and (signs == last).all():
            # A category's columns depend on one another, but the penalty mostly drops one of them.
            inflation = abs(np.linalg.inv(within)).max(initial=0)
            return w * scale if inflation < MOST_INFLATION else None
        used, w = signs.nonzero()[0], np.zeros(len(H))
        within = H.take(used, axis=0).take(used, axis=1)
        w[used] = np.linalg.solve(within, (cross - l1 * signs)[used])
        pull = cross - H @ w + w
        # A coefficient that has crossed its kink is dropped before it may try the other side.
        pull[w * signs * l1 < 0] = 0
    return None
