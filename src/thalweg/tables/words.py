"""Free text as a bag of words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from thalweg.rows import Array

# Chinese and Japanese put no spaces between words, so each character counts as one.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
WORD = rf"[{UNSPACED}]|[\w&&[^{UNSPACED}]]+|[\p{{Sc}}\p{{So}}!?%]"
# What capitals cannot spell; and Arabic's vowel marks, which most writers leave out.
_FOLDED = {"ß": "ss", "ς": "σ", "ı": "i", "\u0307": "", "\u0640": ""}
_FOLDED |= dict.fromkeys(map(chr, range(0x64B, 0x653)), "")
# Thai has no spaces either. One is put after each consonant's cluster of vowels and tone marks.
_THAI_CLUSTER = "[\u0e40-\u0e44]?[\u0e01-\u0e2e][\u0e30-\u0e3a\u0e47-\u0e4e]*"
OFTEN = 0.1  # of the texts
MANY = 200  # texts
RARE, FEW_LABELS = 3, 30  # rows with a label; labels of a category


def is_text(dtype: pl.DataType) -> bool:
    """Whether a column holds texts, as they were read or as `split` leaves them."""
    return isinstance(dtype, pl.String | pl.List)


def split(texts: pl.Series, folds: bool = True) -> pl.Series:
    """Each text as a list of its words. That is most of the work, so it may be done in advance."""
    if isinstance(texts.dtype, pl.List):
        return texts
    return _lowered(texts, folds).str.extract_all(WORD)


def with_texts_split(frame: pl.DataFrame) -> pl.DataFrame:
    """For a frame that many models will read. A word then takes four bytes."""
    texts = [split(values) for values in frame if values.dtype == pl.String]
    coded = (lists.cast(pl.List(_numbering(_occurrences(lists)[1]))) for lists in texts)
    return frame.with_columns(coded) if texts else frame


def _lowered(texts: pl.Series, folds: bool) -> pl.Series:
    """In lower case; and if it `folds`, in one form for all the ways to type the same word."""
    texts = texts.cast(pl.String)
    if not folds or not texts.str.contains(r"[^\x00-\x7f]").any():
        return texts.str.to_lowercase()
    lower = texts.str.normalize("NFKC").str.to_lowercase().str.replace_many(_FOLDED)
    return lower.str.replace_all(_THAI_CLUSTER, " $0 ")


def _occurrences(lists: pl.Series) -> tuple[Array, pl.Series]:
    """The row and the word, for each word of each text."""
    lengths = lists.list.len().fill_null(0).to_numpy()
    words = lists.explode(empty_as_null=False, keep_nulls=False)
    return np.arange(len(lists), dtype=np.int64).repeat(lengths), words


def _numbering(words: pl.Series) -> pl.Enum:
    known = words.dtype
    return known if isinstance(known, pl.Enum) else pl.Enum(words.unique(maintain_order=True))


def _tally(row: Array, word: Array) -> tuple[Array, Array, Array]:
    """The distinct pairs of a row and a word's number, in order; and how often each occurs."""
    pairs, times = np.unique(row << 32 | word, return_counts=True)
    return pairs >> 32, pairs & 0xFFFFFFFF, times


def incidence(texts: pl.Series) -> tuple[Array, Array, pl.Series]:
    """Each pair of a row and a word that it holds, once and row by row; and the words by number."""
    row, words = _occurrences(split(texts))
    coded = _numbering(words)
    row, word, _ = _tally(row, words.cast(coded).to_physical().to_numpy())
    return row, word, coded.categories


