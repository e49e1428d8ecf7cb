"""Which columns a model may use. Some teach nothing, and some would make it look too good."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from thalweg.errors import InputError
from thalweg.phrases import listing
from thalweg.rows import Array
from thalweg.tables.features import known_quantities, quantity
from thalweg.tables.overview import Overview
from thalweg.tables.profile import Profile
from thalweg.tables.series import labels_of
from thalweg.tables.table import Table
from thalweg.tables.words import has_common_word, has_several_words
from thalweg.tables.write import PREFIX
from thalweg.workflow.leaks import FEWEST_TO_JUDGE, leak
from thalweg.workflow.names import (
    names_a_counter,
    names_a_document,
    names_a_time,
    names_an_arbitrary_code,
    names_an_entity,
    words_of,
)

FEWEST_ROWS = 3  # that any model needs
IDENTIFIER = "it looks like an ID or a row number"

# Runs of whole names, each closed by a bar.
_ANSWERS = re.compile(
    r"(?<![^|])(prediction\|(low\|high\||(p_[^|]*\|){2,})|anomaly\|score\|odd_columns\|)"
    r"(warning\|)?"
)


@dataclass(frozen=True)
class Use:
    """Whether a column goes into the model. `reason` says why not, or what is doubtful."""

    name: str
    type: str
    used: bool
    reason: str = ""


def choose_columns(
    table: Table,
    overview: Overview,
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
    roles: dict[str, str] | None = None,
    y: Array = None,
    words: bool = True,
) -> list[Use]:
    """A verdict on every column.

    `roles` gives the reason for each that has another job, such as being the target. `y` is the
    target of the overview's sample: floats for a quantity, whole numbers for classes. Without
    `words`, free text is left out.
    """
    kept, dropped = ({table.column(name).name for name in names} for names in (keep, drop))
    if both := sorted(kept & dropped):
        raise InputError(f"{both[0]!r} is given to both --keep and --drop.")
    settled = dict.fromkeys(dropped, "you gave --drop") | (roles or {})
    free = [column.name for column in table.columns if column.name not in settled]
    if not free:
        why = listing(f"{name} ({reason})" for name, reason in settled.items())
        raise InputError(f"{table.name} has no column left to learn from, besides {why}.")
    unread = [name for name in free if not words and table.column(name).type == "text"]
    if wanted := [name for name in unread if name in kept]:
        raise InputError(
            f"--keep {shlex.quote(wanted[0])}: that column is free text, and this model reads no "
            f"words. Choose another, or give --as {shlex.quote(wanted[0] + '=category')}."
        )
    added = _answers(table) + (_groups(table, overview) if y is None else [])
    answers = dict.fromkeys(added, (1, "it looks like an answer that a model added"))
    doubts = {
        name: doubt
        for name in free
        if name not in kept
        and (
            doubt := _doubt(table, overview.profiles[name], overview.sample[name], y, words)
            or answers.get(name)
        )
    }
    # Leaving out every column would leave no model, so those with the mildest doubt stay.
    mildest = min(rank for rank, _ in doubts.values()) if len(doubts) == len(free) else None

    def verdict(name: str) -> tuple[bool, str]:
        if name not in doubts:
            return name not in settled, settled.get(name, "")
        rank, doubt = doubts[name]
        if rank == mildest:
            return True, f"{doubt}, but there is nothing else to learn from"
        return False, doubt + f" (--keep {shlex.quote(name)} uses it)" * (name not in unread)

    uses = [Use(column.name, column.type, *verdict(column.name)) for column in table.columns]
    for use in uses:
        if use.used:
            check_size(overview.profiles[use.name])
    return uses


def check_size(profile: Profile, power: int = 2) -> None:
    """Refuse a column of numbers whose `power` a float could not hold."""
    size, limit = max(-profile.low, profile.high), 10.0 ** (280 // power)
    if size > limit or 0 < size < 1 / limit:
        raise InputError(
            f"{profile.name!r} reaches {size:.3g}, and sizes must be between {1 / limit:g} and "
            f"{limit:g}. Use another unit; or, if that value means missing, give --missing."
        )


def _answers(table: Table) -> list[str]:
    """The columns that `predict` or `anomalies` added. They come from a model that may have seen
    these very rows, so they would pass a test and tell nothing of new rows."""
    names = [column.name for column in table.columns]
    line = "".join(re.sub(rf"^({PREFIX})+|\|", "", name) + "|" for name in names)
    runs = (
        (line.count("|", 0, run.start()), run.group().count("|")) for run in _ANSWERS.finditer(line)
    )
    return [name for first, length in runs for name in names[first : first + length]]


def _groups(table: Table, overview: Overview) -> list[str]:
    """The column that `cluster` added, which would lead it to the same groups however unreal. It
    comes last, and numbers them from the largest down."""
    last = table.columns[-1]
    if last.type != "number" or not re.fullmatch(f"({PREFIX})*group", last.name):
        return []
    numbers, sizes = np.unique(overview.sample[last.name].to_numpy(), return_counts=True)
    chance = 3 * np.sqrt(sizes[1:]) * (overview.sample.height < overview.rows)
    counts_up = np.array_equal(numbers, np.arange(len(numbers)) + 1)
    shrinks = sizes[-1] < sizes[0] and np.all(np.diff(sizes) <= chance)
    return [last.name] if counts_up and shrinks else []


def _doubt(
    table: Table, profile: Profile, values: pl.Series, y: Array, words: bool
) -> tuple[int, str] | None:
    """What is wrong with a column, if anything, ranked from the mildest."""
    if profile.blanks == profile.rows:
        return 3, "it is blank in every row"
    if profile.is_constant or (profile.type == "text" and values.n_unique() == 1):
        return 3, "it is the same in every row"
    if _is_identifier(table, values, y):
        return 2, IDENTIFIER
    if y is None and are_codes(values):
        return 2, "its numbers are codes, whose sizes mean nothing"
    if y is not None and (how := leak(values, y, _is_time(profile, values, y))):
        return 1, f"it gives the target away: {how}"
    if profile.type == "text" and not words:
        return 0, "its labels hardly recur, and this model reads no words"
    if profile.type == "text" and y is not None and not has_common_word(values):
        return 0, "its words hardly recur, like those of names"
    return None


def are_codes(values: pl.Series) -> bool:
    """Whether these are over two whole numbers, under a name that only a code would have."""
    named = values.dtype == pl.Float64 and names_an_arbitrary_code(values.name)
    return named and values.n_unique() > 2 and (values % 1 == 0).all()


def _is_time(profile: Profile, values: pl.Series, y: Array) -> bool:
    """Whether the column is a calendar or a clock, which ticks evenly whatever the target does."""
    if profile.type == "date" and not profile.is_clock:
        return y.dtype.kind == "f"
    named = profile.type == "number" and names_a_time(values.name)
    if not (named or profile.is_clock):
        return False
    ticks = np.diff(quantity(values.drop_nulls().unique().sort()))
    # "Months" beside a target in years ticks evenly too, but then so does the target.
    return len(ticks) > 1 and _are_even(ticks) and not _are_even(np.diff(np.unique(y)))


def _are_even(steps: Array) -> bool:
    return not len(steps) or bool(np.mean(np.isclose(steps, np.median(steps), atol=0)) >= 0.8)


def _is_identifier(table: Table, values: pl.Series, y: Array) -> bool:
    if isinstance(values.dtype, pl.Enum | pl.String):
        return _is_code(values)
    if values.dtype != pl.Float64:
        return False
    return is_row_number(table, values, y) or _numbers_documents(values, y)


def _numbers_documents(values: pl.Series, y: Array) -> bool:
    """Whether it counts up receipts or the like, of a few lines each, and is no trend in y."""
    if y is None or not names_a_document(values.name) or values.has_nulls():
        return False
    steps = np.diff(x := quantity(values))
    by_ones = np.sum(steps == 1) >= max(FEWEST_TO_JUDGE, len(x) / 20, np.sum(steps > 1))
    return bool(by_ones and steps.min() >= 0) and _unrelated(x, y)


def _is_code(values: pl.Series) -> bool:
    """Whether labels or texts differ in nearly every row, as serial codes do."""
    known, named = values.drop_nulls(), names_an_entity(values.name)
    if isinstance(values.dtype, pl.Enum) and len(labels_of(values)) < 0.9 * len(known):
        return False
    unique = known.n_unique() >= 0.9 * len(known) >= 0.5 * len(values)
    if not unique or not (named or len(known) >= FEWEST_TO_JUDGE):
        return False
    # One word to a cell is a code. Several are a text, whose words may tell something.
    if named or isinstance(values.dtype, pl.Enum) or not has_several_words(known):
        return True
    return known.head(1000).str.replace("[0-9]+$", "").n_unique() == 1  # Customer 1, Customer 2


def is_row_number(table: Table, values: pl.Series, y: Array) -> bool:
    """Whether numbers are whole, all but distinct, and named as if they only number the rows."""
    if len(x := known_quantities(values)) < 3 or x[0] % 1 or np.any(x != x.round()):
        return False
    words, known = words_of(values.name), values.drop_nulls()
    if values.name.startswith("__index_level_"):  # as pandas saves an unnamed index in Parquet
        return True
    if values.name == table.columns[0].name and table.header[0] in ("", "index") and _is_index(x):
        return True
    if names_an_entity(values.name) and words[-1] != "index":  # a price index is a quantity
        return known.n_unique() >= 0.9 * len(x)
    counts_up = bool(np.all(np.diff(x) > 0))
    shuffled = len(x) >= FEWEST_TO_JUDGE and known.n_unique() == len(x) > np.ptp(x) / 2
    if not (counts_up or shuffled):
        return False
    # 1, 2, 3… may also be a day or a dose, so the name decides. Where the file gives none, a count
    # is a trend for a quantity; for classes it could tell only how the file is sorted.
    if words in (["column"], ["n"], ["i"]):
        by_ones = counts_up and bool(x[-1] - x[0] < table.height)  # x may lack some rows
        return by_ones and (y is None or y.dtype.kind != "f" or _unrelated(x, y))
    if not words:
        return not re.search(r"\d", values.name)  # "#" counts, but "2019" is a year's figures
    if names_a_counter(values.name):
        return True
    # A reference of 10, 20, 30 is a quantity.
    return names_a_document(values.name) and bool(np.median(np.diff(np.sort(x))) == 1)


def _is_index(x: Array) -> bool:
    """Whether whole numbers in the place of pandas' index or R's row names only label the rows.

    Filtering leaves gaps in those, sorting shuffles them, and stacking starts them again. Years and
    even strides such as 10, 20, 30 are an axis instead.
    """
    steps = np.diff(distinct := np.unique(x))
    if distinct[0] < 0 or 1800 <= distinct[0] <= distinct[-1] <= 2100:
        return False
    if len(steps) and steps.min() == steps.max() > 1:
        return False
    return len(distinct) >= 0.9 * len(x) or bool(np.mean(np.diff(x) > 0) >= 0.9)


def _unrelated(x: Array, y: Array) -> bool:
    """Whether a correlation is within what chance gives."""
    if len(x) != len(y) or len(x) < FEWEST_TO_JUDGE or not np.ptp(y):
        return False
    return bool(abs(np.corrcoef(x, y)[0, 1]) < 3 / np.sqrt(len(x)))
