"""The same steps as in `steps`, taken by one compiled loop on one thread or several.

Backpropagation is not written again: a `Tape` records the array code, and the loop replays it. A
batch is cut, by its size alone, into *shards*. Each step has two phases, which a `team` of threads
shares: every shard's gradient; then the update of every slice of the parameters by their sum.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from thalweg.kernels import team
from thalweg.kernels.compiler import inner_kernel, kernel
from thalweg.kernels.operations import PANEL
from thalweg.kernels.tape import Tape, replay, zeros
from thalweg.models.neural.examples import Examples
from thalweg.models.neural.steps import State, Steps
from thalweg.optimize import updates
from thalweg.optimize.updates import Constants
from thalweg.rows import Array
from thalweg.rows.threads import check_interrupt, side_by_side, thread_count

SHARD_ROWS, SHARD_WORK, MOST_SHARDS = 96, 500_000, 8  # a smaller shard is not worth handing over
SHORTEST_SHARED, LONGEST_RUN = 5e7, 1e10  # operations; Python sees an interrupt between runs
TINY = np.float32(1e-30)

RULES = (updates.adam, updates.nesterov, updates.momentum)
_adam, _nesterov, _momentum = map(inner_kernel, RULES)
_shrink, _blend = inner_kernel(updates.shrink), inner_kernel(updates.blend)


@dataclass
class CompiledSteps(Steps):
    def __post_init__(self) -> None:
        count = min(self.batch // SHARD_ROWS, self.work // SHARD_WORK, MOST_SHARDS)
        shards = 2 ** max(count.bit_length() - 1, 0)
        self.edges = np.arange(shards + 1) * self.batch // shards  # of the shards, within a batch
        self.size = self.network.parameter_count
        width = (self.size // 16 + 1) * 16  # whole cache lines, with room for a shard's cost
        self.state, self.gradients = zeros(len(State._fields), width), zeros(shards, width)
        self.rooms = zeros(shards, PANEL[0] * PANEL[1])
        self.examples: Examples | None = None  # those that the tapes read

    def __reduce__(self) -> tuple[Any, ...]:
        """Tapes hold addresses in this process, so another must record its own."""
        return CompiledSteps, (self.network, self.rule, self.batch, self.dropout)

    def _record(self, examples: Examples, shard: int, rows: int) -> Tape:
        """The program that writes a shard's gradient, and then its cost, to `gradients`."""
        tape, hidden = Tape(rows), self.network.sizes[1:-1] if self.dropout else ()
        masks = [tape.mask(units, 1 - self.dropout) for units in hidden]
        w, classes = tape.given(self.state[0]), tape.given(self.network.classes)
        J, gradient = self.gradient(w, examples.each(tape.take, tape), classes, masks, tape)
        tape.store([gradient, J], self.gradients[shard])
        return tape

    def __call__(
        self, state: State, examples: Examples, order: Array, schedule: Array, seed: int
    ) -> tuple[State, float]:
        if examples is not self.examples:
            shards = enumerate(np.diff(self.edges).tolist())
            self.tapes = [self._record(examples, shard, rows) for shard, rows in shards]
            self.examples, self.programs = examples, np.array([t.program for t in self.tapes])
        for ours, array in zip(self.state, state, strict=True):
            ours[: self.size] = array
        order = np.ascontiguousarray(order, np.int64)
        batches = self._batches(order, len(schedule), seed)
        costs, length = np.empty(len(schedule)), int(LONGEST_RUN // self.work) + 1
        for first in range(0, len(schedule), length):
            check_interrupt()
            run = slice(first, first + length)
            self._run(batches[run], schedule[run], costs[run])
        return State(*(array[: self.size].copy() for array in self.state)), float(costs.sum())

    def _batches(self, order: Array, steps: int, seed: int) -> Array:
        """The `batch` of `kernels.operations`, for each shard of each step."""
        edges = np.minimum(np.arange(steps)[:, None] * self.batch + self.edges, len(order))
        batches = np.empty((steps, len(self.tapes), 4), np.int64)
        batches[..., 0], batches[..., 1] = order.ctypes.data + 8 * edges[:, :-1], np.diff(edges)
        batches[..., 2] = np.random.default_rng(seed).integers(2**32, size=batches.shape[:2])
        batches[..., 3] = [room.ctypes.data for room in self.rooms]
        return batches

    def _run(self, batches: Array, schedule: Array, costs: Array) -> None:
        shards, rule, weights = len(self.tapes), RULES.index(self.rule), self.network.weight_count
        shared = shards > 1 and len(schedule) * self.work > SHORTEST_SHARED
        members, board = min(thread_count(), shards) if shared else 1, team.new_board(shards)
        arrays = self.programs, batches, self.state, self.gradients, weights, self.size

        def work(member: int) -> None:
            _work(board, member * shards // members, *arrays, schedule, rule, costs)

        side_by_side(work, range(members))


@inner_kernel
def _flush(x: Any) -> Any:
    """An idle unit's numbers fade into the subnormal range, where arithmetic is slow."""
    return np.float32(0) if abs(x) < TINY else x


@inner_kernel
def _update(
    state: Any, gradients: Any, start: int, stop: int, weights: int, step: Any, rule: int
) -> None:
    """Move the parameters from `start` to `stop`, in one pass over each array."""
    w, m, v = state[0, start:stop], state[1, start:stop], state[2, start:stop]
    average, g = state[3, start:stop], gradients[0, start:stop]
    for shard in range(1, len(gradients)):
        more = gradients[shard, start:stop]
        for i in range(len(g)):
            g[i] += more[i]
    h = Constants(step[0], step[1], step[2], step[3], step[4], step[5], step[6], step[7])
    l2, decay, share = step[8], step[9], step[10]
    for i in range(len(g)):
        is_W = np.float32(i < weights - start)
        wi, gi = _shrink(w[i], g[i], h.alpha, l2 * is_W, decay * is_W)
        if rule == 0:
            wi, mi, vi = _adam(wi, gi, m[i], v[i], h, np)
        elif rule == 1:
            wi, mi, vi = _nesterov(wi, gi, m[i], v[i], h, np)
        else:
            wi, mi, vi = _momentum(wi, gi, m[i], v[i], h, np)
        w[i], m[i], v[i] = _flush(wi), _flush(mi), _flush(vi)
    for i in range(len(g) if share else 0):
        average[i] = _flush(_blend(average[i], w[i], share))


@kernel
def _work(
    board: Any, member: int, programs: Any, batches: Any, state: Any, gradients: Any, weights: int,
    size: int, schedule: Any, rule: int, costs: Any,
) -> None:  # fmt: skip
    """One thread's part in a run of steps. It tries the task numbered `member` first."""
    shards = len(programs)
    while True:
        phase, task = team.claim(board, member, 2 * len(schedule))
        if phase < 0:
            return
        step = phase // 2
        if phase % 2 == 0:
            replay(programs[task], batches[step, task])
        else:
            start, stop = task * size // shards & -16, (task + 1) * size // shards & -16
            if task == shards - 1:  # the others end on a cache line; this one also adds the costs
                stop, costs[step] = size, 0
                for shard in range(shards):
                    costs[step] += gradients[shard, size]
            _update(state, gradients, start, stop, weights, schedule[step], rule)
        team.finish(board)
