"""Scaling a target for a model, and turning the model's output back into an answer."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thalweg.optimize.line_search import Point
from thalweg.optimize.losses import CROSS_ENTROPY, softmax
from thalweg.optimize.newton import Stop, newton
from thalweg.rows import Array
from thalweg.rows.arrays import one_hot
from thalweg.tables.quantities import log_shift
from thalweg.workflow.supervised.splits import fold_means

ROUNDING = 1e-13  # as a share of a value's size
TOP_MARKS = (5, 7, 10)  # of the usual scales for ratings

Bounds = tuple[float, float]  # a floor and a ceiling
UNBOUNDED = (-np.inf, np.inf)


def bounds(y: Array) -> Bounds:
    """The floor and the ceiling at which values pile up, as at 0 or at a cap; else infinite."""
    values, counts = np.unique(y, return_counts=True)

    if is_rating(y):
        return float(values[0]), float(values[-1])

    def piles_up(end: int, neighbours: Array) -> bool:
        return len(values) > 5 and counts[end] >= max(5 * neighbours.max(), len(y) / 200)

    # The zeros of a count need not outnumber its ones to show that nothing lies below them.
    at_zero = values[0] == 0 and counts[0] > 1
    floor = values[0] if at_zero or piles_up(0, counts[1:4]) else -np.inf
    return float(floor), float(values[-1] if piles_up(-1, counts[-4:-1]) else np.inf)


def is_rating(y: Array) -> bool:
    """Whether y fills a scale such as 1 to 5. A count tails off, or grows from row to row."""
    if y.min() not in (0, 1) or y.max() not in TOP_MARKS:
        return False
    values, counts = np.unique(y, return_counts=True)
    if np.any(np.diff(values) != 1):
        return False
    return counts[-1] >= max(5, len(y) / 20) and abs(np.corrcoef(y, range(len(y)))[0, 1]) < 0.5


def bounds_or_zero(y: Array) -> Bounds:
    """The same, with a floor of zero for values that are never negative."""
    floor, ceiling = bounds(y)
    return max(floor, 0.0) if y.min() >= 0 else floor, ceiling


def overshot(limits: Bounds, predicted: Array) -> Bounds:
    """The limits that a model passes on rows whose true values do not, which shows them to be real.

    Positive values alone show nothing: a line through summer's temperatures may rightly reach -5.
    """
    (floor, ceiling), slack = limits, 1e-6 * abs(predicted).max()  # beyond a solver's tolerance
    return (
        floor if predicted.min() < floor - slack else -np.inf,
        ceiling if predicted.max() > ceiling + slack else np.inf,
    )


def log_shares(y: Array, classes: int) -> Array:
    """The log of each class's share of y, had each one more row."""
    return np.log((np.bincount(y, minlength=classes) + 1) / (len(y) + classes))


def is_skewed(y: Array) -> bool:
    """Whether a quantity has the long upper tail of a price or a count."""
    if y.min() < 0 or len(y) < 20 or len(np.unique(y)) < 10:
        return False
    return bool(np.mean(((y - y.mean()) / y.std()) ** 3) > 0.75)


def without_drift(output: Array, y: Array, period: Array, shift: float) -> Array:
    """Forecasts by a model of log(y + shift), moved to the level that each period turned out at.

    How far an early fit fell short of the next period is no fault of a fit on every row, so it must
    stay out of that fit's correction.
    """
    z = np.log(np.maximum(output + shift, (y.min() + shift) / 10))
    return np.exp(z + fold_means(np.log(y + shift) - z, period)[period]) - shift


