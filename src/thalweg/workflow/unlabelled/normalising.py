"""A table's columns as numbers that one normal distribution can describe.

Under a normal, a long tail or a label in 1% of the rows is so unlikely that a threshold which lets
it pass would let real faults pass too. So tails are drawn in, and rare labels are judged apart.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.features import Category, numbered, quantity
from thalweg.tables.profile import Profile

COMMON, FEWEST_COMMON = 0.05, 5  # the share and count of rows from which a label has a column
BLUR = 0.003  # in a logarithm
LOPSIDED = 1.5  # one side of the median over the other, from which a column is skewed

Labels = Collection[tuple[str, str | None]]  # each with the name of its column


def amount(values: pl.Series) -> Array:
    """Numbers, days or the lengths of texts, with NaN for a blank."""
    is_text = values.dtype == pl.String
    return quantity(values.str.len_chars().cast(pl.Float64) if is_text else values)


@dataclass(frozen=True)
class Measure:
    """Draws in a long tail: z = x − median becomes log(1 + bend·z) / bend, or z if bend is 0."""

    column: str
    median: float
    bend: float = 0.0
    knee: float = 1.0  # below this, the logarithm gives way to its tangent, so any x has a value
    idle: float = np.nan  # a value, such as 0, that nearly every row has; it is taken as unknown

    @classmethod
    def learn(cls, values: pl.Series, rate: float) -> Self:
        x = amount(values.drop_nulls())
        idle = float(np.median(x))
        rest = x[x != idle]
        # If the rest are too many to be faults, yet rare, judge them only among themselves.
        if rate / 2 < len(rest) / len(x) < COMMON and (len(rest) >= 10 or np.isin(x, (0, 1)).all()):
            return replace(cls._of(values.name, rest), idle=idle)
        return cls._of(values.name, x)

    @classmethod
    def _of(cls, name: str, x: Array) -> Self:
        low, median, high = np.quantile(x, [0.1, 0.5, 0.9], method="nearest").tolist()
        below, above, gaps = median - low, high - median, x[x != median] - median
        if not below or not above:  # mostly one value, such as 0, so go by the others
            usual = float(np.median(gaps)) if len(gaps) >= 20 else 0.0
            bends = [cls(name, median, 1 / usual if usual else 0.0)]
        elif abs(np.log(above / below)) > np.log(LOPSIDED) + 24 / len(x):  # few are so by chance
            # This bend puts the two deciles equally far from the median.
            knee = min(below, above) / max(below, above) / 4
            bends = [cls(name, median, 1 / below - 1 / above, knee)]
            # It may throw the lowest values far out, which their plain logarithm does not.
            if above > below and x.min() > 0:
                bends.append(cls(name, median, 1 / median, float(x.min()) / median))
        else:
            return cls(name, median)
        # Deciles are lopsided in a column with two humps or few values too, which has no long tail.
        # Nor is one slip a tail, so the last value at each end is brought in.
        end = max(0.002, 1 / len(x))
        x = x.clip(*np.quantile(x, [end, 1 - end], method="nearest"))
        if not np.ptp(x):
            return cls(name, median)
        best = min(bends, key=lambda bend: _kurtosis(bend.encode(x)))
        return best if _kurtosis(best.encode(x)) < 0.8 * _kurtosis(x) else cls(name, median)

    def encode(self, x: Array) -> Array:
        z = np.where(x == self.idle, np.nan, x - self.median)
        if not self.bend:
            return z
        u = 1 + self.bend * z
        return (np.log(np.maximum(u, self.knee)) + np.minimum(u / self.knee - 1, 0)) / self.bend

    def decode(self, y: float) -> float:
        if not self.bend:
            return self.median + y
        past = min(self.bend * y - np.log(self.knee), 700)
        u = self.knee * (np.exp(past) if past > 0 else 1 + past)
        return float(self.median + (u - 1) / self.bend)


@dataclass(frozen=True)
class Normaliser:
    measures: tuple[Measure, ...]
    categories: tuple[Category, ...]  # their common labels, the commonest first

    @classmethod
    def learn(
        cls, sample: pl.DataFrame, profiles: Sequence[Profile], rate: float, apart: Labels = ()
    ) -> Self:
        """Labels that set their rows `apart` have a column even if they are not common."""
        measures, categories = [], []
        for profile in profiles:
            values, counts = sample[profile.name], profile.levels
            fewest = max(COMMON * profile.rows, FEWEST_COMMON)
            common = [c for c in counts if counts[c] >= fewest or (profile.name, c) in apart]
            common.sort(key=lambda c: -counts[c])
            if len(common) > 1:
                categories.append(Category(profile.name, "", tuple(common)))
            elif not counts and values.count():
                measures.append(Measure.learn(values, rate))
        return cls(tuple(measures), tuple(categories))

    @property
    def columns(self) -> list[str]:
        """The table's column behind each of the matrix's."""
        labelled = (category.column for category in self.categories for _ in category.levels[1:])
        return [*(measure.column for measure in self.measures), *labelled]

    def encode(self, frame: pl.DataFrame) -> Array:
        """With NaN for what is unknown: a blank, or a label too rare to have a column."""
        columns = [measure.encode(amount(frame[measure.column])) for measure in self.measures]
        for category in self.categories:
            codes = category.codes(frame)
            for j in range(1, len(category.levels)):
                columns.append(np.where(codes < 0, np.nan, codes == j))
        return np.array(columns or [np.zeros(frame.height)]).T

    def blurred(self, X: Array, rng: np.random.Generator) -> Array:
        """X with a little noise in its bent columns, in place. Bends make a product, such as
        price × quantity, all but a sum. What is left is rounding and curvature, not a fault."""
        for j, measure in enumerate(self.measures):
            if measure.bend:
                X[:, j] += rng.normal(0, BLUR / abs(measure.bend), len(X))
        return X


def _kurtosis(x: Array) -> float:
    squares = ((x - x.mean()) / x.std()) ** 2  # a fourth power would take many times as long
    return float(squares @ squares / len(x))


def rarity(profile: Profile, values: pl.Series) -> Array:
    """For each value, the share of the training rows whose label is at least as rare. A new label
    is as likely as all those seen once (Good, 1953). A blank or a common label gets 1."""
    counts = np.sort([n for label, n in profile.levels.items() if label is not None] or [1])
    index, labels = numbered(values)
    own = [max(profile.levels.get(label, 0), 1) for label in labels[:-1]]
    as_rare = np.append(0, counts.cumsum())[np.searchsorted(counts, own, "right")]
    shares = np.maximum(as_rare, 1) / counts.sum()
    return np.append(np.where(shares < COMMON, shares, 1), 1)[index]
