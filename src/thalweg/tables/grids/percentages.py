"""Cells of an xlsx sheet that show 0.4 as 40%. Unlike other formats, this one changes the number
that a person reads, so a model that learned from 40 must be told."""

import io
import re
import zipfile
from collections import defaultdict
from xml.etree import ElementTree

import polars as pl

from thalweg.tables.grids.archives import search
from thalweg.tables.grids.merged import column_number, sheet_path
from thalweg.tables.series import as_text

BUILT_IN = {"9", "10"}  # the numbers of the formats 0% and 0.00%
_LITERAL = r'"[^"]*"|[\\_*].'  # parts of a format in which % is only a sign, and scales nothing


def with_percent_signs(cells: pl.DataFrame, data: bytes, sheet: int, left: int) -> pl.DataFrame:
    """The `cells` of a workbook's `sheet`, which begin in its column `left`."""
    columns = cells.get_columns()
    for j, rows in _percent_rows(data, sheet).items():
        if 0 <= j - left < cells.width:
            text = columns[j - left]
            points = (100 * text.cast(pl.Float64, strict=False)).round_sig_figs(15)
            shown = pl.int_range(cells.height, eager=True).is_in(rows) & points.is_not_null()
            columns[j - left] = (as_text(points) + "%").zip_with(shown, text)
    return pl.DataFrame(columns)


def _percent_rows(data: bytes, sheet: int) -> dict[int, list[int]]:
    """For each column, all counted from 0."""
    rows = defaultdict(list)
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if styles := _percent_styles(archive):
                cell = rb'<c r="([A-Z]+)(\d+)" s="(?:%b)"' % "|".join(styles).encode()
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
