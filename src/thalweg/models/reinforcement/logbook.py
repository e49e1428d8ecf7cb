"""Logged steps, a row each: state, action, reward, next state, and whether the episode is done."""

import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from thalweg.errors import InputError
from thalweg.models.inputs import as_numbers, column_names
from thalweg.models.reinforcement.environment import check_shape
from thalweg.optimize.bellman import END, Experience
from thalweg.phrases import count, listing
from thalweg.rows import Array

ROLES = ("state", "action", "reward", "next_state", "done")
SPELLINGS = {
    "state": "state s observation obs",
    "action": "action a",
    "reward": "reward r",
    "next_state": "nextstate newstate nextobservation nextobs next s2 sprime",
    "done": "done isdone",
    "terminated": "terminated terminal isterminated isterminal",
    "truncated": "truncated timeout istruncated timelimittruncated",
    "episode": "episode episodeid ep",
    "step": "step timestep t",
}
NUMBERING = ("step", "episode")  # which can only put the rows in order
_ANSWERS = dict.fromkeys(["1", "true", "t", "yes", "y"], True)
_ANSWERS |= dict.fromkeys(["0", "false", "f", "no", "n"], False)


def find_roles(names: Iterable[str]) -> dict[str, str]:
    """The column that plays each role. Five columns with no names are taken in their order."""
    names = list(names)
    if names == [f"column_{j + 1}" for j in range(len(ROLES))]:
        return dict(zip(ROLES, names, strict=True))
    keys = {re.sub(r"[\s_.-]", "", name.lower()): name for name in reversed(names)}
    roles = {
        role: keys[key]
        for role, spellings in SPELLINGS.items()
        for key in reversed(spellings.split())
        if key in keys
    }
    wanted = ROLES[:-1] if "terminated" in roles else ROLES
    if absent := [role for role in wanted if role not in roles]:
        raise InputError(
            f"A log needs the columns {listing(ROLES)}, but this one lacks {listing(absent)}. "
            f"Its columns are {listing(map(repr, names))}."
        )
    return roles


@dataclass(frozen=True)
class Logbook:
    states: Array  # the labels, sorted
    actions: Array
    experience: Experience
    episode_rewards: Array  # empty if the rows are not in the order of their steps

    @classmethod
    def read(cls, log: Any) -> Self:
        """From a frame or a dict of columns, or from rows of five values."""
        if names := list(log) if isinstance(log, Mapping) else column_names(log):
            roles = find_roles(names).items()
            return cls.of({role: _column(log[name]) for role, name in roles})
        if isinstance(log, list | tuple):
            log = np.array(list(map(spelt_tuples, log)), dtype=object)
        rows = np.asarray(log)
        if rows.ndim != 2 or rows.shape[1] != len(ROLES):
            raise InputError(f"Give an environment, or a log with a row of {listing(ROLES)}.")
        return cls.of(dict(zip(ROLES, rows.T, strict=True)))

    @classmethod
    def of(cls, log: Mapping[str, Array], place: Callable[[int], str] = "Row {}".format) -> Self:
        """From a column for each role. `place` names a row, given its index."""
        n = len(log["state"])
        log = {role: v for role, v in log.items() if role not in NUMBERING or v.shape == (n,)}
        if not n or any(column.shape != (n,) for column in log.values()):
            raise InputError("A log needs one or more rows, and columns of equal length.")

        def refuse(bad: Array, role: str, fault: str = "is blank") -> None:
            if bad.any():
                raise InputError(f"{place(int(bad.argmax()))}: {role} {fault}.")

        def flag(role: str) -> Array:
            if role not in log:
                return np.zeros(n, bool)
            refuse(_blank(log[role]), role)
            words, which = np.unique(_plain(log[role]), return_inverse=True)
            answers = [_ANSWERS.get(str(word).lower().removesuffix(".0")) for word in words]
            unclear = np.array([answer is None for answer in answers])
            refuse(unclear[which], role, "is neither true nor false, nor 1 or 0")
            return np.array(answers)[which]

        cut = flag("truncated")
        ended = flag("terminated") if "terminated" in log else flag("done") & ~cut
        over, reward = ended | cut | flag("done"), as_numbers(log["reward"], "reward")
        given = ~_blank(log["next_state"])
        refuse(~np.isfinite(reward), "reward", "is not a number")
        refuse(~given & ~ended, "next_state", "is blank, though the task has not ended")
        for role in ("state", "action"):
            refuse(_blank(log[role]), role)

        seen = _plain(np.concatenate([_plain(log["state"]), _plain(log["next_state"][given])]))
        states, index = np.unique(seen, return_inverse=True)
        actions, action = np.unique(_plain(log["action"]), return_inverse=True)
        shape, state, following = check_shape(len(states), len(actions)), index[:n], np.full(n, END)
        following[given] = index[n:]

        def jumps_in(rows: Array) -> Array:
            return ~over[rows] & np.append(following[rows[:-1]] != state[rows[1:]], False)

        order = min(_orders(log), key=lambda rows: jumps_in(rows).sum())
        jumps, columns = jumps_in(order), (state, action, reward, following, ended, over)
        state, action, reward, following, ended, over = (column[order] for column in columns)
        pair = state * len(actions) + action
        episode = np.append(0, (over | jumps)[:-1].cumsum())
        in_order = jumps.mean() < 0.25
        if not log.keys() & {"terminated", "truncated"}:
            if in_order:
                ended = ended & ~_timed_out(ended, following, np.bincount(episode)[episode])
            else:
                _check_ends(ended, pair * (len(states) + 1) + following - END)
        following = np.where(ended, END, following)
        rewards = np.bincount(episode, reward) if in_order else np.empty(0)
        return cls(states, actions, Experience.of(shape, pair, following, reward), rewards)


