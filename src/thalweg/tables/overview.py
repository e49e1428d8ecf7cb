"""Of a table of any size, a sample of its rows and a profile of them all."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from thalweg.rows.base import add
from thalweg.rows.parts import draw
from thalweg.rows.threads import in_order
from thalweg.tables.encoder import MOST_PIECES
from thalweg.tables.profile import Profile, Span
from thalweg.tables.series import blanked
from thalweg.tables.table import Table

STUDY_SHARE = 0.25  # of the memory for data
FEWEST_STUDIED = 2_000  # rows
MOST_STUDIED_CELLS = 10_000_000


def blank_beyond(spans: Mapping[str, Span], frame: pl.DataFrame) -> pl.DataFrame:
    near = (blanked(frame[name], ~frame[name].is_between(*span)) for name, span in spans.items())
    return frame.with_columns(near) if spans else frame


def parts_with(table: Table, needed: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
    """The table piece by piece, without the rows in which a `needed` column is blank."""
    return filter(len, table.pieces.having(needed))


def room_to_study(table: Table, most: int, broken_lines: bool = False) -> tuple[int, float]:
    """How many rows, up to `most`, a sample may have; and the bytes of a thread that fits to it."""
    most = min(most, max(MOST_STUDIED_CELLS // len(table.columns), 5_000))
    head, budget = table.pieces.load(0).head(1000), table.pieces.budget
    text = sum(values.estimated_size() for values in head if values.dtype == pl.String)
    # Cross-validation and encoding make about five copies of a value. A text is split into words.
    row_bytes = 40 * head.width + 20 * text / head.height + broken_lines * 4 * MOST_PIECES * 1.5
    if not budget.holds(min(most, table.height) * row_bytes, STUDY_SHARE):
        most = min(most, max(int(STUDY_SHARE * budget.for_data / row_bytes), FEWEST_STUDIED))
    return most, 1.5 * min(most, table.height) * row_bytes


@dataclass(frozen=True)
class Overview:
    rows: int
    sample: pl.DataFrame  # in the table's order
    profiles: dict[str, Profile]
    fences: dict[str, Span] = field(default_factory=dict)  # past which values count as blank

    @classmethod
    def of(cls, table: Table, most: int, seed: int, needed: Sequence[str] = ()) -> Self:
        """Of the rows that have every `needed` column, sampling `most` of them."""
        pieces = table.pieces.having(needed)
        if not (rows := sum(pieces.sizes)):
            return cls(0, pl.DataFrame(), {})
        drawn = draw(pieces.sizes, most, seed)

        def summed_up(index: int) -> tuple[pl.DataFrame, tuple[Profile, ...]]:
            part = pieces.load(index)
            some = part if rows <= most else part[drawn[index]]
            return some, tuple(Profile.of(column, part[column.name]) for column in table.columns)

        frames: list[pl.DataFrame] = []
        total: tuple[Profile, ...] = ()
        for some, found in in_order(summed_up, np.flatnonzero(pieces.sizes).tolist()):
            frames.append(some)
            total = add(total, found) if total else found
        sample, profiles = pl.concat(frames, rechunk=True), {p.name: p for p in total}
        return cls(rows, sample, {name: p.with_shape(sample[name]) for name, p in profiles.items()})

    def within(self, spans: dict[str, Span]) -> Self:
        """As if the values far beyond these were blank. Whoever reads more must blank them too."""
        fences = {n: self.profiles[n].fence(span, self.sample[n]) for n, span in spans.items()}
        sample = blank_beyond(fences, self.sample)
        narrower = {name: self.profiles[name].within(spans[name], sample[name]) for name in spans}
        return replace(self, sample=sample, profiles=self.profiles | narrower, fences=fences)

    @property
    def levels(self) -> dict[str, dict[str | None, int]]:
        return {name: profile.levels for name, profile in self.profiles.items()}
