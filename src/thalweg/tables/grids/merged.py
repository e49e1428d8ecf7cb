"""Cells of an xlsx sheet that are merged down a column. The file fills only the top one."""

import io
import re
import zipfile
from collections import defaultdict
from xml.etree import ElementTree

import numpy as np
import polars as pl

from thalweg.tables.grids.archives import chunks_of


def merged_down(data: bytes, sheet: int) -> set[tuple[int, int, int]]:
    """The column, first row and last row of each, all counted from 0, as is the `sheet`."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return set()
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        [link] = (v for k, v in book.findall("{*}sheets/*")[sheet].items() if k.endswith("}id"))
        [target] = (each.attrib["Target"] for each in links if each.get("Id") == link)
        ranges, xml = [], b""
        with archive.open("xl/" + target.removeprefix("/").removeprefix("xl/")) as file:
            for chunk in chunks_of(file):
                xml = xml[-64:] + chunk  # a tag may lie across two chunks
                ranges += re.findall(rb'mergeCell ref="([A-Z]+)(\d+):\1(\d+)"', xml)
    return {(column_number(name) - 1, int(top) - 1, int(end) - 1) for name, top, end in ranges}


def filled_down(
    cells: pl.DataFrame, ranges: set[tuple[int, int, int]], left: int, top: int
) -> dict[int, pl.Series]:
    """The columns that are merged from row `top` on, by position, with each range filled. The
    `cells` begin in the sheet's column `left`."""
    sources: dict[int, np.ndarray] = defaultdict(lambda: np.arange(cells.height))
    for j, first, last in ranges:
        if first >= top and 0 <= j - left < cells.width:
            sources[j - left][first : last + 1] = first
    return {j: cells[:, j].gather(rows) for j, rows in sources.items()}


def column_number(name: bytes) -> int:
    """1 for A, 27 for AA."""
    return sum((letter - 64) * 26**i for i, letter in enumerate(name[::-1]))
