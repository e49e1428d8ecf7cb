"""The values of a table piece by piece, and the work that is done on each."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from thalweg.rows.parts import Form, PartedRows
from thalweg.rows.threads import in_order
from thalweg.tables.budget import Budget


def rows_with(needed: Sequence[str], piece: pl.DataFrame) -> pl.DataFrame:
    """The rows in which no `needed` column is blank."""
    whole = not any(piece[name].has_nulls() for name in needed)
    return piece if whole else piece.drop_nulls(list(needed))


class Pieces:
    """`count` frames with one schema, which `load` fetches from memory or from disk."""

    def __init__(self, load: Callable[[int], pl.DataFrame], count: int, budget: Budget) -> None:
        self.load, self.count, self.budget = load, count, budget
        self._having: dict[tuple[str, ...], Pieces] = {}

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(self.load, range(self.count))

    @cached_property
    def sizes(self) -> list[int]:
        return list(self.each(len))

    def having(self, needed: Sequence[str]) -> "Pieces":
        """These pieces without the rows in which a `needed` column is blank. Some may be empty."""
        load = self.load
        fewer = Pieces(lambda index: rows_with(needed, load(index)), self.count, self.budget)
        return self._having.setdefault(tuple(needed), fewer)  # so its rows are counted only once

    def each(self, function: Callable[[pl.DataFrame], Any]) -> Iterator[Any]:
        """`function` of each piece, in order, worked out on this machine's threads."""
        return in_order(lambda index: function(self.load(index)), range(self.count), ahead=1)

    def spread(self, function: Callable[[pl.DataFrame], Any]) -> Iterator[Any]:
        """`each`, but on the cluster if there is one. `function` must not close over the table."""
        return self.each(function)

    def on_cluster(self, needed: Sequence[str], width: int, form: Form) -> PartedRows | None:
        """The rows `having` these columns as a cluster holds them, if there is one."""
        return None
