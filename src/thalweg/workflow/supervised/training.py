"""From a table to a model: read, guard, choose, test, and fit on every row."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from thalweg import progress
from thalweg.errors import ConvergenceWarning, DeviceWarning
from thalweg.rows.threads import serial_blas
from thalweg.tables.options import ReadOptions
from thalweg.tables.read import read_table
from thalweg.tables.table import Table
from thalweg.workflow.supervised import cautions
from thalweg.workflow.supervised.families import families_for
from thalweg.workflow.supervised.families.base import EFFORTS, Problem
from thalweg.workflow.supervised.findings import Findings
from thalweg.workflow.supervised.gaps import swings_of_texts
from thalweg.workflow.supervised.model import Model
from thalweg.workflow.supervised.predictor import Blend
from thalweg.workflow.supervised.recipe import Examples
from thalweg.workflow.supervised.request import Request
from thalweg.workflow.supervised.splits import Splitter
from thalweg.workflow.supervised.strangers import Outlook, outlook
from thalweg.workflow.supervised.study import Study
from thalweg.workflow.supervised.subjects import Subjects
from thalweg.workflow.supervised.training_set import TrainingSet
from thalweg.workflow.table_model import Schema

RELAYED = (ConvergenceWarning, DeviceWarning)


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

    The arguments are named as the options of `thalweg train`. `reading` say how to read a
    file: sheet, encoding, separator, header, all_rows, decimal, date_order, missing and types; and
    where to work: memory, such as "800MB", and scheduler, the address of a Dask cluster.
    """
    keep, drop = ([n] if isinstance(n, str | Integral) else n for n in (keep, drop))
    keep, drop = (() if names is None else names for names in (keep, drop))
    request = Request(target, model, task, keep, drop, group, time, effort, level, seed, device)
    options = ReadOptions.of(reading)
    return train_on(read_table(data, options), options, request)


def train_on(table: Table, options: ReadOptions, request: Request) -> Model:
    request = request.spelt_as_in(table)
    data = TrainingSet.of(table, request)
    study, strangers, blend, raised = _fit(data.with_words(), data.subjects, request)

    target, overview, inputs = data.target, data.overview, data.frame.columns
    said = [
        *data.notes,
        *cautions.about_markers(target),
        *cautions.about_rows(target, data, overview.rows),
        *cautions.about_values(overview, inputs if target.classes else [*inputs, target.name]),
        *(() if target.classes else cautions.about_giants(target.name, data.y)),
        *cautions.about_giveaways(target, data),
        *cautions.about_bands(target, data),
        *cautions.about_exact_fits(target, study),
        *cautions.about_headings(data.frame),
        *(_about_splits(data, strangers.verdicts) if study.splitter.at_random else ()),
        *cautions.about_blank_keys(overview.sample, data.group, request.time),
        *(cautions.about_unseen_classes(target, study) if target.classes else ()),
        *cautions.about_model(blend),
        *raised,
    ]
    findings = Findings.of(
        study,
        target,
        request.level,
        data.group,
        # A model that guesses is its own baseline, or it could beat itself by a rounding.
        guess=blend.predict(data.frame[:1])[0] if study.choice.guesses else study.guess,
        source=table.title,
        columns=tuple(data.uses),
        method=_method(study, data.group, request.time),
        warnings=tuple(said),
    )
    findings = replace(findings, verdict=(*findings.verdict, *strangers.verdicts.values()))
    profiles = [overview.profiles[name] for name in inputs]
    schema = Schema.of(data.table, profiles, options, target.name, data.constants(request.drop))
    ranges = strangers.ranges
    if ranges and study.problem.texts:
        ranges = replace(ranges, wordless=tuple(swings_of_texts(blend, data.frame).items()))
    model = Model(schema.fenced(overview), target, blend, ranges, findings)
    model.study, model.origins = study, tuple(path.resolve() for path in table.paths)
    return model


def _fit(
    data: TrainingSet, subjects: Sequence[Subjects], request: Request
) -> tuple[Study, Outlook, Blend, list[str]]:
    """Choose a model on the sample, and fit it on every row. Also gives that fit's warnings."""
    sample = data.overview.sample
    group, time = (sample[name] if name else None for name in (data.group, request.time))
    whole_rows = data.frame.hstack([sample[data.target.name]])
    splitter = Splitter.of(whole_rows, data.y, group, time, request.seed)
    examples = Examples(data.frame, data.y, cycles=splitter.cycles, worded=data.worded)
    problem = Problem.of(
        examples.frame,
        data.overview.rows,
        len(data.worded),
        classes=len(data.target.classes),
        effort=EFFORTS.index(request.effort),
        seed=request.seed,
        alone=request.model != "auto",
        forecast=bool(request.time),
    )
    threads = data.table.pieces.budget.threads(data.footprint)
    with threads, serial_blas, warnings.catch_warnings(record=True) as raised:
        # A candidate that falls short simply loses. Only the saved model's warnings matter.
        warnings.simplefilter("always", ConvergenceWarning)
        # Networks stop where validation said that they should.
        warnings.filterwarnings("ignore", ".*still falling after", ConvergenceWarning)
        families = families_for(request.model, problem)
        study = Study.of(families, examples, splitter, problem, request.time)
        strangers = outlook(study, subjects, data.clocks(request.time))
        raised.clear()
        with progress.task("Fitting on every row"):
            blend = study.choice.fit(data, replace(problem, final=True, device=request.device))
    said = (str(each.message) for each in raised if each.category in RELAYED)
    return study, strangers, blend, list(dict.fromkeys(said))


def _about_splits(data: TrainingSet, told: Collection[str]) -> Iterator[str]:
    """Notes on the splits that may be fairer, unless the verdict has `told` of their columns."""
    yield from cautions.about_dates([name for name in data.dates[:1] if name not in told])
    untold = (each for each in data.subjects if each.key.name not in told)
    yield from cautions.about_subjects([each for each in untold if not each.is_unnamed])


def _method(study: Study, group: str | None, time: str | None) -> str:
    """Which rows were held out for the test, in words."""
    # A few large groups, or a few dates, do not divide into fifths.
    share = len(study.held_out) / len(study.examples) / len(study.tests)
    part = "fifth" if abs(share - 0.2) < 0.05 else f"{share:.0%}"
    held_out = f"{'a fifth' if part == 'fifth' else part} of the rows"
    if len(study.tests) > 1:
        held_out = f"each {'fifth' if part == 'fifth' else 'part'} of the rows in turn"
    if len(study.tests) > 1 and len(study.examples) == len(study.tests):
        held_out = "each row in turn"
    if time:
        held_out = f"the latest {part} of the rows by {time}"
    if time and group:
        held_out = f"the {part} of the rows whose {group} was seen latest by {time}"
    if len(study.examples) < study.problem.rows:
        held_out += f" in a sample of {len(study.examples):,}"
    return held_out + (f", keeping each {group} together" if group else "")
