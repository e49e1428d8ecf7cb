"""Free text as a bag of words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from thalweg.rows import Array

# Chinese and Japanese put no spaces between words, so each character counts as one.
WORD = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\w&&[^\p{Han}\p{Hiragana}\p{Katakana}]]+|[\p{Sc}\p{So}!?%]"
)
OFTEN = 0.1  # of the texts
MANY = 200  # texts


def _occurrences(texts: pl.Series) -> pl.DataFrame:
    """A `row` and a `word` for each word of each text, in order."""
    words = texts.str.to_lowercase().str.extract_all(WORD).alias("word")
    return words.to_frame().with_row_index("row").explode("word").drop_nulls()


def has_common_word(texts: pl.Series) -> bool:
    """Whether words recur enough to teach: one in five of the texts, or in a tenth of a few; or
    several, which between them are in most."""
    enough = min(max(len(texts) // 10, 2), 5)
    for some in texts[:500], texts:
        found = _occurrences(some).unique().with_columns(texts=pl.len().over("word"))
        if (found["texts"] >= enough).any():
            return True
    return found.filter(pl.col("texts") >= 2)["row"].n_unique() > 0.8 * texts.count()


@dataclass(frozen=True)
class Words:
    """A sparse column for each word: its count, or with `rarity` its tf-idf in a unit row."""

    column: str
    vocabulary: tuple[str, ...]
    rarity: Array | None  # 1 + log(texts / texts with the word), smoothed
    often_unknown: bool = False  # whether a text with no known word is usual, as among codes
    # The rarity that a new word has in its row's length. It would have had one in training, so
    # without it the known words of a new text would weigh more than they did there.
    novelty: float = 0.0

    @classmethod
    def learn(cls, texts: pl.Series, most: int, counts: bool) -> Self:
        found = _occurrences(texts).unique()
        spread = found["word"].value_counts(name="texts")
        # Among many texts, a word that only one of them holds can teach nothing.
        spread = spread.filter(pl.col("texts") >= (2 if len(texts) >= MANY else 1))
        spread = spread.sort("texts", "word", descending=[True, False]).head(most)
        rarity = 1 + np.log((1 + len(texts)) / (1 + spread["texts"].to_numpy()))
        # Had it been new, a text would have been known only by the words that another holds too.
        shared = spread.filter(pl.col("texts") >= 2)
        known = found.join(shared, on="word", how="semi")["row"].n_unique()
        often_unknown = known < (1 - OFTEN) * texts.count()
        novelty = float(1 + np.log((1 + len(texts)) / 2)) * (len(texts) < MANY)
        vocabulary = tuple(spread["word"])
        return cls(texts.name, vocabulary, None if counts else rarity, often_unknown, novelty)

    @property
    def names(self) -> list[str]:
        return [f'{self.column} has "{word}"' for word in self.vocabulary]

    def unknown(self, texts: pl.Series) -> Array:
        """Which texts have no word of the vocabulary, and so are encoded as a blank is."""
        # The first word clears most texts, at a fraction of the cost of splitting them.
        first = texts.str.to_lowercase().str.extract(WORD, 0)
        suspects = texts.is_not_null() & self._places(first).is_null()
        unknown = suspects.to_numpy(writable=True)
        encoded = self.encode(texts.filter(suspects).to_frame(self.column))
        unknown[unknown] = np.diff(encoded.indptr) == 0
        return unknown

    def encode(self, frame: pl.DataFrame) -> Any:
        """A SciPy CSR array."""
        from scipy.sparse import csr_array

        found = _occurrences(frame[self.column])
        found = found.with_columns(self._places(found["word"]))
        known = found.drop_nulls().cast(pl.Int32)
        places = known["row"].to_numpy(), known["word"].to_numpy()
        X = csr_array((np.ones(known.height), places), (frame.height, len(self.vocabulary)))
        if self.rarity is not None:
            X.data = (1 + np.log(X.data)) * self.rarity[X.indices]
            squares = X.power(2).sum(axis=1)
            if self.novelty:
                new = found["row"].filter(found["word"].is_null())
                squares += self.novelty**2 * np.bincount(new, minlength=frame.height)
            X.data /= np.sqrt(squares).repeat(np.diff(X.indptr))
        return X

    def _places(self, words: pl.Series) -> pl.Series:
        """Of each word in the vocabulary, and null for any other."""
        return words.cast(self._lookup, strict=False).to_physical()

    @cached_property
    def _lookup(self) -> pl.DataType:
        return pl.Enum(self.vocabulary)
