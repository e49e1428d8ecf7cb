"""One pass over a table of any size, for a sample of its rows and a profile of them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from thalweg.tables.profile import Profile
from thalweg.tables.table import Table


def parts_with(table: Table, needed: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
    """The table piece by piece, without the rows in which a `needed` column is blank."""
    for part in table.parts():
        whole = not any(part[name].has_nulls() for name in needed)
        if (kept := part if whole else part.drop_nulls(list(needed))).height:
            yield kept


@dataclass(frozen=True)
class Overview:
    rows: int
    sample: pl.DataFrame  # in the table's order
    profiles: dict[str, Profile]

    @classmethod
    def of(cls, table: Table, most: int, seed: int, needed: Sequence[str] = ()) -> Self:
        """Of the rows that have every `needed` column, sampling about `most` of them."""
        rng, rows = np.random.default_rng(seed), 0
        drawn: list[tuple[pl.DataFrame, np.ndarray]] = []
        profiles: dict[str, Profile] = {}
        share = 1.0
        for part in parts_with(table, needed):
            rows += part.height
            for column in table.columns:
                profile = Profile.of(column, part[column.name])
                profiles[column.name] = profiles[column.name] + profile if drawn else profile
            # Each row draws a lot, and stays while that is below the share that we have room for.
            lots, share = rng.random(part.height), most / rows
            drawn.append((part, lots))
            if sum(len(lots) for _, lots in drawn) > 1.25 * most:
                drawn = [(f.filter(lots < share), lots[lots < share]) for f, lots in drawn]
        if not rows:
            return cls(0, pl.DataFrame(), {})
        sample = pl.concat([f.filter(lots < share) for f, lots in drawn], rechunk=True)
        return cls(
            rows, sample, {name: p.with_deciles(sample[name]) for name, p in profiles.items()}
        )

    @property
    def levels(self) -> dict[str, dict[str | None, int]]:
        return {name: profile.levels for name, profile in self.profiles.items()}
