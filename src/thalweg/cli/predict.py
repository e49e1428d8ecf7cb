"""thalweg predict"""

import sys
from collections.abc import Sequence
from pathlib import Path

import polars as pl
from click import option

from thalweg.cli import options
from thalweg.cli.options import share
from thalweg.cli.rows import NEW_ROWS, load_table_model, new_rows
from thalweg.cli.scores import digits_for
from thalweg.cli.terminal import note, print_json, print_notes, print_records, print_table
from thalweg.errors import InputError
from thalweg.files import check_output
from thalweg.phrases import count
from thalweg.tables.options import ReadOptions
from thalweg.tables.table import Table
from thalweg.tables.write import check_format, joined_pieces, write_table

MOST_ROWS_SHOWN = 30
MOST_COLUMNS_SHOWN = 4  # of the user's own
MOST_ADDED = 2**21  # cells at a time


@options.command
@options.MODEL
@NEW_ROWS
@options.output("A .csv, .xlsx or .parquet file.")
@option("--level", metavar="SHARE", help=options.LEVEL_HELP)
def predict(
    model: str,
    data: Sequence[str],
    reading: ReadOptions,
    output: Path | None,
    level: str | None,
    json: bool,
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
    print_notes(table.notes)
    # A worker's answer comes for a whole piece.
    most = None if reading.scheduler else MOST_ADDED // loaded.width
    flagged, from_workers = 0, table.pieces.spread(loaded.added)

    def added(values: pl.DataFrame) -> pl.DataFrame:
        nonlocal flagged
        new = next(from_workers) if reading.scheduler else loaded.added(values)
        flagged += new["warning"].count()
        return new

    if output or not (json or sys.stdout.isatty()):
        write_table(table, added, output, most)
    elif json:
        print_records(joined_pieces(table, added, typed=True, most=most))
    else:
        rows = next(joined_pieces(table, added, most=most)).head(MOST_ROWS_SHOWN)
        _show(table, rows, ranged=bool(getattr(loaded, "ranges", None)))
        return
    if flagged:
        note(f"{count(flagged, 'row')} unlike the training rows: see the warning column.")
    if output and json:
        print_json({"rows": table.height, "flagged": flagged, "file": output})
    elif output:
        note(f"Wrote {count(table.height, 'row')} to {output}.")


def _show(table: Table, rows: pl.DataFrame, ranged: bool) -> None:
    own = len(table.columns)
    names = rows.columns[: min(own, MOST_COLUMNS_SHOWN)] + rows.columns[own:]
    low, high = own + 1, own + 2  # by position, since their names may have a prefix
    digits = max(digits_for(row[low], row[high]) for row in rows.rows()) if ranged else 4
    print_table(names, rows[names].rows(), digits)
    if table.height > rows.height or own > MOST_COLUMNS_SHOWN:
        note(
            f"Shown: {rows.height:,} of {count(table.height, 'row')}, and "
            f"{min(own, MOST_COLUMNS_SHOWN)} of your {count(own, 'column')}. -o FILE writes all."
        )
