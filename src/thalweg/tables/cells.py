"""One column of one piece, with each way of reading it worked out once, on demand."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from thalweg.tables.column import Column
from thalweg.tables.dates import DATETIME, parse_dates
from thalweg.tables.numbers import MARKERS, numerals, values_of


def as_text(cells: pl.Series) -> pl.Series:
    """Typed cells as a file would spell them, so that 7.0 and 7 are the same code."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Datetime:
        return cells.cast(pl.String).str.replace(r"(?: 00:00:00)?\.0+$", "")
    return cells.cast(pl.String)


class Cells:
    def __init__(self, raw: pl.Series, missing: Sequence[str] = ()) -> None:
        """`missing` are the markers that the user declared."""
        self.raw = raw
        self.missing = list(missing)
        self._dates: dict[str, pl.Series] = {}

    @cached_property
    def text(self) -> pl.Series:
        """Stripped strings; null where blank or declared missing."""
        if self.raw.dtype == pl.String and self.is_plain and not self.missing:
            return self.raw
        text = as_text(self.raw).str.strip_chars()
        return text.set(text.is_in(["", *self.missing]).fill_null(False), None)

    @cached_property
    def filled(self) -> pl.Series:
        """`text`, less the markers that mean "missing" among numbers and dates."""
        if self.is_plain:
            return self.text
        return self.text.set(self.text.str.to_lowercase().is_in(MARKERS).fill_null(False), None)

    @cached_property
    def floats(self) -> pl.Series:
        """What Polars makes of the cells unaided."""
        if self.raw.dtype.is_float():
            return self.raw.cast(pl.Float64)
        numeric = self.raw.dtype.is_numeric() or self.raw.dtype == pl.String
        return (self.raw if numeric else as_text(self.raw)).cast(pl.Float64, strict=False)

    @cached_property
    def is_plain(self) -> bool:
        """Whether every cell is null or a finite number such as -12.5: the fast case."""
        if self.floats.null_count() > self.raw.null_count():
            return False
        total = self.floats.sum()
        return total - total == 0  # not so after a NaN or an infinity

    @cached_property
    def numerals(self) -> pl.Series:
        return self.text if self.is_plain else numerals(self.filled)

    def numbers(self, decimal: str) -> pl.Series:
        if self.raw.dtype.is_numeric() or (self.is_plain and decimal != ","):
            values = self.floats
            if not self.is_plain:
                values = values.set(~values.is_finite().fill_null(True), None)
            return values
        return values_of(self.numerals, decimal)

    def dates(self, order: str) -> pl.Series:
        if self.raw.dtype == pl.Date:
            return self.raw.cast(DATETIME)
        if self.raw.dtype == pl.Datetime:
            return self.raw.dt.cast_time_unit("us").to_physical().cast(DATETIME)  # in UTC
        if order not in self._dates:
            self._dates[order] = parse_dates(self.filled, order)
        return self._dates[order]


def typed_values(cells: pl.Series, column: Column) -> pl.Series:
    """Numbers and dates as such, where the cells spell them; any other column as it is."""
    if cells.dtype != pl.String or column.date_order == "clock":
        return cells
    if column.type == "number":
        return Cells(cells).numbers(column.decimal).rename(cells.name)
    if column.type == "date":
        return Cells(cells).dates(column.date_order or "dmy").rename(cells.name)
    return cells
