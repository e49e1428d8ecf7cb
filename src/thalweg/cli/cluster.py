"""thalweg cluster"""

from typing import Any

from click import IntRange, option

from thalweg.cli import options
from thalweg.cli.terminal import print_json
from thalweg.cli.unlabelled import Job, shared_options
from thalweg.report.unlabelled import groups_page
from thalweg.workflow.unlabelled.groups import MOST_GROUPS, Groups


@options.command
@option(
    "--groups",
    "-k",
    type=IntRange(1, MOST_GROUPS),
    metavar="K",
    help="How many groups to make. By default, as many as are clear.",
)
@shared_options
def cluster(groups: int | None, **shared: Any) -> None:
    """Sort the rows into groups of like ones by k-means, and describe each group."""
    job = Job("groups", **shared)
    model, map_ = Groups.of(job.material().without_slips(job.keep), groups)
    written = job.write(model, lambda: groups_page(model, map_))
    if job.json:
        print_json(model.facts() | written)
    else:
        job.show(model, model.verdict(), model.listings(10, 6), written, "their group")
