"""Evidence of what a column holds. It adds up over pieces, so that the whole file decides."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations

import polars as pl

from thalweg.tables.column import BLANKS, Column
from thalweg.tables.values.cells import Cells
from thalweg.tables.values.dates import LIKELY_SERIALS, format_of, plainly
from thalweg.tables.values.labels import Vocabulary
from thalweg.tables.values.lookalikes import Lookalikes
from thalweg.tables.values.measures import is_measure, measure_of
from thalweg.tables.values.months import Months
from thalweg.tables.values.numbers import IN_DOUBT, MARKERS, UNIT
from thalweg.tables.values.percent import Reach, have_signs
from thalweg.tables.values.qualified import allows_flags
from thalweg.tables.values.scales import Scale
from thalweg.tables.values.zones import Offsets

LONG_CODE = 1e15  # a float64 would round whole numbers of 16 digits
STOCK_PHRASES = 3  # the most words, such as "on request", that may recur among numbers
_ORDERED = r"^(?:[A-Za-z]+,? +)?[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.]"  # the start of 01/02/2024
_LIST = r"^[0-9]{1,2}(?:,[0-9]{1,2}){2,}$"  # the boxes that were ticked in a survey
_PAIRS = [f"{a},{b}" for a, b in combinations(range(10), 2)]  # where two at most may be ticked
# A digit, or the dash of the accountant's "$ -"; but not a code such as A12.
_MAY_BE_VALUE = re.compile(r"(?s)(?![A-Za-z][-_]?\d+$).*[\d-]")


@dataclass
class Survey:
    """Counts of a column's cells, by what they can be read as. No `Counter` here holds a zero."""

    given: str = ""  # the column's type, if a model or the user has said it
    declared: bool = False  # the source itself calls the column categorical
    measure: str | None = None  # the unit, such as kg; None until the first cells have been seen
    native: str = ""  # see `Column.native`
    respelt: bool = False  # some cells came parsed, and cannot be spelt again as they were typed
    filled: int = 0  # neither blank nor a marker such as NA
    markers: bool = False
    words: set[str] = field(default_factory=set)  # a few cells that are neither number nor date

    numbers: int = 0
    bounds: int = 0  # such as <0.5
    flagged: int = 0  # such as 12.3 p
    scale: Scale = field(default_factory=Scale)
    lists: int = 0  # such as 1,2,5, beside which 1,2 is no fraction
    pairs: set[str] | None = field(default_factory=set)  # while all with a comma are such as 1,4
    variety: int = 0  # most distinct numbers in a piece that also has words
    fractions: int = 0  # numbers with a mark or a unit, which no code has
    codes: int = 0  # whole numbers with a leading zero or 16 digits; phone numbers
    hundreds: int = 0  # whole numbers from 100 to 999, which betray 1.234 as a grouped one
    padded: bool = False  # whether some such as 2.500 end in a zero
    decimals: Counter[str] = field(default_factory=Counter)  # cells that prove a decimal mark
    doubts: Counter[str] = field(default_factory=Counter)  # 1.234 and 1,234, by their mark
    units: Counter[str] = field(default_factory=Counter)
    reach: Reach = field(default_factory=Reach)

    dates: int = 0
    lesser_words: int = 0  # other cells beside dates, that are not the commonest such
    serials: int = 0  # numbers that may be a workbook's count of days
    months: Months = field(default_factory=Months)
    lookalikes: Lookalikes = field(default_factory=Lookalikes)
    short_years: set[int] = field(default_factory=set)  # of two digits, in the usual window
    offsets: Offsets = field(default_factory=Offsets)
    clocks: int = 0  # times of day
    orders: Counter[str] = field(default_factory=Counter)  # cells that prove a date order
    open_dates: int = 0  # like 01/02/2024
    swappable: int = 0  # like 2024-01-02, in pieces that also have the likes of 13/02/2024
    unswappable: int = 0  # like 2024-01-13, in those
    year_first: int = 0  # like 24-01-31, in pieces whose first field varies less than the last

    examples: dict[str, tuple[str, str]] = field(default_factory=dict)  # a row and cell in doubt
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    _file: str = ""
    _cleared: int = 0  # how many of the vocabulary's cells are known to be neither number nor date
    _empty: list[int] = field(default_factory=list)  # the positions of its blanks and markers

    @classmethod
    def expecting(cls, known: Column | None) -> "Survey":
        """A model's column keeps its type, and its numbers may have no unit but their own."""
        if known is None:
            return cls()
        measure = known.unit if is_measure(known.unit) else ""
        is_new = known.type == "number" and not (known.span or measure)  # as --as gives it
        return cls(known.type, measure=None if is_new else measure, reach=Reach.beside(known))

    @property
    def is_open(self) -> bool:
        """Whether some cell can be read in two ways."""
        return bool(self.doubts or self.open_dates)

    @property
    def has_third_answer(self) -> bool:
        """Whether one word recurs among two numbers, such as 0 and 1, too often to be a slip."""
        return self.variety == 2 and len(self.words) == 1 and self.filled - self.numbers >= 5

    @property
    def has_digits_in_words(self) -> bool:
        return bool(re.search(r"\d", "".join(self.words)))

    @property
    def holds_lists(self) -> bool:
        """Whether cells such as 1,2,5 are too many to be slips; or whether of many pairs such as
        1,4 the second digit is always the greater, as it is not in fractions."""
        commas, pairs = self.decimals[","], self.pairs or ()
        first, second = ({int(pair[j]) for pair in pairs} for j in (0, 2))
        # Marks such as 1,3 and 2,7 rise too, but their first digits stay far below their second.
        are_varied = len(pairs) >= 6 and len(first) >= 3 and max(first) >= max(second) - 2
        are_picks = commas >= 20 and are_varied
        return are_picks or self.lists > max(1, 0.02 * commas)

    def add(self, cells: Cells, rows: pl.Series, order: str | None, file: str) -> None:
        """`file` is " of NAME" where the table has several, and otherwise empty."""
        dtype, self._file = cells.dtype, file
        self.native = cells.native
        if cells.is_duration and self.given == "date":
            self.clocks += cells.raw.count()
        self.reach.add_beside_model(cells)
        if self.given in ("category", "text") or (
            self.given and dtype.is_numeric() and not cells.mark
        ):
            return  # there is nothing to decide
        self.declared |= dtype is pl.Categorical or dtype is pl.Enum
        if self.measure is None and dtype is pl.String and cells.raw.count():
            self.measure = "" if cells.is_plain else measure_of(cells.raw, self.given == "number")
        cells, numbers_before = cells.without(self.measure or ""), self.numbers
        if cells.mark and dtype.is_numeric():
            self.respelt |= dtype.is_float() or cells.raw.has_nulls() or cells.span[0] < 0  # -05
        if dtype is pl.Date or dtype is pl.Datetime:
            self.filled += cells.raw.count()
            self.dates += cells.raw.count()
            self.offsets.zone = getattr(cells.raw.dtype, "time_zone", None) or self.offsets.zone
        elif dtype.is_numeric() and not _may_be_codes(cells):
            self._add_typed(cells)
        elif self.measure or not self._add_labels(cells):
            self._add_text(cells, rows, order)
        if self.numbers and None not in cells.span:
            likely = LIKELY_SERIALS[0] <= cells.span[0] and cells.span[1] <= LIKELY_SERIALS[1]
            self.serials += cells.floats.count() * likely
            self.reach.add_bare(cells)
        if self.numbers > numbers_before:
            self.months.add(cells)

    def _add_typed(self, cells: Cells) -> None:
        """Cells that came as numbers."""
        numbers = cells.numbers(".")
        count = numbers.count()
        self.filled += count
        self.numbers += count
        if cells.dtype.is_float():
            if cells.mark and count:
                self.decimals[cells.mark] += count
            if not self.fractions:
                self.fractions += (cells.span[1] or 0) % 1 > 0 or (numbers != numbers.floor()).any()

    def _add_labels(self, cells: Cells) -> bool:
        """A short cut for the usual column of categories, in which no cell is a number or a date:
        look at each distinct cell only once. Returns whether the column is such a one."""
        if self._has_values or (not self.filled and (cells.is_plain or _is_varied(cells.raw))):
            return False
        if (codes := self.vocabulary.encode(cells)) is None:
            return False
        new = self.vocabulary.cells[self._cleared :]
        if suspects := list(filter(_MAY_BE_VALUE.match, new)):
            trial, some = Survey(), pl.Series(suspects)
            trial._add_text(Cells(some, cells.missing), pl.int_range(len(some), eager=True), None)
            if trial._has_values:
                return False
        for position, cell in enumerate((cell.strip(BLANKS) for cell in new), self._cleared):
            if not cell or cell in cells.missing or cell.lower() in MARKERS:
                self._empty.append(position)
                self.markers |= bool(cell) and cell not in cells.missing
            elif len(self.words) <= STOCK_PHRASES:
                self.words.add(cell)
        self._cleared += len(new)
        self.filled += codes.count() - sum(int((codes == at).sum()) for at in self._empty)
        return True

    @property
    def _has_values(self) -> bool:
        return bool(self.numbers or self.dates or self.clocks)

    def _add_text(self, cells: Cells, rows: pl.Series, order: str | None) -> None:
        filled = cells.filled.count()
        self.filled += filled
        self.markers |= cells.text.count() > filled
        dates = self._add_dates(cells, rows, order)
        dated = 0 if dates is None else dates.count()
        self.dates += dated
        if dates is not None:
            self.offsets.add(dates, cells.offsets)
        if dated == filled and not cells.is_plain:
            return
        if dates is not None and 0 < dated < filled:
            words = cells.filled.filter(dates.is_null()).drop_nulls().str.to_lowercase()
            self.lesser_words += len(words) - max(words.unique_counts())
        if cells.numerals.count():
            self._add_numbers(cells, rows)
        if cells.numerals.count() == filled:
            return
        if self.numbers:  # so that columns of text are spared the search
            self.bounds += cells.bounds.count()
            if cells.bounds.count():
                percent = cells.bounds.is_not_null() & have_signs(cells)
                self._count("%", percent, cells, rows)
            if cells.flagged.count() and allows_flags(self.measure or "", cells.distinct.filled):
                self.flagged += cells.flagged.count()
            if cells.steps.count() and not self.measure:
                self.scale.add(cells.filled, cells.steps, cells.numbers("."))
        if self.decimals[","]:
            self.lists += int(cells.each(lambda some: some.filled.str.contains(_LIST)).sum())
        if len(self.words) <= STOCK_PHRASES:
            unread = cells.numerals.is_null() & (True if dates is None else dates.is_null())
            if self.bounds:
                unread &= cells.bounds.is_null()
            if self.flagged:
                unread &= cells.flagged.is_null()
            words = cells.filled.filter(unread).drop_nulls()
            self.words.update(words.unique(maintain_order=True)[: STOCK_PHRASES + 1])

    def _add_numbers(self, cells: Cells, rows: pl.Series) -> None:
        numerals = cells.numerals
        self.numbers += numerals.count()
        if numerals.count() < cells.filled.count():
            self.variety = max(self.variety, numerals.drop_nulls().n_unique())
        if not cells.is_plain:
            dressed = cells.each(lambda some: some.filled != some.numerals)
            self.fractions += int(dressed.sum())
            if dressed.any():
                units = cells.each(lambda some: some.filled.str.extract(UNIT, 0))
                if self._count("%", percent := dressed & (units == "%"), cells, rows):
                    self.reach.add_shares(cells.numbers(".").filter(percent))
                units = units.filter(dressed).drop_nulls().rename("unit")
                self.units.update(dict(sorted(units.value_counts(name="cells").rows())))
        for mark in "." if cells.is_plain else ".,":
            marked = cells.having(re.escape(mark))
            if total := int(marked.sum()):
                in_doubt = marked & cells.having(IN_DOUBT)
                doubts = self._count("number", in_doubt, cells, rows)
                self.fractions += total
                self.doubts += Counter({mark: doubts})
                self.decimals += Counter({mark: total - doubts})
        if self.decimals[","] and self.pairs is not None:
            self._add_pairs(cells)
        # 850 g says nothing of 1.250 kg, nor £850 of £1.250m.
        if self.doubts and not self.decimals and not cells.having("[.,][0-9]{3}e").any():
            self.hundreds += int(cells.having("^-?[1-9][0-9]{2}$").sum())
            self.padded |= cells.having(r"\.[0-9]{2}0$").any()
        if not self.fractions:
            self.codes += _count_codes(cells)

    def _add_pairs(self, cells: Cells) -> None:
        spellings = cells.distinct.filled.drop_nulls()
        marked = spellings.filter(spellings.str.contains(",", literal=True))
        if cells.mark == "," or self.pairs is None or not marked.is_in(_PAIRS).all():
            self.pairs = None
        else:
            self.pairs.update(marked.unique())

    def _add_dates(self, cells: Cells, rows: pl.Series, order: str | None) -> pl.Series | None:
        """Weigh the orders of day and month. Returns the dates in either order, or None."""
        if cells.is_plain and not _may_be_codes(cells):
            return None
        filled = cells.filled.drop_nulls()
        typed = _some(filled)
        if len(set(typed)) == 1 and len(typed) < len(filled):  # such as "Active", among a few dates
            typed += _some(filled.filter(filled != typed[0]))
        examples = list(map(plainly, typed))
        if any(format_of(cell, "clock") for cell in examples):
            self.clocks += cells.dates("clock").count()
        if not any(format_of(cell, "dmy") for cell in examples):
            return None
        first = cells.dates(order or "dmy")
        self.lookalikes.add(filled, typed)
        if not all(re.match("[0-9]{4}", cell) for cell in examples):
            either = first if order else first.fill_null(cells.dates("mdy"))
            self.short_years.update(either.filter(cells.are_short).dt.year().drop_nulls().unique())
        spellings = cells.distinct.filled.drop_nulls()
        if order or not spellings.str.contains(_ORDERED).any():
            return first
        second = cells.dates("mdy")
        if spellings.str.contains(r"^[0-9]{2}[-/.][0-9]{2}[-/.][0-9]{2}(?: |$)").all():
            fields = [spellings.str.slice(start, 2).n_unique() for start in (0, 6)]
            if fields[0] < fields[1] and cells.dates("ymd").count() == len(filled):
                self.year_first += self._count("ymd", cells.filled.is_not_null(), cells, rows)
        for name, read, other in ("dmy", first, second), ("mdy", second, first):
            proofs = self._count(name, read.is_not_null() & other.is_null(), cells, rows)
            self.orders += Counter({name: proofs})
        self.open_dates += self._count("date", first != second, cells, rows)
        iso = first.filter(cells.filled.str.contains("^[0-9]{4}-"))
        dates = first.fill_null(second)
        # The firsts of months are a monthly series, unless the text goes on from 12 January.
        resumed = dates.filter(dates.dt.ordinal_day().is_between(13, 19)).dt.year().implode()
        iso = iso.filter((iso.dt.day() > 1) | iso.dt.year().is_in(resumed))
        self.swappable += int((iso.dt.day() <= 12).sum())
        self.unswappable += int((iso.dt.day() > 12).sum())
        return dates

    def _count(self, topic: str, found: pl.Series, cells: Cells, rows: pl.Series) -> int:
        """Count the cells found, and keep the first for a message."""
        count = int(found.sum())
        if count and topic not in self.examples:
            first = found.arg_true()[0]
            self.examples[topic] = f"{rows[first]}{self._file}", cells.text[first]
        return count


def _some(cells: pl.Series) -> list[str]:
    return cells.gather_every(len(cells) // 10 + 1).to_list()


def _is_varied(cells: pl.Series) -> bool:
    """Whether the first cells hardly recur, so that they are unlikely to be categories."""
    return len(set(cells.head(200).to_list())) > 150


def _may_be_codes(cells: Cells) -> bool:
    """Whether numbers are as large as an ID, or all of the size of a date such as 20240131."""
    low, high = cells.span
    if not isinstance(low, float) or not isinstance(high, float):
        return False
    is_id = high >= LONG_CODE and not cells.dtype.is_float()
    return is_id or 19000101 <= low <= high <= 20991231


def _count_codes(cells: Cells) -> int:
    """Whole numbers such as 01234, a 16-digit ID, or +4915112345678."""
    lengths = cells.numerals.str.len_bytes()
    suspects = cells.numerals.filter(
        (cells.numerals.str.starts_with("0") & (lengths > 1))
        | (lengths >= 16)
        | (cells.numerals.str.starts_with("+") & (lengths > 9))
    )
    return int(suspects.str.contains("^[+]?[0-9]+$").sum()) if len(suspects) else 0
