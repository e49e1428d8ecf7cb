"""A rough class for each cell, which is enough to tell names, totals and remarks from data."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from thalweg.tables.values.durations import SPELT
from thalweg.tables.values.numbers import MARKERS, UNIT

Row = list[str]

# The line under a header, in Markdown or from a database; or the fence around pasted text.
RULE = "(?:[-=+:]*[-=]{3}[-=+:]*|```[a-z]*)"
_DASHES = re.compile(":?-+:?")
_DOTTED = r"\d\d?\.\d\d?\.\d{2,4}"  # a date such as 4.3.2024
_NUMBER = re.compile(rf"(?!{_DOTTED}$)[-+]?[\d.,]*\d\.?(?:[eE][-+]?\d+)?")
_DATE = (
    r"\d+[-/.:]\d+(?:[-/.:T ][-+\d:. ]*[APZ]?M?)?|\d{8}T\d+"
    r"|(?:\d+[- ])?[A-Za-z]{3,9}[- ](?:\d+, )?\d{4}|\d+-[A-Za-z]{3}-\d\d"
)


@lru_cache(1 << 16)
def shape_of(cell: str) -> str:
    """Of a stripped cell: "number", "date", "word", or "" for no value."""
    if _NUMBER.fullmatch(cell):
        return "number"
    if not cell or cell.lower() in MARKERS:
        return ""
    if not re.search(r"\d", cell) or re.fullmatch(r"R[sp]\d+", cell):  # a gene's, and no rupees
        return "word"
    bare = re.sub(rf"{UNIT}|[()\s'’]", "", cell)
    if re.fullmatch(r"[-+−]?[\d.,]+-?", bare) and not re.fullmatch(_DOTTED, cell):
        return "number"
    return "date" if re.fullmatch(f"{_DATE}|{SPELT}", cell) else "word"


def usual_shapes(rows: Sequence[Row], width: int) -> list[str]:
    """What most cells of each column are, judged from a dozen rows."""
    spread = rows[:: len(rows) // 12 + 1]
    columns = (list(filter(None, map(shape_of, column_of(spread, j)))) for j in range(width))
    return [max(dict.fromkeys(shapes), key=shapes.count, default="") for shapes in columns]


def column_of(rows: Sequence[Row], position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row)]


def pattern_of(cell: str) -> str:
    """The same for labels that differ only in a number, as s9 and s20 do."""
    return re.sub("[0-9]+", "0", cell)


def filled(row: Row) -> int:
    return len(row) - row.count("")


def has_number(cells: Iterable[str]) -> bool:
    return "number" in map(shape_of, cells)


def is_empty(row: Row) -> bool:
    """Whether a row of stripped cells is blank, or just a rule."""
    return re.fullmatch(f"(?:{RULE})?", "".join(row)) is not None


def is_underline(row: Row) -> bool:
    """Whether the row is Markdown's `|:-|--:|`, or the dashes of a database that are as wide as
    each name. Short dashes alone may be missing values."""
    cells = [cell for cell in row if cell]
    return all(map(_DASHES.fullmatch, cells)) and any(":" in c or len(c) > 2 for c in cells)


def is_remark(row: Row) -> bool:
    """Whether the row is a single cell of words."""
    return filled(row) == 1 and shape_of(max(row)) == "word"
