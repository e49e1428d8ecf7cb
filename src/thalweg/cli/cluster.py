"""thalweg cluster"""

from typing import Annotated

import typer

from thalweg.cli.options import Data, Device, Drop, Json, Keep, Seed, source
from thalweg.cli.terminal import print_json
from thalweg.cli.unlabelled import Files, Output, Report, show
from thalweg.report.unlabelled import groups_page
from thalweg.tables.options import ReadOptions
from thalweg.tables.read import read_table
from thalweg.workflow.unlabelled.groups import MOST_GROUPS, Groups
from thalweg.workflow.unlabelled.material import Material


def cluster(
    data: Data,
    reading: ReadOptions,
    groups: Annotated[
        int | None,
        typer.Option(
            "--groups",
            "-k",
            metavar="K",
            min=1,
            max=MOST_GROUPS,
            help="How many groups to make. By default, as many as are clear.",
        ),
    ] = None,
    keep: Keep = None,
    drop: Drop = None,
    output: Output = None,
    report: Report = True,
    seed: Seed = 0,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Sort the rows into groups of like ones by k-means, and describe each group."""
    files = Files.of("groups", output, report, data)
    table = read_table(source(data), reading)
    files.spare(table.paths)
    material = Material.of(table, reading, keep or (), drop or (), seed, device=device)
    model, map_ = Groups.of(material, groups)
    written = files.write(model, table, lambda: groups_page(model, map_))
    if json:
        print_json(model.facts() | written)
    else:
        show(model, table, model.verdict(), model.listings(10, 6), written, "their group")
