"""A table that has been read: typed values for models, and the user's own cells to hand back."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from numbers import Integral
from pathlib import Path

import polars as pl

from thalweg.errors import InputError
from thalweg.tables.column import Column, find_name
from thalweg.tables.pieces import Pieces


class RowNumbers:
    """Where each row of a table stands in its file, as runs of consecutive rows."""

    def __init__(self) -> None:
        self.height = 0
        self._starts: list[int] = []
        self._runs: list[tuple[int, str]] = []  # first row number and file

    def add(self, rows: pl.Series, file: str) -> None:
        unbroken = rows[-1] - rows[0] == len(rows) - 1
        breaks = [0] if unbroken else (rows.diff() != 1).fill_null(True).arg_true().to_list()
        self._starts += [self.height + at for at in breaks]
        self._runs += [(rows[at], file) for at in breaks]
        self.height += len(rows)

    def locate(self, index: int) -> tuple[int, str]:
        run = bisect_right(self._starts, index) - 1
        row, file = self._runs[run]
        return row + index - self._starts[run], file

    def indices(self, row: int) -> Iterator[int]:
        """Of the rows with this number: one for each file that has data there."""
        spans = pairwise([*self._starts, self.height])
        for (first, _), (start, stop) in zip(self._runs, spans, strict=True):
            if start <= (index := start + row - first) < stop:
                yield index


@dataclass(eq=False)
class Table:
    """In `values`, a number is Float64 (null where missing; never NaN or infinite), a date is
    Datetime, a category is an Enum of `Column.categories`, and text is String."""

    name: str  # as the user typed it
    title: str  # the same without its folders, for files that are passed on
    description: str
    columns: tuple[Column, ...]
    header: tuple[str, ...]  # the columns' names as typed, which may be blank or repeat
    notes: list[str]
    paths: tuple[Path, ...]
    in_memory: bool
    separator: str  # of the input; empty unless it is a text file
    decimal: str  # the mark that the input's program expects
    wants_bom: bool
    irregular: frozenset[str]  # columns with cells that are not of their type, or of one unit
    strangers: frozenset[str]  # columns that are new to the model which it was read for
    row_numbers: RowNumbers = field(repr=False)
    pieces: Pieces = field(repr=False)  # of the values
    cell_pieces: Callable[[], Iterator[pl.DataFrame]] = field(repr=False)  # the same rows each
    declared: frozenset[str]  # columns whose type was given
    retyped: Callable[[dict[str, str]], "Table"] = field(repr=False)  # reads it with more of those
    default_target: str | None = None

    @property
    def height(self) -> int:
        return self.row_numbers.height

    @cached_property
    def values(self) -> pl.DataFrame:
        """All the values at once. Where the table is not `in_memory`, use `parts` instead."""
        return pl.concat(iter(self.pieces), rechunk=False)

    @cached_property
    def cells(self) -> pl.DataFrame:
        """The cells as typed, under the user's own names, in the order of `columns`."""
        return pl.concat(self.cell_pieces(), how="vertical_relaxed")

    def parts(self) -> Iterator[pl.DataFrame]:
        """The values piece by piece, all with one schema; a single piece when in memory."""
        return iter([self.values]) if self.in_memory else iter(self.pieces)

    def column(self, name: str) -> Column:
        """The column that the user means by `name`, or an InputError that suggests one."""
        if not isinstance(name, str | Integral | tuple):
            raise InputError(f"Give a column by its name, not as a {type(name).__name__}.")
        name = str(name)  # pandas numbers columns that have no names, and `agg` gives them pairs
        found = self._by_name.get(name)
        return found or self._by_name[find_name(name, list(self._by_name), self.name)]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def line(self, index: int) -> int:
        """The number that a spreadsheet shows beside the row at `index`."""
        return self.row_numbers.locate(index)[0]

    def place(self, index: int) -> str:
        """The file and row at `index`, as a spreadsheet numbers it: "sales.csv, row 17"."""
        row, file = self.row_numbers.locate(index)
        return f"{file}, row {row}"
