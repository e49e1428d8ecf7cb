"""Columns whose numbers are all followed by one unit of measure, as in `85 m²` or `36 months`."""

import re
from collections import Counter

import polars as pl

from thalweg.tables.values.durations import HOURS, SECONDS, mostly
from thalweg.tables.values.numbers import FACTORS, UNIT

_LETTER = r"(?:[^\W\d_]|°)"
MEASURED = re.compile(
    rf"\s*[-+−]?[\d.,]*\d\s?({_LETTER}(?:[/. ]?{_LETTER}){{0,9}}(?:(?<=[mt])[23])?)\s*"
)
_LABEL = re.compile(r" *[\d.,]+[A-Za-z] *")  # such as 5A, 3D or 1960s
# These multiply a number. Taken off as a unit, they would put 1.2K below 850.
_FACTOR = re.compile(rf"(?:[kKMB]|(?i:{'|'.join(FACTORS)}|mn|mil|cr|тыс|млн)s?)\b|[千万萬億亿만억]")
MOST_STEPS = 12  # of a scale such as "1 star" to "5 stars", whose steps are labels


def is_measure(unit: str) -> bool:
    """As opposed to a currency or %, which any number may have."""
    return bool(unit) and not re.fullmatch(UNIT, unit)


def measure_of(cells: pl.Series, is_number: bool) -> str:
    """The unit of most of the first cells, or "". Labels and the few steps of a scale have none,
    unless the user has said that the column `is_number`. Then 25:30:00 counts seconds."""
    if is_number and mostly(cells, HOURS):
        return SECONDS
    first = [cell for cell in cells.head(50).to_list() if cell]
    distinct = dict.fromkeys(first)
    if not is_number and len(distinct) <= min(MOST_STEPS, max(len(first) / 2, 2)):
        return ""
    matches = (MEASURED.fullmatch(c) for c in distinct if is_number or not _LABEL.fullmatch(c))
    units = Counter(found[1] for found in matches if found and not _FACTOR.match(found[1]))
    return next((u for u, n in units.items() if n > len(distinct) / 2 and is_measure(u)), "")


def without_measure(cells: pl.Series, unit: str) -> pl.Series:
    """A cell with any other unit keeps it, and so is not read as a number."""
    plural = "s?" if len(unit) > 3 else ""  # 1 year and 2 years, but not m and ms
    stem = unit.removesuffix("s") if plural else unit
    cased = stem[0] in "mM"  # kg may be KG, but mW is not MW
    pattern = f"{stem[:cased]}(?i:{pl.escape_regex(stem[cased:])}{plural})"
    return cells.str.replace(rf"\s?{pattern}\s*$", "")
