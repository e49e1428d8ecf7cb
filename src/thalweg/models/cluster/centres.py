"""k centres, in the forms in which rows are measured against them.

With rows z = x − origin and centres q = μ − origin, ‖x − μ‖² = ‖z‖² − 2 z·q + ‖q‖². So one matrix
product gives every distance. The origin is a typical row, so that no offset cancels digits.
"""

from functools import cached_property

import numpy as np

from thalweg.rows import Array
from thalweg.rows.distances import rounding


class Centres:
    """The (k, d) `points` μ. Compiled code, if it is to be used, works in float32, and so needs a
    `scale` that brings a typical z near 1."""

    def __init__(self, points: Array, origin: Array, scale: float | None = None) -> None:
        self.points, self.origin, self.scale, self.k = points, origin, scale, len(points)

    @cached_property
    def extended(self) -> Array:
        """The rows [−2q, ‖q‖², 1], whose product with [z, 1, ‖z‖²] is the squared distance."""
        extended = np.empty((self.k, len(self.origin) + 2))
        Q = np.subtract(self.points, self.origin, out=extended[:, :-2])
        extended[:, -2], extended[:, -1] = np.vecdot(Q, Q), 1
        Q *= -2
        return extended

    @cached_property
    def columns(self) -> Array:
        """The same as the columns of a (d + 2, k) array."""
        return np.ascontiguousarray(self.extended.T)

    @cached_property
    def packed(self) -> tuple[Array, Array, Array]:
        """The points, and what `kernels.assign` makes of them."""
        from thalweg.kernels.assign import pack_centres

        points = np.array(self.points, float, order="C")
        error = rounding(len(self.origin), np.float32) / 2
        return points, *pack_centres(points, self.origin, self.scale or 1.0, error)
