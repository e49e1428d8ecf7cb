"""thalweg reduce"""

from typing import Annotated

import typer

from thalweg.cli.options import Data, Device, Drop, Json, Keep, Seed, share, source
from thalweg.cli.terminal import print_json
from thalweg.cli.unlabelled import Files, Output, Report, show
from thalweg.errors import InputError
from thalweg.report.unlabelled import components_page
from thalweg.tables.options import ReadOptions
from thalweg.tables.read import read_table
from thalweg.workflow.unlabelled.components import Components
from thalweg.workflow.unlabelled.material import Material


def reduce(
    data: Data,
    reading: ReadOptions,
    components: Annotated[
        str | None,
        typer.Option(
            metavar="N|SHARE",
            help="How many to keep, or a share of the variance such as 0.9. By default 2.",
        ),
    ] = None,
    colour: Annotated[
        str | None,
        typer.Option(
            "--colour", "--color", metavar="COLUMN", help="Leave it out, and colour the map by it."
        ),
    ] = None,
    scale: Annotated[bool, typer.Option(help="Standardise numbers, so units do not count.")] = True,
    keep: Keep = None,
    drop: Drop = None,
    output: Output = None,
    report: Report = True,
    seed: Seed = 0,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Sum up many columns in a few principal components, and map the rows."""
    files, wanted = Files.of("components", output, report, data), _wanted(components)
    table = read_table(source(data), reading)
    files.spare(table.paths)
    colour = colour and table.column(colour).name
    roles = {colour: "it colours the map"} if colour else {}
    material = Material.of(table, reading, keep or (), drop or (), seed, roles, device=device)
    model = Components.of(material, wanted, scale)
    written = files.write(model, table, lambda: components_page(model, model.map(material, colour)))
    if json:
        print_json(model.facts() | written)
    else:
        listings = [model.variances(20), model.loadings(6, 15)]
        show(model, table, model.describe(), listings, written, "their components")


def _wanted(text: str | None) -> float | None:
    if text is None:
        return None
    if text.strip().isdecimal() and int(text):
        return int(text)
    if not 0 < (wanted := share("--components", text)) <= 1:
        raise InputError(f"--components {text}: give a count such as 3, or a share such as 0.9.")
    return wanted
