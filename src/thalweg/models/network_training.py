"""Epoch after epoch: the rate schedule, recovery from divergence, and when to stop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from thalweg import phrases
from thalweg.errors import InputError
from thalweg.models.network import weight_count
from thalweg.models.network_inputs import Examples
from thalweg.models.network_source import Source, assess
from thalweg.models.network_steps import Design, State, Steps
from thalweg.optimize.updates import constants
from thalweg.rows import Array

WARM_UP = 0.05  # the share of a cosine schedule in which the rate climbs
AVERAGE_EVERY = 4  # steps
BLOW_UP = 10  # an epoch has diverged if it multiplies the loss by this
MOST_RETREATS = 20  # each divides the rate by 4


@dataclass
class Schedule:
    """The learning rate and the other constants of each step."""

    kind: str
    rate: float
    steps: int  # of a whole fit
    power: float
    betas: tuple[float, float]
    epsilon: float
    averaging: float
    l2: float  # the cost includes l2·ΣW² / 2
    decay: float

    def __call__(self, taken: int, count: int) -> Array:
        t = np.arange(taken + 1.0, taken + count + 1)
        rate: Any = self.rate
        if self.kind == "invscaling":
            rate = rate / t**self.power
        if self.kind == "cosine":
            done = np.minimum((t - 0.5) / self.steps, 1)
            rate = rate * np.minimum(done / WARM_UP, 1) * (1 + np.cos(np.pi * done)) / 2
        # The average reaches back a tenth of the way at most, so that it forgets the start.
        kept = np.minimum(self.averaging, 1 - 10 / (t + 9))
        # Neighbouring steps are much alike, so only the last of each few joins it, for them all.
        share, firsts = np.zeros(count), np.arange(0, count, AVERAGE_EVERY)
        share[np.append(firsts[1:], count) - 1] = 1 - np.multiply.reduceat(kept, firsts)
        table = np.empty((count, 11), np.float32)
        columns = (*constants(rate, t, *self.betas, self.epsilon), self.l2, self.decay, share)  # type: ignore[arg-type]
        for j, column in enumerate(columns):
            table[:, j] = column
        return table


@dataclass
class Training:
    design: Design
    steps: Steps
    schedule: Schedule
    source: Source
    state: State
    taken: int  # steps so far
    rng: np.random.Generator
    shuffle: bool
    next_l2: Callable[[float], float]  # given the last epoch's loss
    retreats: int = field(default=0, init=False)

    def epoch(self) -> tuple[float, float]:
        """Visit every row; return the mean loss and the penalty. If they blow up, retry more slowly."""
        design, weights = self.design, weight_count(self.design.sizes)
        # Scaled targets and log losses start near 1. Dropout adds noise of its own.
        allowance = BLOW_UP / (1 - design.dropout) ** (len(design.sizes) - 2)
        while True:
            with np.errstate(all="ignore"):
                state, taken, loss = self._attempt()
                W, b = state.w[:weights], state.w[weights:]
                penalty = self.schedule.l2 * float(W @ W) / 2
                sound = math.isfinite(loss + penalty + float(b @ b))
                if sound and loss > allowance:
                    sound = loss < allowance * assess(design, self.state.w, self.source)[0]
            if sound:
                self.state, self.taken, self.schedule.l2 = state, taken, self.next_l2(loss)
                return loss, penalty
            if self.retreats == MOST_RETREATS:
                raise InputError(
                    "Training diverged even at a learning rate of "
                    f"{phrases.number(self.schedule.rate)}: the loss overflows. Leave scale=True, "
                    "and lower learning_rate_init, alpha or weight_decay."
                )
            self.retreats += 1
            self.schedule.rate /= 4

    def _attempt(self) -> tuple[State, int, float]:
        steps, schedule, batch = self.steps, self.schedule, self.design.batch
        seed = int(self.rng.integers(2**62))

        def step(carried: Any, examples: Examples, order: Array) -> tuple[State, int, float]:
            state, taken, cost = carried
            table = schedule(taken, math.ceil(len(order) / batch))
            state, more = steps(state, examples, order, table, seed + taken)
            return state, taken + len(table), cost + more

        shuffle = self.rng if self.shuffle else None
        state, taken, cost = self.source.scan(step, (self.state, self.taken, 0.0), batch, shuffle)
        return state, taken, cost * batch / self.source.count


@dataclass
class Plateau:
    """Tells when a loss has failed to fall by `tol` for more than `patience` epochs in a row."""

    tol: float
    patience: float
    best: float = math.inf
    idle: int = 0

    def reached(self, loss: float) -> bool:
        self.idle = self.idle + 1 if loss > self.best - self.tol else 0
        self.best = min(self.best, loss)
        return self.idle > self.patience
