"""The rows and columns of a table that `train` may learn from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from shlex import quote
from typing import Self

import polars as pl

from thalweg.errors import InputError
from thalweg.phrases import count
from thalweg.rows import Array, Block, Rows
from thalweg.tables.blocks import table_rows
from thalweg.tables.overview import Overview, blank_beyond, room_to_study
from thalweg.tables.profile import Profile
from thalweg.tables.table import Table
from thalweg.tables.words import labels_share_words, with_texts_split
from thalweg.workflow.far import about_slips, spans_without_slips, suspected_span, with_far_rows
from thalweg.workflow.guards import FEWEST_ROWS, Use, check_size, choose_columns
from thalweg.workflow.names import names_a_person
from thalweg.workflow.supervised import cautions
from thalweg.workflow.supervised.codes import holds_codes
from thalweg.workflow.supervised.families import task_for
from thalweg.workflow.supervised.families.base import EFFORTS
from thalweg.workflow.supervised.recipe import Examples
from thalweg.workflow.supervised.request import Request
from thalweg.workflow.supervised.slips import bears_out, trusted_span
from thalweg.workflow.supervised.subjects import Subjects, subjects_in
from thalweg.workflow.supervised.target import Target

MOST_STUDIED = (30_000, 100_000, 300_000)  # rows on which models are compared, at each effort
BROKEN_LINES = ("auto", "additive", "neural")  # the models that make many columns of each number


@dataclass(frozen=True)
class TrainingSet(Examples):
    """`frame` and `y` are a sample, from which encoders learn. `rows` are the whole table's."""

    table: Table
    target: Target
    uses: list[Use]
    overview: Overview
    footprint: float  # the bytes of a thread that fits to the sample
    notes: list[str]
    group: str | None  # the column whose values are held out whole

    @classmethod
    def of(cls, table: Table, request: Request) -> Self:
        target = Target.of(table, request.target, task_for(request.model, request.task))
        roles = _roles(table, target, request)
        most = MOST_STUDIED[EFFORTS.index(request.effort)]
        most, footprint = room_to_study(table, most, broken_lines=request.model in BROKEN_LINES)
        overview = Overview.of(table, most, request.seed, [target.name])
        if overview.rows < FEWEST_ROWS:
            why = "".join(f" {note}" for note in table.notes if repr(target.name) in note)
            raise InputError(
                f"{table.name} has {count(overview.rows, 'row')} with a value of {target.name}. "
                f"Training needs at least {FEWEST_ROWS}.{why}"
            )
        y, words = target.values(overview.sample), request.model != "linear"
        settled = {*roles, *request.drop, request.time, *table.declared}
        free = (values for values in overview.sample if values.name not in settled)
        if request.model == "auto" and (codes := [v.name for v in free if holds_codes(v, y)]):
            table = table.retyped(dict.fromkeys(codes, "category"))
            found = cls.of(table, replace(request, target=target.name))
            found.notes.extend(cautions.about_codes(name) for name in codes if name in found.frame)
            return found
        uses = choose_columns(table, overview, request.keep, request.drop, roles, y, words)
        if not target.classes:  # the spread of squared errors takes it to the fourth power
            check_size(overview.profiles[target.name], power=4)
        inputs = [use.name for use in uses if use.used]
        notes = [*table.notes, *cautions.about_blanks(target, table.height - overview.rows)]
        frame = overview.sample[inputs]
        found = cls(frame, y, table, target, uses, overview, footprint, notes, request.group)
        if not (request.group or request.time):
            found = found._grouped(request.keep)
        if request.model != "auto":
            return found
        if not (target.classes or target.name in request.keep):
            found = found._without_slips_in_target()
        return found._without_slips_in_inputs(request.keep)

    def with_words(self) -> Self:
        """Ready for many fits: its texts are split, and its `worded` categories are known."""
        labelled = (v for v in self.frame if isinstance(v.dtype, pl.Enum))
        worded = (v.name for v in labelled if not names_a_person(v.name) and labels_share_words(v))
        return replace(self, frame=with_texts_split(self.frame), worded=tuple(worded))

    @property
    def dates(self) -> list[str]:
        """The inputs that are dates, rather than times of day or durations."""
        profiles = (self.overview.profiles[name] for name in self.frame.columns)
        return [each.name for each in profiles if each.type == "date" and not each.is_clock]

    def clocks(self, time: str | None) -> list[str]:
        """The inputs that show which rows are later: the --time column, or else the dates."""
        is_read = time in self.frame.columns and self.overview.profiles[time].deciles
        return [time] if time and is_read else self.dates

    def constants(self, dropped: Sequence[str]) -> list[Profile]:
        """Of the numbers and categories that were left out because they never vary."""
        others = {self.target.name, *dropped}
        unused = (self.overview.profiles[use.name] for use in self.uses if not use.used)
        return [p for p in unused if p.is_constant and p.type != "date" and p.name not in others]

    @cached_property
    def subjects(self) -> list[Subjects]:
        """A column that is left out still shows which rows belong together."""
        return subjects_in([v for v in self.overview.sample if v.name != self.target.name], self.y)

    def _grouped(self, keep: Sequence[str]) -> Self:
        """Where the target is a fact about each person, hold out whole people.

        A product's kind is another matter, since new rows will want it looked up; unless the
        model may not read the product. The number that marks a panel may be a measurement, so
        it stays an input.
        """
        for subjects in self.subjects:
            name, inputs = subjects.key.name, self.frame.columns
            is_idle = name not in inputs or (names_a_person(name) and len(inputs) > 1)
            may_group = not subjects.partner and name not in keep
            if may_group and (is_idle or subjects.are_a_panel) and subjects.fix(self.y):
                notes = [*self.notes, cautions.about_grouping(name, self.target, not is_idle)]
                found = replace(self, notes=notes, group=name)
                return found._without(name, _groups(name)) if is_idle else found
        return self

    def _without(self, name: str, reason: str) -> Self:
        uses = [
            Use(name, use.type, False, reason) if use.name == name and use.used else use
            for use in self.uses
        ]
        return replace(self, frame=self.frame.drop(name, strict=False), uses=uses)

    def _without_slips_in_target(self) -> Self:
        """Set aside the rows whose target looks mistyped; or, in a sampled table, clip it."""
        name, overview = self.target.name, self.overview
        judged = overview.sample if len(self) == overview.rows else self._with_far_rows()
        if not (span := trusted_span(judged[self.frame.columns], self.target.values(judged))):
            return self
        if len(self) < overview.rows:  # among so many rows, a few clipped ones do no harm
            rows, sample = overview.rows, overview.sample.with_columns(pl.col(name).clip(*span))
            done = "Cut such values to that span"
        else:
            sample = overview.sample.filter(pl.col(name).is_between(*span))
            rows, done = sample.height, f"Set aside {count(len(self) - sample.height, 'such row')}"
        whole = overview.profiles[name]
        profiles = overview.profiles | {name: whole.within(span, sample[name])}
        overview = replace(overview, rows=rows, sample=sample, profiles=profiles)
        return self._seen_as(overview, [about_slips(whole, span, done)])

    def _without_slips_in_inputs(self, keep: Sequence[str]) -> Self:
        """Validation might never meet such a value, and then choose a model that it ruins."""
        overview, target = self.overview, self.overview.profiles[self.target.name]
        spans = spans_without_slips(overview, (n for n in self.frame.columns if n not in keep))
        slipped = {
            name: span
            for name, span in spans.items()
            if not bears_out(self.y, (target.low, target.high), self.frame[name], span)
        }
        notes = [about_slips(overview.profiles[name], span) for name, span in slipped.items()]
        return self._seen_as(overview.within(slipped), notes) if slipped else self

    def _seen_as(self, overview: Overview, notes: list[str]) -> Self:
        frame, y = overview.sample[self.frame.columns], self.target.values(overview.sample)
        return replace(self, frame=frame, y=y, overview=overview, notes=[*self.notes, *notes])

    def _with_far_rows(self) -> pl.DataFrame:
        """The sample, with some of the rows that may be slips, to see what they have in common."""
        whole, sample = self.overview.profiles[self.target.name], self.overview.sample
        near = suspected_span(self.y, (whole.low, whole.high))
        return with_far_rows(self.table, sample, whole.name, near) if near else sample

    @property
    def levels(self) -> Mapping[str, dict[str | None, int]]:
        return self.overview.levels

    @property
    def greatest(self) -> float:
        return self.overview.profiles[self.target.name].high

    def rows(self, encode: Callable[[pl.DataFrame, Array], Block]) -> Rows:
        if len(self) == self.overview.rows:
            return super().rows(encode)
        target, fences, usual = self.target, self.overview.fences, self.overview.profiles
        ends = usual[target.name].low, usual[target.name].high

        def block(part: pl.DataFrame) -> Block:
            y = target.values(part)
            return encode(blank_beyond(fences, part), y if target.classes else y.clip(*ends))

        return table_rows(self.table, block, [target.name])


def _roles(table: Table, target: Target, request: Request) -> dict[str, str]:
    """Why each column that has another job is not an input."""
    if target.name in {request.group, request.time, *request.drop}:
        raise InputError(f"{target.name!r} is the target. Give --group, --time or --drop another.")
    roles = {target.name: "it is the target"}
    if (group := request.group) and group not in request.keep:
        roles[group] = _groups(group)
    return roles


def _groups(name: str) -> str:
    return f"it groups the rows (--keep {quote(name)} uses it)"
