"""Turning each piece of a column into values, and telling what was odd about it."""

import math
import re
from collections import Counter
from datetime import date
from itertools import islice
from typing import Any

import polars as pl

from thalweg.errors import InputError
from thalweg.phrases import count
from thalweg.tables.column import BLANKS, Column
from thalweg.tables.findings import Findings, quoted
from thalweg.tables.limits import MAX_CATEGORIES, MAX_CELL_BYTES
from thalweg.tables.options import DECIMALS
from thalweg.tables.series import blanked
from thalweg.tables.values.cells import Cells
from thalweg.tables.values.centuries import USUAL, in_window
from thalweg.tables.values.dates import LIKELY_SERIALS, from_milliseconds, from_serials
from thalweg.tables.values.decide import Reading, holds_codes, holds_months
from thalweg.tables.values.durations import SECONDS
from thalweg.tables.values.labels import TRUTH, Vocabulary, as_tick
from thalweg.tables.values.measures import MEASURED, MOST_STEPS, is_measure
from thalweg.tables.values.months import from_months
from thalweg.tables.values.numbers import CREDIT, SENTINELS, numerals, values_of
from thalweg.tables.values.percent import meaning_beside, smallness
from thalweg.tables.values.survey import STOCK_PHRASES, Survey
from thalweg.tables.values.zones import at_home

WITHIN_A_DAY = 0, 1 - 1e-9  # a larger number in place of a time may count days, hours or seconds
# What databases write where there is no date, as for the end of a contract that still runs.
NEVER = [date(1, 1, 1), date(9999, 1, 1), *(date(year, 12, 31) for year in (2999, 4712, 9999))]
YEAR = 365.2425 * 86_400e6  # microseconds
_PAIR = re.compile(r"""[\d.,]{1,5} ?[/x×'] ?[\d.,]{1,5}"?""")  # such as 139/81 or 5'11"
_NO_LABELS = pl.Series(dtype=pl.String)


class Converter:
    """Reads one column: `add` each piece, then `settle`, then `finish` what `add` returned."""

    def __init__(self, name: str, reading: Reading, known: Column | None) -> None:
        self.name, self.reading, self.known = name, reading, known
        self.strays, self.bounds = Findings(), Findings()
        self.notes: list[str] = []
        self.mixes_units = False

    def add(self, cells: Cells, rows: pl.Series, file: str) -> pl.Series:
        """`file` is " of NAME" where the table has several, and otherwise empty."""
        raise NotImplementedError

    def settle(self, survey: Survey, spelling: str) -> Column:
        """`spelling` is the decimal mark or the date order that the whole input showed."""
        raise NotImplementedError

    @property
    def is_irregular(self) -> bool:
        """Whether its values, once settled, leave out something that the cells said."""
        return bool(self.strays.count or self.bounds.count or self.mixes_units)

    def finish(self, stored: pl.Series) -> pl.Series:
        return stored

    def _note_strays(self, noun: str) -> None:
        if self.strays.count:
            self.notes.append(
                f"{self.name!r}: {count(self.strays.count, 'cell')} with no {noun}, "
                f"read as missing: {self.strays}."
            )


