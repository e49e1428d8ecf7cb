"""A rating whose ends have names, as in `10 - Extremely likely`. Read as missing, the ends would
pass for its middle; but `9 - Not stated` beside 1 to 5 is no step, and nor is `6 (months)`."""

from dataclasses import dataclass, field

import polars as pl

from thalweg.tables.series import blanked
from thalweg.tables.values.dates import MONTH_NAME

TOP = 10  # of the longest scale
_STEP = r"^(-?[0-9]|10)\s*(?:[-–—=:]\s*\p{L}{2}[^0-9]*|\(\p{L}{2}[^0-9]*\))$"
_NO_STEP = (
    r"(?i)n.?t (?:know|sure|appl|stated|answ|say)|\bn/?a\b|refus|declin|prefer not"
    r"|no (?:answer|opinion|response)|^[^a-z]*(?:unknown|unsure|missing|other|skipped|dk)\b"
    r"|^[^a-z]*(?:min|minute|hour|day|week|month|year)s?\)?$"
    rf"|^[0-9]+-(?:{MONTH_NAME})$"  # what a spreadsheet has made of 1.5 or 1-5
)


def without_name(cells: pl.Series) -> pl.Series:
    """The numeral of each step that has a name, and nulls for the rest."""
    named = blanked(cells, ~cells.str.contains(_STEP))
    return blanked(named, named.str.contains(_NO_STEP)).str.extract(_STEP)


def steps_near(span: tuple[float, ...]) -> tuple[float, ...]:
    """Those of a model's column, if it may be a rating. Nobody need have chosen an end."""
    return (span[0] - 1, span[1] + 1) if span and span[0] >= -TOP and span[1] <= TOP else ()


@dataclass
class Scale:
    """The evidence that a column is such a rating."""

    cells: int = 0  # with a name
    names: set[tuple[int, str]] = field(default_factory=set)
    bare: set[float] = field(default_factory=set)

    def add(self, cells: pl.Series, steps: pl.Series, numbers: pl.Series) -> None:
        self.cells += steps.count()
        letters = cells.str.to_lowercase().str.replace_all(r"\P{L}", "")
        named = pl.DataFrame({"step": steps.cast(pl.Int64), "name": letters})
        self.names.update(named.drop_nulls().unique().head(TOP).rows())
        self.bare.update(numbers.drop_nulls().unique().head(2 * TOP + 2))

    @property
    def span(self) -> tuple[float, ...]:
        """Its first and last steps, if only these and the middle one have a name each."""
        named = {step for step, _ in self.names}
        if len(named) < max(len(self.names), 1) or len(self.bare) < 2 or named & self.bare:
            return ()
        least, most = min(self.bare), max(self.bare)
        below, above = [x for x in named if x < least], [x for x in named if x > most]
        low, high = min(least, *named), max(most, *named)
        # An end without a name is one that nobody chose.
        is_whole = (below or least > 1 or high == TOP) and (above or low == 1)
        is_even = len(below) <= 1 and len(above) <= 1 and len(named) - len(below + above) <= 1
        is_near = high - most <= 2 or high == TOP < 2 * most
        is_short = self.bare <= set(range(-TOP, TOP + 1))
        return (low, high) if is_whole and is_even and is_near and is_short else ()
