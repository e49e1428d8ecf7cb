"""A range around each prediction, from errors on rows that the model had not seen.

A small model learns how large the error tends to be for each kind of row. Errors in units of that
size are alike everywhere, so their quantiles give a range for any row at any level (normalised
conformal prediction: Papadopoulos, Gammerman and Vovk, 2008).
"""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import permutations
from numbers import Real
from statistics import NormalDist
from typing import Any, Self

import numpy as np
import polars as pl

from thalweg.errors import InputError
from thalweg.models.linear.regression import Ridge, ridge_path
from thalweg.rows import Array, Block, rows_of
from thalweg.tables.encoder import Encoder, Style
from thalweg.tables.words import is_text
from thalweg.workflow.supervised.allowances import Pile, Widening
from thalweg.workflow.supervised.corrections import ROUNDING, bounds_or_zero
from thalweg.workflow.supervised.predictor import PIECE, output
from thalweg.workflow.supervised.splits import fold_means

FEWEST_FOR_SIZES = 60  # errors; from fewer, the range is the same width for every row
FEWEST_FOR_SKEW = 200  # errors; from fewer, it reaches equally far up and down
MOST_KEPT = 2_000  # errors
PENALTIES = (1e4, 1e3, 300, 100, 30, 10, 1)


def check_level(level: float) -> None:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"--level must be between 0 and 1, such as 0.9 for 90%, not {level!r}.")


@dataclass(frozen=True)
class Sizes:
    """The usual size of a row's error, from its columns and its prediction."""

    encoder: Encoder
    model: Any  # predicts the log of the size
    limits: tuple[float, float]  # the least and the greatest log that it gave in training

    def __call__(self, frame: pl.DataFrame, predicted: Array) -> Array:
        pieces = _beside(frame, predicted).iter_slices(PIECE)
        logs = [output(self.model, self.encoder.encode(piece), 0) for piece in pieces]
        return np.exp(np.clip(np.concatenate(logs), *self.limits))

    @classmethod
    def learn(
        cls, frame: pl.DataFrame, predicted: Array, error: Array, odd: Array
    ) -> tuple[Self, Array]:
        """The best of several models; and each error's size, by a fit that did not see it.

        The rows that are `odd` judge a fit to the others, and the other way round.
        """
        frame, z = _beside(frame, predicted), np.log(abs(error) + abs(error).mean() / 25)
        tried = []
        for columns, pieces in ((frame.select(""), 6), (frame, 3 if frame.width <= 40 else 0)):
            encoder = Encoder.learn(columns, Style(limit=3, pieces=pieces, vocabulary=0))
            block = Block(encoder.encode(frame), z)
            if block.X.shape[1] <= 500:
                pairs = zip(_across_halves(block, odd).T, PENALTIES, strict=True)
                tried += [(logs, encoder, block, alpha) for logs, alpha in pairs]
        logs, encoder, block, alpha = min(tried, key=lambda each: np.mean((each[0] - z) ** 2))
        model = Ridge(alpha).fit(rows_of(block), None)
        return cls(encoder, model, (float(logs.min()), float(logs.max()))), np.exp(logs)


def _across_halves(block: Block, odd: Array) -> Array:
    """(rows, penalties): each row's y, as predicted by ridge from the other half of the rows."""
    predicted = np.empty((len(block), len(PENALTIES)))
    for own, other in permutations([np.flatnonzero(odd), np.flatnonzero(~odd)]):
        fits = list(ridge_path(rows_of(block[other]), PENALTIES))
        W, b = np.transpose([fit.coef_ for fit in fits]), np.array([fit.intercept_ for fit in fits])
        predicted[own] = block[own].X.affine(W, b)
    return predicted


def _beside(frame: pl.DataFrame, predicted: Array) -> pl.DataFrame:
    """Of a text, only whether it is blank. No column of a table has an empty name."""
    if texts := [name for name, dtype in frame.schema.items() if is_text(dtype)]:
        frame = frame.with_columns(frame[name].is_null().cast(float) for name in texts)
    return frame.hstack([pl.Series("", predicted)])


