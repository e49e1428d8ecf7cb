"""thalweg predict"""

import sys
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from thalweg import progress
from thalweg.cli.options import Json, Level, ModelFile, share
from thalweg.cli.rows import NewRows, load_table_model, new_rows
from thalweg.cli.terminal import note, print_json, print_records, print_table
from thalweg.errors import InputError
from thalweg.files import check_output
from thalweg.phrases import count
from thalweg.tables.options import ReadOptions
from thalweg.tables.table import Table
from thalweg.tables.write import check_format, joined_pieces, write_table

MOST_ROWS_SHOWN = 30
MOST_COLUMNS_SHOWN = 4  # of the user's own


def predict(
    model: ModelFile,
    data: NewRows,
    reading: ReadOptions,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="A .csv, .xlsx or .parquet file."),
    ] = None,
    level: Level = None,
    json: Json = False,
) -> None:
    """Add a model's predictions to new rows: as a table on a terminal, and as CSV in a pipe."""
    output = None if str(output) == "-" else output
    if output:
        check_format(output)
        check_output(output, [model, *data])
    loaded = load_table_model(model)
    if level is not None:
        if not getattr(loaded, "ranges", None):
            raise InputError(f"--level sets the range around a quantity, and {model} gives none.")
        loaded = loaded.at_level(share("--level", level))  # type: ignore[attr-defined]
    table = new_rows(loaded, data, reading)
    note(*(f"Note: {each}" for each in table.notes))
    flagged, shown, from_workers = 0, None, table.pieces.spread(loaded.added)
    with progress.task("Predicting", table.height) as advance:

        def added(values: pl.DataFrame) -> pl.DataFrame:
            nonlocal flagged
            new = next(from_workers) if reading.scheduler else loaded.added(values)
            flagged += new["warning"].count()
            advance(new.height)
            return new

        if output or not (json or sys.stdout.isatty()):
            write_table(table, added, output)
        elif json:
            print_records(joined_pieces(table, added, typed=True))
        else:
            shown = next(joined_pieces(table, added)).head(MOST_ROWS_SHOWN)
    if shown is not None:
        _show(table, shown)
    elif flagged:
        note(f"{count(flagged, 'row')} unlike the training rows: see the warning column.")
    if output and json:
        print_json({"rows": table.height, "flagged": flagged, "file": output})
    elif output:
        note(f"Wrote {count(table.height, 'row')} to {output}.")


def _show(table: Table, rows: pl.DataFrame) -> None:
    own = len(table.columns)
    names = rows.columns[: min(own, MOST_COLUMNS_SHOWN)] + rows.columns[own:]
    print_table(names, rows[names].rows())
    if table.height > rows.height or own > MOST_COLUMNS_SHOWN:
        note(
            f"Shown: {rows.height:,} of {count(table.height, 'row')}, and "
            f"{min(own, MOST_COLUMNS_SHOWN)} of your {count(own, 'column')}. -o FILE writes all."
        )
