"""k centres, in the forms in which rows are measured against them."""

from functools import cached_property

import numpy as np

from thalweg.rows import Array
from thalweg.rows.distances import rounding


class Centres:
    """The (k, d) `points`. Rows z and centres q are both taken about the `origin`.

    With a `scale`, which brings a typical z near 1, tiles on the host go to compiled code.
    """

    def __init__(self, points: Array, origin: Array, scale: float | None = None) -> None:
        self.points, self.origin, self.scale = points, origin, scale
        self.k = len(points)

    def at(self, points: Array) -> "Centres":
        return Centres(points, self.origin, self.scale)

    @cached_property
    def extended(self) -> Array:
        """The rows [−2q, ‖q‖², 0]. Their product with [z, 1, ‖z‖²] is ‖z − q‖² but for ‖z‖²."""
        Q, extended = self.points - self.origin, np.zeros((self.k, len(self.origin) + 2))
        extended[:, :-2], extended[:, -2] = -2 * Q, np.vecdot(Q, Q)
        return extended

    @cached_property
    def columns(self) -> tuple[Array, Array]:
        """−2q as the columns of a (d, k) array, and ‖q‖²."""
        Q = self.points - self.origin
        W = np.array(Q.T, order="C")
        W *= -2
        return W, np.vecdot(Q, Q)

    @cached_property
    def packed(self) -> tuple[Array, Array, Array]:
        """The points, and what `kernels.assign` makes of them."""
        from thalweg.kernels.assign import pack_centres

        points = np.array(self.points, float, order="C")
        error = rounding(len(self.origin), np.float32) / 2
        return points, *pack_centres(points, self.origin, self.scale or 1.0, error)
