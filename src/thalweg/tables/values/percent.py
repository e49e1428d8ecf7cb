"""Whether 25% is 0.25 or 25. It goes on the scale of the bare numbers: a model's, or else those
of its own column. And where a model learned from percentages, whether a bare 25 is one."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from thalweg.tables.column import Column
from thalweg.tables.values.cells import Cells
from thalweg.tables.values.numbers import SENTINELS

LARGEST_SHARE, LARGEST_RATIO = 1.5, 5  # bare numbers that may be fractions, and not percentages
MANY_BARE = 10  # numbers, which show how far their kind goes


@dataclass
class Reach:
    """The largest sizes in a column."""

    bare: float = 0
    points: float = 0  # of its percentages, with 25% as 25
    learned: float = 0  # of a model's percentages, with 25% as 0.25
    beyond: int = 0  # bare numbers far beyond that, less those that are not

    @classmethod
    def beside(cls, known: Column) -> Self:
        are_shares = known.unit == "%" and known.percent == "share"
        return cls(learned=max(map(abs, known.span), default=0) if are_shares else 0)

    def add_beside_model(self, cells: Cells) -> None:
        if self.learned:
            sizes = cells.numbers(".").filter(are_bare(cells)).abs()
            far = sizes.is_between(LARGEST_RATIO * self.learned, 100 * LARGEST_RATIO * self.learned)
            self.beyond += 2 * int(far.sum()) - int((sizes > 0).sum())

    @property
    def lacks_signs(self) -> bool:
        """Whether most bare numbers fit the model's percentages only if they are such too."""
        return self.beyond > 0

    def add_bare(self, cells: Cells) -> None:
        for end in set(cells.span) - SENTINELS:
            if math.isfinite(end) and f"{end:g}" not in cells.missing:
                self.bare = max(self.bare, abs(end))

    def add_shares(self, shares: pl.Series) -> None:
        largest: Any = shares.abs().max()
        self.points = max(self.points, 100 * (largest or 0))

    def shows_ratios(self, bare: float) -> bool:
        """Whether bare numbers up to this are ratios, as 3 is beside 250%."""
        return self.points > LARGEST_RATIO * bare

    def is_in_points(self, bare_count: int) -> bool:
        are_ratios = bare_count >= MANY_BARE and self.shows_ratios(self.bare)
        return self.bare > LARGEST_SHARE and not are_ratios


def have_signs(cells: Cells) -> pl.Series:
    """Whether each cell is written with a %."""
    return cells.filled.str.contains("%", literal=True).fill_null(False)


def are_bare(cells: Cells) -> pl.Series:
    """Whether each number has no %, and is not such as 999 or −99, which may mean missing."""
    bare = ~cells.numbers(".").is_in(list(SENTINELS - {-1, -9}))
    return bare if cells.is_plain else bare & ~have_signs(cells)  # which would spell them all out


def smallness(values: pl.Series) -> int:
    """In a sample, the values that could be shares less those that could not. 0 could be either."""
    step = len(values) // 100 + 1  # Polars takes longer to pick from a short column than to copy it
    sizes = abs(values.to_numpy()[::step] if step < 200 else values.gather_every(step).to_numpy())
    return int(np.count_nonzero(sizes > 0) - 2 * np.count_nonzero(sizes > LARGEST_SHARE))


def meaning_beside(span: tuple[float, ...], mostly_small: bool) -> str:
    """`Column.percent` of bare numbers. Shares that reach 6.2 in a row or two may be ratios."""
    if (reach := max(map(abs, span), default=0)) <= LARGEST_SHARE:
        return "share"
    return "points" if reach > LARGEST_RATIO and not mostly_small else ""
