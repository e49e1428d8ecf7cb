"""The methods of descent: which rows a step reads, how it moves, and what rates suit it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from thalweg.models.parameters import generator
from thalweg.optimize import updates
from thalweg.optimize.descent import Path, Plan, gradient_descent
from thalweg.rows import Array, Block
from thalweg.workflow.descent.surface import CostSurface

RULES = {
    "batch": updates.plain,
    "stochastic": updates.plain,
    "mini-batch": updates.plain,
    "momentum": updates.momentum,
    "adam": updates.adam,
}
MOMENTUM = updates.constants(0.0, 1).beta1
MOST_STEPS, MOST_PASSES = 100_000, 20_000  # of a run that is given no number of steps
MOST_WORK = 4e9  # entries that such a run may read: a few seconds


@dataclass(frozen=True, eq=False)
class Method:
    name: str
    surface: CostSurface
    batch_size: int  # rows a step
    seed: Any = 0

    @property
    def sampled(self) -> bool:
        return self.batch_size < self.surface.cost.rows.count

    @property
    def jitters(self) -> bool:
        """Whether a fixed rate leaves it hopping about the minimum, however long it runs."""
        return self.sampled or self.name == "adam" or self.surface.cost.loss == "absolute"

    @property
    def predictable(self) -> bool:
        """Whether `limit` is exactly the rate beyond which it diverges."""
        return self.surface.quadratic and not self.jitters

    @cached_property
    def _steepest(self) -> float:
        """The squared error's largest curvature within a batch, where single rows can stand out."""
        steepest = self.surface.bowl.steepest
        if not self.sampled:
            return steepest
        rows, ones = self.surface.cost.rows, np.ones(self.surface.cost.rows.width)
        longest = rows.fold(lambda b: float(b.X.xp.max(b.X.squared() @ ones)), max)  # ‖x‖²
        return steepest + (longest + self.surface.bowl.intercept) / self.batch_size

    @cached_property
    def _curvature(self) -> float:
        """The most that this loss can curve: p·(1 − p) is at most ¼."""
        penalty = self.surface.cost.penalty[0]
        return self._steepest if self.surface.quadratic else (self._steepest + 3 * penalty) / 4

    @property
    def limit(self) -> float | None:
        """A rate below which the descent is stable, where theory gives one."""
        if self.name == "adam" or self.surface.cost.loss == "absolute":
            return None
        return 2 * (1 + MOMENTUM * (self.name == "momentum")) / self._curvature

    def sound_rate(self) -> float:
        """A safe rate from the lectures' ladder: ..., 0.01, 0.03, 0.1, 0.3, 1, ..."""
        bowl, cost = self.surface.bowl, self.surface.cost
        # Adam and the absolute loss take steps of a set length, so they need the distance to go.
        reach = 3.0 if cost.loss == "log" else math.hypot(bowl.y_mean, bowl.y_variance**0.5) or 1.0
        if self.name == "adam":
            rate = 0.2 * reach / math.sqrt(self._steepest)
        elif cost.loss == "absolute":
            rate = 1 / (4 * self._steepest / reach + 2 * cost.penalty[0])
        else:
            rate = 0.9 / self._curvature
        rate /= 3 if self.name == "momentum" else 1
        power = math.floor(math.log10(rate))
        return float(f"{3 if rate >= 3 * 10.0**power else 1}e{power}")

    @property
    def cap(self) -> int:
        """The most steps to take, if the user gives no number."""
        width = self.surface.cost.rows.width
        if self.surface.quadratic and not self.sampled:
            return int(np.clip(MOST_WORK / width**2, 200, MOST_STEPS))
        most = MOST_STEPS if self.sampled else MOST_PASSES
        return int(np.clip(MOST_WORK / (self.batch_size * (width + 10)), 200, most))

    def tolerance(self, lowest: float) -> float:
        """How far above the `lowest` cost still counts as converged, in the cost's own units."""
        if self.surface.cost.loss == "absolute":
            return 1e-3 * lowest + 1e-4 * self.surface.usual
        if self.sampled:
            return 1e-3 * lowest + 1e-6 * self.surface.usual
        return 1e-6 * lowest + 1e-8 * self.surface.usual

    def run(self, start: Array, alpha: float, steps: int | None, anneal: bool = False) -> Path:
        """Take this many `steps`; or with None, go on until the minimum or the cap."""
        surface, goal = self.surface, -math.inf
        if steps is None and surface.optimum is not None:
            lowest = surface.optimum[1]
            goal = lowest + self.tolerance(lowest) * (0.1 if self.jitters else 1e-5)
        detail = max(min(100_000 // len(start), 2_000), 20)
        gradient = surface.bowl.gradient if surface.quadratic else None
        if self.sampled:
            batches = self._batches()
            gradient = lambda theta: surface(theta, next(batches))[1]  # noqa: E731
            if not surface.quadratic:  # each record then costs a pass
                detail = max(min(detail, 50_000_000 // surface.entries), 5)
        most = self.cap if steps is None else steps
        plan = Plan(RULES[self.name], alpha, most, detail, goal, anneal, surface.usual)
        return gradient_descent(surface, start, plan, gradient)

    def _batches(self) -> Iterator[Block]:
        """Every row once in a random order, and then again in another."""
        rows, rng, size = self.surface.cost.rows, generator(self.seed), self.batch_size
        everything = rows.gather().to_host()
        while True:
            order = rng.permutation(rows.count)
            for first in range(0, rows.count, size):
                yield everything[order[first : first + size]]
