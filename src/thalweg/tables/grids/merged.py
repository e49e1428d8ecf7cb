"""Cells of a sheet that are merged down a column. The file fills only the top one."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from thalweg.tables.grids.archives import search
from thalweg.tables.grids.sheet_xml import column_number, ods_cells, ods_count, sheet_path

Range = tuple[int, int, int]  # a column, a first row and a last row, all counted from 0


def merged_down(data: bytes, sheet: int) -> set[Range]:
    """Those of a workbook's `sheet`, counted from 0. The reader of its cells does not tell."""
    if not data.startswith(b"PK"):
        return set(_in_xls(data, sheet))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return set(_in_xlsx(archive, sheet))
        return set(_in_ods(archive, sheet))


def _in_xls(data: bytes, sheet: int) -> Iterator[Range]:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    ranges = book.get_sheet_by_index(sheet, load_merged_cells=True).merged_cell_ranges
    return ((j, top, end) for (top, j), (end, right) in ranges if j == right)


def _in_xlsx(archive: zipfile.ZipFile, sheet: int) -> Iterator[Range]:
    """A search takes a fifth as long as calamine, which would parse every cell again."""
    path = sheet_path(archive, sheet)
    for name, top, end in search(archive, path, rb'mergeCell ref="([A-Z]+)(\d+):\1(\d+)"'):
        yield column_number(name) - 1, int(top) - 1, int(end) - 1


def _in_ods(archive: zipfile.ZipFile, sheet: int) -> Iterator[Range]:
    if any(search(archive, "content.xml", rb'(rows-spanned)="(?:[2-9]|1\d)')):
        for columns, rows, cell in ods_cells(archive, sheet):
            height = ods_count(cell, "rows-spanned")
            if height > 1 and ods_count(cell, "columns-spanned") == 1:
                yield columns[0], rows[0], rows[0] + height - 1


def filled_down(
    cells: pl.DataFrame, ranges: set[Range], left: int, top: int
) -> dict[int, pl.Series]:
    """The columns that are merged from row `top` on, by position, with each range filled. The
    `cells` begin in the sheet's column `left`."""
    sources: dict[int, np.ndarray] = defaultdict(lambda: np.arange(cells.height))
    for j, first, last in ranges:
        if first >= top and 0 <= j - left < cells.width:
            sources[j - left][first : last + 1] = first
    return {j: cells[:, j].gather(rows) for j, rows in sources.items()}
