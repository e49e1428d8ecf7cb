"""How to make a model from examples, every learned step included."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from thalweg.rows import Array, Block, Matrix, MemoryRows, Rows
from thalweg.rows.threads import one_thread_if
from thalweg.tables.encoder import Encoder, Style
from thalweg.workflow.supervised.corrections import Correction, Scale
from thalweg.workflow.supervised.emphasis import emphasis
from thalweg.workflow.supervised.families.base import Baseline, Family, Problem, Setting
from thalweg.workflow.supervised.predictor import Member
from thalweg.workflow.supervised.trend import Trend

ON_LOG = " on the log scale"


@dataclass(frozen=True)
class Examples:
    frame: pl.DataFrame  # the columns to learn from
    y: Array  # a quantity, or the index of a class

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Array) -> "Examples":
        return Examples(self.frame[rows], self.y[rows])

    @property
    def levels(self) -> Mapping[str, dict[str | None, int]] | None:
        """The counts of each category, where `frame` is only a sample."""
        return None

    def encoder(self, style: Style, classes: int) -> Encoder:
        encoder = Encoder.learn(self.frame, style, self.levels)
        return encoder.stretched(
            emphasis(self.frame, self.y, classes, style.stretch) if style.stretch else {}
        )

    def trend(self, encoder: Encoder, scale: Scale, classes: int) -> Trend:
        return Trend() if classes else Trend.learn(encoder, self.frame, scale.forward(self.y))

    def block(self, X: Matrix, scale: Scale, trend: Trend) -> Block:
        """X, beside the target as a model sees it."""
        z = scale.forward(self.y)
        return Block(X, z - trend(self.frame) if trend.lines else z)

    def rows(self, encode: Callable[["Examples"], Block]) -> Rows:
        return MemoryRows(encode(self), finite=True)


@dataclass(frozen=True)
class Recipe:
    family: Family
    log: bool = False  # whether the model sees the log of the target
    setting: Setting = field(default_factory=dict)
    correction: Correction = field(default_factory=Correction)

    @property
    def label(self) -> str:
        return self.family.label + ON_LOG * self.log

    def scale(self, y: Array, problem: Problem) -> Scale:
        if problem.classes or not (self.log or self.family.style.scaled):
            return Scale()
        return Scale.learn(y, self.log, bounded=not self.family.linear)

    def able(self, y: Array, problem: Problem) -> Family:
        """The family; but rows that are all of one class leave only a guess."""
        return Baseline() if problem.classes and not np.ptp(y) else self.family

    def fit(self, examples: Examples, problem: Problem) -> Member:
        family = self.family if problem.final else self.able(examples.y, problem)
        guessing = isinstance(family, Baseline)
        encoder = (
            Encoder((), (), ()) if guessing else examples.encoder(family.style, problem.classes)
        )
        scale, classes = self.scale(examples.y, problem), problem.classes
        trend = examples.trend(encoder, scale, classes)
        rows = examples.rows(lambda some: some.block(encoder.encode(some.frame), scale, trend))
        rows = rows if guessing else family.placed(rows, problem)
        with one_thread_if(rows.on_device):
            model = family.fit(rows, self.setting, problem)
        title = family.title(model) + ON_LOG * self.log
        return Member(family.name, title, encoder, model, classes, scale, self.correction, trend)
