"""thalweg train"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from click import option

from thalweg.cli import options
from thalweg.cli.options import share, source
from thalweg.cli.outputs import model_path, page_path
from thalweg.cli.scores import print_test
from thalweg.cli.terminal import note, print_json, print_notes, print_table, say
from thalweg.cli.verdicts import print_verdicts
from thalweg.files import check_output
from thalweg.phrases import count, tally
from thalweg.tables.options import ReadOptions
from thalweg.tables.read import read_table
from thalweg.tables.table import Table
from thalweg.workflow.file import check_model_name
from thalweg.workflow.supervised.families import MODELS
from thalweg.workflow.supervised.model import Model
from thalweg.workflow.supervised.request import Request
from thalweg.workflow.supervised.target import target_column
from thalweg.workflow.supervised.training import train_on


@options.command
@options.DATA
@options.TARGET
@option("--model", default="auto", help=f"auto, {', '.join(MODELS)}.")
@options.output("The model file.")
@options.REPORT
@option("--task", help="regression or classification.")
@options.KEEP
@options.DROP
@options.column("--group", help="Test on values of it that were not trained on.")
@options.column("--time", help="Test on the latest rows.")
@option("--effort", default="normal", help="quick, normal or thorough.")
@option("--level", default="90%", metavar="SHARE", help=options.LEVEL_HELP)
@options.SEED
@options.DEVICE
def train(
    data: Sequence[str],
    reading: ReadOptions,
    output: Path | None,
    report: bool,
    level: str,
    json: bool,
    **asked: Any,
) -> None:
    """Learn to predict one column of a table from the others, and save the model."""
    request = Request(**asked, level=share("--level", level))
    if output:
        check_output(output, data)
    table = read_table(source(data), reading)
    output = output or model_path(table, target=target_column(table, request.target).name)
    check_model_name(output, table.paths)
    page = page_path(output, report)

    trained = train_on(table, reading, request)
    trained.save(output)
    if page:
        trained.report(page)
    if json:
        print_json(trained.facts() | {"file": output, "report": page})
        note(*trained.disclosure)
        return
    _print_reading(table, trained, inferred=not request.task)
    _print_comparison(trained)
    print_test(trained)
    say("", *trained.findings.verdict, "")
    print_notes(trained.findings.warnings)
    rows = count(trained.findings.rows, "row")
    say(f"Saved {output}, refitted on all {rows}.", *trained.disclosure)
    if page:
        say(f"The report is {page}.")


def _print_reading(table: Table, model: Model, inferred: bool) -> None:
    columns = tally(column.type for column in model.findings.columns)
    say(f"Read {table.name} ({table.description}): {count(table.height, 'row')} of {columns}.")
    target = model.target
    what = f"has {count(len(target.classes), 'class')}" if target.classes else "is a quantity"
    override = inferred and table.column(target.name).type == "number"
    say(f"Task: {target.task}. {target.name} {what}{' (--task overrides)' * override}.")
    print_verdicts(use for use in model.findings.columns if use.name != target.name)


def _print_comparison(model: Model) -> None:
    lines = model.findings.comparison
    if len(lines) > 1:
        say("", "Compared on validation rows:")
        error = "log loss" if model.target.classes else "RMSE"
        print_table(["", error], [[line["label"], line["error"]] for line in lines])
    say("", f"Model: {model.title}.")
