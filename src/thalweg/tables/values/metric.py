"""Amounts whose units differ by a power of ten, such as `1.2 kg` beside `850 g`."""

import polars as pl

from thalweg.tables.values.numbers import exponent, numerals

# In lower case, so no family may have both milli and mega.
_FAMILIES = (
    {"mcg": -6, "µg": -6, "μg": -6, "mg": -3, "g": 0, "kg": 3},
    {"mm": -3, "cm": -2, "m": 0, "km": 3},
    {"ml": -3, "cl": -2, "dl": -1, "l": 0},
    {"kb": 3, "mb": 6, "gb": 9, "tb": 12},
    {"khz": 3, "mhz": 6, "ghz": 9},
    {"w": 0, "kw": 3},
    {"wh": 0, "kwh": 3},
)


def family_of(unit: str) -> dict[str, int]:
    """The units of the same quantity, each with its power of ten; if there are several."""
    return next((each for each in _FAMILIES if unit.lower() in each), {})


def converted(cells: pl.Series, unit: str) -> pl.Series:
    """Each amount of the `unit`'s family as a numeral in that unit, and nulls for the rest."""
    family = family_of(unit)
    exponents = {name: exponent(power - family[unit.lower()]) for name, power in family.items()}
    amount, own = cells.str.extract_groups(r"^\s*(.*[0-9])\s?(\p{L}+)\s*$").struct.unnest()
    return numerals(amount) + own.str.to_lowercase().replace_strict(exponents, default=None)
