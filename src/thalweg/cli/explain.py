"""thalweg explain"""

from collections.abc import Sequence

import polars as pl
from click import IntRange, option

from thalweg.cli import options
from thalweg.cli.rows import NEW_ROWS, load_trained, new_rows
from thalweg.cli.scores import digits_for
from thalweg.cli.terminal import note, print_json, print_notes, print_table, say
from thalweg.errors import InputError
from thalweg.phrases import count, listing, number
from thalweg.tables.options import ReadOptions
from thalweg.tables.table import Table
from thalweg.workflow.supervised.explanation import contributions

MOST_SHOWN = 15  # columns
ROUNDING = 1e-6  # beside the largest step; a network works in single precision


@options.command
@options.MODEL
@NEW_ROWS
@option(
    "--row",
    type=IntRange(1),
    default=1,
    help="Counted from 1 under the header, not as the file numbers it.",
)
def explain(model: str, data: Sequence[str], reading: ReadOptions, row: int, json: bool) -> None:
    """Show how each column of one row moves its prediction from that of a typical row."""
    trained = load_trained(model)
    table = new_rows(trained, data, reading)
    values = _row(table, row)
    print_notes([*table.notes, *_other_meaning(table, row)])
    file_row, file = table.row_numbers.locate(row - 1)
    target, added = trained.target, trained.added(values).row(0, named=True)
    steps = contributions(trained.blend, trained.schema.profiles, target, values)
    typical, *parts = steps.select("column", "value", "contribution").rows(named=True)
    parts.sort(key=lambda part: -abs(part["contribution"]))
    if json:
        where = {"row": row, "file": file, "file_row": file_row}
        print_json({**where, **added, "typical": typical["contribution"], "contributions": parts})
        return

    digits = 4 if target.classes else digits_for(added["low"], added["high"])
    lines = [[typical["column"], None, number(typical["contribution"], digits)]]
    noise = ROUNDING * abs(parts[0]["contribution"])
    for part in parts:
        if abs(part["contribution"]) < noise:
            part["contribution"] = 0.0
    lines += [list(part.values()) for part in parts[:MOST_SHOWN]]
    if rest := parts[MOST_SHOWN:]:
        lines.append([count(len(rest), "other"), None, sum(part["contribution"] for part in rest)])
    total, answer = steps["contribution"].sum(), added["prediction"]
    which = f"Row {row:,}"
    if file_row != row or len(table.paths) > 1:
        which += f" of the data ({table.place(row - 1)})"
    if target.classes:
        say(f"{which}: {target.name} is {answer!r}, with probability {number(total)}.", "")
    else:
        span = f"{number(added['low'], digits)} to {number(added['high'], digits)}"
        span = f"{100 * trained.findings.level:g}% range {span}"
        say(f"{which}: {target.name} is {number(answer, digits)} ({span}).", "")
    print_table(
        ["column", "value", "contribution"], [*lines, ["prediction", None, number(total, digits)]]
    )
    if trained.name == "baseline":
        note("This model guesses, so no column moves its prediction.")
    if added["warning"]:
        note(f"Warning: {added['warning']}.")


def _row(table: Table, row: int) -> pl.DataFrame:
    index = row - 1
    for part in table.parts():
        if index < part.height:
            return part.slice(index, 1)
        index -= part.height
    short = f"--row {row}: {table.name} has only {count(table.height, 'row')}."
    raise InputError(" ".join([short, *_other_meaning(table, row)]))


def _other_meaning(table: Table, row: int) -> list[str]:
    """What to give instead, if `row` came from a message, which numbers rows as the file does."""
    others = [
        f"--row {index + 1} for {table.place(index)}"
        for index in table.row_numbers.indices(row)
        if index + 1 != row
    ]
    advice = "--row counts rows of data, but anomalies and warnings number rows as the file does"
    return [f"{advice}. If {row} came from those, give {listing(others, 4)}."] if others else []
