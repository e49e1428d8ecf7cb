"""Epoch after epoch: a pass of steps over the rows, taken again more slowly if it diverges."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from thalweg import phrases
from thalweg.errors import InputError
from thalweg.models.neural.examples import Examples, Source, assess
from thalweg.models.neural.schedule import Schedule
from thalweg.models.neural.steps import State, Steps
from thalweg.rows import Array

BLOW_UP = 10  # an epoch has diverged if it multiplies the starting loss by this
MOST_RETREATS = 20  # each divides the rate by 4


@dataclass
class Training:
    steps: Steps
    schedule: Schedule
    source: Source
    state: State
    rng: np.random.Generator
    shuffle: bool
    next_l2: Callable[[float], float]  # given the last epoch's loss
    taken: int = 0  # steps so far

    def __post_init__(self) -> None:
        self.network, self.retreats, self.start = self.steps.network, 0, self.state.w
        self.trusted = self.state  # the last state that a whole sound epoch has followed

    def epoch(self) -> tuple[float, float]:
        """Visit every row. Returns the mean loss of the batches, and the penalty at the end."""
        with np.errstate(all="ignore"):
            state, taken, loss = self._attempt()
            while self._blew_up(state.w, loss):
                self._retreat()
                state, taken, loss = self._attempt()
        W = state.w[: self.network.weight_count]
        penalty, self.schedule.l2 = self.schedule.l2 * float(W @ W) / 2, self.next_l2(loss)
        self.trusted, self.state, self.taken = self.state, state, taken
        return loss, penalty

    def _blew_up(self, w: Array, loss: float) -> bool:
        size, before = float(w @ w), self.state.w
        if not math.isfinite(loss + size):
            return True
        # An epoch's loss does not show what its last step did, but a wild step shows in w.
        if size > 4 * float(before @ before):
            loss = max(assess(self.network, w, self.source)[0], loss)
        # Scaled targets and log losses start near 1. Dropout adds noise of its own.
        allowed = BLOW_UP / (1 - self.steps.dropout) ** (len(self.network.sizes) - 2)
        return not (loss < allowed or loss < allowed * self._starting_loss)

    @cached_property
    def _starting_loss(self) -> float:
        return assess(self.network, self.start, self.source)[0]

    def _retreat(self) -> None:
        """Go back to the trusted state, with a lower rate and no momentum."""
        if self.retreats == MOST_RETREATS:
            raise InputError(
                f"Training diverged even at a learning rate of {phrases.number(self.schedule.rate)}"
                ". Leave scale=True, and lower learning_rate_init, alpha or weight_decay."
            )
        self.retreats += 1
        self.schedule.rate /= 4
        self.state = self.trusted._replace(m=0 * self.trusted.m)

    def _attempt(self) -> tuple[State, int, float]:
        """The state and the count of steps after one more epoch, and its mean loss."""
        steps, schedule, batch = self.steps, self.schedule, self.steps.batch
        seed = int(self.rng.integers(2**62)) if steps.dropout else 0

        def step(carried: Any, examples: Examples, order: Array) -> tuple[State, int, float]:
            state, taken, cost = carried
            table = schedule(taken, math.ceil(len(order) / batch))
            state, more = steps(state, examples, order, table, seed + taken)
            return state, taken + len(table), cost + more

        shuffle = self.rng if self.shuffle and self.source.count > batch else None
        state, taken, cost = self.source.scan(step, (self.state, self.taken, 0.0), batch, shuffle)
        return state, taken, cost * batch / self.source.count
