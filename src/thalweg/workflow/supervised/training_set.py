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
from thalweg.tables.overview import Overview, room_to_study
from thalweg.tables.profile import Profile
from thalweg.tables.table import Table
from thalweg.workflow.guards import CONSTANT, FEWEST_ROWS, Use, check_size, choose_columns
from thalweg.workflow.supervised import cautions
from thalweg.workflow.supervised.codes import holds_codes
from thalweg.workflow.supervised.families import task_for
from thalweg.workflow.supervised.families.base import EFFORTS
from thalweg.workflow.supervised.recipe import Examples
from thalweg.workflow.supervised.request import Request
from thalweg.workflow.supervised.slips import Span, suspected_span, trusted_span
from thalweg.workflow.supervised.subjects import Subjects, subjects_in
from thalweg.workflow.supervised.target import Target

MOST_STUDIED = (30_000, 100_000, 300_000)  # rows on which models are compared, at each effort
MOST_FAR = 100  # rows with a suspect target, from each piece of a table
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
    span: Span | None = None  # of the target, where it has slips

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
            table.notes += map(cautions.about_codes, codes)
            return cls.of(table, replace(request, target=target.name))
        uses = choose_columns(table, overview, request.keep, request.drop, roles, y, words)
        if not target.classes:  # the spread of squared errors takes it to the fourth power
            check_size(overview.profiles[target.name], power=4)
        inputs = [use.name for use in uses if use.used]
        notes = [*table.notes, *cautions.about_blanks(target, table.height - overview.rows)]
        frame = overview.sample[inputs]
        found = cls(frame, y, table, target, uses, overview, footprint, notes, request.group)
        if not (request.group or request.time):
            found = found._grouped_by_owner(request.keep)
        as_given = target.classes or request.model != "auto" or target.name in request.keep
        return found if as_given else found._without_slips()

    @property
    def dates(self) -> list[str]:
        """The inputs that are dates, rather than times of day or durations."""
        profiles = (self.overview.profiles[name] for name in self.frame.columns)
        return [each.name for each in profiles if each.type == "date" and not each.is_clock]

    @property
    def constants(self) -> list[Profile]:
        """Of the numbers and categories that were left out because they never vary."""
        profiles = (
            self.overview.profiles[u.name] for u in self.uses if CONSTANT in u.reason and not u.used
        )
        return [each for each in profiles if each.type in ("number", "category")]

    @cached_property
    def subjects(self) -> list[Subjects]:
        """A column that is left out still shows which rows belong together."""
        return subjects_in([v for v in self.overview.sample if v.name != self.target.name])

    def _grouped_by_owner(self, keep: Sequence[str]) -> Self:
        """Where the target is a fact about each subject, hold out whole subjects."""
        for subjects in self.subjects:
            key = subjects.key
            if key.name not in keep and self.frame.columns != [key.name] and subjects.own(self.y):
                break
        else:
            return self
        if subjects.beside and self.frame.n_unique() <= key.n_unique():
            return self  # these are mere copies, which any split keeps together
        found = replace(
            self, group=key.name, notes=[*self.notes, cautions.about_owners(subjects, self.target)]
        )
        # A measurement or a text says something of a stranger too, but a mere name does not.
        if subjects.beside or key.dtype == pl.String or key.name not in self.frame.columns:
            return found
        uses = [
            Use(use.name, use.type, False, "it groups the rows") if use.name == key.name else use
            for use in self.uses
        ]
        return replace(found, frame=self.frame.drop(key.name), uses=uses)

    def _without_slips(self) -> Self:
        """Set aside the rows whose target looks mistyped; or, in a sampled table, clip it."""
        name, overview = self.target.name, self.overview
        judged, whole = overview.sample, overview.profiles[name]
        if len(self) < overview.rows and (near := suspected_span(self.y, (whole.low, whole.high))):
            # A sample cannot tell how many such rows there are, nor what they have in common.
            inside = pl.col(name).is_between(*near)
            far = self.table.pieces.each(lambda piece: piece.filter(~inside).head(MOST_FAR))
            judged = pl.concat([judged.filter(inside), *far])
        if not (span := trusted_span(judged[self.frame.columns], self.target.values(judged))):
            return self
        if len(self) < overview.rows:  # among so many rows, a few clipped ones do no harm
            rows, sample = overview.rows, overview.sample.with_columns(pl.col(name).clip(*span))
        else:
            sample = overview.sample.filter(pl.col(name).is_between(*span))
            rows = sample.height
        note = cautions.about_slips(whole, span, overview.rows - rows)
        return replace(
            self,
            frame=sample[self.frame.columns],
            y=self.target.values(sample),
            overview=replace(overview, rows=rows, sample=sample),
            notes=[*self.notes, note],
            span=span,
        )

    @property
    def levels(self) -> Mapping[str, dict[str | None, int]]:
        return self.overview.levels

    @property
    def greatest(self) -> float:
        return self.span[1] if self.span else self.overview.profiles[self.target.name].high

    def rows(self, encode: Callable[[pl.DataFrame, Array], Block]) -> Rows:
        if len(self) == self.overview.rows:
            return super().rows(encode)
        target, span = self.target, self.span

        def block(part: pl.DataFrame) -> Block:
            y = target.values(part)
            return encode(part, y.clip(*span) if span else y)

        return table_rows(self.table, block, [target.name])


def _roles(table: Table, target: Target, request: Request) -> dict[str, str]:
    """Why each column that has another job is not an input."""
    if target.name in {request.group, request.time, *request.drop}:
        raise InputError(f"{target.name!r} is the target. Give --group, --time or --drop another.")
    roles = {target.name: "it is the target"}
    if (group := request.group) and group not in request.keep:
        roles[group] = f"it groups the rows (--keep {quote(group)} uses it too)"
    return roles
