"""Cells of a sheet that show 0.4 as 40%. Unlike other formats, this one changes the number
that a person reads, so a model that learned from 40 must be told."""

import io
import re
import zipfile
from collections import defaultdict
from xml.etree import ElementTree

import polars as pl

from thalweg.tables.grids.archives import search
from thalweg.tables.grids.sheet_xml import column_number, ods_cells, sheet_path
from thalweg.tables.series import as_text

Places = dict[int, list[int]]  # the rows in each column, all counted from 0
OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
BUILT_IN = {"9", "10"}  # the numbers of the formats 0% and 0.00%
_LITERAL = r'"[^"]*"|[\\_*].'  # parts of a format in which % is only a sign, and scales nothing


def with_percent_signs(cells: pl.DataFrame, data: bytes, sheet: int, left: int) -> pl.DataFrame:
    """The `cells` of a workbook's `sheet`, which begin in its column `left`."""
    if not data.startswith(b"PK"):
        return cells
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        find = _in_xlsx if "xl/workbook.xml" in archive.namelist() else _in_ods
        rows = find(archive, sheet)
    columns = cells.get_columns()
    for j, text in enumerate(columns):
        if j + left in rows:
            points = (100 * text.cast(pl.Float64, strict=False)).round_sig_figs(15)
            shown = pl.int_range(len(text), eager=True).is_in(rows[j + left]) & points.is_not_null()
            columns[j] = (as_text(points) + "%").zip_with(shown, text)
    return pl.DataFrame(columns)


def _in_ods(archive: zipfile.ZipFile, sheet: int) -> Places:
    places: Places = defaultdict(list)
    if any(search(archive, "content.xml", rb'value-type="(percentage)"')):
        for columns, rows, cell in ods_cells(archive, sheet):
            for j in columns if cell.get(f"{OFFICE}value-type") == "percentage" else ():
                places[j] += rows
    return places


def _in_xlsx(archive: zipfile.ZipFile, sheet: int) -> Places:
    rows = defaultdict(list)
    if styles := _percent_styles(archive):
        # Text has a type of its own, and is shown as it is under any format.
        cell = rb'<c r="([A-Z]+)(\d+)" s="(?:%b)"(?: t="n")?>' % "|".join(styles).encode()
        for name, row in search(archive, sheet_path(archive, sheet), cell):
            rows[name].append(int(row) - 1)
    return {column_number(name) - 1: found for name, found in rows.items()}


def _percent_styles(archive: zipfile.ZipFile) -> list[str]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    root = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = BUILT_IN | {
        each.get("numFmtId")
        for each in root.findall("{*}numFmts/*")
        if "%" in re.sub(_LITERAL, "", each.get("formatCode", ""))
    }
    styles = root.findall("{*}cellXfs/*")
    return [str(i) for i, style in enumerate(styles) if style.get("numFmtId") in formats]