def _orders(log: Mapping[str, Array]) -> list[Array]:
    """The orders in which the steps may have been taken: as given, as numbered, or reversed."""
    given = np.arange(len(log["state"]))
    numbering = (log[role] for role in NUMBERING if role in log)
    keys = [_plain(column) for column in numbering if not _blank(column).any()]
    return [given, *([np.lexsort(keys)] if keys else []), given[::-1]]


def _check_ends(done: Array, move: Array) -> None:
    """Refuse a log out of order, if most of the moves that end an episode elsewhere do not."""
    if done.sum() >= 2 and np.isin(move[done], move[~done]).mean() > 0.5:
        raise InputError(
            "The same moves are done in some rows and not in others, as at a time limit, and the "
            "rows are not in the order that would show one. Add the columns episode and step, or "
            "mark the limit in a column truncated. If the task really ends there, name the column "
            "terminated in place of done."
        )


def _timed_out(done: Array, following: Array, length: Array) -> Array:
    """The rows that are done only because time was up, in a log that does not say so.

    They end the longest episodes, in a state that others pass through and that ends no shorter one.
    """
    last = done & (length == length.max())
    cut = last & np.isin(following, np.setdiff1d(following[~done], following[done & ~last]))
    if cut.sum() < 2:
        return np.zeros_like(done)
    warnings.warn(
        f"{count(int(cut.sum()), 'episode')} stop after exactly {length.max():,} steps in a state "
        "that ends no other, so this is taken to be a time limit. If the task really ends there, "
        "name the column terminated in place of done.",
        stacklevel=2,
    )
    return cut


def spelt_tuples(values: Any) -> Any:
    """Values in which each tuple, such as the cell (0, 1) of a grid, is a label."""
    if not isinstance(values, list | tuple) and getattr(values, "dtype", None) != np.dtype("O"):
        return values
    return [_spelt(value) if isinstance(value, tuple) else value for value in values]


def _spelt(parts: tuple[Any, ...]) -> str:
    return str(tuple(part.item() if isinstance(part, np.generic) else part for part in parts))


def _column(values: Any) -> Array:
    spelt = spelt_tuples(values)
    return np.asarray(spelt, dtype=None if spelt is values else object)


def _blank(values: Array) -> Array:
    if values.dtype.kind != "O":
        return values != values
    return np.array([not (isinstance(v, str) or (np.isscalar(v) and v == v)) for v in values], bool)


def _plain(values: Array) -> Array:
    """Labels as text, or as numbers: whole ones if they can be."""
    values = np.array(values.tolist()) if values.dtype.kind == "O" else values
    whole = values.dtype.kind == "f" and np.all((values == values.round()) & (abs(values) < 2**53))
    return values.astype(np.int64) if whole else values
