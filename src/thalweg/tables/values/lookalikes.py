"""Cells that read as dates, but may be two years (2005/06), weeks (2024-05), days of no year
(Jan-05), versions (1.2.10) or codes (SET-01)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

_TWO_YEARS = "^(?:" + "|".join(f"{2000 + i}[-/]{i + 1:02}" for i in range(12)) + ")$"
_CODE = r"(?i)^(?:set|gen|out|mag|lug)[-/ ]?[0-9]+$"  # months only in Italian or Portuguese
_WEEK = r"^[0-9]{4}[-/][0-9]{2}$"
_MONTH_AND_DAY = r"^([A-Za-z]+)-([0-9]{2})$"
_VERSION = r"^(?:[0-9]\.[0-9]+|[0-9]+\.[0-9])\.[0-9]{2}$"
MOST_MAJORS = 12  # first fields of versions; days have more
_WEEKLY = r"(?i)(?:week|(?<![a-z])(?:wk|kw|ww)|woche|semaine|semana)(?:.?(?:no|nr|number))?$"


@dataclass
class Lookalikes:
    """How many cells may be each of those. It adds up over pieces."""

    two_years: int = 0
    codes: int = 0
    weeks: int = 0
    versions: int = 0
    majors: set[str] = field(default_factory=set)  # of those versions
    days: int = 0
    numbers: set[str] = field(default_factory=set)  # of those days
    lead: int = 0  # how much oftener the number changes, from row to row, than the month
    _last: pl.Series | None = None  # the day on which the piece before ended

    def add(self, cells: pl.Series, examples: Sequence[str]) -> None:
        """`cells` has no blanks. It is searched only for the forms that its `examples` show."""

        def of_form(form: str) -> pl.Series:
            shown = any(re.match(form, cell) for cell in examples)
            return cells.filter(cells.str.contains(form)) if shown else cells.clear()

        self.two_years += len(of_form(_TWO_YEARS))
        self.codes += len(of_form(_CODE))
        self.weeks += len(of_form(_WEEK))
        if len(versions := of_form(_VERSION)):
            self.versions += len(versions)
            self.majors.update(versions.str.extract("^[0-9]+", 0).unique().head(MOST_MAJORS + 1))
        if len(days := of_form(_MONTH_AND_DAY)):
            self.days += len(days)
            days = days if self._last is None else pl.concat([self._last, days])
            month, number = (days.str.extract(_MONTH_AND_DAY, part) for part in (1, 2))
            self.numbers.update(number.unique())
            self.lead += len(number.rle()) - len(month.rle())
            self._last = days.tail(1)

    def are_weeks(self, name: str, dates: int) -> bool:
        """Whether all of so many `dates` are, in a column of this name."""
        return 0 < dates <= self.weeks and bool(re.search(_WEEKLY, name))

    def are_versions(self, dates: int) -> bool:
        """Whether most are. Some versions, such as 10.11.12, have two digits in every field."""
        return 2 * self.versions > dates and len(self.majors) <= MOST_MAJORS

    def are_days(self, dates: int) -> bool:
        """Whether all have numbers that span a month, and move oftener than the months do."""
        first, last = min(self.numbers, default=""), max(self.numbers, default="")
        span_a_month = "01" <= first <= "04" and "28" <= last <= "31"
        return span_a_month and self.lead > 0 and dates <= self.days

    def are_no_dates(self, dates: int) -> bool:
        """Whether all are two years, codes or days."""
        return dates <= max(self.codes, self.two_years) or self.are_days(dates)
