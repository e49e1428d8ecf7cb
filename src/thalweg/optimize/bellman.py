"""Where Q-learning ends up if it replays its experience for ever.

The update Q(s, a) += α·(r + γ·max Q(s′, ·) − Q(s, a)) comes to rest when Q(s, a) is the mean of
r + γ·max Q(s′, ·) over the times that a was taken in s. That is Bellman's equation on counts.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from thalweg.optimize.solution import Solution
from thalweg.rows import Array

END = -1  # the next state, when there is none
MOST_SWEEPS = 100_000
TIE = 1e-9  # of the largest value


@dataclass(frozen=True, eq=False)
class Experience:
    """Each distinct move from a pair (s, a), numbered s·actions + a, to a next state."""

    shape: tuple[int, int]  # states, actions
    pair: Array
    following: Array  # s′, or END
    count: Array
    reward: Array  # the sum over those times

    @classmethod
    def of(cls, shape: tuple[int, int], pair: Array, following: Array, reward: Array) -> Self:
        """From a row for each step."""
        moves, which = np.unique(pair * (shape[0] + 1) + following - END, return_inverse=True)
        pair, following = np.divmod(moves, shape[0] + 1)
        return cls(shape, pair, following + END, np.bincount(which), np.bincount(which, reward))

    @cached_property
    def visits(self) -> Array:
        """(states, actions): how often each was taken."""
        visits = np.bincount(self.pair, self.count, self.shape[0] * self.shape[1])
        return visits.astype(np.int64).reshape(self.shape)

    @property
    def dead_ends(self) -> Array:
        """The states that were entered with the episode still going, but never acted in."""
        return np.setdiff1d(self.following, np.append(self.pair // self.shape[1], END))


def best_actions(Q: Array, experience: Experience, gamma: float) -> Array:
    """The index of each state's best action, among those that were tried there.

    With γ = 1 it costs nothing to dawdle, yet to do so for ever would earn nothing. So of the
    actions that tie, the one with the fewest steps to an end is taken.
    """
    tried = np.where(experience.visits > 0, Q, -np.inf)
    best = tried.argmax(axis=1)
    if gamma < 1:
        return best
    state, action = np.divmod(experience.pair, Q.shape[1])
    moves = np.flatnonzero(Q[state, action] >= Q[state, best[state]] - TIE * abs(Q).max())
    ends = np.arange(len(Q) + 1) == len(Q)  # whether a state leads to END, which is the last
    while len(leading := moves[ends[experience.following[moves]]]):
        states, first = np.unique(state[leading], return_index=True)
        best[states], ends[states] = action[leading[first]], True
        moves = moves[~ends[state[moves]]]
    return best


def replay(experience: Experience, gamma: float, start: Array, tol: float = 1e-12) -> Solution:
    """Q (states, actions), by value iteration from `start`. An action never taken gets 0.

    Only actions that were taken count in a maximum, and a dead end is worth no more than the worst
    known state. Otherwise, where every step costs something, the unknown would look best.
    """
    pairs, which = np.unique(experience.pair, return_inverse=True)
    states, firsts = np.unique(pairs // experience.shape[1], return_index=True)
    visits = np.bincount(which, experience.count)
    reward = np.bincount(which, experience.reward) / visits
    chance = gamma * experience.count / visits[which]
    q, value = start.ravel()[pairs], np.zeros(experience.shape[0] + 1)  # the last is END's
    dead_ends, steps, trouble = experience.dead_ends, 0, ""
    for _ in range(2 if len(dead_ends) else 1):
        for _ in range(MOST_SWEEPS):
            value[states] = np.maximum.reduceat(q, firsts)
            last, q = q, reward + np.bincount(which, chance * value[experience.following])
            steps += 1
            if abs(q - last).max() <= tol * abs(q).max():
                break
        else:
            trouble = f"the values were still changing after {steps:,} sweeps. Lower gamma."
            break
        value[dead_ends] = min(value[states].min(), 0)
    Q = np.zeros(experience.shape)
    Q.flat[pairs] = q
    return Solution(Q, steps, trouble)
