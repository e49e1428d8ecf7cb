"""From a table to a model: read, guard, choose, test, and fit on every row."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from shlex import quote
from typing import Any

from thalweg import progress
from thalweg.errors import ConvergenceWarning, DeviceWarning, InputError
from thalweg.models.parameters import check_choice, check_number
from thalweg.phrases import count
from thalweg.rows import Block, Rows
from thalweg.rows.devices import check_device
from thalweg.rows.threads import serial_blas
from thalweg.tables.blocks import table_rows
from thalweg.tables.options import ReadOptions
from thalweg.tables.overview import Overview, room_to_study
from thalweg.tables.read import read_table
from thalweg.tables.table import Table
from thalweg.workflow.guards import check_sizes, choose_columns
from thalweg.workflow.supervised import cautions
from thalweg.workflow.supervised.families import MODELS, families_for, task_for
from thalweg.workflow.supervised.families.base import EFFORTS, Problem
from thalweg.workflow.supervised.findings import Findings
from thalweg.workflow.supervised.model import Model
from thalweg.workflow.supervised.ranges import check_level
from thalweg.workflow.supervised.recipe import Examples
from thalweg.workflow.supervised.splits import Splitter
from thalweg.workflow.supervised.study import Study
from thalweg.workflow.supervised.target import TASKS, Target
from thalweg.workflow.table_model import Schema

FEWEST_ROWS = 3
RELAYED = (ConvergenceWarning, DeviceWarning)
MOST_STUDIED = (30_000, 100_000, 300_000)  # rows on which models are compared, at each effort
MOST_STUDIED_CELLS = 10_000_000
BROKEN_LINES = ("auto", "additive", "neural")  # the models that make many columns of each number


@dataclass(frozen=True)
class Request:
    """What the user asks of `train`, apart from how to read the table."""

    target: str | None = None
    model: str = "auto"
    task: str | None = None
    keep: Sequence[str] = ()
    drop: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    effort: str = "normal"
    level: float = 0.9
    seed: int = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        check_choice("--model", self.model, ("auto", *MODELS))
        check_choice("--task", self.task or TASKS[0], TASKS)
        check_choice("--effort", self.effort, EFFORTS)
        check_number("--seed", self.seed, at_least=0, whole=True)
        check_level(self.level)
        check_device(self.device)


def train(
    data: Any,
    target: str | None = None,
    *,
    model: str = "auto",
    task: str | None = None,
    keep: str | Sequence[str] = (),
    drop: str | Sequence[str] = (),
    group: str | None = None,
    time: str | None = None,
    effort: str = "normal",
    level: float = 0.9,
    seed: int = 0,
    device: str = "cpu",
    **reading: Any,
) -> Model:
    """Learn to predict the column `target` of a path, a glob, a bundled name or a data frame.

    The arguments are the options of `thalweg train`. `reading` are those that say how to read a
    file: sheet, encoding, separator, header, all_rows, decimal, date_order, missing and types; and
    where to work: memory, such as "800MB", and scheduler, the address of a Dask cluster.
    """
    keep, drop = ([names] if isinstance(names, str | int) else names for names in (keep, drop))
    request = Request(target, model, task, keep, drop, group, time, effort, level, seed, device)
    options = ReadOptions(**reading)
    return train_on(read_table(data, options), options, request)


def train_on(table: Table, options: ReadOptions, request: Request) -> Model:
    target = Target.of(table, request.target, task_for(request.model, request.task))
    group, time = (
        None if n is None else table.column(n).name for n in (request.group, request.time)
    )
    kept, dropped = (
        {table.column(n).name for n in names} for names in (request.keep, request.drop)
    )
    if target.name in {group, time, *dropped}:
        raise InputError(f"{target.name!r} is the target. Give --group, --time or --drop another.")
    effort = EFFORTS.index(request.effort)
    most = min(MOST_STUDIED[effort], max(MOST_STUDIED_CELLS // len(table.columns), 5_000))
    most, footprint = room_to_study(table, most, broken_lines=request.model in BROKEN_LINES)
    overview = Overview.of(table, most, request.seed, [target.name])
    if overview.rows < FEWEST_ROWS:
        raise InputError(
            f"{table.name} has {count(overview.rows, 'row')} with a value of {target.name}. "
            f"Training needs at least {FEWEST_ROWS}."
        )
    sample, y = overview.sample, target.values(overview.sample)
    roles = {target.name: "it is the target"}
    if group and group not in kept:
        roles[group] = f"it groups the rows (--keep {quote(group)} uses it too)"
    words = request.model != "linear"
    uses = choose_columns(table, overview, request.keep, request.drop, roles, y, words)
    inputs = [use.name for use in uses if use.used]
    check_sizes([overview.profiles[name] for name in inputs])
    # The spread of squared errors takes the target to the fourth power.
    check_sizes([] if target.classes else [overview.profiles[target.name]], power=4)
    examples = Examples(sample[inputs], y)

    given = {"effort": effort, "seed": request.seed, "alone": request.model != "auto"}
    problem = Problem.of(examples.frame, overview.rows, classes=len(target.classes), **given)
    by_group, by_time = (sample[name] if name else None for name in (group, time))
    splitter = Splitter.of(sample[[*inputs, target.name]], y, by_group, by_time, request.seed)
    threads = table.pieces.budget.threads(footprint)
    with threads, serial_blas, warnings.catch_warnings(record=True) as raised:
        # A candidate that falls short simply loses. Only the saved model's warnings matter.
        warnings.simplefilter("always", ConvergenceWarning)
        # Networks stop where validation said that they should.
        warnings.filterwarnings("ignore", ".*still falling after", ConvergenceWarning)
        study = Study.of(families_for(request.model, problem), examples, splitter, problem)
        raised.clear()
        with progress.task("Fitting on every row"):
            everything = _Everything(examples.frame, y, table, target, overview)
            blend = study.choice.fit(
                everything, replace(problem, final=True, device=request.device)
            )

    said = [
        *table.notes,
        *cautions.about_rows(target, examples, overview.rows, table.height),
        *cautions.about_values(sample, [*inputs, *[target.name] * (not target.classes)]),
        *cautions.about_giveaways(target, examples),
        *(() if group or time else cautions.about_splits(sample, uses)),
        *cautions.about_model(blend),
        *dict.fromkeys(str(each.message) for each in raised if each.category in RELAYED),
    ]
    findings = Findings.of(
        study,
        target,
        request.level,
        source=table.title,
        columns=tuple(uses),
        method=_method(study, group, time),
        warnings=tuple(said),
    )
    schema = Schema.of(table, [overview.profiles[name] for name in inputs], options, target.name)
    model = Model(schema, target, blend, study.ranges, findings)
    model.study, model.origins = study, tuple(path.resolve() for path in table.paths)
    return model


@dataclass(frozen=True)
class _Everything(Examples):
    """Encoders learn from the sample in `frame`; models are fitted on the whole table."""

    table: Table
    target: Target
    overview: Overview

    @property
    def levels(self) -> Mapping[str, dict[str | None, int]]:
        return self.overview.levels

    def rows(self, encode: Callable[[Examples], Block]) -> Rows:
        if len(self) == self.overview.rows:
            return super().rows(encode)
        target = self.target
        return table_rows(
            self.table, lambda part: encode(Examples(part, target.values(part))), [target.name]
        )


def _method(study: Study, group: str | None, time: str | None) -> str:
    held_out = "each fifth of the rows in turn" if len(study.tests) > 1 else "a fifth of the rows"
    if len(study.tests) > 1 and len(study.examples) == len(study.tests):
        held_out = "each row in turn"
    if time:
        held_out = f"the latest fifth of the rows by {time}"
    if time and group:
        held_out = f"the fifth of the rows whose {group} was seen latest by {time}"
    if len(study.examples) < study.problem.rows:
        held_out += f" in a sample of {len(study.examples):,}"
    return held_out + (f", keeping each {group} together" if group else "")
