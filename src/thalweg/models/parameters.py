"""Checks of an estimator's parameters, which `fit` makes before it starts."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from types import NoneType
from typing import Any

import numpy as np

from thalweg.errors import InputError


def check_number(
    name: str,
    value: Any,
    *,
    at_least: float = -math.inf,
    above: float = -math.inf,
    at_most: float = math.inf,
    below: float | None = math.inf,
    whole: bool = False,
) -> None:
    """Refuse anything but a number within the bounds. `below=None` admits infinity."""
    if (
        isinstance(value, (int, Integral) if whole else (float, int, Real))  # the last are slow
        and at_least <= float(value) <= at_most
        and float(value) > above
        and (below is None or float(value) < below)
    ):
        return
    bounds = {"≥": at_least, ">": above, "≤": at_most, "<": math.inf if below is None else below}
    rule = " and".join(
        f" {sign} {bound:g}" for sign, bound in bounds.items() if abs(bound) < math.inf
    )
    raise InputError(f"{name} must be a {'whole ' * whole}number{rule}, not {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    several = not isinstance(value, (str, int, NoneType)) and np.ndim(value)  # ndim is slow
    try:
        if not several and value in tuple(choices):
            return
    except TypeError:  # pandas' NA is neither equal nor unequal to anything
        pass
    raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_flags(model: object, *names: str) -> None:
    """Refuse anything but True or False for these parameters of a model."""
    for name in names:
        if not isinstance(value := getattr(model, name), bool):
            check_choice(name, value, (True, False))


def check_seed(random_state: Any) -> None:
    if not isinstance(random_state, (NoneType, np.random.Generator, np.random.RandomState)):
        check_number("random_state", random_state, at_least=0, whole=True)


def generator(random_state: Any) -> np.random.Generator:
    """The source of randomness for a seed, a generator, a `RandomState`, or None (fresh)."""
    check_seed(random_state)
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    return np.random.default_rng(random_state)
