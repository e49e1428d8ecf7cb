"""Dividing rows so that no model is scored on what it has seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from thalweg.errors import InputError
from thalweg.rows import Array
from thalweg.tables.encoder import Cycles
from thalweg.tables.features import CYCLES, cycles_of, quantity, ranks
from thalweg.workflow.supervised.copies import copies

FOLDS = 5
_FIELD = r"(?:0[1-9]|[12]\d|3[01])"  # a day or a month
_YEAR_LAST = rf"^{_FIELD}(?:{_FIELD}(?:19|20)?|19|20)\d\d$"  # 31012024, 310124 or 012024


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
        unit = copies(frame) if key is None else ranks(key)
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
    if labels.str.contains(_YEAR_LAST).all() and not labels.str.contains("^(?:19|20)").all():
        return False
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
