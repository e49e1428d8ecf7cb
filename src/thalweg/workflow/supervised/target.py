"""The column to predict, and whether it is a quantity or a class."""

from dataclasses import dataclass
from shlex import quote
from typing import Any, Self

import numpy as np
import polars as pl

from thalweg.errors import InputError
from thalweg.phrases import listing
from thalweg.rows import Array
from thalweg.tables.column import Column
from thalweg.tables.features import numbered
from thalweg.tables.findings import quoted
from thalweg.tables.overview import parts_with
from thalweg.tables.table import Table
from thalweg.workflow.names import (
    names_a_class,
    names_a_code,
    names_a_count,
    names_an_arbitrary_code,
    suggests_classes,
)

TASKS = ("regression", "classification")
MOST_CLASSES = 1_000
MOST_CODES = 30  # whole numbers with more values are a quantity, unless named as classes


@dataclass(frozen=True)
class Target:
    name: str
    classes: tuple[Any, ...] = ()  # none for a quantity
    native: str = ""  # "bool", "int" or "str", where a data frame held the classes so

    @classmethod
    def of(cls, table: Table, name: str | None, task: str | None) -> Self:
        """The target for `task`, or else for the task that its values suggest."""
        column = target_column(table, name)
        name = column.name
        if column.date_order == "clock":
            raise InputError(
                f"{name!r} holds times or durations. If they are written like 1:30:00, give --as "
                f"{quote(name + '=number')} to predict their seconds. Otherwise, write "
                "them as numbers."
            )
        if column.type == "date":
            raise InputError(f"{name!r} holds dates. Predict a number of days instead.")
        if column.type != "number" and task == "regression":
            raise InputError(
                f"{name!r} does not hold numbers, so it needs a classifier such as --model "
                f"logistic. If it should be numbers, give --as {name}=number."
            )
        if task == "regression":
            return cls(name)
        counts = _value_counts(table, name)
        if column.type == "number" and not task and not _look_like_codes(name, counts):
            return cls(name)
        scattered = len(counts) > max(MOST_CODES, sum(counts.values()) / 2)
        if column.type == "number" and scattered:
            raise InputError(
                f"{name!r} has too many different numbers to be classes, each with several rows. "
                "Check --target, or leave out --task and --model to predict it as a quantity."
            )
        if len(counts) > MOST_CLASSES or column.type == "text":
            raise InputError(
                f"{name!r} has too many different values to be classes, such as "
                f"{quoted(min(counts))} (the limit is {MOST_CLASSES:,}, each with several rows). "
                f"Check --target, write quantities as plain numbers, or give --as {name}=category."
            )
        if len(counts) == 1:
            [(only, rows)] = counts.items()
            blanks = " that is not blank" * (rows < table.height)
            remedy = " If a blank means the other class, write that in." * bool(blanks)
            raise InputError(
                f"{name!r} is {only!r} in every row{blanks}: nothing to learn.{remedy}"
            )
        whole = column.type == "number" and all(value.is_integer() for value in counts)
        classes = tuple(sorted(map(int, counts) if whole else counts))
        return cls(name, classes, column.native or "str" * _are_spelt_so(table, column, classes))

    @property
    def task(self) -> str:
        return TASKS[bool(self.classes)]

    def labels(self, index: Array) -> pl.Series:
        """The classes at these indices, of the type that the user gave them in."""
        labels = pl.Series(self.classes)
        if labels.dtype == pl.String and self.native:
            labels = labels == "true" if self.native == "bool" else labels.cast(pl.Int64)
        return (labels.cast(pl.String) if self.native == "str" else labels).gather(index)

    def values(self, frame: pl.DataFrame) -> Array:
        """y: the quantity, or each row's index among the classes (their count, for a new one)."""
        values = frame[self.name]
        if not self.classes:
            return values.to_numpy()
        if isinstance(values.dtype, pl.Enum):
            index, labels = numbered(values)
        else:
            distinct, index = np.unique(values.to_numpy(), return_inverse=True)
            labels = distinct.tolist()
        position = {label: j for j, label in enumerate(self.classes)}
        return np.array([position.get(label, len(position)) for label in labels])[index]


def target_column(table: Table, name: str | None) -> Column:
    """The one that the user named, or that a bundled table brings."""
    if (name := table.default_target if name is None else name) is None:
        names = listing((repr(column.name) for column in table.columns), 20)
        raise InputError(
            f"Say which column of {table.name} to predict, with --target. It has {names}."
        )
    return table.column(name)


def _are_spelt_so(table: Table, column: Column, classes: tuple[Any, ...]) -> bool:
    """Whether a data frame holds these numbers as the strings that they would become."""
    if column.type != "number" or table.paths or table.separator:
        return False
    cells = next(table.cell_pieces())[:, table.columns.index(column)]
    return cells.dtype == pl.String and set(map(str, classes)) <= set(cells.unique())


def _value_counts(table: Table, name: str) -> dict[Any, int]:
    """How often each value occurs. Past the limit on classes, some of them will do."""
    counts: dict[Any, int] = {}
    for part in parts_with(table, [name]):
        head = part[name].head(50 * MOST_CLASSES)  # enough, as a rule, to know a quantity by
        for values in (head, part[name].slice(len(head))):
            for value, times in values.alias("value").value_counts().head(MOST_CLASSES + 1).rows():
                counts[value] = counts.get(value, 0) + times
            if len(counts) > MOST_CLASSES:
                return counts
    return counts


def _look_like_codes(name: str, counts: dict[float, int]) -> bool:
    """Whether numbers stand for classes, as 0 and 1 do, rather than count or grade something."""
    k, rows = len(counts), sum(counts.values())
    if not 2 <= k <= min(MOST_CLASSES, rows / 2) or not all(value.is_integer() for value in counts):
        return False
    if k == 2:
        return rows >= 10 or set(counts) <= {-1, 0, 1}
    if names_a_count(name):
        return False
    suggested = suggests_classes(name)
    # Under "location" or "school", small numbers may be a rating or years.
    coded = names_an_arbitrary_code(name) or (names_a_code(name) and suggested is not False)
    if rows >= 5 * k and (names_a_class(name) or (coded and min(counts) >= 100)):
        return True
    if k > MOST_CODES:
        return False
    if suggested is not None:
        return suggested
    # Counts and grades tail off towards their ends; numbered classes seldom do.
    consecutive = min(counts) in (0, 1) and max(counts) - min(counts) == k - 1
    return consecutive and rows >= 5 * k and 5 * min(counts.values()) >= max(counts.values())
