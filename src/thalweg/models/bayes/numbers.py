"""The part of naive Bayes for a table's numbers, some of which are only a yes or a no.

A normal curve fits those badly: a flag that one class never raises would rule that class out.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from thalweg.models.bayes.likelihoods import Bernoullis, Gaussians
from thalweg.rows import Array, Block, Dense, Matrix
from thalweg.rows.arrays import as_float, to_host
from thalweg.rows.classes import class_moments

SMOOTHING = 1e-9


@dataclass(frozen=True, eq=False)
class Numbers:
    """Bernoulli for a column that has only two values, and normal for any other."""

    gaussians: Gaussians
    low: Array  # (d,), among rows that have weight
    high: Array

    @classmethod
    def of(cls, block: Block, k: int, alpha: float) -> Self:
        xp, low = block.X.xp, block.X.to_dense()
        high = low
        if block.weight is not None:
            counted = block.weight[:, None] > 0
            low, high = xp.where(counted, low, xp.inf), xp.where(counted, high, -xp.inf)
        ends = to_host((as_float(xp.min(low, axis=0)), as_float(xp.max(high, axis=0))))
        return cls(Gaussians(*class_moments(block, k, None), SMOOTHING, alpha), *ends)

    def __add__(self, other: Self) -> Self:
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return type(self)(self.gaussians + other.gaussians, low, high)

    @property
    def total(self) -> Array:
        return self.gaussians.total

    @cached_property
    def _parts(self) -> tuple[Gaussians, Array, Bernoullis]:
        """The normal columns, with the others made constant; those others; and their coins."""
        whole, (mean, variance) = self.gaussians, self.gaussians.overall
        # Only values that all lie at the two ends can vary so much (Bhatia and Davis, 2000).
        most = (self.high - mean) * (mean - self.low)
        normal = variance <= (1 - 1e-6) * most
        flags = np.flatnonzero(~normal & (variance > 0))
        share = (whole.mean - self.low)[:, flags] / (self.high - self.low)[flags]
        coins = Bernoullis(self.total, self.total[:, None] * share.clip(0, 1), whole.alpha)
        return (
            replace(whole, mean=whole.mean * normal, scatter=whole.scatter * normal),
            flags,
            coins,
        )

    def log_likelihood(self, X: Matrix) -> Array:
        gaussians, flags, coins = self._parts
        scores = gaussians.log_likelihood(X)
        if len(flags):
            values = as_float(X.xp.take(X.to_dense(), X.beside(flags), axis=1))
            raised = values > X.beside((self.low + self.high)[flags] / 2)
            scores += coins.log_likelihood(Dense(as_float(raised)))
        return scores
