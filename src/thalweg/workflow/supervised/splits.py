"""Dividing rows so that no model is scored on what it has seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from thalweg.errors import InputError
from thalweg.rows import Array
from thalweg.tables.encoder import Cycles
from thalweg.tables.features import CYCLES, cycles_of, quantity

FOLDS = 5
FEW_VALUES = 12  # of a column that may tell only where or when a row was recorded


class Split(NamedTuple):
    fitting: Array  # indices of rows
    held_out: Array


def held_out_by(folds: Sequence[Split]) -> tuple[Array, Array]:
    """The held-out rows, one fold after another; and the number of each one's fold."""
    sizes = [len(fold.held_out) for fold in folds]
    return np.concatenate([fold.held_out for fold in folds]), np.arange(len(folds)).repeat(sizes)


def fold_means(values: Array, fold: Array) -> Array:
    return np.bincount(fold, values) / np.bincount(fold)


@dataclass(frozen=True)
class Splitter:
    """Rows of one `unit` always stay together. With `time`, the later units are held out."""

    unit: Array  # a number for each row
    y: Array
    time: Array | None
    seed: int
    group: Array | None  # the units again, if they are the user's groups
    cycles: Cycles  # of the dates whose cycles every fold should have
    first_turn: int  # the time by which the dates have gone once round their longest cycle

    @classmethod
    def of(
        cls,
        frame: pl.DataFrame,
        y: Array,
        group: pl.Series | None,
        time: pl.Series | None,
        seed: int,
    ) -> Self:
        """`frame` holds the features and then the target, by which copies of a row are known."""
        if time is not None and not _is_in_order(time):
            raise InputError(
                f"--time {time.name}: that column holds labels, whose order in time is not known. "
                "Give a column of dates or numbers."
            )
        key = group if group is not None else time
        unit = _copies(frame) if key is None else ranks(key)
        if key is not None and unit.max() < 2:
            raise InputError(f"{key.name!r} needs at least three different values to split by.")
        groups, times = None if group is None else unit, None if time is None else ranks(time)
        cycles = {
            values.name: cycles_of(values)
            for values in frame
            if values.dtype == pl.Datetime and (times is None or _keeps_time(values, times))
        }
        first_turn = -1 if times is None else _first_turn(frame, cycles, times)
        return cls(unit, y, times, seed, groups, cycles, first_turn)

    @property
    def at_random(self) -> bool:
        return self.group is None and self.time is None

    def folds(self, rows: Array) -> list[Split]:
        """Up to five splits of `rows`, each holding out another part. By time, the latest first."""
        _, unit, sizes = np.unique(self.unit[rows], return_inverse=True, return_counts=True)
        count = min(FOLDS, len(sizes))
        if self.time is None:
            fold = self._dealt(np.bincount(unit, self.y[rows]) / sizes, count)[unit]
            return [Split(rows[fold != k], rows[fold == k]) for k in range(count) if count > 1]
        last = np.zeros(len(sizes))
        np.maximum.at(last, unit, self.time[rows])
        order = np.argsort(last, kind="stable")
        period = np.empty(len(sizes), int)
        period[order] = (sizes[order].cumsum() - sizes[order] / 2) * count // len(rows)
        # A fit that has not seen every season says nothing of one that has.
        if sizes[last > self.first_turn].sum() >= len(rows) / (2 * count):
            period[last <= self.first_turn] = 0
        fold = period[unit]
        latest_first = np.unique(fold)[:0:-1]
        return [Split(rows[fold < k], rows[fold == k]) for k in latest_first]

    def _dealt(self, y: Array, count: int) -> Array:
        """Stratify: line the units up by their target, and deal each `count` of them at random."""
        rng = np.random.default_rng(self.seed)
        hands = rng.permuted(np.tile(np.arange(count), (-(-len(y) // count), 1)), axis=1)
        fold = np.empty(len(y), int)
        rank = np.unique(y, return_inverse=True)[1]
        fold[np.argsort(rank + rng.random(len(y)))] = hands.ravel()[: len(y)]
        return fold


def _is_in_order(time: pl.Series) -> bool:
    """Whether sorting puts the values in their order in time. It does for labels like 2024-Q1."""
    if not isinstance(time.dtype, pl.Enum | pl.String):
        return True
    labels = time.drop_nulls().unique().cast(pl.String)
    shapes = labels.str.replace_all(r"\d", "0")
    return shapes.n_unique() == 1 and labels.str.contains(r"^\D*(?:\d{4}|\d+\D*$)").all()


def _keeps_time(dates: pl.Series, time: Array) -> bool:
    """Whether these dates advance with `time`, unlike a date of birth."""
    both = pl.DataFrame({"dates": dates, "time": time}).drop_nulls()
    return bool((both.select(pl.corr("dates", "time", method="spearman")).item() or 0) > 0.8)


def _first_turn(frame: pl.DataFrame, cycles: Cycles, time: Array) -> int:
    """The time by which the dates have gone round the longest cycle that they go round twice.

    In fewer turns, a change of level cannot be told from a season.
    """
    turned = [-1]
    for name, own in cycles.items():
        days = quantity(frame[name])
        for length in (CYCLES[cycle][0] for cycle in own):
            if np.nanmax(days) >= np.nanmin(days) + 1.9 * length:
                turned.append(time[days >= np.nanmin(days) + length].min())
    return int(max(turned))


def ranks(values: pl.Series) -> Array:
    """0 for the least value, 1 for the next, and so on. Blanks come first."""
    rank = values.rank("dense").fill_null(0).to_numpy().astype(int)
    return rank - rank.min()


def _is_serial(values: pl.Series) -> bool:
    """Whether these are whole numbers or time stamps that never repeat."""
    whole = values.dtype == pl.Float64 and not np.any(np.floor(x := values.to_numpy()) < x)
    return (whole or isinstance(values.dtype, pl.Datetime)) and values.n_unique() == len(values)


def _copies(frame: pl.DataFrame) -> Array:
    """A number for each row, which it shares with its copies."""
    n, unit = frame.height, np.arange(frame.height)
    # A row that was entered twice has two serial numbers or time stamps, and is still a copy. So is
    # one that a spreadsheet has rounded, or one that names another export.
    *features, target = map(_rounded, frame)
    telling = [v for v, given in zip(features, frame, strict=False) if not _is_serial(given)]
    _join(unit, pl.DataFrame([*(telling or features), target]), 5, max(n / 10, min(3, n / 3)))
    varied = [v for v in telling if v.gather_every(n // 200 + 1).n_unique() > FEW_VALUES]
    if 2 <= len(varied) < len(telling):
        _join(unit, pl.DataFrame([*varied, target]), 0.01, 3)
    return unit


def _rounded(values: pl.Series) -> pl.Series:
    """A number's bits, less the last 13, which leaves about 12 digits. Adding 0 makes −0 into 0."""
    if values.dtype != pl.Float64:
        return values
    return pl.Series(values.name, ((values.to_numpy() + 0.0).view(np.int64) + 2**12) >> 13)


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
