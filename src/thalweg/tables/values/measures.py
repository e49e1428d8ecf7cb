"""Columns whose numbers are all followed by one unit of measure, as in `85 m²` or `$25/hr`."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import chain

import polars as pl

from thalweg.tables.values.durations import (
    HOURS,
    MINUTES,
    SECONDS,
    STOPWATCH,
    WORDED,
    mostly,
    seconds_in,
    seconds_spelt,
)
from thalweg.tables.values.metric import converted, family_of
from thalweg.tables.values.numbers import CURRENCY, FACTORS, MONEY_FACTORS, UNIT

_LETTER = r"(?:[^\W\d_¼½¾⅐-⅞]|°)"
_WORDS = rf"/? ?{_LETTER}(?:[/. ]?{_LETTER}){{0,9}}(?:(?<=[mt])[23])?"
_OUT_OF = r"/(?:5|10|20|100)|(?<= )/ [1-9][0-9]{0,2}"  # as in a mark of 13/20, or of 14 / 15
MEASURED = re.compile(
    rf"\s*(?:(?:{CURRENCY}) ?)?[-+−]?(?!(?:0\d+|\d{{4}}) ?/)[\d.,]*\d(?: ?€)?"
    rf"\s?({_WORDS}|{_OUT_OF})\s*"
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
    first = [re.sub(r"\s", " ", cell) for cell in cells.head(50).to_list() if cell]
    if any(re.match(f"{HOURS}|{MINUTES}", cell) for cell in first[:5]) and _cross_an_hour(cells):
        return STOPWATCH
    if is_number and mostly(cells, HOURS):
        return SECONDS
    distinct = dict.fromkeys(first)
    is_scale = len(distinct) <= min(MOST_STEPS, max(len(first) / 2, 2))
    if is_scale and not is_number and not any(re.search(_OUT_OF, cell) for cell in distinct):
        return ""
    if _are_sixtieths(first, is_number):
        return SIXTIETHS
    if unit := _unit_of_time(distinct):
        return unit
    matches = (MEASURED.fullmatch(c) for c in distinct if is_number or not _LABEL.fullmatch(c))
    units = Counter(found[1] for found in matches if found and not _is_factor(found))
    # Beside $15/hr, a bare $65,000 is no rate for an hour.
    priced = sum(bool(re.search(CURRENCY, cell)) for cell in distinct) * (not is_number)
    fewest = max(len(distinct) // 2 + 1, priced)
    for unit, _ in units.most_common():
        alike = sum(n for u, n in units.items() if u == unit or u.lower() in family_of(unit))
        if alike >= fewest and is_measure(unit):
            return unit
    return ""


def _is_factor(found: re.Match[str]) -> bool:
    """The m of 2m is a length, but that of £2m is not."""
    of_money = re.search(CURRENCY, found[0]) and re.match(r"\w*", found[1].lower())
    return bool(_FACTOR.match(found[1]) or (of_money and of_money[0] in MONEY_FACTORS))


def _cross_an_hour(cells: pl.Series) -> bool:
    """Whether times such as 45:28, which no clock shows, go on as 1:07:30."""
    if not cells.str.contains(r"^\s*(?:2[5-9]|[3-5][0-9]):[0-9]{2}\s*$").any():
        return False
    long = cells.filter(cells.str.contains(HOURS)).str.strip_chars()
    hours = long.str.extract("^[0-9]+", 0).cast(pl.Int64)
    return hours.min() == 1 and not long.str.ends_with(":00").all()


def _unit_of_time(cells: Collection[str]) -> str:
    """The unit that most cells begin with, if they are durations in several, as 7h 32min is."""
    found = [parts for cell in cells if (parts := re.match(WORDED, cell)) and parts.lastgroup]
    units = [[unit for unit, amount in parts.groupdict().items() if amount] for parts in found]
    spelt_out = (own for own, f in zip(units, found, strict=True) if not _LABEL.fullmatch(f[0]))
    if 2 * len(found) <= len(cells) or len(set(chain(*spelt_out))) < 2:
        return ""
    is_compound = any(len(own) > 1 and "min" in own for own in units)
    if any(re.search(r"(?i)\d ?m$", f[0]) for f in found) and not is_compound:
        return ""  # beside 2 w, 6 m is months, and beside 12 h, 400 m is a race
    return Counter(own[0] for own in units).most_common(1)[0][0]


def _are_sixtieths(cells: list[str], is_number: bool) -> bool:
    wholes = [int(found[1]) for cell in cells if (found := re.match(_SIXTIETHS, cell))]
    past_a_day = sum(whole > 24 for whole in wholes)
    return 2 * len(wholes) > len(cells) and (is_number or past_a_day > len(wholes) / 10)


def without_measure(cells: pl.Series, unit: str) -> pl.Series:
    """A cell with another unit keeps it, and so is no number; but times and metric units are
    converted."""
    if unit == SIXTIETHS:
        whole, parts = cells.str.extract_groups(_SIXTIETHS).struct.unnest().cast(pl.Int64)
        return _unmarked(whole + parts / 60).fill_null(cells).rename(cells.name)
    plural = "s?" if len(unit) > 3 else ""  # 1 year and 2 years, but not m and ms
    stem = unit.removesuffix("s") if plural else unit
    cased = stem[0] in "mM"  # kg may be KG, but mW is not MW
    pattern = f"{stem[:cased]}(?i:{pl.escape_regex(stem[cased:])}{plural})"
    pattern = re.sub("[²³]|(?<=[mt])[23]", lambda p: "[²2]" if p[0] in "²2" else "[³3]", pattern)
    pattern = pattern.replace("/ ", "/ ?").replace(" ", r"\s")
    bare = cells.str.replace(rf"\s?{pattern}\s*$", "")
    length = seconds_in(unit)
    if not (length or family_of(unit)):
        return bare
    others = bare.str.contains("[A-Za-z:]").arg_true()
    if others.is_empty():
        return bare
    some = cells.gather(others)
    amounts = _unmarked(seconds_spelt(some, unit) / length) if length else converted(some, unit)
    return bare.scatter(others, amounts.fill_null(bare.gather(others)))


def _unmarked(numbers: pl.Series) -> pl.Series:
    """As numerals with no decimal mark, which would pass for the file's."""
    return (numbers * 1e9).round().cast(pl.Int64, strict=False).cast(pl.String) + "e-9"