@dataclass(frozen=True)
class Scale:
    """A model sees a quantity as (y − centre) / spread, or sees log(y + shift) in that way."""

    centre: float = 0.0
    spread: float = 1.0
    shift: float | None = None
    lowest: float = -np.inf  # of predictions, on the model's scale
    highest: float = np.inf

    @classmethod
    def learn(cls, y: Array, greatest: float, log: bool, bounded: bool) -> Self:
        """y may be a sample, which lacks the `greatest` value."""
        if not np.ptp(y):
            return cls(float(y[0]))
        shift = log_shift(y) if log else None
        z = y if shift is None else np.log(y + shift)
        centre, spread = float(z.mean()), float(z.std())
        floor, ceiling = bounds(y) if bounded else UNBOUNDED
        lowest = float(z.min()) if np.isfinite(floor) else floor
        highest = float(z.max()) if np.isfinite(ceiling) else ceiling
        if shift is not None:  # e to the power of an extrapolation can be anything
            highest = min(highest, float(np.log(greatest + shift)) + spread / 2)
        return cls(centre, spread, shift, (lowest - centre) / spread, (highest - centre) / spread)

    def within(self, limits: Bounds, y: Array) -> Self:
        """The same, with no prediction past those of the limits that y keeps to."""
        floor, ceiling = limits
        lowest, highest = self.forward(np.array(limits)).tolist()
        return replace(
            self,
            lowest=max(self.lowest, lowest) if -np.inf < floor <= y.min() else self.lowest,
            highest=min(self.highest, highest) if y.max() <= ceiling else self.highest,
        )

    def forward(self, y: Array) -> Array:
        if self.shift is not None:
            # Rows beyond the sample that taught us the scale may lie below its reach.
            y = np.log(np.maximum(y + self.shift, np.exp(self.centre - 10 * self.spread)))
        return y if (self.centre, self.spread) == (0, 1) else (y - self.centre) / self.spread

    def backward(self, z: Array, trend: Array = 0.0) -> Array:
        # Growth may carry a logarithm past the largest that was seen; nothing passes a ceiling.
        highest = self.highest + (0 if self.shift is None else np.clip(trend, 0, 10))
        y = self.centre + self.spread * np.clip(z + trend, self.lowest, highest)
        y, origin = (y, self.centre) if self.shift is None else (np.exp(y) - self.shift, self.shift)
        # A floor of 0 must not come back from the model's scale as -7e-15.
        return np.where(abs(y) < ROUNDING * abs(origin), 0.0, y)


@dataclass(frozen=True)
class Correction:
    """factor · output + offset, fitted on held-out rows; then, for classes, a softmax."""

    factor: float = 1.0
    offset: Array = 0.0

    @classmethod
    def learn(cls, output: Array, y: Array) -> Self:
        return cls._of_log_target(output, y) if output.ndim == 1 else cls._of_scores(output, y)

    @classmethod
    def _of_log_target(cls, output: Array, y: Array) -> Self:
        """A model of log y aims at the geometric mean, which is below the mean. Scale it up."""
        return cls(float(y.sum() / output.sum()) if output.sum() > 0 else 1.0)

    @classmethod
    def _of_scores(cls, scores: Array, y: Array) -> Self:
        """Calibrate: fit θ to minimise the log loss of softmax(θ₀·scores + θ₁·log class shares)."""
        n, k = scores.shape
        prior = log_shares(y, k)
        # Platt's (1999) softened labels keep the optimum finite when the scores make no mistake.
        # Those of a rare class are softer, since its few rows stand apart all the more easily.
        trust = k * np.bincount(y)[y, None]
        Y = (one_hot(y, k) * trust + 1 / k) / (trust + 1)
        F = np.stack([scores - scores.mean(axis=1, keepdims=True), np.tile(prior, (n, 1))])

        def cost(theta: Array) -> Point:
            loss, slope = CROSS_ENTROPY.value_and_slope(np.tensordot(theta, F, 1), Y, np)
            return Point(theta, float(loss.sum()), F.reshape(2, -1) @ slope.ravel())

        def hessian(theta: Array) -> Array:
            P = softmax(np.tensordot(theta, F, 1), np)
            centred = (F - np.sum(F * P, axis=2, keepdims=True)).reshape(2, -1)
            return (centred * P.ravel()) @ centred.T + 1e-9 * np.eye(2)

        theta = newton(cost, hessian, np.array([0.0, 1.0]), Stop(1e-3, 30)).x
        return cls(float(theta[0]), theta[1] * prior) if theta[0] > 0 else cls(0.0, prior)

    def __call__(self, output: Array) -> Array:
        corrected = self.factor * output + self.offset
        return corrected if output.ndim == 1 else softmax(corrected, np)
