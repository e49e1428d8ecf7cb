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
        self.distances, self.lone = self.left_out(np.ones(sample.shape[1]))

    def left_out(self, columns: Array) -> tuple[Array, int]:
        """Each row's distance from a fit to the others, over the `columns` that are marked 1.

        No fit is made again: without a row, the variance along it shrinks by a known factor
        (Sherman and Morrison, 1950). A *lone* row is the only one to vary in some direction, where
        that factor is zero. It keeps its own distance, and the second result counts such rows.
        """
        parts, pull = self.parts, self.fitted / max(self.count - 1, 1)
        squares = parts.dot(columns)[:, None] if self.gaussian.full else parts * columns
        shrinkage, lone = 1 - squares * pull[:, None], 0
        if shrinkage.min() < 1e-7:
            lone = int((shrinkage < 1e-7).any(axis=1).sum())
            shrinkage[shrinkage < 1e-7] = 1
        return (squares / shrinkage).dot(np.ones(squares.shape[1])) * (1 + pull), lone

    def usual_limit(self, rate: float) -> float:
        return self.gaussian.usual_limit(rate, self.count)
