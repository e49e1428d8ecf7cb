"""Which columns a model may use. Some teach nothing, and some would make it look too good."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from thalweg.errors import InputError
from thalweg.rows import Array
from thalweg.tables.features import numbered, quantity
from thalweg.tables.overview import Overview
from thalweg.tables.profile import Profile
from thalweg.tables.table import Table

FEWEST_TO_JUDGE = 20  # rows; in fewer, an honest column can follow the target by chance
GLANCE = 5_000  # rows
_ID_WORDS = {"id", "uuid", "guid", "key", "index", "idx", "rowid", "rownames", "unnamed"}
_COUNTER_WORDS = {
    *("no", "nr", "num", "number", "row", "serial", "sno"),
    *("record", "case", "sample", "obs", "observation", "instant"),
}


@dataclass(frozen=True)
class Use:
    """Whether a column goes into the model, and why not, or why with a doubt."""

    name: str
    type: str
    used: bool
    reason: str = ""


def words_of(name: str) -> list[str]:
    """The words of a column's name: PassengerId has "passenger" and "id"."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def names_an_entity(name: str) -> bool:
    words = words_of(name)
    return bool(words) and (words[-1] in _ID_WORDS or words[0] == "id")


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
        raise InputError(f"{table.name} has no column left to learn from.")
    doubts = {
        name: doubt
        for name in free
        if name not in kept
        and (doubt := _doubt(overview.profiles[name], overview.sample[name], y, words))
    }
    # Leaving out every column would leave no model, so those with the mildest doubt stay.
    mildest = min(rank for rank, _ in doubts.values()) if len(doubts) == len(free) else None

    def verdict(name: str) -> tuple[bool, str]:
        if name in settled or name not in doubts:
            return name not in settled, settled.get(name, "")
        rank, doubt = doubts[name]
        if rank == mildest:
            return True, f"{doubt}, but there is nothing else to learn from"
        return False, f"{doubt} (--keep {name} uses it)"

    return [Use(column.name, column.type, *verdict(column.name)) for column in table.columns]


def _doubt(profile: Profile, values: pl.Series, y: Array, words: bool) -> tuple[int, str] | None:
    """What is wrong with a column, if anything, ranked from the mildest."""
    if profile.blanks == profile.rows:
        return 3, "it is blank in every row"
    if not profile.blanks and _is_constant(profile, values):
        return 3, "it is the same in every row"
    if _is_identifier(values, y):
        return 2, "it looks like an ID or a row number"
    if y is not None and len(y) >= FEWEST_TO_JUDGE and (leak := _leak(values, y)):
        return 1, f"it gives the target away: {leak}"
    if profile.type == "text" and not words:
        return 0, "free text has too many words for this model"
    return None


def _is_constant(profile: Profile, values: pl.Series) -> bool:
    if profile.type == "text":
        return values.n_unique() == 1
    return len(profile.levels) == 1 or profile.low == profile.high


def _is_identifier(values: pl.Series, y: Array) -> bool:
    words, known = words_of(values.name), values.drop_nulls()
    named = names_an_entity(values.name)
    if isinstance(values.dtype, pl.Enum | pl.String):
        unique = known.n_unique() >= 0.9 * len(known) >= 0.5 * len(values)
        if not unique or not (named or len(known) >= FEWEST_TO_JUDGE):
            return False
        # One word to a cell is a code. Several are a text, whose words may tell something.
        spaced = known.cast(pl.String).str.contains(r"\s|[\p{Han}\p{Hiragana}\p{Katakana}]").sum()
        return named or isinstance(values.dtype, pl.Enum) or spaced < 0.1 * len(known)
    if values.dtype != pl.Float64 or len(known) < 3 or np.any((x := known.to_numpy()) % 1):
        return False
    if named and words[-1] != "index":  # a price index is a quantity; a bare "index" counts up
        return known.n_unique() >= 0.9 * len(x)
    if not np.all(np.diff(x) > 0):
        return False
    # 1, 2, 3… may also be a day or a dose, so the name decides. Where the file gives none, a count
    # is a trend for a quantity; for classes it could tell only how the file is sorted.
    if words == ["column"]:
        return bool(x[-1] - x[0] < len(x)) and (
            y is None or y.dtype.kind != "f" or _unrelated(x, y)
        )
    return set(words) <= _ID_WORDS | _COUNTER_WORDS or words[-1] in ("no", "nr", "number")


def _unrelated(x: Array, y: Array) -> bool:
    """Whether a correlation is within what chance gives."""
    if len(x) != len(y) or len(x) < FEWEST_TO_JUDGE or not np.ptp(y):
        return False
    return bool(abs(np.corrcoef(x, y)[0, 1]) < 3 / np.sqrt(len(x)))


def _leak(values: pl.Series, y: Array) -> str:
    """How the column alone fixes the target. A column that only predicts it well is no leak."""
    blank = values.is_null().to_numpy()
    if blank.any() and (_marks_one_value(blank, y) or _marks_one_value(~blank, y)):
        return "whether it is blank tells the answer"
    if values.dtype == pl.String or np.count_nonzero(~blank) < FEWEST_TO_JUDGE:
        return ""
    category = isinstance(values.dtype, pl.Enum)
    x, y = (numbered(values)[0] if category else quantity(values))[~blank], y[~blank]
    step = len(y) // GLANCE + 1
    if step > 1 and len(np.unique(y[::step])) > 10 and not _follows(x[::step], y[::step], category):
        return ""  # a glance clears most columns
    return _follows(x, y, category)


def _follows(x: Array, y: Array, category: bool) -> str:
    (xs, x_rank), (ys, y_rank) = (np.unique(v, return_inverse=True) for v in (x, y))
    if len(ys) < 2:
        return ""
    few = len(ys) <= len(y) / 4
    if few and len(xs) == len(ys) == len(np.unique(x_rank * len(ys) + y_rank)):
        return "it is a copy under other labels"
    if category or y.dtype.kind != "f":
        return ""
    if np.mean(x == y) >= 0.99 and np.mean(y == np.median(y)) < 0.9:
        return "it is a copy"
    # A function of the target, perhaps rounded, never turns back as the target rises.
    monotone = any(np.all(np.diff(v[np.lexsort((v, y))]) >= 0) for v in (x, -x))
    if (
        monotone
        and FEWEST_TO_JUDGE / 2 <= len(xs) <= 2 * len(ys)
        and len(ys) >= FEWEST_TO_JUDGE / 2
    ):
        return "it rises or falls exactly as the target does"
    return ""


def _marks_one_value(rows: Array, y: Array) -> bool:
    """Whether `rows` are, all but exactly, the rows that share one value of the target."""
    if min(np.count_nonzero(rows), np.count_nonzero(~rows)) < 5:
        return False
    same = y == np.sort(y[rows])[np.count_nonzero(rows) // 2]
    smaller_side = min(np.count_nonzero(same), np.count_nonzero(~same))
    return np.count_nonzero(rows != same) <= 0.01 * smaller_side
