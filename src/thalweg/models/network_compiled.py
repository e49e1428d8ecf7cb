"""The steps of `network_steps`, recorded once and then replayed by one thread or by several.

A batch is cut, by its size alone, into shards. Each step has two phases: every shard's gradient,
then the update of every slice of the parameters with the sum of those gradients.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from thalweg.kernels import team
from thalweg.kernels.compiler import kernel
from thalweg.kernels.replay import PANEL, replay
from thalweg.kernels.tape import Tape, aligned
from thalweg.models.network import weight_count
from thalweg.models.network_inputs import Examples
from thalweg.models.network_steps import Design, State, Steps
from thalweg.optimize import updates
from thalweg.optimize.updates import Constants
from thalweg.rows import Array
from thalweg.rows.arrays import on_host
from thalweg.rows.threads import check_interrupt, side_by_side, thread_count

SHARD_ROWS, SHARD_WORK, MOST_SHARDS = 96, 500_000, 8  # a smaller shard is not worth handing over
SHORTEST_SHARED, LONGEST_RUN = 5e7, 1e10  # operations; Python sees an interrupt between runs
TINY = np.float32(1e-30)

RULES = (updates.adam, updates.nesterov, updates.momentum)
_adam, _nesterov, _momentum = map(kernel, RULES)
_shrink, _blend = kernel(updates.shrink), kernel(updates.blend)


class CompiledSteps(Steps):
    def __init__(self, design: Design) -> None:
        super().__init__(design)
        count = min(design.batch // SHARD_ROWS, design.work // SHARD_WORK, MOST_SHARDS)
        shards = 2 ** max(count.bit_length() - 1, 0)
        self.edges = np.arange(shards + 1) * design.batch // shards
        self.weights = weight_count(design.sizes)
        self.size = self.weights + sum(design.sizes[1:])
        width = (self.size // 16 + 1) * 16  # whole cache lines, with room for a shard's cost
        self.state, self.gradients = aligned(4, width), aligned(shards, width)
        self.rooms = aligned(shards, PANEL[0] * PANEL[1])
        self.examples: Examples | None = None

    def _record(self, examples: Examples, shard: int, rows: int) -> Tape:
        design, tape = self.design, Tape(rows)
        hidden = design.sizes[1:-1] if design.dropout else ()
        masks = [tape.mask(units, 1 - design.dropout) for units in hidden]
        classes = tape.given(np.arange(design.sizes[-1], dtype=np.float32))
        batch = examples.each(tape.take, tape)
        J, gradient = design.gradient(tape.given(self.state[0]), batch, classes, masks, tape)
        tape.store([gradient, J], self.gradients[shard])
        return tape

    def __call__(
        self, state: State, examples: Examples, order: Array, schedule: Array, seed: int
    ) -> tuple[State, float]:
        if not on_host(examples.y):
            return super().__call__(state, examples, order, schedule, seed)
        design = self.design
        if examples is not self.examples:
            shards = enumerate(pairwise(self.edges.tolist()))
            self.tapes = [self._record(examples, shard, b - a) for shard, (a, b) in shards]
            self.examples, self.programs = examples, np.array([t.program for t in self.tapes])
        for ours, array in zip(self.state, state, strict=True):
            ours[: self.size] = array
        keys = np.random.default_rng(seed).integers(2**32, size=(len(schedule), len(self.tapes)))
        costs, length = np.empty(len(schedule)), int(LONGEST_RUN // design.work) + 1
        for first in range(0, len(schedule), length):
            run = slice(first, first + length)
            self._run(order[first * design.batch :], schedule[run], keys[run], costs[run])
        return State(*(array[: self.size].copy() for array in self.state)), float(costs.sum())

    def _run(self, order: Array, schedule: Array, keys: Array, costs: Array) -> None:
        design, board = self.design, team.new_board(len(self.tapes))
        shared = len(self.tapes) > 1 and len(schedule) * design.work > SHORTEST_SHARED
        members = min(thread_count(), len(self.tapes)) if shared else 1
        batches = order, self.edges, keys, self.programs, self.rooms
        arrays = self.state, self.gradients, self.weights, self.size

        def work(member: int) -> None:
            home = member * len(self.tapes) // members
            _work(board, home, *batches, *arrays, schedule, RULES.index(design.rule), costs)

        check_interrupt()
        side_by_side(work, range(members))


@kernel
def _flush(x: Any) -> Any:
    """An idle unit's numbers fade into the subnormal range, where arithmetic is slow."""
    return np.float32(0) if abs(x) < TINY else x


@kernel
def _update(
    state: Any, gradients: Any, start: int, stop: int, step: Any, rule: int, is_W: Any
) -> None:
    """Move the parameters from `start` to `stop`, in one pass over each array."""
    w, m, v = state[0, start:stop], state[1, start:stop], state[2, start:stop]
    average, g = state[3, start:stop], gradients[0, start:stop]
    for shard in range(1, len(gradients)):
        more = gradients[shard, start:stop]
        for i in range(len(g)):
            g[i] += more[i]
    h = Constants(step[0], step[1], step[2], step[3], step[4], step[5], step[6], step[7])
    l2, decay, share = is_W * step[8], is_W * step[9], step[10]
    for i in range(len(g)):
        wi, gi = _shrink(w[i], g[i], h.alpha, l2, decay)
        if rule == 0:
            wi, mi, vi = _adam(wi, gi, m[i], v[i], h, np)
        elif rule == 1:
            wi, mi, vi = _nesterov(wi, gi, m[i], v[i], h, np)
        else:
            wi, mi, vi = _momentum(wi, gi, m[i], v[i], h, np)
        w[i], m[i], v[i] = _flush(wi), _flush(mi), _flush(vi)
        average[i] = _flush(_blend(average[i], wi, share))


@kernel
def _work(
    board: Any,
    member: int,
    order: Any,
    edges: Any,
    keys: Any,
    programs: Any,
    rooms: Any,
    state: Any,
    gradients: Any,
    weights: int,
    size: int,
    schedule: Any,
    rule: int,
    costs: Any,
) -> None:
    """One thread's part in a run of steps."""
    shards = len(programs)
    while True:
        phase, task = team.claim(board, member, 2 * len(schedule))
        if phase < 0:
            return
        step = phase // 2
        if phase % 2 == 0:
            rows = order[step * edges[-1] + edges[task] : step * edges[-1] + edges[task + 1]]
            replay(programs[task], rows, keys[step, task], np.int64(rooms[task].ctypes.data))
        else:
            start, stop = task * weights // shards & -16, (task + 1) * weights // shards & -16
            if task == shards - 1:
                stop, costs[step] = weights, 0
                _update(state, gradients, weights, size, schedule[step], rule, np.float32(0))
                for shard in range(shards):
                    costs[step] += gradients[shard, size]
            _update(state, gradients, start, stop, schedule[step], rule, np.float32(1))
        team.finish(board)
