"""The elastic net with more columns in use than there are rows, by an equation for each row.

With G = ZᵀZ, let u = Z(v − w) be how far the fitted values move from those of the coefficients w.
Given u, every column's best coefficient follows by itself, by soft thresholding:

    v(u) = soft(pull − Zᵀu, l1) / l2,    where pull = cross − Gw.

So it remains to solve u = Z(v(u) − w). That is the lowest point of a convex function, whose Hessian
I + Z·diag(in use / l2)·Zᵀ changes only where a column joins or leaves. Newton's method needs few
steps on it, unless l2 is slight beside l1 (Li, Sun and Toh, 2018).
"""

from dataclasses import dataclass

import numpy as np

from thalweg.optimize.preconditioners import Full
from thalweg.rows import Array
from thalweg.rows.centred import Centred
from thalweg.rows.threads import check_interrupt

LEAST_RIDGE = 1e-12  # of a column's own curvature; with less, the Hessian is lost to rounding
MOST_ROUNDS, MOST_STEPS, MOST_TRIALS = 5, 40, 30


@dataclass
class Dual:
    """Of ½ wᵀZᵀZw − crossᵀw + l1·‖w‖₁ + ½ l2·‖w‖², over w ≥ 0 if `positive`."""

    Z: Centred
    diagonal: Array  # of ZᵀZ
    l1: float
    l2: float
    positive: bool

    def __post_init__(self) -> None:
        # Any ridge beyond l2 pulls towards the last round's w, and so leaves the optimum alone.
        self.ridge = np.maximum(self.l2, LEAST_RIDGE * self.diagonal)
        self.used, self.H = np.zeros(len(self.ridge), bool), np.eye(len(self.Z.block))
        self.factor: Full | None = None

    def minimum(self, cross: Array, w: Array, tol: float) -> Array | None:
        """From w, as nearly as a few rounds can; each removes the rounding of the one before.
        None if the columns in use do not settle, as when l2 is slight."""
        unit = np.sqrt(self.diagonal + self.l2)
        enough = tol * (abs(cross) / unit).max() * unit / 2
        for _ in range(MOST_ROUNDS):
            pull = cross - self._pulled(self._fitted(w)) + (self.ridge - self.l2) * w
            pull[self.diagonal <= 0] = 0
            if (abs(self._soft(pull) - self.ridge * w) <= enough).all():
                break
            if (w := self._round(pull, w)) is None:
                break
        return w

    def _round(self, pull: Array, w: Array) -> Array | None:
        u, before = np.zeros(len(self.H)), np.empty(0)
        for _ in range(MOST_STEPS):
            check_interrupt()
            v = self._soft(pull) / self.ridge
            if np.array_equal(np.sign(v), before):  # then the last step was exact
                return v
            gradient, before = u - self._fitted(v - w), np.sign(v)
            step = -self._hessian(v != 0).solve(gradient)
            change = -self._pulled(step) * (self.diagonal > 0)
            length = self._lowest(pull, change, float(step @ step), float(gradient @ step))
            u, pull = u + length * step, pull + length * change
        return None

    def _lowest(self, pull: Array, change: Array, square: float, slope: float) -> float:
        """How far to go along a step. Its slope rises piecewise linearly, from a negative one."""
        start, rate = self._soft(pull), change / self.ridge
        short, length, long = 0.0, 1.0, np.inf
        for _ in range(MOST_TRIALS):
            there = self._soft(pull + length * change)
            left = slope + length * square + float((there - start) @ rate)
            if abs(left) <= -1e-3 * slope:
                break
            short, long = (length, long) if left < 0 else (short, length)
            length -= left / (square + float((change * rate) @ (there != 0)))
            length = length if short < length < long else (short + long) / 2
        return length

    def _hessian(self, used: Array) -> Full:
        if self.factor is None or (used != self.used).any():
            if np.count_nonzero(used) < np.count_nonzero(used != self.used):  # start afresh
                self.used, self.H = used & False, np.eye(len(self.H))
            for sign, columns in (1, used & ~self.used), (-1, self.used & ~used):
                if columns.any():
                    self.H += sign * self.Z.row_products(scale=columns / np.sqrt(self.ridge))
            self.used, self.factor = used, Full(self.H.copy())
        return self.factor

    def _soft(self, pull: Array) -> Array:
        return pull - pull.clip(-np.inf if self.positive else -self.l1, self.l1)

    def _fitted(self, w: Array) -> Array:
        return self.Z.times(w[None])[:, 0]

    def _pulled(self, u: Array) -> Array:
        return self.Z.combine(u[:, None])[0]
