"""Compensated arithmetic: each number is a pair of floats, which holds about 32 digits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from thalweg.rows import Array


def _halves(a: Array) -> tuple[Array, Array]:
    """a as two floats of 26 bits, whose products are exact (Veltkamp's split)."""
    spread = a * (2.0**27 + 1)
    high = spread - (spread - a)
    return high, a - high


@dataclass(frozen=True, slots=True)
class Twice:
    """The array high + low, where `low` keeps what rounding took from `high`."""

    high: Array
    low: Array

    @classmethod
    def sum_of(cls, a: Array, b: Array) -> "Twice":
        """a + b, exactly (Knuth's two-sum)."""
        high = a + b
        b_part = high - a
        return cls(high, (a - (high - b_part)) + (b - b_part))

    def __getitem__(self, index: Any) -> "Twice":
        return Twice(self.high[index], self.low[index])

    def __add__(self, other: Array) -> "Twice":
        total = Twice.sum_of(self.high, other)
        return Twice.sum_of(total.high, total.low + self.low)

    def __mul__(self, other: "Twice") -> "Twice":
        """Dekker's product."""
        (a, a_low), (b, b_low) = _halves(self.high), _halves(other.high)
        high = self.high * other.high
        lost = ((a * b - high) + a * b_low + a_low * b) + a_low * b_low
        return Twice(high, lost + (self.high * other.low + self.low * other.high))

    def sum(self, axis: int) -> "Twice":
        # Rounded to the spacing of floats near `grid`, the terms add up without error.
        grid = 4 * abs(self.high).sum(axis, keepdims=True)
        coarse = (self.high + grid) - grid
        return Twice(coarse.sum(axis), ((self.high - coarse) + self.low).sum(axis))

    def rounded(self) -> Array:
        return self.high + self.low

    def exact(self) -> Array:
        """As an array of fractions."""
        from fractions import Fraction

        return np.frompyfunc(lambda high, low: Fraction(high) + Fraction(low), 2, 1)(
            self.high, self.low
        )