def _record(findings: Findings, found: pl.Series, cells: Cells, rows: pl.Series, file: str) -> None:
    at = found.arg_true()
    shown = (f"{quoted(cells.text[i])} in row {rows[i]}{file}" for i in at)
    findings.add(len(at), shown)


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
                _record(self.bounds, cells.bounds.is_not_null(), cells, rows, file)
                values = values.fill_null(values_of(cells.bounds, decimal))
            if self.reading.in_points:
                percent = cells.filled.str.contains("%", literal=True).fill_null(False)
                values = (100 * values).round(10).zip_with(percent, values)
            if cells.dtype is pl.String and not self.has_debits:
                plus = cells.each(lambda some: some.filled.str.contains(CREDIT))
                _record(self.credits, plus & cells.numerals.is_not_null(), cells, rows, file)
            is_flag = self.known and set(self.known.span) <= {0, 1}
            if is_flag and values.count() < cells.filled.count():
                truth = cells.filled.str.to_lowercase().replace_strict(TRUTH, default=None)
                values = values.fill_null(truth.cast(pl.Float64))
            _record(self.strays, values.is_null() & cells.filled.is_not_null(), cells, rows, file)
        if cells.dtype is pl.String and decimal and (decimal == "," or not cells.is_plain):
            other = "." if decimal == "," else ","
            marked = cells.having(re.escape(other))
            if marked.any():
                odd = marked & (values == cells.numbers(other))
                _record(self.other_mark, odd, cells, rows, file)
        if cells.missing:
            declared = values_of(numerals(pl.Series(cells.missing)), decimal).drop_nulls()
            values = blanked(values, values.is_in(declared.to_list()))
        if self.known and self.known.fence:
            low, high = self.known.fence
            _record(self.slips, far := ~values.is_between(low, high), cells, rows, file)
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

    def settle(self, survey: Survey, spelling: str) -> Column:
        self._note_strays("number")
        if not self.has_debits:
            self.bounds.add(self.credits.count, self.credits.examples)
        if self.bounds.count:
            self.notes.append(
                f"{self.name!r}: {count(self.bounds.count, 'cell')} with only a limit, read as "
                f"that limit: {self.bounds}."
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
        if in_points:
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


class DateConverter(Converter):
    def __init__(self, name: str, reading: Reading, known: Column | None) -> None:
        super().__init__(name, reading, known)
        self.years: list[int] = []  # the first and the last of each piece

    def add(self, cells: Cells, rows: pl.Series, file: str) -> pl.Series:
        home = self.reading.home
        values = at_home(cells.dates(self.reading.spelling or "dmy"), cells.offsets, home)
        if self.reading.window != USUAL and cells.dtype is pl.String:
            values = in_window(values, cells.are_short, self.reading.window)
        if values.null_count() > cells.given.null_count():
            clock, counts = self.reading.spelling == "clock", cells.numbers(".")
            if not clock:
                values = values.fill_null(from_months(cells.filled, padded=bool(self.known)))
            span = WITHIN_A_DAY if clock else (1, 100_000) if self.known else LIKELY_SERIALS
            values = values.fill_null(from_serials(counts, span))
            if self.known and not clock:
                utc = from_milliseconds(counts)
                values = values.fill_null(at_home(utc, utc.to_physical() * 0, home))
            _record(self.strays, values.is_null() & cells.filled.is_not_null(), cells, rows, file)
        if any(not 1000 < year < 2990 for year in _years(values)):
            _record(self.strays, never := values.dt.date().is_in(NEVER), cells, rows, file)
            values = blanked(values, never)
        self.years += _years(values)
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


def _years(dates: pl.Series) -> list[int]:
    """The first and the last, if there are any."""
    ends: Any = dates.to_physical().min(), dates.to_physical().max()
    return [1970 + int(microseconds // YEAR) for microseconds in ends if microseconds is not None]


class LabelConverter(Converter):
    """Stores each cell as its place in the vocabulary, and looks up its label in the end."""

    def __init__(
        self, name: str, reading: Reading, known: Column | None, vocabulary: Vocabulary
    ) -> None:
        super().__init__(name, reading, known)
        self.vocabulary = vocabulary
        self.missing: list[str] = []
        self.lookup = _NO_LABELS  # the value of each entry of the vocabulary

    def add(self, cells: Cells, rows: pl.Series, file: str) -> pl.Series:
        self.missing = cells.missing
        if cells.dtype is pl.String and cells.raw.estimated_size() > MAX_CELL_BYTES:
            too_long = (cells.raw.str.len_bytes() > MAX_CELL_BYTES).arg_true()
            if len(too_long):
                raise InputError(
                    f"Row {rows[too_long[0]]}{file}, column {self.name!r}: a cell is longer than "
                    f"the limit of {MAX_CELL_BYTES:,} bytes. Shorten it, or close its quotes."
                )
        is_text = self.known and self.known.type == "text"
        codes = None if is_text else self.vocabulary.encode(cells)
        return cells.text if codes is None else codes

    def settle(self, survey: Survey, spelling: str) -> Column:
        vocabulary, known = self.vocabulary, self.known
        if not known and survey.numbers == survey.filled > 0 and holds_codes(self.name, survey):
            self.notes.append(
                f"{self.name!r} is read as codes. If it holds quantities, "
                f"give --as {self.name + '=number'!r}."
            )
        some = [] if known else list(islice(vocabulary.counts, 200))
        measures = [cell for cell in some if MEASURED.fullmatch(cell) or _PAIR.fullmatch(cell)]
        if len(measures) > max(MOST_STEPS, 0.9 * len(some)):
            self.notes.append(
                f"{self.name!r} has cells such as {quoted(measures[0])}, and is not read as "
                "numbers. If they are quantities, write one plain number to a cell, in one unit."
            )
        elif not known and (word := _spoiler(survey)):
            self.notes.append(
                f"{self.name!r} has numbers, but is read as labels because of cells such as "
                f"{quoted(word)}. Replace those with numbers, or give "
                f"--as {self.name + '=number'!r} to read them as missing."
            )
        if known:
            is_text = known.type == "text"
        else:
            is_text = vocabulary.overflowed or (not survey.declared and vocabulary.is_text())
        if is_text:
            if vocabulary.cells:
                self.lookup = Cells(pl.Series(vocabulary.cells), self.missing).text
            return Column(self.name, "text", native=survey.native)
        if vocabulary.overflowed:
            raise InputError(
                f"Column {self.name!r} has more than {MAX_CATEGORIES:,} distinct values, the limit "
                f"for categories. Give --as {self.name + '=text'!r}."
            )
        spellings = vocabulary.spellings(self.missing, known.categories if known else ())
        if known and known.is_tick:
            spellings = [as_tick(label, known.categories) for label in spellings]
        categories = sorted({label for label in spellings if label is not None})
        self.lookup = pl.Series(spellings, dtype=pl.String).cast(pl.Enum(categories))
        if not (known and known.categories):
            self._note_merged(spellings)
        return Column(self.name, "category", categories=tuple(categories), native=survey.native)

    def _note_merged(self, spellings: list[str | None]) -> None:
        pairs = zip((cell.strip(BLANKS) for cell in self.vocabulary.counts), spellings, strict=True)
        changed = sorted({(cell, label) for cell, label in pairs if label and cell != label})
        if changed:
            merged = Findings()
            merged.add(len(changed), (f"{quoted(a)} as {quoted(b)}" for a, b in changed))
            self.notes.append(f"{self.name!r}: read {merged}.")

    def finish(self, stored: pl.Series) -> pl.Series:
        if stored.dtype == pl.String:
            return stored
        return self.lookup[stored.cast(pl.UInt32)].rename(stored.name)


def _spoiler(survey: Survey) -> str:
    """A cell such as ND or 12.3 p, if these keep a column of measurements from being numbers."""
    if survey.has_third_answer and survey.numbers > 0.9 * survey.filled and not survey.declared:
        return min(survey.words)
    if not survey.fractions or survey.declared or survey.holds_lists:
        return ""
    if survey.variety > MOST_STEPS and len(survey.words) <= STOCK_PHRASES:
        return min(survey.words, default="")
    flagged = (word for word in survey.words if re.search(r"\d", word))
    return min(flagged, default="") if 3 * survey.numbers >= survey.filled else ""


def converter_for(name: str, reading: Reading, known: Column | None, survey: Survey) -> Converter:
    if reading.kind == "label":
        return LabelConverter(name, reading, known, survey.vocabulary)
    return (NumberConverter if reading.kind == "number" else DateConverter)(name, reading, known)
