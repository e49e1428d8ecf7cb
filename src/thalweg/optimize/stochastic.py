"""One epoch of mini-batch descent for a linear model, at a rate that cannot overshoot."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from thalweg.optimize.losses import Loss
from thalweg.rows import Array, Block
from thalweg.rows.arrays import column_sums, to_host


class Progress(NamedTuple):
    theta: Array  # [w, b]
    average: Array  # of the θ so far, in which later ones count for more: their noise cancels
    seen: int = 0  # rows
    decrement: float = np.inf  # g·direction at the last step: about twice what was left to gain


@dataclass(eq=False)
class Stepper:
    """Steps down Σᵢ weightᵢ·L(w·xᵢ + b, yᵢ) / Σᵢ weightᵢ + l2·‖w‖² / 2 + l1·‖w‖₁."""

    loss: Loss
    l2: float
    l1: float
    # From ∂J/∂θ to the step that descent on standardised columns would take, in the user's units.
    rescale: Callable[[Array], Array]
    zero: Callable[[Array, Array], None]  # sets the marked weights to 0, and amends the others
    batch_size: int
    mean_weight: float
    # These two change between epochs.
    rate: float = 1.0
    gain: float = 1.0  # a typical error over its slope, by which any loss steps like the squared

    def __call__(self, progress: Progress, block: Block) -> Progress:
        theta, average, seen, decrement = progress
        for first in range(0, len(block), self.batch_size):
            stop = min(first + self.batch_size, len(block))
            batch = block if stop - first == len(block) else block[first:stop]
            theta, decrement = self._step(theta, batch)
            before, seen = seen, seen + stop - first
            average = theta + (average - theta) * (before / seen) ** 2 if before else theta
        return Progress(theta, average, seen, decrement)

    def _step(self, theta: Array, batch: Block) -> tuple[Array, float]:
        X, xp, w = batch.X.for_products(1), batch.X.xp, theta[:-1]
        slope = batch.weighted(self.loss.slope(X.affine(w, theta[-1:]), batch.y, xp))
        total = len(batch) * self.mean_weight
        g = np.concatenate(to_host((X.tdot(slope), column_sums(slope[:, None])))) / total
        if self.l2:
            g[:-1] += self.l2 * w
        if self.l1:  # at zero, the penalty takes whatever slope best cancels the loss's
            g[:-1] += np.where(w, self.l1 * np.sign(w), -g[:-1].clip(-self.l1, self.l1))
        direction = self.rescale(g)
        if self.l1:  # no weight crosses zero in one step, as in OWL-QN (Andrew and Gao, 2007)
            side = np.sign(np.where(w, w, -g[:-1]))
            self.zero(direction, (w == 0) & (side * direction[:-1] >= 0))
        # Along this direction the batch's cost is a parabola. Never step past its bottom.
        change = X.affine(direction[:-1], direction[-1:])
        bend = float(change @ batch.weighted(change)) / total / self.gain
        if self.l2:
            bend += self.l2 * (direction[:-1] @ direction[:-1])
        decrement = float(g @ direction)
        if not bend > 0:
            return theta, decrement
        rate = min(self.rate * self.gain, decrement / bend) * len(batch) / self.batch_size
        theta = theta - rate * direction
        if self.l1:
            self.zero(theta, side * theta[:-1] <= 0)
        return theta, decrement
