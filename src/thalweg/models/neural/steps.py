"""Mini-batch descent on a network: for each batch, backpropagate, then move the parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from thalweg.models.neural.examples import Examples
from thalweg.models.neural.network import Network
from thalweg.optimize.updates import Constants, Rule, blend, shrink
from thalweg.rows import Array
from thalweg.rows.arrays import beside, namespace
from thalweg.rows.threads import check_interrupt

WORTH_COMPILING = 0.02  # seconds that NumPy would need
FEW_ROWS = 1000  # so small a fit is spared loading the compiler for five times as long


class State(NamedTuple):
    """Flat float32 arrays, which live beside the rows."""

    w: Array  # the parameters
    m: Array  # the update rule's memory
    v: Array
    average: Array  # of w over the recent steps: what predictions use


@dataclass
class Steps:
    network: Network
    rule: Rule
    batch: int  # rows
    dropout: float = 0.0

    def __call__(
        self, state: State, examples: Examples, order: Array, schedule: Array, seed: int
    ) -> tuple[State, float]:
        """Go through the examples that `order` lists, with a row of the `schedule` for each batch.

        Returns the new state, and the sum of the batches' costs.
        """
        xp, there, count = namespace(examples.y), partial(beside, examples.y), len(order)
        arrays = (*state, self.network.classes, self.network.is_W, order)
        w, m, v, average, classes, is_W, order = map(there, arrays)
        rng, cost = np.random.default_rng(seed) if self.dropout else None, 0.0

        for step, (*numbers, l2, decay, share) in enumerate(schedule.tolist()):
            check_interrupt()
            first, h = step * self.batch, Constants(*numbers)
            rows = order[first : min(first + self.batch, count)]
            batch = examples if rows.shape[0] == len(examples) else examples[rows]
            masks = [there(mask) for mask in self._masks(len(batch), rng)] if rng else []
            J, parts = self.gradient(w, batch, classes, masks, xp)
            g = xp.concat(parts, axis=None)
            w, g = shrink(w, g, h.alpha, l2 * is_W, decay * is_W)  # biases go free
            w, m, v = self.rule(w, g, m, v, h, xp)
            average, cost = blend(average, w, share), cost + J
        return State(w, m, v, average), float(cost)

    def gradient(
        self, w: Array, batch: Examples, classes: Array, masks: Sequence[Array], xp: Any
    ) -> tuple[Array, list[Array]]:
        """The mean loss of a batch, and its gradient. A short batch counts for less."""
        Y, weight = self.network.targets(batch.y, classes, xp), batch.weight * (1 / self.batch)
        return self.network.backpropagate(w, batch.X, Y, weight, xp, masks)

    def _masks(self, rows: int, rng: np.random.Generator) -> list[Array]:
        keep, hidden = np.float32(1 - self.dropout), self.network.sizes[1:-1]
        return [(rng.random((rows, units), np.float32) < keep) / keep for units in hidden]

    @property
    def work(self) -> int:
        """Roughly the floating-point operations of a step."""
        return 6 * self.batch * self.network.weight_count

    def compiled_if_worthwhile(self, count: int, epochs: int) -> "Steps":
        """For so many `epochs` over `count` rows."""
        seconds = 40e-6 * len(self.network.sizes) + self.work / 50e9  # of one step in NumPy
        if epochs * count / self.batch * seconds < WORTH_COMPILING * (5 if count < FEW_ROWS else 1):
            return self
        from thalweg.models.neural.compiled import CompiledSteps

        return CompiledSteps(self.network, self.rule, self.batch, self.dropout)
