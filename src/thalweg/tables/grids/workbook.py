"""The table in an xlsx, xls or ods workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import fastexcel
import polars as pl

from thalweg.errors import InputError
from thalweg.tables import limits
from thalweg.tables.column import match_names
from thalweg.tables.grids.archives import search
from thalweg.tables.grids.grid import Grid, Piece
from thalweg.tables.grids.layout import HEAD_ROWS, find_layout
from thalweg.tables.grids.merged import filled_down, merged_down
from thalweg.tables.grids.percentages import with_percent_signs
from thalweg.tables.grids.sheet import cells_of, load
from thalweg.tables.grids.sheet_xml import column_number, sheet_path
from thalweg.tables.options import ReadOptions


def workbook_grid(name: str, data: bytes, options: ReadOptions, expected: Sequence[str]) -> Grid:
    with _opening(name):
        if data.startswith(b"PK"):
            _check_size(name, data)
        book = fastexcel.read_excel(data)
        sheet, others = _choose_sheet(book, name, options.sheet)
        position = book.sheet_names.index(sheet.name)
        left = sheet.selected_columns[0].absolute_index
        cells = with_percent_signs(cells_of(book, sheet, data), data, position, left)
        formula = _formula_without_result(data, position)
    top = int(cells.select(pl.any_horizontal(pl.all().is_not_null()).arg_max()).item() or 0)
    head = cells.head(top + HEAD_ROWS).fill_null("").rows()
    layout = find_layout(list(map(list, head)), name, options, expected)
    if others:
        layout.notes["sheets"] = (
            f"Read the largest sheet, {sheet.name!r}. "
            f"For {', '.join(map(repr, others))}, give --sheet."
        )
    if formula:
        layout.notes["formulas"] = (
            f"The formula in {formula}, and any like it, is read as blank or 0, and may never "
            "have been worked out. Recalculate the file in a spreadsheet, and save it."
        )

    merged = {}
    if any(each.has_nulls() for each in cells.slice(layout.start)):
        with _opening(name):
            ranges = merged_down(data, position)
        merged = filled_down(cells, ranges, left, layout.start)

    def pieces(verbatim: Collection[int]) -> Iterator[Piece]:
        yield Piece.starting_at(layout.start + 1, cells.slice(layout.start))

    return Grid(
        name,
        lambda: f"workbook, sheet {sheet.name!r}",
        layout.header,
        pieces,
        layout.has_header,
        layout.blank,
        wants_bom=True,
        merged=merged,
        notes=layout.notes,
    )


@contextmanager
def _opening(name: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # By name, since a panic in Rust has no class to import, and calamine is loaded late.
        of_rust = type(error).__name__ in ("PanicException", "CalamineError")
        if of_rust or isinstance(error, fastexcel.FastExcelError | zipfile.BadZipFile | zlib.error):
            reason = "it is damaged or cut short" if of_rust else str(error).splitlines()[0]
            raise InputError(
                f"{name} cannot be opened as a workbook ({reason}). If it has a password, "
                "save it without one."
            ) from None
        raise


def _formula_without_result(data: bytes, sheet: int) -> str:
    """The address of the first. pandas, openpyxl and XlsxWriter save a blank or a 0 for each
    formula, and ask the next spreadsheet that opens the file to work them all out."""
    if not data.startswith(b"PK"):
        return ""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not any(search(archive, "xl/workbook.xml", rb'(fullCalcOnLoad)="1"')):
            return ""
        path = sheet_path(archive, sheet)
        if not any(search(archive, path, rb"(</f>)")):  # far quicker than the next search
            return ""
        unsolved = rb'<c r="(\w+)"[^>]*><f[^<]*</f><v(?: ?/>|>0?</v>)'
        return next((cell.decode() for (cell,) in search(archive, path, unsolved)), "")


def _choose_sheet(
    book: fastexcel.ExcelReader, name: str, wanted: str | int | None
) -> tuple[fastexcel.ExcelSheet, list[str]]:
    """The sheet to read, and the others with data if the user did not choose."""
    names = book.sheet_names
    if wanted is not None:
        by_position = {str(i + 1): sheet for i, sheet in enumerate(names)}
        found = (by_position | match_names([str(wanted)], names)).get(str(wanted))
        if found is None:
            listed = ", ".join(map(repr, names))
            raise InputError(f"{name} has no sheet {wanted!r}. Its sheets are {listed}.")
        names = [found]
    sheets = [load(book, each, "string") for each in names]
    sheets = [sheet for sheet in sheets if sheet.height and sheet.width]
    if not sheets:
        raise InputError(f"{name} is empty." if wanted is None else f"Sheet {wanted!r} is empty.")
    best = max(
        sheets,
        key=lambda sheet: (sheet.visible == "visible", sheet.width > 1, sheet.height * sheet.width),
    )
    return best, [sheet.name for sheet in sheets if sheet is not best]


def _check_size(name: str, data: bytes) -> None:
    """Refuse, before it is unpacked into memory, a workbook that would not fit there."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        if size > (limit := min(limits.MAX_WORKBOOK_BYTES, limits.most_unpacked(len(data)))):
            raise InputError(
                f"{name} unpacks to {size:,} bytes, and the limit for it is {limit:,}. "
                "Save the sheet as CSV."
            )
        for entry in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", entry):
                with archive.open(entry) as sheet:
                    _check_extent(name, sheet)


def _check_extent(name: str, sheet: IO[bytes]) -> None:
    """The reader sets aside memory for every cell up to the farthest one that is filled."""
    xml = sheet.read(1 << 12)
    stated = re.findall(rb'<dimension ref="[A-Z\d]+:([A-Z]+)(\d+)"', xml)
    if stated and _area(stated) <= limits.MAX_SHEET_CELLS:
        return
    corners = []  # mere formatting also widens the stated range
    while xml:
        if filled := re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', xml):
            corners += [filled[-1], max(filled, key=lambda cell: (len(cell[0]), cell[0]))]
        xml = sheet.read(1 << 22)
    if corners and _area(corners) > limits.MAX_SHEET_CELLS:
        raise InputError(
            f"A sheet of {name} spans more than the limit of {limits.MAX_SHEET_CELLS:,} cells. "
            "Clear any stray cell far from the table, or save the sheet as CSV."
        )


def _area(cells: Sequence[tuple[bytes, bytes]]) -> int:
    return max(column_number(name) for name, _ in cells) * max(int(row) for _, row in cells)
