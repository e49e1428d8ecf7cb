"""A column of numbers, with notes on its limits, units and likely codes for missing."""

import math
import re
from collections import Counter
from typing import Any

import polars as pl

from thalweg.phrases import count
from thalweg.tables.column import Column
from thalweg.tables.findings import Findings, quoted
from thalweg.tables.options import DECIMALS
from thalweg.tables.series import blanked
from thalweg.tables.values.cells import Cells
from thalweg.tables.values.convert.base import Converter, record_cells
from thalweg.tables.values.decide import Reading
from thalweg.tables.values.durations import SECONDS
from thalweg.tables.values.labels import TRUTH
from thalweg.tables.values.measures import is_measure
from thalweg.tables.values.numbers import CREDIT, SENTINELS, numerals, values_of
from thalweg.tables.values.percent import are_bare, have_signs, meaning_beside, smallness
from thalweg.tables.values.qualified import allows_flags
from thalweg.tables.values.survey import Survey


class NumberConverter(Converter):
    def __init__(self, name: str, reading: Reading, known: Column | None) -> None:
        super().__init__(name, reading, known)
        self.other_mark, self.credits, self.slips = Findings(), Findings(), Findings()
        self.has_durations, self.has_debits, self.is_plain = False, False, True
        self.sentinels: Counter[float] = Counter()
        self.smallness = 0
        self.low, self.high = math.inf, -math.inf  # of the values that are not suspected

    def add(self, cells: Cells, rows: pl.Series, file: str) -> pl.Series:
        self.has_durations |= cells.is_duration
        self.is_plain &= cells.is_plain
        cells, decimal = cells.without(self.reading.measure), self.reading.spelling
        values = cells.numbers(decimal)
        if not cells.is_plain:
            # Read as missing, the lowest and highest results would be taken for typical ones.
            if values.count() < cells.filled.count() and cells.bounds.count():
                record_cells(self.bounds, cells.bounds.is_not_null(), cells, rows, file)
                values = values.fill_null(values_of(cells.bounds, decimal))
            if values.count() < cells.filled.count():
                remarked = self._with_remarks(cells)
                record_cells(self.remarked, remarked.is_not_null(), cells, rows, file)
                values = values.fill_null(remarked)
            if self.reading.in_points:
                values = (100 * values).round(10).zip_with(have_signs(cells), values)
            if cells.dtype is pl.String and not self.has_debits:
                plus = cells.each(lambda some: some.filled.str.contains(CREDIT))
                record_cells(self.credits, plus & cells.numerals.is_not_null(), cells, rows, file)
            is_flag = self.known and set(self.known.span) <= {0, 1}
            if is_flag and values.count() < cells.filled.count():
                truth = cells.filled.str.to_lowercase().replace_strict(TRUTH, default=None)
                values = values.fill_null(truth.cast(pl.Float64))
            record_cells(
                self.strays, values.is_null() & cells.filled.is_not_null(), cells, rows, file
            )
        if cells.dtype is pl.String and decimal and (decimal == "," or not cells.is_plain):
            other = "." if decimal == "," else ","
            marked = cells.having(re.escape(other))
            if marked.any():
                odd = marked & (values == cells.numbers(other))
                record_cells(self.other_mark, odd, cells, rows, file)
        if cells.missing:
            declared = values_of(numerals(pl.Series(cells.missing)), decimal).drop_nulls()
            values = blanked(values, values.is_in(declared.to_list()))
        if self.reading.as_percent:
            values = (values / 100).round(12).zip_with(are_bare(cells).fill_null(False), values)
        if self.known and self.known.fence:
            low, high = self.known.fence
            record_cells(self.slips, far := ~values.is_between(low, high), cells, rows, file)
            values = blanked(values, far)
        if self.known and self.known.is_tick:
            values = blanked(values, values == 0)
        if not (self.known and self.known.span):
            self.smallness += smallness(values)
        self._track_range(
            values, *(cells.span if values is cells.floats else (values.min(), values.max()))
        )
        return values

    def _track_range(self, values: pl.Series, low: Any, high: Any) -> None:
        """Widen the range by these values, and count an end such as -999 apart from it."""
        self.has_debits |= (low or 0) < 0
        for end in SENTINELS & {low, high}:
            rest = values.filter(values != end)
            self.sentinels[end] += values.count() - len(rest)
            values = rest
            low, high = values.min(), values.max()
        if isinstance(low, float) and isinstance(high, float):
            self.low, self.high = min(self.low, low), max(self.high, high)

    def _stands_apart(self, value: float) -> bool:
        """Whether a sentinel is so far from the other values that it may mean "missing"."""
        if value == -1:
            return self.low > 0 and self.high > 10 and self.sentinels[value] > 2
        gap = max(self.low - value, value - self.high)
        return self.low < self.high and (gap > self.high - self.low or value < 0 <= self.low)

    def _with_remarks(self, cells: Cells) -> pl.Series:
        """The value of each cell that has a flag or names a step, where the column allows it."""
        values = values_of(cells.flagged, self.reading.spelling)
        unit = self.reading.measure or (self.known.unit if self.known else "")
        if values.count() and not allows_flags(unit, cells.distinct.filled):
            values = values.clear(len(values))
        if span := self.reading.steps:
            steps = cells.steps.cast(pl.Float64)
            values = values.fill_null(blanked(steps, ~steps.is_between(span[0], span[1])))
        return values

    def settle(self, survey: Survey, spelling: str) -> Column:
        self._note_strays("number")
        if not self.has_debits:
            self.bounds.add(self.credits.count, self.credits.examples)
        if self.bounds.count:
            self.notes.append(
                f"{self.name!r}: {count(self.bounds.count, 'cell')} with only a limit, read as "
                f"that limit: {self.bounds}."
            )
        if self.remarked.count:
            self.notes.append(
                f"{self.name!r}: {count(self.remarked.count, 'cell')} with a remark after the "
                f"number, read as that number: {self.remarked}."
            )
        if self.slips.count:
            self.notes.append(
                f"{self.name!r}: {count(self.slips.count, 'cell')} far from the others, read as "
                f"missing as such cells were in training: {self.slips}."
            )
        if survey.measure and not self.known:
            self.notes.append(f"{self.name!r} is read as numbers in {quoted(survey.measure)}.")
        if self.other_mark.count:
            other = DECIMALS["." if self.reading.spelling == "," else ","]
            self.notes.append(f"{self.name!r}: read with a decimal {other}: {self.other_mark}.")
        self._note_units(survey)
        for value in filter(self._stands_apart, sorted(self.sentinels)):
            self.notes.append(
                f"{self.name!r} has {value:.10g} in {count(self.sentinels[value], 'row')}, apart "
                f"from its other values. If that means missing, give --missing={value:.10g}."
            )
        unit = survey.measure or SECONDS * self.has_durations
        if self.is_plain and not self.has_durations:  # so they are written back as numbers
            unit = ""
        unit = unit or max(survey.units, key=survey.units.__getitem__, default="")
        span = (self.low, self.high) if self.low <= self.high else ()
        percent = "share" if unit else meaning_beside(span, self.smallness > 0)
        percent = "points" if self.reading.in_points else percent
        return Column(
            self.name, "number", spelling, unit, span, native=survey.native, percent=percent
        )

    def _note_units(self, survey: Survey) -> None:
        units, learned = survey.units, self.known.unit if self.known else ""
        in_points = self.reading.in_points and "%" in survey.examples
        self.mixes_units = in_points or len(units) > 1 or 0 < units["%"] < survey.numbers
        if self.reading.as_percent:
            self.notes.append(f"{self.name!r}: 25 is read as 25%, like the model's percentages.")
        elif in_points:
            whose = "the model's own" if self.known and self.known.span else "its bare"
            self.notes.append(f"{self.name!r}: 25% is read as 25, like {whose} numbers.")
        elif self.mixes_units:
            self.notes.append(
                f"{self.name!r} mixes units: {', '.join(units)} on "
                f"{units.total():,} of {count(survey.numbers, 'number')}."
            )
        elif self.reading.in_points and 0 <= self.low < self.high < 1 and survey.numbers > 2:
            self.notes.append(
                f"{self.name!r} stays within 1, unlike the model's own numbers. If 0.25 means 25%, "
                "write it as 25 or 25%."
            )
        elif learned and units and learned not in units and not is_measure(learned):
            self.notes.append(
                f"{self.name!r} is in {min(units)}, but the model learned it in {learned}. "
                "Nothing is converted."
            )
