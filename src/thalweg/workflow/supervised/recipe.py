"""A recipe says how to fit one model to some examples: its family, and its settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from thalweg.rows import Array, Block, Rows, rows_of
from thalweg.rows.threads import one_thread_if
from thalweg.tables.encoder import Cycles, Encoder, Style
from thalweg.workflow.supervised.corrections import UNBOUNDED, Bounds, Correction, Scale
from thalweg.workflow.supervised.emphasis import emphasis
from thalweg.workflow.supervised.families.base import Baseline, Family, Problem, Setting
from thalweg.workflow.supervised.predictor import Member
from thalweg.workflow.supervised.trend import Trend

ON_LOG = " on the log scale"


@dataclass(frozen=True)
class Examples:
    frame: pl.DataFrame  # the columns to learn from
    y: Array  # a quantity, or the index of a class
    cycles: Cycles | None = field(default=None, kw_only=True)  # of the table that these came from
    worded: tuple[str, ...] = field(default=(), kw_only=True)  # categories whose words count too

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Array) -> "Examples":
        return Examples(self.frame[rows], self.y[rows], cycles=self.cycles, worded=self.worded)

    @property
    def levels(self) -> Mapping[str, dict[str | None, int]] | None:
        """The counts of each category, where `frame` is only a sample."""
        return None

    @property
    def greatest(self) -> float:
        """Of the target, in all the `rows`."""
        return float(self.y.max())

    def encoder(self, style: Style, classes: int) -> Encoder:
        encoder = Encoder.learn(self.frame, style, self.levels, self.cycles, self.worded)
        if not style.stretch:
            return encoder
        return encoder.stretched(emphasis(self.frame, self.y, classes, style.stretch, self.cycles))

    def rows(self, encode: Callable[[pl.DataFrame, Array], Block]) -> Rows:
        return rows_of(encode(self.frame, self.y))


@dataclass(frozen=True)
class Recipe:
    family: Family
    log: bool = False  # whether the model sees the log of the target
    setting: Setting = field(default_factory=dict)
    correction: Correction = field(default_factory=Correction)
    limits: Bounds = UNBOUNDED  # at which predictions stop

    @property
    def label(self) -> str:
        return self.family.label + ON_LOG * self.log

    def is_corrected(self, problem: Problem) -> bool:
        """Whether its outputs need a `Correction` before they are probabilities, or means."""
        return not self.family.linear if problem.classes else self.log

    def able(self, y: Array, problem: Problem) -> Family:
        """The family to fit to y: its own, unless y has a single class, which leaves a guess."""
        return Baseline() if problem.classes and not np.ptp(y) else self.family

    def unfitted(self, examples: Examples, encoder: Encoder, classes: int) -> Member:
        """A member that has learned the target's scale and trend, but has no model yet."""
        family, scale, trend = self.family, Scale(), Trend()
        if not classes:
            if self.log or family.style.scaled:
                scale = Scale.learn(
                    examples.y, examples.greatest, self.log, bounded=not family.linear
                )
            scale = scale.within(self.limits, examples.y)
            trend = Trend.learn(encoder, examples.frame, scale.forward(examples.y), examples.cycles)
        return Member(family.name, "", encoder, None, classes, scale, self.correction, trend)

    def fit(self, examples: Examples, problem: Problem) -> Member:
        family = self.family if problem.final else self.able(examples.y, problem)
        blind = isinstance(family, Baseline)  # a guess reads no column
        encoder = Encoder((), (), ()) if blind else examples.encoder(family.style, problem.classes)
        member = self.unfitted(examples, encoder, problem.classes)
        rows = examples.rows(lambda frame, y: member.block(encoder.encode(frame), frame, y))
        rows = rows if blind else family.placed(rows, problem)
        with one_thread_if(rows.on_device):
            model = family.fit(rows, self.setting, problem)
        title = family.title(model) + ON_LOG * self.log
        return replace(member, name=family.name, title=title, model=model)
