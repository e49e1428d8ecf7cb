"""Months that are written like numbers: 03.2024 and 202403.

A price or an ID may look the same. So every number of the column must be a month, and something
more must speak for it: a leading zero, the column's name, or a run of months across a new year.
"""

import re
from dataclasses import dataclass, field

import polars as pl

from thalweg.tables.series import blanked
from thalweg.tables.values.cells import Cells

DOTTED = r"(?:0?[1-9]|1[0-2])\.(?:19|20)[0-9]{2}"
_MONTH = f"^(?:{DOTTED}|(?:19|20)[0-9]{{2}}(?:0[1-9]|1[0-2]))$"
_NAME = (
    r"(?i)(?<!per.)(?<!pro.)(?<!p[ao]r.)(?<!/)(?:month|monat|(?<![a-z])(?:mois|mes|ym)|yyyy.?mm)$"
)


@dataclass
class Months:
    """Evidence that a column's numbers are months. It adds up over pieces."""

    possible: bool = True
    seen: set[str] = field(default_factory=set)  # as they are spelt

    def add(self, cells: Cells) -> None:
        """Of cells that hold some number."""
        if self.possible and cells.is_plain:  # the span rules out most columns at no cost
            low, high = cells.span
            is_dotted = cells.dtype is pl.String and 1.19 <= low <= high < 12.21
            self.possible = is_dotted or 190001 <= low <= high <= 209912
        if self.possible:
            spelt = cells.filled.filter(cells.numerals.is_not_null())
            self.possible = spelt.str.contains(_MONTH).all()
            self.seen.update(spelt.unique() if self.possible else ())

    def are_sure(self, name: str, is_dated: bool) -> bool:
        """`is_dated` tells whether the name is that of a date."""
        if not (self.possible and self.seen):
            return False
        if is_dated or re.search(_NAME, name) or any(cell[0] == "0" for cell in self.seen):
            return True
        counted = {int(cell[:4]) * 12 + int(cell[4:]) for cell in self.seen if cell.isdecimal()}
        return len(counted) > 12 and len(counted) == max(counted) - min(counted) + 1


def from_months(text: pl.Series, padded: bool) -> pl.Series:
    """The first day of each month. `padded` restores the zeros that 11.2020 lost as a number."""
    if padded:
        text = text.str.replace(r"^([0-9]{1,2}\.[0-9]+)$", "${1}000")
        text = text.str.replace(r"(\.[0-9]{4})0+$", "${1}")
    text = blanked(text, ~text.str.contains(_MONTH))
    dotted = text.str.replace(r"^([0-9]{4})([0-9]{2})$", "${2}.${1}")
    return ("1." + dotted).str.to_datetime("%d.%m.%Y", time_unit="us", strict=False)
