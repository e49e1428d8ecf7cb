"""Writing an xlsx workbook, in which text is always text and never a formula or a link."""

import math
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Any, BinaryIO

import polars as pl
import xlsxwriter

from thalweg.errors import InputError
from thalweg.tables.column import Column
from thalweg.tables.series import as_text, blanked
from thalweg.tables.table import Table
from thalweg.tables.values.cells import Cells, typed_values
from thalweg.tables.values.dates import QUARTER, WEEK
from thalweg.tables.values.measures import is_measure
from thalweg.tables.values.zones import offsets_in

# The format's own limits.
MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS, MAX_WHOLE = 1_048_575, 16_384, 32_767, 10**15

_TRUTH = {"true": True, "false": False}


def write_workbook(
    table: Table, pieces: Iterable[tuple[pl.DataFrame, ...]], file: BinaryIO
) -> None:
    """Each piece is the user's cells, the values that they were read as, and the new columns."""
    if table.height > MAX_ROWS:
        raise _too_large(f"{MAX_ROWS:,} rows")
    try:
        with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
            sheet = _Sheet(book)
            for cells, values, new in pieces:
                if not sheet.row:
                    units = [column.unit for column in table.columns] + [""] * new.width
                    sheet.start([*table.header, *new.columns], units)
                columns = list(map(_contents, cells, values, table.columns))
                for row in zip(*columns, *(each.to_list() for each in new), strict=True):
                    sheet.append(row)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # the OSError, which the caller explains


def _too_large(limit: str) -> InputError:
    return InputError(f"A workbook holds at most {limit}. Write a .csv or .parquet file instead.")


def _contents(cells: pl.Series, read: pl.Series, column: Column) -> list[Any]:
    """Each cell in its type where a workbook has that type, and otherwise as it was typed."""
    values, text = typed_values(cells, read, column), as_text(cells)
    if column.date_order == "clock":
        times = Cells(cells).dates("clock").cast(pl.Int64)
        values = blanked(times, times < 0).cast(pl.Duration("us"))  # a sheet would show ####
    elif column.type == "date":  # a workbook has no quarters, weeks or zones
        values = blanked(values, text.str.contains(f"{QUARTER}|{WEEK}"))
        if column.home is not None:
            values = blanked(values, offsets_in(text).is_not_null())
    elif {label.lower() for label in column.categories} <= _TRUTH.keys() and column.categories:
        values = text.str.to_lowercase().replace_strict(_TRUTH, default=None)
    pairs = zip(values.to_list(), text.to_list(), strict=True)
    return [typed if value is None else value for value, typed in pairs]


class _Sheet:
    def __init__(self, book: Any) -> None:
        self._book, self._sheet = book, book.add_worksheet()
        self._day = book.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._hours = book.add_format({"num_format": "[hh]:mm:ss"})
        self._lap = book.add_format({"num_format": "[hh]:mm:ss.000"})
        self._number_formats: list[Any] = []
        self.row = 0

    def start(self, names: list[str], units: list[str]) -> None:
        if len(names) > MAX_COLUMNS:
            raise _too_large(f"{MAX_COLUMNS:,} columns")
        signs = [unit for unit in units if unit and not is_measure(unit)]
        codes = {sign: "0.00%" if sign == "%" else f'"{sign}"#,##0.00' for sign in signs}
        formats = {sign: self._book.add_format({"num_format": c}) for sign, c in codes.items()}
        self._number_formats = [formats.get(unit) for unit in units]
        bold = self._book.add_format({"bold": True})
        for j, name in enumerate(names):
            self._sheet.set_column(j, j, min(max(len(name) + 2, 18), 40))
            self._sheet.write_string(0, j, name, bold)
        self._sheet.freeze_panes(1, 0)
        self.row = 1

    def append(self, cells: Iterable[Any]) -> None:
        for j, cell in enumerate(cells):
            if cell is not None and cell == cell:
                self._write(j, cell)
        self.row += 1

    def _write(self, j: int, cell: Any) -> None:
        if isinstance(cell, bool):
            self._sheet.write_boolean(self.row, j, cell)
        elif (isinstance(cell, float) and math.isfinite(cell)) or (
            isinstance(cell, int) and abs(cell) < MAX_WHOLE
        ):
            self._sheet.write_number(self.row, j, cell, self._number_formats[j])
        elif isinstance(cell, date) and cell.year > 1900 and not getattr(cell, "tzinfo", None):
            timed = isinstance(cell, datetime) and cell.time() != time()
            self._sheet.write_datetime(self.row, j, cell, self._moment if timed else self._day)
        elif isinstance(cell, timedelta):
            form = self._lap if cell.microseconds else self._hours
            self._sheet.write_number(self.row, j, cell / timedelta(days=1), form)
        elif len(text := str(cell)) > MAX_CHARACTERS:
            raise _too_large(f"{MAX_CHARACTERS:,} characters in a cell")
        elif text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter's own mark for raw XML
            self._sheet.write_rich_string(self.row, j, text[:1], text[1:2], text[2:])
        elif text:
            self._sheet.write_string(self.row, j, text)
