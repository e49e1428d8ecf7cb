"""What `cost` and `descend` share: a table's numbers as X and y, just as they stand."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_

import polars as pl
from click import option

from thalweg.cli import options
from thalweg.cli.options import source
from thalweg.cli.terminal import note, print_notes
from thalweg.errors import InputError
from thalweg.phrases import count, listing
from thalweg.rows import Array
from thalweg.tables.read import ReadOptions, Table, read_table
from thalweg.workflow.guards import is_row_number

FEATURE = options.column("--feature", "-x", multiple=True, help="Use it. By default, all but IDs.")
LOSS = option(
    "--loss", help="squared, absolute or log. By default, log for two classes, else squared."
)
L2 = option("--l2", default=0.0, metavar="LAMBDA", help="Add LAMBDA·Σw² / 2m to J.")
DEGREE = option("--degree", default=1, help="Use every product of up to so many columns.")


@dataclass(frozen=True)
class Examples:
    table: Table
    X: pl.DataFrame
    y: pl.Series
    loss: str
    positions: Array  # of these rows in the table


def read_examples(
    data: Sequence[str],
    reading: ReadOptions,
    target: str | None,
    feature: Sequence[str],
    drop: Sequence[str],
    loss: str | None,
) -> Examples:
    table = read_table(source(data), reading)
    print_notes(table.notes)
    if not (target := target or table.default_target):
        target = table.columns[-1].name
        note(f"Predicting {target}, the last column. --target chooses another.")
    target = table.column(target).name
    if not table.values[target].count():
        raise InputError(f"{target} is blank in every row. Choose another with --target.")
    names = _features(table, target, feature, drop)
    kept = reduce(and_, (table.values[name].is_not_null() for name in [*names, target]))
    if not kept.any():
        raise InputError(f"Every row of {table.name} has a blank. Choose columns with --feature.")
    if not kept.all():
        first = table.place(kept.not_().arg_true()[0])
        note(f"Left out {count(len(kept) - int(kept.sum()), 'row')} with a blank (first: {first}).")
    X = pl.DataFrame([table.values[name] for name in names]).filter(kept)
    y, loss = _target(table.values[target].filter(kept), table.column(target).type, loss)
    return Examples(table, X, y, loss, kept.arg_true().to_numpy())


def _features(table: Table, target: str, features: Sequence[str], drop: Sequence[str]) -> list[str]:
    unwanted = {target, *(table.column(name).name for name in drop)}
    chosen = dict.fromkeys(map(table.column, features)) if features else table.columns
    columns = [column for column in chosen if column.name not in unwanted]
    if others := listing(column.name for column in columns if column.type != "number"):
        if features:
            raise InputError(f"This command takes columns of numbers, unlike {others}.")
        note(f"Left out what is not numbers: {others}.")
    if names := [column.name for column in columns if column.type == "number"]:
        return names if features else _without_row_numbers(table, names, target)
    raise InputError(f"{table.name} has no column of numbers from which to predict {target}.")


def _without_row_numbers(table: Table, names: list[str], target: str) -> list[str]:
    """Unless there is nothing else. In a sorted file, they would take the real columns' credit."""
    y = table.values[target].to_numpy() if table.column(target).type == "number" else None
    ids = [name for name in names if is_row_number(table, table.values[name], y)]
    if not ids or ids == names:
        return names
    note(f"Left out what looks like an ID or a row number: {listing(ids)}. --feature uses it.")
    return [name for name in names if name not in ids]


def _target(y: pl.Series, kind: str, loss: str | None) -> tuple[pl.Series, str]:
    """y as numbers, and the loss. Two classes become 0 and 1."""
    values = y.unique().sort()
    if kind == "number":
        binary = len(values) <= 2 and set(values) <= {0, 1}
        if binary or loss != "log":
            return y, loss or ("log" if binary and len(values) == 2 else "squared")
    if len(values) != 2:
        raise InputError(
            f"{y.name} has {count(len(values), 'different value')}, but this command predicts a "
            "number, or with the log loss one of two classes. Choose a column with --target."
        )
    note(f"y is 1 where {y.name} is {values[1]}, and 0 where it is {values[0]}.")
    return (y == values[1]).cast(pl.Float64), loss or "log"


def weights(text: str, names: Sequence[str], option: str = "--w") -> list[float]:
    """The numbers in "0.2" or "0.14,-8.7"."""
    try:
        found = [float(part) for part in text.replace("−", "-").replace(",", " ").split()]
    except ValueError:
        found = []
    if len(found) != len(names):
        raise InputError(
            f"{option} {text}: give {count(len(names), 'number')}, for {listing(names)}, "
            f"such as {','.join(['0.2', '-1', '3', '...'][: len(names)])}."
        )
    return found
