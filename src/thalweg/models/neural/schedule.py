"""The learning rate of each step t, and the other numbers that a step needs."""

from dataclasses import dataclass

import numpy as np

from thalweg.optimize.updates import constants
from thalweg.rows import Array

WARM_UP = 0.05  # the share of a cosine schedule in which the rate climbs
AHEAD = 256  # steps that are worked out at once, since a small fit asks for them one by one


@dataclass
class Schedule:
    """`rate` and `l2` may be changed between epochs."""

    kind: str  # "cosine", "invscaling", or any other for a constant rate
    rate: float
    steps: int  # of a whole fit
    power: float  # "invscaling" divides the rate by this power of t
    betas: tuple[float, float]
    epsilon: float
    averaging: float
    l2: float  # the cost includes l2·ΣW² / 2
    decay: float

    def __post_init__(self) -> None:
        self._first, self._ahead = 0, np.empty((0, 0))

    def __call__(self, taken: int, count: int) -> Array:
        """A row for each of the next `count` steps: the update rule's `Constants`, then l2, decay,
        and the share that the step has in the moving average."""
        if not self._first <= taken <= self._first + len(self._ahead) - count:
            t = np.arange(max(count, min(self.steps, AHEAD))) + (taken + 1.0)
            h = constants(self._rate_factor(t), t, *self.betas, self.epsilon)
            self._first, self._ahead = taken, np.empty((len(t), len(h) + 3), np.float32)
            for j, column in enumerate((*h, 0, 0, self._share(t))):
                self._ahead[:, j] = column
        table = self._ahead[taken - self._first :][:count].copy()
        table[:, 0] *= self.rate
        table[:, -3:-1] = self.l2, self.decay
        return table

    def _rate_factor(self, t: Array) -> Array:
        if self.kind == "cosine":
            done = (t - 0.5) / self.steps
            return np.minimum(done / WARM_UP, 1) * (1 + np.cos(np.pi * done)) / 2
        return t**-self.power if self.kind == "invscaling" else 1.0

    def _share(self, t: Array) -> Array:
        # The average reaches back a tenth of the way at most, so that it forgets the start.
        kept = np.minimum(self.averaging, 1 - 10 / (t + 9))
        # Once it is a long one, every fourth step can stand for its neighbours.
        return np.where(kept > 0.97, (t % 4 == 0) * (1 - kept**4), 1 - kept)
