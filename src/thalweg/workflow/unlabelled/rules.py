"""Columns that a formula made from earlier ones, as a total is from its parts or tax from a price.

A row in which such a column is off by more than rounding is surely at fault. A normal distribution
would miss that, since drawing in each column's tail spoils a sum.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from thalweg.rows import Array

FEWEST_ROWS, MOST_ROWS, MOST_COLUMNS = 50, 4_000, 100
BROKEN = 0.02  # the share of rows that may break a rule
PROMISING = 0.2  # the share of a column's spread that earlier ones may leave, slips included
SHARP = 0.05  # the share of its spread that rounding may be
DRIFT = 1e-4  # of the way from the usual value, for the error of the fitted weights
DIGITS = 1e-5  # of a value, since many programs write only six digits
REWEIGHTINGS = 8


@dataclass(frozen=True)
class Rule:
    """Σ weight·column = constant, but for rounding. The first column is the one that was made."""

    columns: tuple[str, ...]
    weights: Array
    constant: float
    rounding: float
    usual: float  # the first column's median, near which the rule is known best

    @classmethod
    def learn(cls, frame: pl.DataFrame, trust: Array) -> Self | None:
        """The rule that makes the first column from the others, if nearly every row keeps one."""
        X = frame.to_numpy()
        centre, steps = np.median(X, axis=0), np.array(list(map(_last_place, X.T)))
        y, A = X[:, 0] - centre[0], np.c_[X[:, 1:] - centre[1:], np.ones(len(X))]
        w = _robust_fit(A, y, trust, steps[0])
        used = np.r_[True, abs(w * A).max(axis=0)[:-1] > steps[0] + DRIFT * _size(y)]
        weights, names = np.r_[1, -w[:-1]][used], np.array(frame.columns)[used].tolist()
        constant, rounding = weights @ centre[used] + w[-1], abs(weights) @ steps[used]
        rule = cls(tuple(names), weights, float(constant), float(rounding), float(centre[0]))
        broken = rule.breach(frame) > 0
        # A column that is mostly 0 would keep the rule that it is 0.
        holds = max(broken.mean(), broken[y != 0].mean()) <= BROKEN
        is_sharp = rounding < SHARP * _size(y)
        return rule if holds and is_sharp and _are_typed(weights[1:]) else None

    def _terms(self, frame: pl.DataFrame) -> Array:
        return frame[list(self.columns)].to_numpy() * self.weights

    def breach(self, frame: pl.DataFrame) -> Array:
        """How many times the allowance each row is off by; 0 if it is within it, or has a blank."""
        terms = self._terms(frame)
        allowed = self.rounding + DIGITS * abs(terms).sum(axis=1)
        allowed += DRIFT * abs(terms[:, 0] - self.usual)
        times = abs(terms.sum(axis=1) - self.constant) / allowed
        return np.where(times > 1, times, 0)

    def solve(self, row: pl.DataFrame, name: str) -> float:
        """The value of one column at which the row would keep the rule."""
        j = self.columns.index(name)
        return float((self.constant - np.delete(self._terms(row)[0], j).sum()) / self.weights[j])


def rules_in(sample: pl.DataFrame) -> tuple[Rule, ...]:
    numbers = (v for v in sample if v.dtype == pl.Float64 and v.null_count() <= len(v) / 10)
    frame = pl.DataFrame(list(numbers)).drop_nulls()
    frame = frame.gather_every(frame.height // MOST_ROWS + 1)
    if not 2 <= frame.width <= MOST_COLUMNS or frame.height < max(FEWEST_ROWS, 5 * frame.width):
        return ()
    X = frame.to_numpy()
    Z = X - np.median(X, axis=0)
    Z /= list(map(_size, Z.T))
    # A rule holds for any multiple of a row, so far rows are shrunk until they cannot steer a fit.
    trust = 1 / np.sqrt(1 + np.sum(Z**2, axis=1))
    R = np.linalg.qr(np.c_[np.ones(len(Z)), Z] * trust[:, None]).R[1:, 1:]
    is_promising = abs(R.diagonal()) < PROMISING * np.linalg.norm(R, axis=0)
    rules: list[Rule] = []
    free: list[str] = []
    for name, promising in zip(frame.columns, is_promising, strict=True):
        if promising and (rule := Rule.learn(frame[[name, *free]], trust)):
            rules.append(rule)
        else:
            free.append(name)
    return tuple(rules)


def _robust_fit(A: Array, y: Array, trust: Array, step: float) -> Array:
    """Least squares, again and again, with ever less weight on the rows that it misses."""
    scale, weight = np.array(list(map(_size, A.T))), trust
    for _ in range(REWEIGHTINGS):
        w = np.linalg.lstsq(A / scale * weight[:, None], y * weight)[0] / scale
        misses = abs(y - A @ w)
        weight = trust / (1 + (misses / (np.quantile(misses, 0.9) + step)) ** 2)
    return w


def _are_typed(weights: Array) -> bool:
    """Whether these are all alike or all round, as in a formula but not in a fit to a curve."""
    alike = np.allclose(abs(weights), abs(weights[:1]), rtol=1e-3, atol=0)
    return alike or np.allclose(weights, weights.round(2), rtol=1e-3, atol=0)


def _size(x: Array) -> float:
    """The usual size of the values that are not 0."""
    return float(np.median(abs(x[x != 0]))) if x.any() else 1.0


def _last_place(x: Array) -> float:
    """The unit of the last decimal place that the values use."""
    units = (10.0**-places for places in range(7))
    return next(
        (u for u in units if np.allclose(x / u, np.round(x / u), 1e-13, 1e-4)), _size(x) / 1e6
    )
