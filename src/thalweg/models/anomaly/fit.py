"""A normal distribution fitted to some rows, and tried on a sample as if its rows were new.

A row pulls a fit towards itself, the more the odder it is. So its own distance understates what
a new row like it would have, and its distance from a fit to all the others is used instead.
"""

import numpy as np

from thalweg.models.anomaly.gaussian import Gaussian
from thalweg.rows import Array, Dense
from thalweg.rows.moments import Moments


class Fit:
    """`fitted` marks the rows of the `sample` that are among those of the moments."""

    def __init__(self, found: Moments, sample: Array, fitted: Array, strict: bool = True) -> None:
        self.moments, self.count, self.fitted = found, round(found.weight), fitted
        self.gaussian = Gaussian.of(found, strict)
        self.parts = self.gaussian.parts(Dense(sample))
        self.distances, self.lone = self.left_out(self.parts)

    def left_out(self, parts: Array) -> tuple[Array, int]:
        """Each row's distance from a fit to the others (Sherman and Morrison, 1950). And how many
        *lone* rows there are: each is the only one to vary in some direction, and keeps its own."""
        ones, pull = np.ones(parts.shape[1]), self.fitted / max(self.count - 1, 1)
        squares = parts.dot(ones)[:, None] if self.gaussian.full else parts
        shrinkage = 1 - squares * pull[:, None]  # of the variance along the row, without it
        lone = 0
        if shrinkage.min() < 1e-7:
            lone = int((shrinkage < 1e-7).any(axis=1).sum())
            shrinkage[shrinkage < 1e-7] = 1
        return (squares / shrinkage).dot(ones[: squares.shape[1]]) * (1 + pull), lone

    def usual_limit(self, rate: float) -> float:
        return self.gaussian.usual_limit(rate, self.count)
