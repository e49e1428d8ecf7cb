"""A column of dates or times."""

from datetime import date
from typing import Any

import polars as pl

from thalweg.tables.column import Column
from thalweg.tables.series import blanked
from thalweg.tables.values.cells import Cells
from thalweg.tables.values.centuries import USUAL, in_window
from thalweg.tables.values.convert.base import Converter, record_cells
from thalweg.tables.values.dates import LIKELY_SERIALS, from_milliseconds, from_serials
from thalweg.tables.values.decide import Reading, holds_months
from thalweg.tables.values.months import from_months
from thalweg.tables.values.survey import Survey
from thalweg.tables.values.zones import at_home

WITHIN_A_DAY = 0, 1 - 1e-9  # a larger number in place of a time may count days, hours or seconds
# What databases write where there is no date, as for the end of a contract that still runs.
NEVER = [date(1, 1, 1), date(9999, 1, 1), *(date(year, 12, 31) for year in (2999, 4712, 9999))]
FAR_BACK = 50  # years before a model's first
DAY = 86_400_000_000  # microseconds
YEAR = 365.2425 * DAY


class DateConverter(Converter):
    def __init__(self, name: str, reading: Reading, known: Column | None) -> None:
        super().__init__(name, reading, known)
        self.years: list[int] = []  # the first and the last of each piece

    def add(self, cells: Cells, rows: pl.Series, file: str) -> pl.Series:
        home = self.reading.home
        values = at_home(cells.dates(self.reading.spelling or "dmy"), cells.offsets, home)
        if self.reading.spelling == "clock" and cells.dtype is pl.Datetime:
            # pandas gives a time of day the date of today, or of 1900-01-01.
            times = (values.to_physical() % DAY).cast(values.dtype)
            values = values.zip_with(values.dt.year().is_in([1969, 1970]), times)
        if self.reading.window != USUAL and cells.dtype is pl.String:
            values = in_window(values, cells.are_short, self.reading.window)
        if values.null_count() > cells.given.null_count():
            clock, counts = self.reading.spelling == "clock", cells.numbers(".")
            if not clock:
                values = values.fill_null(from_months(cells.filled, padded=bool(self.known)))
            span = WITHIN_A_DAY if clock else _serials(self.known)
            values = values.fill_null(from_serials(counts, span))
            if self.known and not clock:
                utc = from_milliseconds(counts)
                values = values.fill_null(at_home(utc, utc.to_physical() * 0, home))
            record_cells(
                self.strays, values.is_null() & cells.filled.is_not_null(), cells, rows, file
            )
        years = _years(values)
        if any(not 1000 < year < 2990 for year in years):
            record_cells(self.strays, never := values.dt.date().is_in(NEVER), cells, rows, file)
            values = blanked(values, never)
            years = _years(values)
        self.years += years
        return values

    def settle(self, survey: Survey, spelling: str) -> Column:
        self._note_strays("date")
        first = self.reading.window
        if any(not first <= year < first + 100 for year in survey.short_years):
            self.notes.append(
                f"{self.name!r}: two-digit years are read as {first} to {first + 99}."
            )
        if not self.known and holds_months(self.name, survey):
            self.notes.append(
                f"{self.name!r} is read as months. If it holds quantities, "
                f"give --as {self.name + '=number'!r}."
            )
        span = (min(self.years), max(self.years)) if self.years else ()
        home = survey.offsets.home
        return Column(
            self.name, "date", span=span, date_order=spelling, native=survey.native, home=home
        )


def _serials(known: Column | None) -> tuple[float, float]:
    """The counts of days that may be dates. To a model of recent years, 0, 1, 2 number the rows."""
    if known is None:
        return LIKELY_SERIALS
    earliest = 365 * (known.span[0] - 1900 - FAR_BACK) if known.span else 1
    return min(max(earliest, 1), LIKELY_SERIALS[0]), 100_000


def _years(dates: pl.Series) -> list[int]:
    """The first and the last, if there are any."""
    ends: Any = dates.to_physical().min(), dates.to_physical().max()
    return [1970 + int(microseconds // YEAR) for microseconds in ends if microseconds is not None]
