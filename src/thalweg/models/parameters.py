"""Checks of an estimator's parameters, which `fit` makes before it starts."""

import math
from collections.abc import Collection
from numbers import Integral, Real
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
        isinstance(value, Integral if whole else Real)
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
    several = not isinstance(value, str | bool) and np.ndim(value)  # ndim is slow on those
    if several or not any(value == choice for choice in choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_flags(model: object, *names: str) -> None:
    """Refuse anything but True or False for these parameters of a model."""
    for name in names:
        if not isinstance(value := getattr(model, name), bool):
            check_choice(name, value, (True, False))


def generator(random_state: Any) -> np.random.Generator:
    """The source of randomness for a seed, a generator, a `RandomState`, or None (fresh)."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    if not (random_state is None or isinstance(random_state, np.random.Generator)):
        check_number("random_state", random_state, at_least=0, whole=True)
    return np.random.default_rng(random_state)
