"""A whole table as the rows that a model folds over."""

from collections.abc import Callable, Sequence

import polars as pl

from thalweg.rows import Block, MemoryRows, Rows
from thalweg.tables.overview import parts_with
from thalweg.tables.table import Table


def table_rows(
    table: Table, encode: Callable[[pl.DataFrame], Block], needed: Sequence[str] = ()
) -> Rows:
    """The rows that have every `needed` column, as `encode` turns any piece of them to numbers."""
    return MemoryRows(encode(pl.concat(parts_with(table, needed))), finite=True)
