"""Mini-batch descent on a network: for each batch, backpropagate, then move the parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from thalweg.models.neural.inputs import Examples
from thalweg.models.neural.network import LOSSES, Activation, backpropagate, unflatten, weight_count
from thalweg.optimize.updates import Constants, Rule, blend, shrink
from thalweg.rows import Array
from thalweg.rows.arrays import namespace
from thalweg.rows.threads import check_interrupt

# The seconds that NumPy must need before Numba is loaded. Few rows are spared it for longer.
WORTH_COMPILING, FEW_ROWS = 0.02, 1000


class State(NamedTuple):
    """Flat float32 arrays, which live beside the rows."""

    w: Array  # the parameters
    m: Array  # the update rule's memory
    v: Array
    average: Array  # of w over the recent steps: what predictions use


@dataclass(frozen=True)
class Design:
    """A network, its cost, and how one step lowers it."""

    sizes: tuple[int, ...]  # of the input, the hidden layers and the output
    activation: Activation
    output: str  # its activation
    rule: Rule
    batch: int
    dropout: float

    @cached_property
    def classes(self) -> Array:
        return np.arange(self.sizes[-1], dtype=np.float32)

    @cached_property
    def is_W(self) -> Array:
        """1 for each parameter that is a weight, and 0 for a bias."""
        return np.array([1, 0], np.float32).repeat([weight_count(self.sizes), sum(self.sizes[1:])])

    @property
    def work(self) -> int:
        """Roughly the floating-point operations of a step."""
        return 6 * self.batch * weight_count(self.sizes)

    def targets(self, y: Array, classes: Array, xp: Any) -> Array:
        """What the outputs are compared with. `classes` is 0, 1, …, one number an output."""
        return xp.astype(y == classes, y.dtype) if self.output == "softmax" else y

    def gradient(
        self, w: Array, batch: Examples, classes: Array, masks: Sequence[Array], xp: Any
    ) -> tuple[Array, list[Array]]:
        layers, Y = unflatten(w, self.sizes, xp), self.targets(batch.y, classes, xp)
        weight, loss = batch.weight * (1 / self.batch), LOSSES[self.output]
        return backpropagate(layers, batch.X, Y, weight, self.activation, loss, xp, masks)


@dataclass
class Steps:
    design: Design

    def __call__(
        self, state: State, examples: Examples, order: Array, schedule: Array, seed: int
    ) -> tuple[State, float]:
        """Go through the rows that `order` lists; return the sum of the batches' costs too.

        `schedule` has a row for each batch: its `Constants`, l2, decay, and share in the average.
        """
        design, xp = self.design, namespace(examples.y)
        arrays, count = (*state, design.classes, design.is_W, order), len(order)
        w, m, v, average, classes, is_W, order = map(examples.beside, arrays)
        rng, cost = np.random.default_rng(seed) if design.dropout else None, 0.0

        for step, (*numbers, l2, decay, share) in enumerate(schedule.tolist()):
            check_interrupt()
            first, h = step * design.batch, Constants(*numbers)
            rows = order[first : min(first + design.batch, count)]
            batch = examples if rows.shape[0] == len(examples) else examples[rows]
            masks = [examples.beside(mask) for mask in self._masks(len(batch), rng)] if rng else []
            J, parts = design.gradient(w, batch, classes, masks, xp)
            g = xp.concat(parts, axis=None)
            w, g = shrink(w, g, h.alpha, l2 * is_W, decay * is_W)  # biases go free
            w, m, v = design.rule(w, g, m, v, h, xp)
            average, cost = blend(average, w, share), cost + J
        return State(w, m, v, average), float(cost)

    def _masks(self, rows: int, rng: np.random.Generator) -> list[Array]:
        keep = np.float32(1 - self.design.dropout)
        hidden = self.design.sizes[1:-1]
        return [(rng.random((rows, units), np.float32) < keep) / keep for units in hidden]


def steps_for(design: Design, count: int, epochs: int) -> Steps:
    """The way to take steps that suits so many `epochs` over `count` rows."""
    seconds = epochs * count / design.batch * (40e-6 * len(design.sizes) + design.work / 50e9)
    if seconds < WORTH_COMPILING * (5 if count < FEW_ROWS else 1):
        return Steps(design)
    from thalweg.models.neural.compiled import CompiledSteps

    return CompiledSteps(design)
