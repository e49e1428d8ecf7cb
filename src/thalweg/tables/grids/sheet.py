"""The cells of a workbook's sheet, as the strings that a CSV of it would hold."""

import datetime
import io
import re
import zipfile
from functools import cache

import fastexcel
import polars as pl

from thalweg.tables.grids.archives import search
from thalweg.tables.series import as_hours, as_text
from thalweg.tables.values.numbers import has_commas, put_beyond_doubt

# Times and durations come as moments that count from one of these days, as the workbook has it.
DAY_ZERO, NEAR_DAY_ZERO = r"^(?:1899-12-31|1904-01-01) ", r"^(?:1899|190[034])-.*:"


def load(book: fastexcel.ExcelReader, sheet: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)


def cells_of(book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet, data: bytes) -> pl.DataFrame:
    """`sheet` was loaded as strings, from the `book` whose file holds `data`."""

    @cache
    def read_as(dtype: fastexcel.DType) -> pl.DataFrame:
        return load(book, sheet.name, dtype).to_polars()

    def is_duration(row: int | None, j: int) -> bool:
        """Whether a cell has the format of one, which only its type shows."""
        alone = book.load_sheet(sheet.name, header_row=None, skip_rows=row, n_rows=1)
        return alone.selected_columns[j].dtype == "duration"

    def with_times(text: pl.Series, j: int) -> pl.Series:
        moments, first_day = text.str.contains(r"^[0-9-]{10} ").sum(), text.str.contains(DAY_ZERO)
        beyond = (text.str.contains(NEAR_DAY_ZERO) & ~first_day).fill_null(False)
        all_early = first_day.any() and (first_day | beyond).sum() == moments
        if all_early or (beyond.any() and is_duration(beyond.arg_max(), j)):
            if beyond.any():
                text = as_hours(read_as("duration")[:, j]).zip_with(beyond, text)
            return text.str.replace(DAY_ZERO, "")
        text = text.str.replace(r"^1899-12-3[01] ", "")
        if text.str.contains(r"^[0-9-]{10} (?:[0:]*[1-9])").any():
            return text
        return text.str.replace(r"^([0-9-]{10}) 00:00:00$", "${1}")

    columns = []
    # Asked for strings, the reader rounds numbers to nine decimals, so they are fetched as well.
    for j, (text, exact) in enumerate(zip(sheet.to_polars(), read_as("float"), strict=True)):
        rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
        text = as_text(exact).zip_with(rounded, text)
        if has_commas(text):  # asked for truth values, the reader gives null where a cell is text
            text = put_beyond_doubt(text, read_as("boolean")[:, j].is_not_null())
        columns.append(with_times(text, j) if text.str.contains(":", literal=True).any() else text)
    return pl.DataFrame(_with_ods_times(columns, sheet, data) if _has_ods_times(data) else columns)


def _has_ods_times(data: bytes) -> bool:
    if not data.startswith(b"PK"):
        return False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return any(search(archive, "content.xml", rb"(time-value)="))


def _with_ods_times(
    columns: list[pl.Series], sheet: fastexcel.ExcelSheet, data: bytes
) -> list[pl.Series]:
    """fastexcel leaves the times and the durations of an ods file blank."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    rows = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python()
    above = [None] * (sheet.height - len(rows))
    return [
        text.fill_null(pl.Series([*above, *map(_time, cells)], dtype=pl.String))
        for text, cells in zip(columns, zip(*rows, strict=True), strict=True)
    ]


def _time(cell: object) -> str | None:
    if isinstance(cell, datetime.time):
        return cell.isoformat("milliseconds").removesuffix(".000")
    found = isinstance(cell, str) and re.fullmatch(r"(-?)PT(\d+)H(\d+)M([\d.]+)S", cell)
    return found.expand(r"\1\2:\3:\4") if found else None
