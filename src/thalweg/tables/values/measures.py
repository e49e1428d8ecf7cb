"""Columns whose numbers are all followed by one unit of measure, as in `85 m²` or `$25/hr`."""

import re
from collections import Counter

import polars as pl

from thalweg.tables.values.durations import HOURS, SECONDS, mostly
from thalweg.tables.values.numbers import CURRENCY, FACTORS, MONEY_FACTORS, UNIT

_LETTER = r"(?:[^\W\d_¼½¾⅐-⅞]|°)"
_WORDS = rf"/? ?{_LETTER}(?:[/. ]?{_LETTER}){{0,9}}(?:(?<=[mt])[23])?"
_OUT_OF = r"/(?:5|10|20|100)"  # as in a mark of 13/20
MEASURED = re.compile(
    rf"\s*(?:(?:{CURRENCY}) ?)?[-+−]?(?!0\d+/|\d{{4}}/)[\d.,]*\d(?: ?€)?\s?({_WORDS}|{_OUT_OF})\s*"
)
# 41:15 may be hours or minutes, but is 41.25 of either. Up to 24:00 it is a time of day.
SIXTIETHS = "h:mm"
_SIXTIETHS = r"^\s*([0-9]{1,3}):([0-5][0-9])\s*$"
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
    is_scale = len(distinct) <= min(MOST_STEPS, max(len(first) / 2, 2))
    if is_scale and not is_number and not any(re.search(_OUT_OF, cell) for cell in distinct):
        return ""
    if _are_sixtieths(first, is_number):
        return SIXTIETHS
    matches = (MEASURED.fullmatch(c) for c in distinct if is_number or not _LABEL.fullmatch(c))
    units = Counter(found[1] for found in matches if found and not _is_factor(found))
    # Beside $15/hr, a bare $65,000 is no rate for an hour.
    priced = sum(bool(re.search(CURRENCY, cell)) for cell in distinct) * (not is_number)
    fewest = max(len(distinct) // 2 + 1, priced)
    return next((u for u, n in units.items() if n >= fewest and is_measure(u)), "")


def _is_factor(found: re.Match[str]) -> bool:
    """The m of 2m is a length, but that of £2m is not."""
    of_money = re.search(CURRENCY, found[0]) and re.match(r"\w*", found[1].lower())
    return bool(_FACTOR.match(found[1]) or (of_money and of_money[0] in MONEY_FACTORS))


def _are_sixtieths(cells: list[str], is_number: bool) -> bool:
    wholes = [int(found[1]) for cell in cells if (found := re.match(_SIXTIETHS, cell))]
    past_a_day = sum(whole > 24 for whole in wholes)
    return 2 * len(wholes) > len(cells) and (is_number or past_a_day > len(wholes) / 10)


def without_measure(cells: pl.Series, unit: str) -> pl.Series:
    """A cell with any other unit keeps it, and so is not read as a number."""
    if unit == SIXTIETHS:
        whole, parts = cells.str.extract_groups(_SIXTIETHS).struct.unnest().cast(pl.Int64)
        billionths = ((whole * 60 + parts) * 10**9 + 30) // 60  # a mark would pass for the file's
        return (billionths.cast(pl.String) + "e-9").fill_null(cells).rename(cells.name)
    plural = "s?" if len(unit) > 3 else ""  # 1 year and 2 years, but not m and ms
    stem = unit.removesuffix("s") if plural else unit
    cased = stem[0] in "mM"  # kg may be KG, but mW is not MW
    pattern = f"{stem[:cased]}(?i:{pl.escape_regex(stem[cased:])}{plural})"
    pattern = re.sub("[²³]|(?<=[mt])[23]", lambda p: "[²2]" if p[0] in "²2" else "[³3]", pattern)
    return cells.str.replace(rf"\s?{pattern}\s*$", "")
