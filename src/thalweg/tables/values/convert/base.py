"""What the converters of numbers, dates and labels share."""

import polars as pl

from thalweg.phrases import count
from thalweg.tables.column import Column
from thalweg.tables.findings import Findings, quoted
from thalweg.tables.values.cells import Cells
from thalweg.tables.values.decide import Reading
from thalweg.tables.values.survey import Survey


class Converter:
    """Reads one column: `add` each piece, then `settle`, then `finish` what `add` returned."""

    def __init__(self, name: str, reading: Reading, known: Column | None) -> None:
        self.name, self.reading, self.known = name, reading, known
        self.strays, self.bounds, self.remarked = Findings(), Findings(), Findings()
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
        return self.mixes_units or any(f.count for f in (self.strays, self.bounds, self.remarked))

    def finish(self, stored: pl.Series) -> pl.Series:
        return stored

    def _note_strays(self, noun: str) -> None:
        if self.strays.count:
            self.notes.append(
                f"{self.name!r}: {count(self.strays.count, 'cell')} with no {noun}, "
                f"read as missing: {self.strays}."
            )


def record_cells(
    findings: Findings, found: pl.Series, cells: Cells, rows: pl.Series, file: str
) -> None:
    at = found.arg_true()
    shown = (f"{quoted((cells.with_unit or cells).text[i])} in row {rows[i]}{file}" for i in at)
    findings.add(len(at), shown)
