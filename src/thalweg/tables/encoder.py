"""Typed columns to a matrix. Whatever this needs to know, it learns from training rows alone."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
import polars as pl

from thalweg.rows import Array, Block, Coded, Dense, Matrix, Sparse
from thalweg.rows.stacking import concatenated
from thalweg.tables.features import Category, cycles_of, level_counts
from thalweg.tables.quantities import Number, NumberEncoder, learn_numbers
from thalweg.tables.words import Words, is_text

MOST_PIECES = 400  # over all columns
MOST_DENSE_LEVELS = 200  # of stretched categories
AT_A_TIME = 4096  # rows

Cycles = Mapping[str, list[str]]  # of each column of dates


@dataclass(frozen=True)
class Style:
    """What a kind of model wants its inputs to be like."""

    scaled: bool = True  # standardised numbers
    limit: float | None = None  # in standard deviations
    tamed: bool = False  # whether wild values are kept out of the scale, as they are with a limit
    pieces: int = 0  # of a broken line, at most, for one number: see `Number`
    reference: bool = False  # no column for the commonest level of a category
    vocabulary: int = 100_000  # the most words for one text
    counts: bool = False  # of words, in place of tf-idf
    stretch: float = 0  # multiply each column by this power of how much it matters


@dataclass(frozen=True)
class Encoder:
    numbers: tuple[Number, ...]
    categories: tuple[Category, ...]
    texts: tuple[Words, ...]
    stretch: Array = None  # a factor for each column of the matrix

    @classmethod
    def learn(
        cls,
        frame: pl.DataFrame,
        style: Style,
        levels: Mapping[str, dict[str | None, int]] | None = None,
        cycles: Cycles | None = None,
        worded: Collection[str] = (),
    ) -> Self:
        """Learn every column of `frame`. If that is a sample, give the whole table's `levels`; if
        it is a fold, the whole table's `cycles`. Categories that are `worded` are texts as well."""
        numbers, categories, texts = [], [], []
        for values in frame:
            name, wordy = values.name, is_text(values.dtype)
            if style.vocabulary and (wordy or name in worded):
                texts.append(Words.learn(values, style.vocabulary, style.counts))
            if isinstance(values.dtype, pl.Enum):
                counts = levels[name] if levels else level_counts(values)
                categories.append(Category.learn(name, "", counts, style.reference))
            elif not wordy:
                numbers.append(values)
                dates, whole = isinstance(values.dtype, pl.Datetime), (cycles or {}).get(name)
                for cycle in cycles_of(values, whole) if dates else ():
                    counts = level_counts(values.drop_nulls(), cycle)
                    categories.append(Category.learn(name, cycle, counts, style.reference))
        affordable = min(MOST_PIECES // max(len(numbers), 1), 2 + int(frame.height**0.5 / 3))
        pieces, tamed = min(style.pieces, affordable), style.tamed or bool(style.limit)
        return cls(
            tuple(learn_numbers(numbers, style.scaled, style.limit, pieces, tamed)),
            tuple(category for category in categories if category.levels),
            tuple(words for words in texts if words.vocabulary),
        )

    @property
    def features(self) -> tuple[Number | Category | Words, ...]:
        """In the order of the matrix's columns."""
        return *self.numbers, *self.categories, *self.texts

    @property
    def names(self) -> list[str]:
        return [name for feature in self.features for name in feature.names]

    @property
    def columns(self) -> list[str]:
        """The table's column behind each of the matrix's."""
        return [feature.column for feature in self.features for _ in feature.names]

    @property
    def spans(self) -> list[slice]:
        """The matrix's columns for each of the `features`."""
        edges = accumulate((len(feature.names) for feature in self.features), initial=0)
        return [slice(*ends) for ends in pairwise(edges)]

    def stretched(self, factors: Mapping[str, float]) -> Self:
        if not factors:
            return self
        return replace(
            self, stretch=np.array([factors.get(c, 1) for c in self.columns], np.float32)
        )

    def encode(self, frame: pl.DataFrame) -> Matrix:
        """Many wide rows are encoded a few at a time, so that no temporary is as large as they."""
        wide = self.stretch is not None or self._numbers.width > 2 * len(self.numbers)
        if not wide or frame.height <= 2 * AT_A_TIME:
            return self._stretched(self._encode(frame))
        blocks = (Block(self.encode(some)) for some in frame.iter_slices(AT_A_TIME))
        return concatenated(blocks, frame.height).X

    def _stretched(self, X: Matrix) -> Matrix:
        """X with each column times its factor. Codes cannot be scaled, so they are spelt out."""
        if self.stretch is None:
            return X
        if not isinstance(X, Coded) or (not self.texts and sum(X.levels) <= MOST_DENSE_LEVELS):
            parts = [X.numbers.values, X.hot.to_dense()] if isinstance(X, Coded) else [X.to_dense()]
            values = np.empty(X.shape, np.float32)
            np.concatenate(parts, axis=1, out=values)
            values *= self.stretch
            return Dense(values)
        numbers, rest = np.split(self.stretch, [X.numbers.shape[1]])
        sparse = Sparse(X.sparse.values.multiply(rest).tocsr())
        return Coded(Dense(X.numbers.values * numbers), X.codes[:, :0], (), sparse)

    @cached_property
    def _numbers(self) -> NumberEncoder:
        return NumberEncoder(self.numbers)

    def _encode(self, frame: pl.DataFrame) -> Matrix:
        n, values = frame.height, self._numbers(frame)
        if not self.features:
            return Dense(np.zeros((n, 1)))  # nothing to go on, which leaves a model its intercept
        if not self.categories and not self.texts:
            return Dense(values)
        codes = np.empty((n, len(self.categories)), np.int32)
        for j, category in enumerate(self.categories):
            codes[:, j] = category.codes(frame)
        levels = [len(category.levels) for category in self.categories]
        return Coded(Dense(values), codes, levels, self._words(frame))

    def _words(self, frame: pl.DataFrame) -> Sparse | None:
        if not self.texts:
            return None
        from scipy.sparse import hstack

        return Sparse(hstack([words.encode(frame) for words in self.texts], format="csr"))
