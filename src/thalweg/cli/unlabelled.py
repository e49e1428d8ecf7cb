"""What `cluster`, `reduce` and `anomalies` share: their options, files and printing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thalweg.cli import options
from thalweg.cli.options import source
from thalweg.cli.outputs import model_path, page_path
from thalweg.cli.terminal import print_notes, print_table, say
from thalweg.cli.verdicts import print_verdicts
from thalweg.errors import InputError
from thalweg.files import PathLike, check_output
from thalweg.phrases import count
from thalweg.report.page import Page
from thalweg.tables.options import ReadOptions
from thalweg.tables.overview import blank_beyond
from thalweg.tables.read import read_table
from thalweg.tables.write import SUFFIXES, write_table
from thalweg.workflow.unlabelled.basis import Listing, Unlabelled
from thalweg.workflow.unlabelled.material import Material, with_codes_as_labels

_KINDS = dict.fromkeys(SUFFIXES, "rows") | {".thalweg": "model", "": "model", ".html": "page"}


def shared_options(function: Callable[..., None]) -> Callable[..., None]:
    """Those that a `Job` takes."""
    output = options.output(
        "Your rows with the new columns (.csv, .xlsx, .parquet), the model (.thalweg) or the page "
        "(.html). Give it again for another.",
        multiple=True,
    )
    for each in options.DEVICE, options.SEED, options.REPORT, output, options.DROP, options.KEEP:
        function = each(function)
    return options.DATA(function)


@dataclass
class Job:
    kind: str  # ends the name of the model file, unless the user gives one
    data: Sequence[str]
    reading: ReadOptions
    keep: Sequence[str]
    drop: Sequence[str]
    output: Sequence[Path]
    report: bool
    seed: int
    device: str
    json: bool

    def __post_init__(self) -> None:
        """Refuse the outputs that cannot be written, and only then read the table."""
        self.spare(self.data)
        self.named: dict[str, Path] = {}
        for path in self.output:
            if not (what := _KINDS.get(path.suffix.lower())):
                raise InputError(
                    f"-o {path}: end its name in .csv, .xlsx or .parquet for the rows, .thalweg "
                    "for the model or .html for the page."
                )
            if what in self.named:
                raise InputError(f"-o names both {self.named[what]} and {path} for the {what}.")
            self.named[what] = path
        if "page" in self.named and not self.report:
            raise InputError(f"-o {self.named['page']} asks for a page, and --no-report for none.")
        self.table = with_codes_as_labels(read_table(source(self.data), self.reading), self.keep)
        self.spare(self.table.paths)

    def spare(self, inputs: Sequence[PathLike]) -> None:
        """Refuse to write over any of these files."""
        for path in self.output:
            check_output(path, inputs)

    def material(self, roles: dict[str, str] | None = None, words: bool = True) -> Material:
        chosen = self.keep, self.drop, self.seed, roles, words
        return Material.of(self.table, self.reading, *chosen, self.device)

    def write(self, model: Unlabelled, page: Callable[[], Page]) -> dict[str, Any]:
        """Write the files, and return their names as `--json` gives them."""
        file = self.named.get("model") or model_path(self.table, self.kind)
        report = self.named.get("page") or page_path(file, self.report)
        model.save(file)
        if report:
            page().save(report)
        if rows := self.named.get("rows"):
            fences = model.schema.fences
            write_table(self.table, lambda part: model.outputs(blank_beyond(fences, part)), rows)
        return {"file": file, "report": report, "output": rows}

    def show(
        self,
        model: Unlabelled,
        lines: Sequence[str],
        listings: Sequence[Listing],
        written: dict[str, Any],
        added: str,
    ) -> None:
        """Print the result. `added` says what the rows are written with."""
        table = self.table
        say(f"Read {table.name} ({table.description}): {count(table.height, 'row')}.")
        print_verdicts(model.basis.columns)
        say("", *lines)
        for each in listings:
            say("", f"{each.heading}:")
            print_table(each.header, each.rows, figures=each.figures)
        print_notes(model.basis.warnings)
        say("", f"Saved {written['file']}, which thalweg predict applies to new rows.")
        if written["report"]:
            say(f"The report is {written['report']}.")
        rows = written["output"]
        say(f"{f'{rows} has' if rows else '-o FILE.csv writes'} your rows with {added}.")
