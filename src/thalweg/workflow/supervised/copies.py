"""Rows that were entered more than once. A model that has seen one has seen the others."""

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.features import ranks
from thalweg.tables.words import incidence, is_text

FEW_VALUES = 12  # of a column that may tell only where or when a row was recorded
REPLIES = ("re", "fw", "fwd", "aw", "wg", "rt")  # words that are put before a message
TELLING_WORDS, LONG_TEXT = 6, 8
DISAGREEING = 0.1  # of the sets of rows with equal features
MOST_RETOLD = 5  # rows; more that are so alike follow a template, as new rows will


def copies(frame: pl.DataFrame) -> Array:
    """A number for each row, which it shares with its copies. The last column is the target."""
    n, unit = frame.height, np.arange(frame.height)
    # A row that was entered twice has two serial numbers or time stamps, and is still a copy. So is
    # one that a spreadsheet has rounded, or one that names another export.
    *features, target = map(_essence, frame)
    telling = [v for v, given in zip(features, frame, strict=False) if not _is_serial(given)]
    by_chance = 0.1 if _is_one_coarse_column(frame) else 5  # rows; see `_join`
    most = max(n / 10, min(3, n / 3))
    _join(unit, pl.DataFrame([*(telling or features), target]), by_chance, most)
    some = pl.DataFrame(telling)[:: n // 200 + 1]
    varied = [v for v, few in zip(telling, some, strict=True) if few.n_unique() > FEW_VALUES]
    if 2 <= len(varied) < len(telling):
        _join(unit, pl.DataFrame([*varied, target]), 0.01, 3)
    for texts in (values for values in frame if is_text(values.dtype)):
        _join(unit, pl.DataFrame([_rarest_words(texts), target]), np.inf, MOST_RETOLD)
    return unit


def _is_one_coarse_column(frame: pl.DataFrame) -> bool:
    """Whether the only feature has values that recur with different targets, as ages do. There is
    then no other column to show that its repeats come by chance."""
    if frame.width != 2 or is_text(frame.dtypes[0]):
        return False
    repeated = frame.filter(frame[:, 0].is_duplicated())
    return repeated.n_unique() > (1 + DISAGREEING) * repeated[:, 0].n_unique()


def _is_serial(values: pl.Series) -> bool:
    """Whether these are whole numbers or time stamps that never repeat."""
    whole = values.dtype == pl.Float64 and not (np.floor(x := values.to_numpy()) < x).any()
    return (whole or isinstance(values.dtype, pl.Datetime)) and values.n_unique() == len(values)


def _essence(values: pl.Series) -> pl.Series:
    """What a copy keeps of each value: the words of a text, or about 12 digits of a number."""
    if is_text(values.dtype):
        row, word, words = incidence(values)
        own = ~words.is_in(REPLIES).to_numpy()[word]
        return pl.Series(values.name, _fingerprints(row[own], word[own], len(values)))
    if values.dtype != pl.Float64:
        return values
    bits = (values.to_numpy() + 0.0).view(np.int64)  # adding 0 makes −0 into 0
    return pl.Series(values.name, (bits + 2**12) >> 13)


def _rarest_words(texts: pl.Series) -> pl.Series:
    """A number that long texts share if their rarest words do, but for those that occur once.

    So it outlasts a greeting or a signature, which is common; and a typing mistake, which is new.
    """
    row, word, _ = incidence(texts)
    spread = np.bincount(word)
    by_rarity = np.argsort(np.argsort(spread, kind="stable"))
    row, rank = (each[spread[word] > 1] for each in (row, by_rarity[word]))
    rank = np.sort(row << 32 | rank) & 0xFFFFFFFF
    lengths = np.bincount(row, minlength=len(texts))
    first = np.arange(len(row)) - (lengths.cumsum() - lengths)[row] < TELLING_WORDS
    prints = _fingerprints(row[first], rank[first], len(texts))
    return pl.Series(texts.name, np.where(lengths >= LONG_TEXT, prints, -1 - np.arange(len(texts))))


def _fingerprints(row: Array, word: Array, rows: int) -> Array:
    """For each row, the sum of a random number for each of its words."""
    return np.bincount(row, np.random.default_rng(0).random(word.max(initial=0) + 1)[word], rows)


def _join(unit: Array, frame: pl.DataFrame, expected: float, most: float) -> None:
    """Give one `unit` to up to `most` equal rows, of which chance would give under `expected`.

    Where columns have few values, rows repeat by chance, and new rows will repeat them too. Keeping
    those together would score the model only on combinations that it was denied.
    """
    n, hashes = frame.height, frame.hash_rows()
    repeated = hashes.is_duplicated().arg_true().to_numpy()
    if not len(repeated):
        return
    chance = np.full(len(repeated), np.log(n))  # log of the rows expected if columns were unrelated
    for values in frame:
        rank = ranks(values)
        chance += np.log(np.bincount(rank)[rank[repeated]] / n)
    pattern = ranks(hashes.gather(repeated))
    _, first, sizes = np.unique(pattern, return_index=True, return_counts=True)
    copy = (chance < np.log(expected)) & (sizes[pattern] <= most)
    unit[repeated[copy]] = repeated[first[pattern[copy]]]
