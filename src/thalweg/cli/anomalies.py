"""thalweg anomalies"""

from typing import Annotated

import typer

from thalweg.cli.options import Data, Device, Drop, Json, Keep, Seed, share, source
from thalweg.cli.terminal import print_json
from thalweg.cli.unlabelled import Files, Output, Report, show
from thalweg.errors import InputError
from thalweg.models.parameters import check_choice, check_number
from thalweg.report.unlabelled import anomalies_page
from thalweg.tables.column import match_names
from thalweg.tables.options import ReadOptions
from thalweg.tables.read import read_table
from thalweg.tables.table import Table
from thalweg.workflow.unlabelled.anomalies import COVARIANCES, Anomalies
from thalweg.workflow.unlabelled.known_anomalies import Known, with_label
from thalweg.workflow.unlabelled.material import Material
from thalweg.workflow.unlabelled.ranking import Ranking

RATE = "0.5%"
DRAWN = 1_000  # of the oddest rows


def anomalies(
    data: Data,
    reading: ReadOptions,
    false_alarms: Annotated[
        str | None,
        typer.Option(metavar="SHARE", help=f"Of ordinary rows, to flag. By default {RATE}."),
    ] = None,
    label: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Marks known anomalies. Take the threshold of best F1."
        ),
    ] = None,
    validate: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The rows that have --label, if not those of DATA."),
    ] = None,
    covariance: Annotated[
        str, typer.Option(help="full, independent, or auto: full if there are rows enough.")
    ] = "auto",
    top: Annotated[int, typer.Option(min=1, max=10_000, help="How many rows to list.")] = 10,
    keep: Keep = None,
    drop: Drop = None,
    output: Output = None,
    report: Report = True,
    seed: Seed = 0,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Rank the rows by how unlike the others they are, and name the columns that make them so."""
    rate = share("--false-alarms", false_alarms or RATE)
    check_number("--false-alarms", rate, at_least=1e-9, at_most=0.5)
    check_choice("--covariance", covariance, COVARIANCES)
    if validate and not label:
        raise InputError(f"Give --label, the column of {validate} that marks the anomalies.")
    if label and false_alarms:
        raise InputError("--label and --false-alarms each set the threshold. Give one of them.")
    files = Files.of("anomalies", output, report, [*data, *([validate] if validate else [])])
    table = read_table(source(data), reading)
    files.spare(table.paths)
    roles = _roles(table, label, keep or [])
    material = Material.of(
        table, reading, keep or (), drop or (), seed, roles, words=False, device=device
    )
    labelled = (
        with_label(material.schema, label).read(validate, reading) if validate and label else table
    )
    files.spare(labelled.paths)
    known = Known.of(labelled, label) if label else None

    model = Anomalies.of(material, rate, covariance, known)
    ranking = Ranking.of(model, table, max(top, DRAWN))
    written = files.write(model, table, lambda: anomalies_page(model, ranking, material))
    if json:
        found = {"flagged": ranking.flagged, "ranking": ranking.records(model, top)}
        print_json(model.facts() | found | written)
    else:
        lines, listings = [*model.describe(), ranking.verdict], [ranking.listing(model, top)]
        show(model, table, lines, listings, written, "their flag, score and odd columns")


def _roles(table: Table, label: str | None, keep: list[str]) -> dict[str, str]:
    """Dates are left out, unless they are all there is: in time every new row would be odd."""
    kept, names = {table.column(name).name for name in keep}, [c.name for c in table.columns]
    labels = dict.fromkeys(match_names([label] if label else [], names).values(), "it is the label")
    dates = {
        column.name: f"every new row would be late (--keep {column.name} uses it)"
        for column in table.columns
        if column.type == "date" and column.date_order != "clock" and column.name not in kept
    }
    return labels | dates if len(labels | dates) < len(names) else labels
