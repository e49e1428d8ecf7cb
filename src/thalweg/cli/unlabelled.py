"""What `cluster`, `reduce` and `anomalies` share: the files that they write, and how they print."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import polars as pl
import typer

from thalweg import progress
from thalweg.cli.outputs import model_path, page_path
from thalweg.cli.terminal import note, print_table, say
from thalweg.cli.verdicts import print_verdicts
from thalweg.errors import InputError
from thalweg.files import PathLike, check_output
from thalweg.phrases import count
from thalweg.report.page import Page
from thalweg.tables.table import Table
from thalweg.tables.write import SUFFIXES, write_table
from thalweg.workflow.unlabelled.basis import Listing, Unlabelled

Output = Annotated[
    list[Path] | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Your rows with the new columns (.csv, .xlsx, .parquet), the model (.thalweg) or the "
        "page (.html). Give it again for another.",
    ),
]
Report = Annotated[bool, typer.Option(help="Write a page beside the model file.")]

_KINDS = dict.fromkeys(SUFFIXES, "rows") | {".thalweg": "model", "": "model", ".html": "page"}


@dataclass(frozen=True)
class Files:
    """Where the results go. `kind` ends the model's name, unless the user gives one."""

    kind: str
    named: dict[str, Path]
    report: bool

    @classmethod
    def of(cls, kind: str, given: list[Path] | None, report: bool, inputs: Sequence[str]) -> Self:
        named: dict[str, Path] = {}
        for path in given or ():
            check_output(path, inputs)
            if not (what := _KINDS.get(path.suffix.lower())):
                raise InputError(
                    f"-o {path}: end its name in .csv, .xlsx or .parquet for the rows, .thalweg "
                    "for the model or .html for the page."
                )
            if what in named:
                raise InputError(f"-o names both {named[what]} and {path} for the {what}.")
            named[what] = path
        if "page" in named and not report:
            raise InputError(f"-o {named['page']} asks for the page that --no-report turns off.")
        return cls(kind, named, report)

    def spare(self, inputs: Sequence[PathLike]) -> None:
        """Refuse to write over the files that a glob has turned out to mean."""
        for path in self.named.values():
            check_output(path, inputs)

    def write(self, model: Unlabelled, table: Table, page: Callable[[], Page]) -> dict[str, Any]:
        """Write them all, and return their names as `--json` gives them."""
        file = self.named.get("model") or model_path(table, self.kind)
        report = (self.named.get("page") or page_path(file)) if self.report else None
        model.save(file)
        if report:
            page().save(report)
        if rows := self.named.get("rows"):
            with progress.task("Writing the rows", table.height) as advance:

                def added(values: pl.DataFrame) -> pl.DataFrame:
                    advance(values.height)
                    return model.outputs(values)

                write_table(table, added, rows)
        return {"file": file, "report": report, "output": rows}


def show(
    model: Unlabelled,
    table: Table,
    lines: Sequence[str],
    listings: Sequence[Listing],
    written: dict[str, Any],
    added: str,
) -> None:
    """Print the result. `added` says what the rows are written with."""
    say(f"Read {table.name} ({table.description}): {count(table.height, 'row')}.")
    print_verdicts(model.basis.columns)
    say("", *lines)
    for each in listings:
        _print(each)
    note(*(f"Note: {warning}" for warning in model.basis.warnings))
    say("", f"Saved {written['file']}, which thalweg predict applies to new rows.")
    if written["report"]:
        say(f"The report is {written['report']}.")
    rows = written["output"]
    say(f"{f'{rows} has' if rows else '-o FILE.csv writes'} your rows with {added}.")


def _print(listing: Listing) -> None:
    columns = (
        [cell.rjust(max(map(len, column)) if figures else 0) for cell in column]
        for figures, *column in zip(listing.figures, listing.header, *listing.rows, strict=True)
    )
    header, *rows = zip(*columns, strict=True)
    say("", f"{listing.heading}:")
    print_table(header, rows)
