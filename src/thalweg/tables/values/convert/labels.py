"""A column of labels, which in the end is a category or text."""

import re
from itertools import islice

import polars as pl

from thalweg.errors import InputError
from thalweg.tables.column import BLANKS, Column
from thalweg.tables.findings import Findings, quoted
from thalweg.tables.limits import MAX_CATEGORIES, MAX_CELL_BYTES
from thalweg.tables.values.cells import Cells
from thalweg.tables.values.convert.base import Converter
from thalweg.tables.values.decide import Reading, holds_codes
from thalweg.tables.values.labels import Vocabulary, as_tick
from thalweg.tables.values.measures import MEASURED, MOST_STEPS
from thalweg.tables.values.survey import STOCK_PHRASES, Survey

_PAIR = re.compile(r"""[\d.,]{1,5} ?[/x×'] ?[\d.,]{1,5}"?""")  # such as 139/81 or 5'11"
_NO_LABELS = pl.Series(dtype=pl.String)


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
    """A cell such as ND or 40.00 CR, if these keep a column of measurements from being numbers."""
    if survey.has_third_answer and survey.numbers > 0.9 * survey.filled and not survey.declared:
        return min(survey.words)
    if not survey.fractions or survey.declared or survey.holds_lists:
        return ""
    if survey.variety > MOST_STEPS and len(survey.words) <= STOCK_PHRASES:
        return min(survey.words, default="")
    flagged = (word for word in survey.words if re.search(r"\d", word))
    return min(flagged, default="") if 3 * survey.numbers >= survey.filled else ""
