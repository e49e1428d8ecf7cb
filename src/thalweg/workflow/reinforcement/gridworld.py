"""A policy on states that are the cells of a grid, numbered from 0 along its rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from thalweg.errors import InputError
from thalweg.models.reinforcement.qlearning import QLearning
from thalweg.rows import Array

ARROWS = "↑↗→↘↓↙←↖"
# In rows and columns. Opposites lie four apart.
STEPS = ((-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1))
STAYS, UNVISITED = "○", "·"
MOST_CELLS = 10_000


@dataclass(frozen=True)
class Gridworld:
    arrows: Array  # (rows, columns), of single characters
    values: Array  # NaN where no action was ever taken

    @classmethod
    def of(cls, learner: QLearning, shape: tuple[int, int]) -> Self:
        cells, size = learner.states_, shape[0] * shape[1]
        if cells.ndim > 1 or cells.dtype.kind != "i" or cells[0] < 0 or cells[-1] >= size:
            raise InputError(f"To draw this grid, states must be numbered from 0 to {size - 1}.")
        visited = learner.visits_.any(axis=1)
        best = learner.actions_.searchsorted(learner.policy_)
        arrows, values = np.full(size, UNVISITED), np.full(size, np.nan)
        arrows[cells[visited]] = _arrows(learner, shape[1])[best[visited]]
        values[cells[visited]] = learner.values_[visited]
        return cls(arrows.reshape(shape), values.reshape(shape))


def shape_of(env: Any) -> tuple[int, int] | None:
    """The rows and columns of an environment that states them, as Gymnasium's own grids do."""
    inner = env.unwrapped
    shape: Any = (inner.nrow, inner.ncol) if hasattr(inner, "ncol") else getattr(inner, "shape", ())
    cells = getattr(env.observation_space, "n", 0)
    if np.shape(shape) == (2,) and shape[0] * shape[1] == cells <= MOST_CELLS:
        return int(shape[0]), int(shape[1])
    return None


def _arrows(learner: QLearning, width: int) -> Array:
    """Each action's direction, as experience shows it: on ice it may slip aside, but not back."""
    moves = learner.experience_
    going = moves.following >= 0
    state, action = np.divmod(moves.pair[going], moves.shape[1])
    start, end = (np.divmod(learner.states_[s], width) for s in (state, moves.following[going]))
    change = np.subtract(end, start).T
    counts = (moves.count[going] * (change == step).all(axis=1) for step in STEPS)
    times = np.stack([np.bincount(action, each, moves.shape[1]) for each in counts])
    back = np.roll(times, 4, axis=0)
    direction = ((times - back) / (times + back + 1)).argmax(axis=0)
    return np.where(times.any(axis=0), np.array(list(ARROWS))[direction], STAYS)
