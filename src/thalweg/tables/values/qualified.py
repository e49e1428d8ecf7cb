"""Numbers with a qualifier. Read as missing, the extreme ones would pass for typical."""

import re

import polars as pl

from thalweg.tables.series import blanked
from thalweg.tables.values.measures import is_measure

# A lab's result beyond what it can measure, or the 90+ that hides a great age.
_BOUND = r"^(?:[<>]=?|[≤≥])\s*|\+$"
# What statistics offices and labs put after a value that is provisional, estimated or the like.
# A lone d is more often days.
_FLAG = r"\s(?:[bepu]|[bdepu]{2,3}|U?J|U)$|\s?\*{1,3}$"


def without_bound(cells: pl.Series) -> pl.Series:
    """Null where a cell has none."""
    return _having(cells, _BOUND).str.replace(_BOUND, "")


def without_flag(cells: pl.Series) -> pl.Series:
    """Null where a cell has none."""
    return _having(cells, _FLAG).str.replace(_FLAG, "")


def allows_flags(unit: str, cells: pl.Series) -> bool:
    """Beside 5 mg, the U of 3 U is another unit, and so is the p of 99 p beside £1.20. But the p
    that most cells have is a flag too."""
    if unit == "£" or cells.str.contains("£", literal=True).any():
        return False
    return not is_measure(unit) or re.search(_FLAG, f" {unit}") is not None


def _having(cells: pl.Series, pattern: str) -> pl.Series:
    return blanked(cells, ~cells.str.contains(pattern))
