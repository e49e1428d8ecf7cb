"""thalweg anomalies"""

from collections.abc import Sequence
from typing import Any

from click import IntRange, option

from thalweg.cli import options
from thalweg.cli.options import share
from thalweg.cli.terminal import print_json
from thalweg.cli.unlabelled import Job, shared_options
from thalweg.errors import InputError
from thalweg.models.parameters import check_choice, check_number
from thalweg.report.unlabelled import anomalies_page
from thalweg.tables.column import Column, match_names
from thalweg.tables.table import Table
from thalweg.workflow.names import names_a_period, words_of
from thalweg.workflow.unlabelled.anomalies import COVARIANCES, Anomalies
from thalweg.workflow.unlabelled.known_anomalies import Known, with_label
from thalweg.workflow.unlabelled.ranking import Ranking

RATE = "0.5%"
DRAWN = 1_000  # of the oddest rows


@options.command
@option("--false-alarms", metavar="SHARE", help=f"Of ordinary rows, to flag. By default {RATE}.")
@options.column("--label", help="Marks known anomalies. Take the threshold of best F1.")
@option("--validate", metavar="FILE", help="The rows that have --label, if not those of DATA.")
@option("--covariance", default="auto", help="full, independent, or auto: full if rows allow.")
@option("--top", type=IntRange(1, 10_000), default=10, help="How many rows to list.")
@shared_options
def anomalies(
    false_alarms: str | None,
    label: str | None,
    validate: str | None,
    covariance: str,
    top: int,
    **shared: Any,
) -> None:
    """Rank the rows by how unlike the others they are, and name the columns that make them so."""
    rate = share("--false-alarms", false_alarms or RATE)
    check_number("--false-alarms", rate, at_least=1e-9, at_most=0.5)
    check_choice("--covariance", covariance, COVARIANCES)
    if validate and not label:
        raise InputError(f"Give --label, the column of {validate} that marks the anomalies.")
    if label and false_alarms:
        raise InputError("--label and --false-alarms each set the threshold. Give one of them.")
    job = Job("anomalies", **shared)
    table = labelled = job.table
    material = job.material(_roles(table, label, job.keep), words=False)
    if validate and label:
        labelled = with_label(material.schema, label).read(validate, job.reading)
        job.spare(labelled.paths)
    known = Known.of(labelled, label) if label else None

    model = Anomalies.of(material, rate, covariance, known)
    ranking = Ranking.of(model, table, max(top, DRAWN))
    written = job.write(model, lambda: anomalies_page(model, ranking, material))
    if job.json:
        found = {"flagged": ranking.flagged, "ranking": ranking.records(model, top)}
        print_json(model.facts() | found | written)
    else:
        lines, listings = [*model.describe(), ranking.verdict], [ranking.listing(model, top)]
        job.show(model, lines, listings, written, "their flag, score and odd columns")


def _roles(table: Table, label: str | None, keep: Sequence[str]) -> dict[str, str]:
    """The columns to leave out, and why: the label; and times, unless they are all there is."""
    kept, names = {table.column(name).name for name in keep}, [c.name for c in table.columns]
    labels = dict.fromkeys(match_names([label] if label else [], names).values(), "it is the label")
    dates = {
        column.name: f"every new row would be late (--keep {column.name} uses it)"
        for column in table.columns
        if _tells_when(column) and column.name not in kept
    }
    return labels | dates if len(labels | dates) < len(names) else labels


def _tells_when(column: Column) -> bool:
    """Whether it is a date, or a period of which the next would look odd: one of a few years,
    202601 after 202512, or a month that the table lacks."""
    if column.type == "date":
        return column.date_order != "clock"
    if words_of(column.name) == ["month"] and column.categories:
        return len(column.categories) != 12
    if not (names_a_period(column.name) and column.span):
        return False
    low, high = column.span
    few_years, in_one_year = 1900 < low <= high < low + 11, 1 <= low <= high <= 12
    some_months = words_of(column.name) == ["month"] and in_one_year and high - low < 11
    return few_years or 190_000 < low <= high < 210_000 or some_months
