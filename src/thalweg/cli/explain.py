"""thalweg explain"""

from collections.abc import Sequence

import polars as pl
from click import IntRange, option

from thalweg.cli import options
from thalweg.cli.rows import NEW_ROWS, load_trained, new_rows
from thalweg.cli.scores import digits_for
from thalweg.cli.terminal import note, print_json, print_notes, print_table, say
from thalweg.errors import InputError
from thalweg.phrases import count, number
from thalweg.tables.options import ReadOptions
from thalweg.tables.table import Table
from thalweg.workflow.supervised.explanation import contributions

MOST_SHOWN = 15  # columns


@options.command
@options.MODEL
@NEW_ROWS
@option("--row", type=IntRange(1), default=1, help="1 is the first row under the header.")
def explain(model: str, data: Sequence[str], reading: ReadOptions, row: int, json: bool) -> None:
    """Show how each column of one row moves its prediction from that of a typical row."""
    trained = load_trained(model)
    table = new_rows(trained, data, reading)
    values = _row(table, row)
    print_notes(table.notes)
    target, added = trained.target, trained.added(values).row(0, named=True)
    steps = contributions(trained.blend, trained.schema.profiles, target, values)
    typical, *parts = steps.select("column", "value", "contribution").rows(named=True)
    parts.sort(key=lambda part: -abs(part["contribution"]))
    if json:
        print_json(
            {"row": row, **added, "typical": typical["contribution"], "contributions": parts}
        )
        return

    digits = 4 if target.classes else digits_for(added["low"], added["high"])
    lines = [[typical["column"], None, number(typical["contribution"], digits)]]
    lines += [list(part.values()) for part in parts[:MOST_SHOWN]]
    if rest := parts[MOST_SHOWN:]:
        lines.append([count(len(rest), "other"), None, sum(part["contribution"] for part in rest)])
    total, answer = steps["contribution"].sum(), added["prediction"]
    if target.classes:
        say(f"Row {row:,}: {target.name} is {answer!r}, with probability {number(total)}.", "")
    else:
        span = f"{number(added['low'], digits)} to {number(added['high'], digits)}"
        span = f"{100 * trained.findings.level:g}% range {span}"
        say(f"Row {row:,}: {target.name} is {number(answer, digits)} ({span}).", "")
    print_table(
        ["column", "value", "contribution"], [*lines, ["prediction", None, number(total, digits)]]
    )
    if added["warning"]:
        note(f"Warning: {added['warning']}.")


def _row(table: Table, row: int) -> pl.DataFrame:
    index = row - 1
    for part in table.parts():
        if index < part.height:
            return part.slice(index, 1)
        index -= part.height
    raise InputError(f"--row {row}: {table.name} has only {count(table.height, 'row')}.")