def has_common_word(texts: pl.Series) -> bool:
    """Whether words recur enough to teach: one in five of the texts, or in a tenth of a few; or
    several, which between them are in most."""
    enough = min(max(len(texts) // 10, 2), 5)
    for some in texts[:500], texts:
        row, word, _ = incidence(some)
        if (spread := np.bincount(word)).max(initial=0) >= enough:
            return True
    return _count(row[spread[word] >= 2]) > 0.8 * texts.count()


def has_several_words(cells: pl.Series) -> bool:
    """Whether a tenth or more have, as sentences, lists of tags and links do, and codes do not."""
    several = rf"\s|[{UNSPACED}\p{{Thai}}]|\pL[;,|]\pL|://|^www\."
    return cells.cast(pl.String).str.contains(several).sum() >= OFTEN * cells.count()


def labels_share_words(values: pl.Series) -> bool:
    """Whether many rows of a category have a rare label, whose words tell what others it is like.

    Such are a bank's "TESCO STORES 1042", lists of tags, and reviews among stock phrases.
    """
    labels, rows = values.drop_nulls().value_counts(name=f"{values.name} rows")
    rare = (counts := rows.to_numpy()) <= RARE
    if len(labels) <= FEW_LABELS or counts[rare].sum() < OFTEN * counts.sum():
        return False
    label, word, _ = incidence(labels)
    spread = np.bincount(word)[word]
    telling = (spread >= 3) & (spread < 0.9 * len(labels))  # unlike the prefix of a code
    return 2 * _count(label[telling & rare[label]]) >= rare.sum()


def _count(rows: Array) -> int:
    """How many of them differ."""
    return int(np.count_nonzero(np.bincount(rows)))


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
    folds: bool = False  # a file saved without this must keep reading the same words

    @classmethod
    def learn(cls, texts: pl.Series, most: int, counts: bool) -> Self:
        row, word, words = incidence(texts)
        spread = np.bincount(word, minlength=len(words))
        # Among many texts, a word that only one of them holds can teach nothing.
        kept = pl.DataFrame({"word": words, "texts": spread}).with_row_index("number")
        kept = kept.filter(spread >= (2 if len(texts) >= MANY else 1))
        kept = kept.sort("texts", "word", descending=[True, False]).head(most)
        rarity = 1 + np.log((1 + len(texts)) / (1 + kept["texts"].to_numpy()))
        # Had it been new, a text would have been known only by the words that another holds too.
        shared = np.bincount(kept["number"].to_numpy(), minlength=len(words)) * spread >= 2
        often_unknown = _count(row[shared[word]]) < (1 - OFTEN) * texts.count()
        novelty = float(1 + np.log((1 + len(texts)) / 2)) * (len(texts) < MANY)
        vocabulary = tuple(kept["word"].to_list())
        return cls(texts.name, vocabulary, None if counts else rarity, often_unknown, novelty, True)

    @property
    def names(self) -> list[str]:
        return [f'{self.column} has "{word}"' for word in self.vocabulary]

    def unknown(self, texts: pl.Series) -> Array:
        """Which texts have no word of the vocabulary, and so are encoded as a blank is."""
        # The first word clears most texts, at a fraction of the cost of splitting them.
        first = _lowered(texts, self.folds).str.extract(WORD, 0)
        unknown = texts.is_not_null().to_numpy() & (self._places(first) < 0)
        encoded = self.encode(texts.filter(unknown).to_frame(self.column))
        unknown[unknown] = np.diff(encoded.indptr) == 0
        return unknown

    def encode(self, frame: pl.DataFrame) -> Any:
        """A SciPy CSR array."""
        from scipy.sparse import csr_array

        row, words = _occurrences(split(frame[self.column], self.folds))
        places = self._places(words)
        known = places >= 0
        holder, word, times = _tally(row[known], places[known])
        starts = np.searchsorted(holder, np.arange(frame.height + 1))
        parts = times.astype(float), word.astype(np.int32), starts.astype(np.int32)
        X = csr_array(parts, (frame.height, len(self.vocabulary)))
        if self.rarity is not None:
            X.data = (1 + np.log(X.data)) * self.rarity[X.indices]
            squares = X.power(2).sum(axis=1)
            if self.novelty:
                squares += self.novelty**2 * np.bincount(row[~known], minlength=frame.height)
            X.data /= np.sqrt(squares).repeat(np.diff(X.indptr))
        return X

    def _places(self, words: pl.Series) -> Array:
        """Of each word in the vocabulary, and −1 for any other."""
        if isinstance(words.dtype, pl.Enum):
            return self._places(words.dtype.categories).take(words.to_physical().to_numpy())
        places = words.cast(self._lookup, strict=False).to_physical()
        return places.cast(pl.Int32).fill_null(-1).to_numpy()

    @cached_property
    def _lookup(self) -> pl.DataType:
        return pl.Enum(self.vocabulary)
