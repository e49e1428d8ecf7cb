"""Rows that somebody has marked as anomalies or as ordinary, and how a threshold does on them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from polars.selectors import by_name

from thalweg.errors import InputError
from thalweg.phrases import count, listing
from thalweg.rows import Array
from thalweg.tables.column import Column, match_names
from thalweg.tables.overview import parts_with
from thalweg.tables.table import Table
from thalweg.tables.values.labels import TRUTH
from thalweg.workflow.table_model import Schema

LOPSIDED = 4  # times as many rows with one mark as with the other


@dataclass(frozen=True)
class Validation:
    meaning: str  # which rows were taken for anomalies
    rows: int
    anomalies: int
    caught: int
    false_alarms: int
    f1: float

    def __str__(self) -> str:
        return (
            f"The threshold has the best F1, {self.f1:.3f}, on {count(self.rows, 'labelled row')}: "
            f"it flags {self.caught:,} of the {self.anomalies:,} where {self.meaning}, "
            f"and {count(self.false_alarms, 'other')}. Expect a little less on new rows."
        )


@dataclass(frozen=True)
class Known:
    """The rows of `table` in which `label` is not blank. Those where it is `mark` are anomalies."""

    table: Table
    label: str
    mark: str

    @classmethod
    def of(cls, table: Table, label: str) -> Self:
        label = table.column(label).name
        tallies = (p.group_by(label=_spelt(label)).len("n") for p in parts_with(table, [label]))
        counts = dict(pl.concat(tallies).group_by("label").sum().sort("n", "label").rows())
        if len(counts) != 2:
            raise InputError(
                f"{label} must have two values, one for anomalies and one for ordinary rows, but "
                f"in {table.name} it has {listing(map(repr, counts), 4) or 'none'}."
            )
        rarer = next(iter(counts))
        affirmed = (mark for mark in counts if mark == "1" or TRUTH.get(mark.lower()))
        mark = "-1" if counts.keys() == {"-1", "1"} else next(affirmed, rarer)
        if counts[mark] <= LOPSIDED * counts[rarer]:
            return cls(table, label, mark)
        if counts[mark] > table.height / 2:  # as in a column named `passed`
            return cls(table, label, rarer)
        raise InputError(
            f"{label} is {mark} in {counts[mark]:,} rows and {rarer} in only {counts[rarer]:,}, so "
            "it is unclear which are the anomalies. Mark them with 1, and as many ordinary rows "
            "with 0."
        )

    @property
    def odd(self) -> pl.Expr:
        return _spelt(self.label).eq_missing(self.mark)

    def rows(self, schema: Schema) -> tuple[pl.DataFrame, Array]:
        parts = parts_with(self.table, [self.label])
        frame = pl.concat(part[[*schema.inputs, self.label]] for part in parts)
        return frame, frame.select(self.odd).to_series().to_numpy()

    def judge(self, flagged: Array, odd: Array) -> Validation:
        raised, anomalies, caught = (int(np.sum(x)) for x in (flagged, odd, flagged & odd))
        meaning, f1 = f"{self.label} is {self.mark}", 2 * caught / (raised + anomalies)
        return Validation(meaning, len(odd), anomalies, caught, raised - caught, f1)


def with_label(schema: Schema, label: str) -> Schema:
    """For reading labelled rows. In a file with no header, a label that is new comes last."""
    known = match_names([label], [column.name for column in schema.columns])
    columns = schema.columns if known else (*schema.columns, Column(label, "text"))
    return replace(schema, columns=columns, target=known.get(label, label))


def _spelt(label: str) -> pl.Expr:
    return by_name(label).cast(pl.String).str.strip_chars().str.strip_suffix(".0")
