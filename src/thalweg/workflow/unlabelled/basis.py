"""What the models without a target share: the columns that they use, and what they have to show."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from thalweg.errors import InputError
from thalweg.phrases import count, listing
from thalweg.rows import Array, Block, Matrix, MemoryRows, Rows
from thalweg.rows.devices import placed
from thalweg.tables.blocks import table_rows
from thalweg.tables.encoder import Encoder, Style
from thalweg.tables.options import ReadOptions
from thalweg.tables.overview import Overview, room_to_study
from thalweg.tables.table import Table
from thalweg.workflow.guards import Use, choose_columns
from thalweg.workflow.table_model import Schema, TableModel

FEWEST_ROWS = 3
SAMPLE, SAMPLE_CELLS = 100_000, 10_000_000
VOCABULARY = 20_000
MOST_DOTS = 4_000  # in a picture
_FIGURE = re.compile(r"-?\d[\d.,]*%?")


@dataclass(frozen=True)
class Listing:
    """A small table, for the terminal and the page alike."""

    heading: str
    header: list[str]
    rows: list[list[str]]

    @property
    def figures(self) -> list[bool]:
        """Which columns hold numbers, and so are set to the right."""
        columns = zip(*self.rows, strict=True)
        return [2 * sum(map(bool, map(_FIGURE.fullmatch, c))) > len(c) for c in columns]


@dataclass(frozen=True)
class Basis:
    """What a model was learned from."""

    source: str
    rows: int
    columns: tuple[Use, ...]
    warnings: tuple[str, ...]

    def __str__(self) -> str:
        used = [use.name for use in self.columns if use.used]
        return f"{count(self.rows, 'row')} of {self.source}, by {listing(used, 6)}"


@dataclass(frozen=True)
class Material:
    """A table, a sample of it, and a verdict on each column."""

    table: Table
    overview: Overview
    schema: Schema
    basis: Basis
    seed: int
    device: str

    @classmethod
    def of(
        cls,
        table: Table,
        options: ReadOptions,
        keep: Sequence[str] = (),
        drop: Sequence[str] = (),
        seed: int = 0,
        roles: dict[str, str] | None = None,
        words: bool = True,
        device: str = "cpu",
    ) -> Self:
        """`roles` and `words` are as in `choose_columns`."""
        if table.height < FEWEST_ROWS:
            raise InputError(
                f"{table.name} has {count(table.height, 'row')}, and at least {FEWEST_ROWS} are "
                "needed."
            )
        most = min(SAMPLE, max(SAMPLE_CELLS // len(table.columns), 5_000))
        overview = Overview.of(table, room_to_study(table, most)[0], seed)
        uses = choose_columns(table, overview, keep, drop, roles, words=words)
        profiles = [overview.profiles[use.name] for use in uses if use.used]
        if all(overview.sample[p.name].n_unique() == 1 and p.low >= p.high for p in profiles):
            names = listing(profile.name for profile in profiles)
            raise InputError(f"The rows of {table.name} do not differ in {names}.")
        basis = Basis(table.title, table.height, tuple(uses), tuple(table.notes))
        return cls(table, overview, Schema.of(table, profiles, options), basis, seed, device)

    @property
    def sample(self) -> pl.DataFrame:
        return self.overview.sample[self.schema.inputs]

    def encoder(self, scaled: bool = True, limit: float | None = None) -> Encoder:
        style = Style(scaled, limit, vocabulary=VOCABULARY)
        encoder = Encoder.learn(self.sample, style, self.overview.levels)
        if not encoder.features:
            raise InputError(f"No word occurs in more than one row of {self.table.name}.")
        # A date counts once, as a time. As a month and a weekday too it would outweigh the rest.
        return replace(encoder, categories=tuple(c for c in encoder.categories if not c.cycle))

    def rows(self, encode: Callable[[pl.DataFrame], Matrix]) -> Rows:
        """The whole table, on the device."""
        return placed(table_rows(self.table, lambda part: Block(encode(part))), self.device)

    def glimpse(self) -> tuple[pl.DataFrame, list[str]]:
        """As many rows as a picture can show; and their places, unless sampling has lost them."""
        sample, rng = self.overview.sample, np.random.default_rng(self.seed)
        drawn = np.sort(rng.permutation(sample.height)[:MOST_DOTS])
        whole = sample.height == self.table.height
        return sample[drawn], [self.table.place(i) if whole else "" for i in drawn.tolist()]


@dataclass(frozen=True)
class Map:
    """Some rows, on the first two principal components."""

    points: Array  # (n, 2), or (n, 1) if there is no second
    shares: Array  # of the variance, along each
    places: list[str]
    colours: pl.Series | None


@dataclass(eq=False, repr=False)
class Unlabelled(TableModel):
    """A subclass adds to `facts`, and gives `outputs` and `describe`."""

    basis: Basis

    def facts(self) -> dict[str, Any]:
        return asdict(self.basis)


def held(X: Matrix) -> Rows:
    return MemoryRows(Block(X), finite=True)
