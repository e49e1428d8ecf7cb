"""Numbers with a qualifier. Read as missing, the ends of a scale would pass for its middle."""

import re

import polars as pl

from thalweg.tables.series import blanked
from thalweg.tables.values.dates import MONTH_NAME
from thalweg.tables.values.measures import is_measure

# A lab's result beyond what it can measure, or the 90+ that hides a great age.
_BOUND = r"^(?:[<>]=?|[≤≥]) *|\+$"
# What statistics offices and labs put after a value that is provisional, estimated or the like.
_FLAG = r" (?:[bdepu]{1,3}|U?J|U)$| ?\*{1,3}$"
# Words that name a step of a scale, as in "10 - Extremely likely"; and those that are off it.
_ANCHOR = r"^(-?[0-9]|10) *(?:[-–=:] *\p{L}{2}[^0-9]*|\(\p{L}{2}[^0-9]*\))$"
_NO_STEP = (
    r"(?i)n.?t (?:know|sure|appl)|unknown|unsure|\bn/?a\b|refus|prefer not|no (?:answer|opinion)"
    r"|missing|other\b|^[^a-z]*(?:min|minute|hour|day|week|month|year)s?\)?$"
    rf"|^[0-9]+-(?:{MONTH_NAME})$"  # what a spreadsheet has made of 1.5 or 1-5
)


def without_bound(cells: pl.Series) -> pl.Series:
    """Null where a cell has none."""
    return _having(cells, _BOUND).str.replace(_BOUND, "")


def without_remark(cells: pl.Series) -> pl.Series:
    """Without a flag, or the name of a step. Null where a cell has neither."""
    steps = _having(cells, _ANCHOR)
    steps = blanked(steps, steps.str.contains(_NO_STEP)).str.extract(_ANCHOR)
    return steps.fill_null(_having(cells, _FLAG).str.replace(_FLAG, ""))


def allows_remarks(unit: str, cells: pl.Series) -> bool:
    """Beside 5 h, the d of 3 d is another unit, and so is the p of 99 p beside £1.20. But the p
    that most cells have is a flag too."""
    if unit == "£" or cells.str.contains("£", literal=True).any():
        return False
    return not is_measure(unit) or re.search(_FLAG, f" {unit}") is not None


def _having(cells: pl.Series, pattern: str) -> pl.Series:
    return blanked(cells, ~cells.str.contains(pattern))
