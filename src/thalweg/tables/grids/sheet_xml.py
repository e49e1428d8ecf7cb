"""Finding cells in the XML of an xlsx or ods file, for what the reader of their values omits."""

import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def sheet_path(archive: zipfile.ZipFile, sheet: int) -> str:
    """Where an xlsx file keeps its `sheet`, counted from 0."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    [link] = (v for k, v in book.findall("{*}sheets/*")[sheet].items() if k.endswith("}id"))
    [target] = (each.attrib["Target"] for each in links if each.get("Id") == link)
    return "xl/" + target.removeprefix("/").removeprefix("xl/")


def column_number(name: bytes) -> int:
    """1 for A, 27 for AA."""
    return sum((letter - 64) * 26**i for i, letter in enumerate(name[::-1]))


def ods_cells(
    archive: zipfile.ZipFile, sheet: int
) -> Iterator[tuple[range, range, ElementTree.Element]]:
    """Each cell's columns and rows, for it may be repeated. It has no address, so those before it
    are counted."""
    row = 0
    with archive.open("content.xml") as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag == f"{TABLE}table":
                sheet, row = sheet - 1, 0
            elif element.tag == f"{TABLE}table-row":
                columns, rows = range(0), range(row, row + ods_count(element, "rows-repeated"))
                for cell in element if sheet == 0 else ():
                    columns = range(
                        columns.stop, columns.stop + ods_count(cell, "columns-repeated")
                    )
                    yield columns, rows, cell
                row = rows.stop
                element.clear()


def ods_count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{TABLE}number-{what}", 1))
