"""One column of one piece, with each way of reading it worked out once, on demand."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, cast

import polars as pl

from thalweg.tables.column import BLANKS, Column
from thalweg.tables.series import as_text, blanked, blanks
from thalweg.tables.values.centuries import are_short
from thalweg.tables.values.dates import DATETIME, parse_dates
from thalweg.tables.values.durations import (
    HOURS,
    STOPWATCH,
    counted_in,
    from_hours,
    mostly,
    seconds_in,
    with_durations,
)
from thalweg.tables.values.measures import is_measure, without_measure
from thalweg.tables.values.numbers import MARKER, UNIT, ZERO_DASH, numerals, values_of
from thalweg.tables.values.qualified import without_bound, without_flag
from thalweg.tables.values.scales import without_name
from thalweg.tables.values.zones import offsets_in

# Polars has categories of strings only. These stand for the integers of a pandas Categorical.
INTEGER_CODES = pl.Categorical(pl.Categories("integers", "thalweg"))
TRUTH_CODES = pl.Categorical(pl.Categories("truths", "thalweg"))  # and these for its booleans
FEWEST_RECURRING = 2000  # cells; fewer are read sooner than their repeats can be found


class Cells:
    def __init__(
        self,
        given: pl.Series,
        missing: Sequence[str] = (),
        mark: str = "",
        unit: str = "",
        durations: pl.Series | None = None,
    ) -> None:
        """`missing` are the markers that the user declared. For `mark`, see `Grid.mark`.
        `durations` are those that the cells spell, if they have been read already."""
        self._dates: dict[str, pl.Series] = {}
        self.given, raw = given, with_durations(given) if durations is None else durations
        self.is_duration = raw.dtype == pl.Duration
        self._durations = raw if self.is_duration else None
        if self.is_duration:  # in seconds or the `unit`, unless a model expects a clock's time
            self._dates["clock"] = raw.dt.total_microseconds().cast(DATETIME)
            raw = counted_in(raw, unit)
        self.raw, self.missing, self.mark = raw, list(missing), mark
        self.dtype = type(raw.dtype)
        self.with_unit: Cells | None = None  # as they were typed, if a unit has been taken off
        self.codes: pl.Series | None = None  # once a vocabulary has taken the cells in

    def without(self, unit: str) -> "Cells":
        """These cells with a unit of measure taken off. Durations are counted in it."""
        if self.is_duration and unit:
            return Cells(self.given, self.missing, self.mark, unit, self._durations)
        if self.dtype is not pl.String or not is_measure(unit):
            return self
        if seconds_in(unit) and unit != STOPWATCH and mostly(self.raw, HOURS):
            return Cells(self.given, self.missing, self.mark, unit, from_hours(self.raw))
        bare = Cells(without_measure(self.raw, unit), self.missing, self.mark)
        bare.with_unit = self
        return bare

    @property
    def native(self) -> str:
        """See `Column.native`."""
        if not self.mark and (self.dtype.is_integer() or self.raw.dtype == INTEGER_CODES):
            return "int"
        return "bool" if self.raw.dtype in (pl.Boolean, TRUTH_CODES) else ""

    @cached_property
    def _recurring(self) -> tuple["Cells", pl.Series] | None:
        """If many strings recur, as days do: each of them once, and every row's place there."""
        raw = self.raw
        if self.dtype is not pl.String or len(raw) < FEWEST_RECURRING:
            return None
        if cast(int, raw.approx_n_unique()) > len(raw) / 3:
            return None
        once = raw.drop_nulls().unique(maintain_order=True)
        return Cells(once, self.missing, self.mark), raw.cast(pl.Enum(once)).cat.physical()

    @property
    def distinct(self) -> "Cells":
        """Every spelling at least once: enough for asking whether any, or all, are of some kind."""
        return self._recurring[0] if self._recurring else self

    def each(self, read: Callable[["Cells"], pl.Series]) -> pl.Series:
        """`read(self)`, which goes cell by cell, and so need read a recurring string only once."""
        return read(self.distinct).gather(self._recurring[1]) if self._recurring else read(self)

    @cached_property
    def text(self) -> pl.Series:
        """Stripped strings; null where blank or declared missing."""
        if self.dtype is pl.String and self.is_plain and not self.missing:
            return self.raw
        if self._recurring:
            return self.each(lambda cells: cells.text)
        spelt = self.given if self.given.dtype == pl.String else as_text(self.raw, self.mark)
        text = spelt.str.strip_chars(BLANKS)
        return blanked(text, text.is_in(["", *self.missing]) if self.missing else text == "")

    @cached_property
    def filled(self) -> pl.Series:
        """`text`, less the markers that mean "missing" among numbers and dates."""
        if self.is_plain:
            return self.text
        if self._recurring:
            return self.each(lambda cells: cells.filled)
        if not (marked := self.text.str.contains(MARKER)).any():
            return self.text
        filled = blanked(self.text, marked)
        is_zero = self.raw.eq_missing(ZERO_DASH) if self.dtype is pl.String else None
        return filled.set(is_zero, "0") if is_zero is not None and is_zero.any() else filled

    @cached_property
    def floats(self) -> pl.Series:
        """The cells that Polars can cast as they stand, and nulls for the rest."""
        if self.dtype.is_float():
            return self.raw if self.dtype is pl.Float64 else self.raw.cast(pl.Float64)
        numeric = self.dtype.is_numeric() or self.dtype is pl.String
        return (self.raw if numeric else as_text(self.raw)).cast(pl.Float64, strict=False)

    @cached_property
    def is_plain(self) -> bool:
        """Whether every cell is null or a finite number such as -12.5: the fast case."""
        if self.floats.null_count() > self.given.null_count():
            return False
        return math.isfinite(self.floats.sum())

    @cached_property
    def span(self) -> tuple[Any, Any]:
        """The least and the greatest of `floats`."""
        return self.floats.min(), self.floats.max()

    @cached_property
    def numerals(self) -> pl.Series:
        """See the module `numbers`."""
        if self.is_plain:
            return self.text
        return self.each(lambda cells: cells.numerals) if self._recurring else numerals(self.filled)

    @cached_property
    def bounds(self) -> pl.Series:
        """The numeral in each cell such as <0.5, and nulls for the rest."""
        return self.each(lambda cells: cells._numerals_less(without_bound))

    @cached_property
    def flagged(self) -> pl.Series:
        """Likewise, in each such as 12.3 p."""
        return self.each(lambda cells: cells._numerals_less(without_flag))

    @cached_property
    def steps(self) -> pl.Series:
        """Likewise, in each such as 5 - Good."""
        return self.each(lambda cells: cells._numerals_less(without_name))

    def _numerals_less(self, bare: Callable[[pl.Series], pl.Series]) -> pl.Series:
        found = blanks(len(self.raw))
        unread = (self.numerals.is_null() & self.filled.is_not_null()).arg_true()
        return found.scatter(unread, numerals(bare(self.filled.gather(unread))))

    def having(self, pattern: str) -> pl.Series:
        """Whether each numeral has a match."""
        return self.each(lambda cells: cells.numerals.str.contains(pattern))

    def numbers(self, decimal: str) -> pl.Series:
        if self.dtype.is_numeric() or (self.is_plain and decimal != ","):
            return self.floats if self.is_plain else blanked(self.floats, ~self.floats.is_finite())
        return self.each(lambda cells: values_of(cells.numerals, decimal))

    def dates(self, order: str) -> pl.Series:
        if self.dtype is pl.Date:
            return self.raw.cast(DATETIME)
        if self.dtype is pl.Datetime:
            return self.raw.dt.cast_time_unit("us").to_physical().cast(DATETIME)  # in UTC
        if order not in self._dates:
            self._dates[order] = self.each(lambda cells: parse_dates(cells.filled, order))
        return self._dates[order]

    @cached_property
    def offsets(self) -> pl.Series:
        """See the module `zones`."""
        return self.each(lambda cells: offsets_in(cells.raw))

    @cached_property
    def are_short(self) -> pl.Series:
        """Whether each cell, if it spells a date, has a two-digit year."""
        return self.each(lambda cells: are_short(cells.filled))


def typed_values(cells: pl.Series, values: pl.Series, column: Column) -> pl.Series:
    """Numbers and dates as such, where the cells spell them; any other column as it is.

    The `values` that a model was given will not do for numbers, since they lack those that were
    declared missing. A number whose unit is not its column's is left out, lest it take that one.
    """
    if cells.dtype != pl.String or column.date_order == "clock":
        return cells
    if column.type == "date":
        if values.count() < cells.count():
            values = values.fill_null(Cells(cells).dates(column.date_order or "dmy"))
        return values.rename(cells.name)
    if column.type != "number" or (read := Cells(cells)).is_duration:
        return cells
    numbers = read.numbers(column.decimal).rename(cells.name)
    if not column.unit:
        return numbers
    own = cells.str.extract(UNIT, 0)
    bare_percent = own.is_null() & (numbers != 0) & (column.unit == "%")
    return blanked(numbers, (own != column.unit) | bare_percent)
