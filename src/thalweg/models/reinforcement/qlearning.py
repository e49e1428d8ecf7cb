"""Q-learning: what each action is worth in each state, learned by trying."""

import math
import random
from collections import defaultdict
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from thalweg import progress
from thalweg.errors import InputError
from thalweg.models.base import estimator, fitting
from thalweg.models.parameters import check_flags, check_number, generator
from thalweg.models.protocol import Parameters, not_fitted
from thalweg.models.reinforcement.environment import Environment, opened
from thalweg.models.reinforcement.logbook import Logbook, spelt_tuples
from thalweg.optimize.bellman import END, Experience, best_actions, replay
from thalweg.rows import Array

LONGEST_EPISODE = 1000  # steps, in an environment with no time limit of its own
CURIOSITY = 5  # tries of each action in a state, by which the default ε has halved
REPLAY_GROWTH = 1.1  # experience is replayed whenever it has grown by this factor


@estimator
class QLearning(Parameters):
    """After each step, Q(s, a) += α·(r + γ·max Q(s′, ·) − Q(s, a)); at an end, max Q is 0.

    A time limit is not an end of the task: there, the future still counts.

    epsilon: the chance of a random action. By default it falls as a state becomes familiar.
    learning_rate: α. By default it falls as an action is taken more often in a state.
    replay: now and then, and last of all, repeat the update over all experience until it settles.
        A log is always learned in this way.
    max_steps: where an episode is cut off; by default the environment's own limit, or else 1,000.

    `q_` and `visits_` are (states, actions), in the order of `states_` and `actions_`.
    """

    _: KW_ONLY
    gamma: float = 0.99
    episodes: int = 5000
    epsilon: float | None = None
    learning_rate: float | None = None
    replay: bool = True
    max_steps: int | None = None
    random_state: Any = None

    @fitting
    def fit(self, X: Any, y: None = None) -> Self:
        """Learn from a Gymnasium environment, the name of one, or a log of steps.

        A log has the columns state, action, reward, next_state and done; or, in place of done,
        terminated and truncated.
        """
        self._check()
        if isinstance(X, str) or (hasattr(X, "step") and hasattr(X, "action_space")):
            seed = int(generator(self.random_state).integers(2**31))
            with opened(X, seed) as env:
                Q = self._explore(env, random.Random(seed))
            self.states_, self.actions_ = env.states.values(), env.actions.values()
        else:
            log = X if isinstance(X, Logbook) else Logbook.read(X)
            self.states_, self.actions_, Q = log.states, log.actions, None
            self.experience_, self.episode_rewards_ = log.experience, log.episode_rewards
        if self.replay or Q is None:
            # With γ = 1, a loop without reward would keep whatever value it started from.
            start = np.zeros(self.experience_.shape) if Q is None or self.gamma == 1 else Q
            solution = replay(self.experience_, self.gamma, start)
            solution.warn_if_short(self)
            Q = solution.x
        self.q_: Array = Q
        self.visits_ = self.experience_.visits
        best = best_actions(Q, self.experience_, self.gamma)
        self.policy_, self.values_ = self.actions_[best], Q[np.arange(len(Q)), best]
        return self

    def _check(self) -> None:
        check_number("gamma", self.gamma, at_least=0, at_most=1)
        check_number("episodes", self.episodes, at_least=1, whole=True)
        check_flags(self, "replay")
        if self.epsilon is not None:
            check_number("epsilon", self.epsilon, at_least=0, at_most=1)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, above=0, at_most=1)
        if self.max_steps is not None:
            check_number("max_steps", self.max_steps, at_least=1, whole=True)

    def _explore(self, env: Environment, chance: random.Random) -> Array:
        """Play the episodes. The tables are lists, which single steps read faster than arrays."""
        actions, gamma = env.shape[1], self.gamma
        Q: dict[int, list[float]] = defaultdict(lambda: [0.0] * actions)
        visits: dict[int, list[int]] = defaultdict(lambda: [0] * actions)
        moves: dict[tuple[int, int], list[float]] = defaultdict(lambda: [0, 0.0])
        rewards, steps, next_replay = np.zeros(self.episodes), 0, 100.0
        with progress.task("Playing episodes", self.episodes) as advance:
            for episode in range(self.episodes):
                s, total = env.reset(), 0.0
                for _ in range(self._longest(env)):
                    a = self._choose(Q[s], visits[s], chance)
                    following, r, terminated, truncated = env.step(a)
                    visits[s][a] += 1
                    alpha = self.learning_rate or visits[s][a] ** -0.6
                    future = 0.0 if terminated else gamma * max(Q[following])
                    Q[s][a] += alpha * (r + future - Q[s][a])

                    move = moves[s * actions + a, END if terminated else following]
                    move[:] = move[0] + 1, move[1] + r
                    s, total, steps = following, total + r, steps + 1
                    if terminated or truncated:
                        break
                rewards[episode] = total
                advance()
                # With γ = 1, experience that has yet to find an end has no finite value.
                if self.replay and gamma < 1 and steps >= next_replay:
                    table = replay(_counted(moves, env.shape), gamma, _table(Q, env.shape), 1e-4).x
                    Q.update(zip(Q, table[list(Q)].tolist(), strict=True))
                    next_replay = REPLAY_GROWTH * steps
        self.experience_, self.episode_rewards_ = _counted(moves, env.shape), rewards
        return _table(Q, env.shape)

    def _longest(self, env: Environment) -> int:
        return self.max_steps or env.time_limit or LONGEST_EPISODE

    def _choose(self, q: list[float], visits: list[int], chance: random.Random) -> int:
        """An ε-greedy action. Ties are broken at random, or the first action would hog them."""
        epsilon = self.epsilon
        if epsilon is None:
            if 0 in visits:
                return chance.choice([a for a, tries in enumerate(visits) if not tries])
            epsilon = 1 / math.sqrt(1 + 3 * sum(visits) / (CURIOSITY * len(q)))
        if chance.random() < epsilon:
            return int(chance.random() * len(q))
        if q.count(best := max(q)) == 1:
            return q.index(best)
        return chance.choice([a for a, value in enumerate(q) if value == best])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "q_")

    def _require_fitted(self) -> None:
        if not hasattr(self, "q_"):
            raise not_fitted(self)

    def locate(self, states: Any) -> Array:
        """The index of each state in `states_`, or −1 if it is not there."""
        self._require_fitted()
        known = self.states_
        states = np.asarray(spelt_tuples(states) if known.dtype.kind == "U" else states)
        parts = known.shape[1] if known.ndim == 2 else 1
        if states.ndim > 2 or ((states.ndim == 2 or parts > 1) and states.shape[-1:] != (parts,)):
            raise InputError(f"The states' shape is {states.shape}, but it must be (n, {parts}).")
        states = np.array(states.tolist()).reshape(-1, parts)
        if (states.dtype.kind in "biuf") != (known.dtype.kind in "biuf"):
            return np.full(len(states), -1)
        if known.ndim == 2:  # a full grid, in order
            sizes = known[-1] - known[0] + 1
            at = (states - known[0]) @ (sizes[::-1].cumprod()[::-1] // sizes)
            index = np.nan_to_num(at).clip(0, len(known) - 1).astype(np.intp)
        else:
            index = np.searchsorted(known, states[:, 0]).clip(0, len(known) - 1)
        return np.where((known[index].reshape(states.shape) == states).all(axis=1), index, -1)

    def predict(self, X: Any) -> Array:
        """The best action in each state; in one where none was ever taken, the first action."""
        if (unknown := (index := self.locate(X)) < 0).any():
            raise InputError(f"The state at row {unknown.argmax()} is not one of states_.")
        return self.policy_[index]

    def score(self, X: Any, y: None = None, episodes: int = 200) -> float:
        """The mean total reward of an episode in an environment, always taking the best action."""
        self._require_fitted()
        check_number("episodes", episodes, at_least=1, whole=True)
        total = 0.0
        with opened(X, 1 + int(generator(self.random_state).integers(2**31))) as env:
            states = self.locate(env.states.values())
            if states.max() < 0 or self.actions_.dtype.kind != "i":
                raise InputError("This environment has other states or actions than the model.")
            actions = np.concatenate([self.policy_, self.actions_[:1]])  # −1 is a state never seen
            policy = list(map(env.actions.index, actions[states].tolist()))
            for _ in range(episodes):
                s = env.reset()
                for _ in range(self._longest(env)):
                    s, r, terminated, truncated = env.step(policy[s])
                    total += r
                    if terminated or truncated:
                        break
        return total / episodes


def _table(rows: dict[int, list[float]], shape: tuple[int, int]) -> Array:
    table = np.zeros(shape)
    table[list(rows)] = list(rows.values())
    return table


def _counted(moves: dict[tuple[int, int], list[float]], shape: tuple[int, int]) -> Experience:
    return Experience(shape, *np.array(list(moves)).T, *np.array(list(moves.values())).T)
