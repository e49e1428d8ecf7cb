"""Epoch after epoch: the rate schedule, recovery from divergence, and plateaus."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from thalweg import phrases
from thalweg.errors import InputError
from thalweg.models.neural.inputs import Examples
from thalweg.models.neural.network import weight_count
from thalweg.models.neural.source import Source, assess
from thalweg.models.neural.steps import Design, State, Steps
from thalweg.optimize.updates import constants
from thalweg.rows import Array

WARM_UP = 0.05  # the share of a cosine schedule in which the rate climbs
BLOW_UP = 10  # an epoch has diverged if it multiplies the starting loss by this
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
    # The rows from step `first` on, for a rate of 1. Small fits would spend much time making each.
    first: int = field(default=0, init=False)
    ahead: Array = field(default=(), init=False)

    def __call__(self, taken: int, count: int) -> Array:
        """A row for each of the next `count` steps, as `Steps` takes them."""
        if not self.first <= taken <= self.first + len(self.ahead) - count:
            t = np.arange(max(count, min(self.steps, 256))) + (taken + 1.0)
            self.first, self.ahead = taken, self._rows(t)
        table = self.ahead[taken - self.first :][:count].copy()
        table[:, 0] *= self.rate
        table[:, -3:-1] = self.l2, self.decay
        return table

    def _rows(self, t: Array) -> Array:
        rate = t ** -(self.power if self.kind == "invscaling" else 0)
        if self.kind == "cosine":
            done = (t - 0.5) / self.steps
            rate = np.minimum(done / WARM_UP, 1) * (1 + np.cos(np.pi * done)) / 2
        # The average reaches back a tenth of the way at most, so that it forgets the start.
        kept = np.minimum(self.averaging, 1 - 10 / (t + 9))
        # Once it is a long one, every fourth step can stand for its neighbours.
        share = np.where(kept > 0.97, (t % 4 == 0) * (1 - kept**4), 1 - kept)
        h = constants(rate, t, *self.betas, self.epsilon)
        return np.stack(np.broadcast_arrays(*h, 0, 0, share), axis=1, dtype=np.float32)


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

    def __post_init__(self) -> None:
        self.retreats, self.start = 0, self.state.w
        self.trusted = self.state  # the last state that a whole sound epoch has followed

    def epoch(self) -> tuple[float, float]:
        """Visit every row; return the mean loss and the penalty. Retry slower if they blow up."""
        with np.errstate(all="ignore"):
            state, taken, loss = self._attempt()
            while self._blew_up(state.w, loss):
                self._retreat()
                state, taken, loss = self._attempt()
        W = state.w[: weight_count(self.design.sizes)]
        penalty, self.schedule.l2 = self.schedule.l2 * float(W @ W) / 2, self.next_l2(loss)
        self.trusted, self.state, self.taken = self.state, state, taken
        return loss, penalty

    def _blew_up(self, w: Array, loss: float) -> bool:
        design, size, before = self.design, float(w @ w), self.state.w
        if not math.isfinite(loss + size):
            return True
        # An epoch's loss does not show what its last step did, but a wild step shows in w.
        if size > 4 * float(before @ before):
            loss = max(assess(design, w, self.source)[0], loss)
        # Scaled targets and log losses start near 1. Dropout adds noise of its own.
        allowed = BLOW_UP / (1 - design.dropout) ** (len(design.sizes) - 2)
        return not (loss < allowed or loss < allowed * self._starting_loss)

    @cached_property
    def _starting_loss(self) -> float:
        return assess(self.design, self.start, self.source)[0]

    def _retreat(self) -> None:
        if self.retreats == MOST_RETREATS:
            raise InputError(
                f"Training diverged even at a learning rate of {phrases.number(self.schedule.rate)}"
                ". Leave scale=True, and lower learning_rate_init, alpha or weight_decay."
            )
        self.retreats += 1
        self.schedule.rate /= 4
        self.state = self.trusted._replace(m=0 * self.trusted.m)

    def _attempt(self) -> tuple[State, int, float]:
        steps, schedule, batch = self.steps, self.schedule, self.design.batch
        seed = int(self.rng.integers(2**62)) if self.design.dropout else 0

        def step(carried: Any, examples: Examples, order: Array) -> tuple[State, int, float]:
            state, taken, cost = carried
            table = schedule(taken, math.ceil(len(order) / batch))
            state, more = steps(state, examples, order, table, seed + taken)
            return state, taken + len(table), cost + more

        shuffle = self.rng if self.shuffle and self.source.count > batch else None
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
