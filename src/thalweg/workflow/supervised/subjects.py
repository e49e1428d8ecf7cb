"""Sets of rows that are each of one person or thing: a *subject*, such as a patient or a shop.

A model can learn to recognise a subject, and then does well on its other rows but not on strangers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from shlex import quote

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.features import ranks
from thalweg.tables.words import has_several_words
from thalweg.workflow.names import names_a_code, names_a_person, names_a_subject, names_a_time

FEWEST_SETS, LARGEST_SET = 30, 20  # of rows, unless their column is named like an ID
FEWEST_TO_GROUP, FEWEST_TO_A_CLASS = 20, 5  # subjects; fewer are more like the keys of a look-up
SEARCHED = 20_000  # rows, for numbers that mark such sets
EXCEPTIONS = 0.05  # the share of blank keys, and of targets that differ within a subject


@dataclass(frozen=True)
class Subjects:
    key: pl.Series  # each row's subject
    partner: str | None = None  # where the key is a measurement, another that recurs with it

    @property
    def options(self) -> str:
        """Those of `train` that hold out whole subjects. A measurement or a text still informs."""
        key, name = self.key, quote(self.key.name)
        named = names_a_subject(key.name) or names_a_person(key.name)
        informs = self.partner or self.is_unnamed or (not named and has_several_words(key))
        return f"--group {name} --keep {name}" if informs else f"--group {name}"

    @property
    def is_unnamed(self) -> bool:
        """Whether the key is a number whose name does not tell a subject from a measurement."""
        return self.key.dtype == pl.Float64 and not (self.partner or names_a_subject(self.key.name))

    @property
    def are_a_panel(self) -> bool:
        """Whether each subject's rows stand together, under a number that is no code to look up."""
        key = self.key
        return self.is_unnamed and not names_a_code(key.name) and len(key.rle()) == key.n_unique()

    def likeness(self, y: Array, exactly: bool = False) -> float:
        """1 if the rows of a subject have the same y, and about 0 if they differ like any rows."""
        later, first = self._pairs()
        if len(later) < FEWEST_TO_GROUP:
            return 0.0
        a, b = y[later], y[first]
        if exactly or y.dtype.kind != "f":
            shares = np.unique(np.r_[a, b], return_counts=True)[1] / (2 * len(a))
            within, by_chance = np.mean(a != b), 1 - shares @ shares
        else:
            within, by_chance = np.mean((a - b) ** 2), 2 * np.r_[a, b].var()
        return float(1 - within / by_chance) if by_chance else 0.0

    def fix(self, y: Array) -> bool:
        """Whether y is a fact about each subject. Then only a stranger's is left to predict."""
        classes = 0 if y.dtype.kind == "f" else y.max() + 1
        enough = self.key.n_unique() >= max(FEWEST_TO_GROUP, FEWEST_TO_A_CLASS * classes)
        known = self.key.null_count() <= EXCEPTIONS * len(y)
        return bool(enough and known and self.likeness(y, exactly=True) >= 1 - EXCEPTIONS)

    def _pairs(self) -> tuple[Array, Array]:
        """Each row that is not its subject's first; and that first row."""
        rows = pl.DataFrame({"key": self.key}).with_row_index("row").drop_nulls()
        row, first = rows.select("row", first=pl.col("row").first().over("key")).to_numpy().T
        return row[row != first], first[row != first]


def subjects_in(columns: Sequence[pl.Series], y: Array) -> list[Subjects]:
    """Any column that numbers subjects under a name that does not say so. Then those that may name
    them; or else, two numbers that may describe them."""
    named = [Subjects(key) for key in columns if _may_name(key)]
    if any(each.fix(y) for each in named):
        return named
    return _numbered(columns, y) + (named or _described(columns))


def _has_small_sets(distinct: int, rows: int) -> bool:
    return max(FEWEST_SETS, rows / LARGEST_SET) <= distinct <= rows / 2


def _may_name(values: pl.Series) -> bool:
    if names_a_subject(values.name):
        return 10 <= values.n_unique() < 0.9 * values.count()
    labels = isinstance(values.dtype, pl.Enum | pl.String)
    return labels and _has_small_sets(values.n_unique(), values.count())


def _numbered(columns: Sequence[pl.Series], y: Array) -> list[Subjects]:
    """The whole numbers whose rows are most alike in y, if that does not come of their size."""
    y, found = y[:SEARCHED], dict[float, Subjects]()
    mixed = np.random.default_rng(0).permutation(len(y))  # since the file may be sorted by y
    y = (ranks(pl.Series(y)) * 1.0 if y.dtype.kind == "f" else y)[mixed]
    for values in (values for values in columns if values.dtype == pl.Float64):
        x, name = values.head(SEARCHED).to_numpy(), values.name
        if x[0] % 1 or names_a_subject(name) or names_a_time(name) or np.any(x != np.floor(x)):
            continue
        if (spread := _spread_within(x[mixed], y, int(np.sum(x[1:] != x[:-1])) + 1)) < 1:
            found.setdefault(spread, Subjects(values))
    return [found[min(found)]] if found else []


def _spread_within(x: Array, y: Array, runs: int) -> float:
    """How y differs between rows with the same x, over how any rows do; or 1 if x is a quantity.

    Rows of one age are about as alike as rows a year apart, but patient 17 tells nothing of
    patient 18. Unless they were numbered class by class; but then each makes one of the `runs`.
    """
    order = np.argsort(x, kind="stable")
    same = np.diff(x[order]) == 0
    place = np.cumsum(~same)  # of the x in the second row of each pair
    pairs = np.bincount(place, same)
    if np.count_nonzero(pairs) < FEWEST_TO_GROUP or len(pairs) > len(x) / 2:
        return 1
    if y.dtype.kind == "f":
        gaps, by_chance = np.diff(y[order]) ** 2, 2 * y.var()
    else:
        gaps, by_chance = np.diff(y[order]) != 0, 1 - np.sum((np.bincount(y) / len(y)) ** 2)
    # Each x counts once, or the common ones would be set against the rare ones.
    within = (np.bincount(place, gaps * same) / np.maximum(pairs, 1))[1:][pairs[1:] > 0]
    across = gaps[~same][pairs[1:] > 0]
    luck = (across - within).std() / np.sqrt(len(across))
    jumps = across.mean() > max(2 * within.mean(), within.mean() + 3 * luck, by_chance / 4)
    is_fixed = runs == len(pairs) and y.dtype.kind != "f" and not gaps[same].any()
    return float(within.mean() / by_chance) if jumps or is_fixed else 1


def _described(columns: Sequence[pl.Series]) -> list[Subjects]:
    """Two numbers that recur together, though neither merely rises or falls with the other."""
    numbers = {values.name: values for values in columns if values.dtype == pl.Float64}
    heads = [values.head(SEARCHED) for values in numbers.values()]
    distinct = {values.name: values.n_unique() for values in heads}
    recurring = [v for v in heads if _has_small_sets(distinct[v.name], v.count())]
    recurring.sort(key=lambda values: -distinct[values.name])
    for a, b in combinations(recurring[:4], 2):
        pair = pl.DataFrame([a, b])
        sets, by_chance = pair.n_unique(), pl.DataFrame([a, b.shuffle(0)]).n_unique()
        if 2 * sets <= by_chance:
            likeness = pair.select(pl.corr(a.name, b.name, method="spearman")).item()
            if abs(likeness or 0) < 0.9:
                return [Subjects(numbers[a.name], b.name)]
    return []
