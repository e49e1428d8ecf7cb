"""thalweg reduce"""

from typing import Any

from click import option

from thalweg.cli import options
from thalweg.cli.options import share
from thalweg.cli.terminal import print_json
from thalweg.cli.unlabelled import Job, shared_options
from thalweg.errors import InputError
from thalweg.report.unlabelled import components_page
from thalweg.workflow.unlabelled.components import Components


@options.command
@option(
    "--components",
    metavar="N|SHARE",
    help="How many to keep, or a share of the variance such as 0.9. By default 2.",
)
@options.column("--colour", "--color", help="Leave it out, and colour the map by it.")
@option("--scale/--no-scale", default=True, help="Standardise numbers, so units do not count.")
@shared_options
def reduce(components: str | None, colour: str | None, scale: bool, **shared: Any) -> None:
    """Sum up many columns in a few principal components, and map the rows."""
    wanted, job = _wanted(components), Job("components", **shared)
    colour = colour and job.table.column(colour).name
    roles = {colour: "it colours the map"} if colour else {}
    material = job.material(roles).without_slips(job.keep)
    model = Components.of(material, wanted, scale)
    written = job.write(model, lambda: components_page(model, model.map(material, colour)))
    if job.json:
        print_json(model.facts() | written)
    else:
        listings = [model.variances(20), model.loadings(6, 15)]
        job.show(model, model.describe(), listings, written, "their components")


def _wanted(text: str | None) -> float | None:
    if text is None:
        return None
    if text.strip().isdecimal() and int(text):
        return int(text)
    if not 0 < (wanted := share("--components", text)) <= 1:
        raise InputError(f"--components {text}: give a count such as 3, or a share such as 0.9.")
    return wanted