@dataclass(frozen=True)
class Ranges:
    errors: Array  # y − ŷ in units of its usual size: sorted, and thinned if there were many
    sizes: Sizes | None
    floor: float
    ceiling: float
    widenings: tuple[Widening, ...] = ()
    piles: tuple[Pile | None, Pile | None] = (None, None)  # at the floor and at the ceiling
    minds_blanks: bool = False  # a file saved without these must keep giving the same ranges
    minds_new_labels: bool = False
    wordless: tuple[tuple[str, float], ...] = ()  # the variance of a text that tells nothing

    @classmethod
    def learn(
        cls,
        frame: pl.DataFrame,
        predicted: Array,
        y: Array,
        fold: Array | None = None,
        forecast: bool = False,
    ) -> Self:
        """`fold` numbers, from 0, the sets of groups or the periods that were held out together.

        Their rows err alike, so a rule about sizes must hold from one fold to another. A forecast's
        errors rise and fall with the period, and the next may be as bad as the worst.
        """
        error, sizes, (floor, ceiling) = y - predicted, None, bounds_or_zero(y)
        if len(y) >= FEWEST_FOR_SIZES and error.any():
            scale = fold_means(abs(error), fold)[fold] if forecast else 1
            odd = (fold if fold is not None and fold.any() else np.arange(len(y))) % 2 == 1
            sizes, usual = Sizes.learn(frame, predicted, error / np.where(scale, scale, 1), odd)
            error = error / usual
        if forecast and error.any():
            error = error * _worst(abs(error), fold)
        if len(y) > MOST_KEPT:
            error = np.quantile(error, np.arange(1, MOST_KEPT + 1) / (MOST_KEPT + 1))
        piles = Pile.learn(predicted, y == floor), Pile.learn(predicted, y == ceiling)
        return cls(
            np.sort(error),
            sizes,
            floor,
            ceiling,
            piles=piles,
            minds_blanks=True,
            minds_new_labels=True,
        )

    def widened(self, widening: Widening, frame: pl.DataFrame, predicted: Array, y: Array) -> Self:
        """Wider for some strangers, going by these rows, which were held out as such."""
        errors = (y - predicted) / self._size(frame, predicted)
        theirs, usual = (np.quantile(abs(each), 0.9) for each in (errors, self.errors))
        widening = replace(widening, factor=max(float(theirs / (usual or 1)), 1.0))
        return replace(self, widenings=(*self.widenings, widening))

    def _size(self, frame: pl.DataFrame, predicted: Array) -> Array:
        return 1.0 if self.sizes is None else self.sizes(frame, predicted)

    def around(
        self, frame: pl.DataFrame, predicted: Array, level: float, variance: Array = 0.0
    ) -> tuple[Array, Array]:
        """The low and high ends of a range that should hold the share `level` of true values.

        `variance` is that of a further error, which no validation row had.
        """
        if len(self.errors) < FEWEST_FOR_SKEW:
            down = up = _quantile(np.sort(abs(self.errors)), level)
        else:
            down, up = (_quantile(e, (1 + level) / 2) for e in (-self.errors[::-1], self.errors))
        factor = reduce(np.maximum, (widening(frame) for widening in self.widenings), 1)
        size = factor * self._size(frame, predicted)
        down, up = max(down, 0) * size, max(up, 0) * size
        if np.any(variance):
            further = NormalDist().inv_cdf((1 + level) / 2) * np.sqrt(variance)
            down, up = np.hypot(down, further), np.hypot(up, further)
        low, high, tail = predicted - down, predicted + up, (1 - level) / 2
        at_floor, at_ceiling = self.piles
        if at_floor:
            low = np.where(at_floor.outweighs(predicted, tail), self.floor, low)
        if at_ceiling:
            high = np.where(at_ceiling.outweighs(predicted, tail), self.ceiling, high)
        # A prediction that is itself past a bound shows that the bound does not hold out there.
        slack = ROUNDING * (abs(predicted) + high - low)
        low = np.where(predicted + slack >= self.floor, np.maximum(low, self.floor), low)
        high = np.where(predicted - slack <= self.ceiling, np.minimum(high, self.ceiling), high)
        return np.minimum(low, predicted), np.maximum(high, predicted)


def holds(ends: tuple[Array, Array], y: Array) -> Array:
    """Whether each true value lies in its range."""
    return (ends[0] <= y) & (y <= ends[1])


def _worst(misses: Array, period: Array) -> float:
    """How many times the mean miss the worst period's is, less a standard error for its luck."""
    luck = misses.std() / np.sqrt(np.bincount(period))
    return max(float(np.max(fold_means(misses, period) - luck) / misses.mean()), 1)


def _quantile(ordered: Array, share: float) -> float:
    """A new value falls below the i-th of n with chance i / (n + 1)."""
    n = len(ordered)
    if share * (n + 1) <= n:
        return float(np.interp(share * (n + 1), np.arange(1, n + 1), ordered))
    return float(ordered[-1] * np.log(1 - share) / -np.log(n + 1))  # an exponential tail beyond
