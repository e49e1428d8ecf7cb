"""The rows and columns of a table that a model without a target learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from thalweg.errors import InputError
from thalweg.phrases import count, listing
from thalweg.rows import Block, Matrix, Rows
from thalweg.rows.devices import placed
from thalweg.tables.blocks import table_rows
from thalweg.tables.encoder import Encoder, Style
from thalweg.tables.options import ReadOptions
from thalweg.tables.overview import Overview, blank_beyond, room_to_study
from thalweg.tables.profile import Span
from thalweg.tables.table import Table
from thalweg.workflow.far import about_slips, sets_apart, spans_without_slips, with_far_rows
from thalweg.workflow.guards import FEWEST_ROWS, are_codes, choose_columns
from thalweg.workflow.table_model import Schema
from thalweg.workflow.unlabelled.basis import Basis

SAMPLE = 100_000  # rows, from which scales are learned
VOCABULARY = 20_000
MOST_CODES = 50
MOST_DOTS = 4_000  # in a picture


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
            rows = count(table.height, "row")
            raise InputError(f"{table.name} has {rows}, and at least {FEWEST_ROWS} are needed.")
        overview = Overview.of(table, room_to_study(table, SAMPLE)[0], seed)
        uses = choose_columns(table, overview, keep, drop, roles, words=words)
        profiles = [overview.profiles[use.name] for use in uses if use.used]
        if all(overview.sample[p.name].n_unique() == 1 and p.low >= p.high for p in profiles):
            names = listing(profile.name for profile in profiles)
            raise InputError(f"The rows of {table.name} do not differ in {names}.")
        basis = Basis(table.title, table.height, tuple(uses), tuple(table.notes))
        return cls(table, overview, Schema.of(table, profiles, options), basis, seed, device)

    def without_slips(self, keep: Sequence[str]) -> Self:
        """One mistyped value would set its column's scale, and its group's mean."""
        kept, whole = {self.table.column(name).name for name in keep}, self.overview
        far = spans_without_slips(whole, (n for n in self.schema.inputs if n not in kept))
        spans = {name: span for name, span in far.items() if not self._bears_out(name, span)}
        overview = whole.within(spans)
        notes = [about_slips(whole.profiles[name], span) for name, span in spans.items()]
        if borne_out := [name for name in far if name not in spans]:
            notes.append(
                f"A few rows are far from the others in {listing(borne_out)}. They are kept, since "
                "they differ in most columns, and they weigh heavily."
            )
        basis = replace(self.basis, warnings=(*self.basis.warnings, *notes))
        return replace(self, overview=overview, schema=self.schema.fenced(overview), basis=basis)

    def _bears_out(self, name: str, span: Span) -> bool:
        """Whether several values beyond a column's span are of rows that stand apart in most other
        numbers too, as wholesalers do. A slip may show in a total, and 999 in two columns."""
        rows = with_far_rows(self.table, self.overview.sample, name, span)[self.schema.inputs]
        far = ~rows[name].is_between(*span).fill_null(True).to_numpy()
        others = [values for values in rows.drop(name) if values.dtype == pl.Float64]
        apart = sum(sets_apart(values.to_frame(), far) for values in others)
        return rows[name].filter(far).n_unique() > 1 and 2 * apart > len(others)

    @property
    def sample(self) -> pl.DataFrame:
        return self.overview.sample[self.schema.inputs]

    def encoder(self, scaled: bool = True, limit: float | None = None) -> Encoder:
        style = Style(scaled, limit, vocabulary=VOCABULARY)
        encoder = Encoder.learn(self.sample, style, self.overview.levels)
        if not encoder.features:
            raise InputError(f"No word occurs in more than one row of {self.table.name}.")
        if not scaled:  # a 1 for a blank is in no unit, and would swamp numbers that are small
            numbers = (replace(number, flags_blanks=False) for number in encoder.numbers)
            encoder = replace(encoder, numbers=tuple(numbers))
        # A date counts once, as a time. As a month and a weekday too it would outweigh the rest.
        return replace(encoder, categories=tuple(c for c in encoder.categories if not c.cycle))

    def rows(self, encode: Callable[[pl.DataFrame], Matrix]) -> Rows:
        """The whole table, on the device."""
        fences = self.overview.fences
        rows = table_rows(self.table, lambda part: Block(encode(blank_beyond(fences, part))))
        return placed(rows, self.device)

    def glimpse(self) -> tuple[pl.DataFrame, list[str]]:
        """As many rows as a picture can show; and where each is in the file, if that is known."""
        sample, rng = self.overview.sample, np.random.default_rng(self.seed)
        drawn = np.sort(rng.permutation(sample.height)[:MOST_DOTS])
        whole = sample.height == self.table.height
        return sample[drawn], [self.table.place(i) if whole else "" for i in drawn.tolist()]


def with_codes_as_labels(table: Table, keep: Sequence[str]) -> Table:
    """A few recurring codes, such as stores 101 to 125, as a category. Many are left out."""
    settled = {*table.declared, *(table.column(name).name for name in keep)}
    first = table.pieces.load(0)
    codes = (values for values in first if values.name not in settled and are_codes(values))
    few = {v.name: "category" for v in codes if v.n_unique() <= min(MOST_CODES, len(v) / 2)}
    return table.retyped(few) if few else table
