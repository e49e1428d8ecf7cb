"""A Gymnasium environment whose states and actions are numbered from 0."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.rows import Array

MOST_PAIRS = 20_000_000  # of a state and an action


def make(name: str, **options: Any) -> Any:
    """The environment of this name."""
    try:
        import gymnasium
    except ImportError as error:
        raise InputError(f"{name} needs Gymnasium: pip install gymnasium") from error
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of versions; a withdrawn one is an error as well
            return gymnasium.make(name, **options)
    except (gymnasium.error.Error, ImportError, TypeError, KeyError) as error:
        raise InputError(f"Cannot make the environment {name}: {error}") from error


class Space:
    """Numbers the values of a Discrete space, or of a Tuple or MultiDiscrete of several."""

    def __init__(self, space: Any, what: str) -> None:
        from gymnasium import spaces

        self.space, self.single = space, isinstance(space, spaces.Discrete)
        parts = [space] if self.single else space
        if isinstance(space, spaces.MultiDiscrete) and space.nvec.ndim == 1:
            parts = [space[j] for j in range(len(space))]
        if not isinstance(parts, list | spaces.Tuple) or not all(
            isinstance(part, spaces.Discrete) for part in parts
        ):
            raise InputError(
                f"Q-learning keeps a table, so it needs discrete {what}, but these are a "
                f"{type(space).__name__}. FrozenLake-v1, CliffWalking-v1 and Taxi have them."
            )
        self.sizes = [int(part.n) for part in parts]
        self.starts = [int(part.start) for part in parts]
        self.size = math.prod(self.sizes)

    def index(self, value: Any) -> int:
        index, parts = 0, (value,) if self.single else value
        for part, size, start in zip(parts, self.sizes, self.starts, strict=True):
            if not start <= part < start + size:
                raise InputError(f"{value} is not in the environment's {self.space}.")
            index = index * size + int(part) - start
        return index

    def values(self) -> Array:
        """All of them in order: (size,), or (size, parts)."""
        grid = np.indices(self.sizes).reshape(len(self.sizes), -1).T + self.starts
        return grid[:, 0] if self.single else grid


class Environment:
    def __init__(self, env: Any, seed: int) -> None:
        self.env = env
        self.states = Space(env.observation_space, "states")
        self.actions = Space(env.action_space, "actions")
        self.shape = check_shape(self.states.size, self.actions.size)
        moves = self.actions.values()
        self.moves = moves.tolist() if self.actions.single else list(moves)
        self.time_limit = getattr(env.spec, "max_episode_steps", None)
        env.reset(seed=seed)

    def reset(self) -> int:
        return self.states.index(self.env.reset()[0])

    def step(self, action: int) -> tuple[int, float, bool, bool]:
        """The next state, the reward, whether the task has ended, and whether time is up."""
        state, reward, terminated, truncated, _ = self.env.step(self.moves[action])
        if not math.isfinite(reward):
            raise InputError(f"The environment gave a reward of {reward}.")
        return self.states.index(state), float(reward), terminated, truncated


@contextmanager
def opened(env: Any, seed: int) -> Iterator[Environment]:
    """The caller's environment, which stays open, or a new one by name."""
    if isinstance(env, str):
        with make(env) as made:
            yield Environment(made, seed)
    else:
        yield Environment(env, seed)


def check_shape(states: int, actions: int) -> tuple[int, int]:
    if states * actions > MOST_PAIRS:
        raise InputError(
            f"{states:,} states by {actions:,} actions are too many for a table; the limit is "
            f"{MOST_PAIRS:,} pairs. Group them into fewer."
        )
    return states, actions
