"""What `train` needs to know of a kind of model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from thalweg.rows import Array, Block, Rows
from thalweg.rows.devices import placed
from thalweg.tables.encoder import Style
from thalweg.tables.features import MOST_LEVELS
from thalweg.tables.words import is_text
from thalweg.workflow.supervised.predictor import Guess, output

Setting = dict[str, Any]  # such as {"alpha": 0.1}
EFFORTS = ("quick", "normal", "thorough")


@dataclass(frozen=True)
class Problem:
    """The size of the task, which decides how hard a family tries. The clock never does."""

    rows: int  # in the whole table
    numbers: int  # columns, dates among them
    levels: int  # of all the categories together
    texts: int  # columns whose words are read
    classes: int  # 0 for a quantity
    effort: int  # an index into EFFORTS
    seed: int
    alone: bool  # whether the user named the family
    forecast: bool = False  # whether held-out rows are later than the others
    final: bool = False  # whether this fit is the one that will be saved
    device: str = "cpu"  # that of the final fit; the many small ones before it suit a CPU

    @classmethod
    def of(cls, frame: pl.DataFrame, rows: int, worded: int = 0, **given: Any) -> Self:
        categories = [dtype for dtype in frame.dtypes if isinstance(dtype, pl.Enum)]
        levels = sum(min(len(dtype.categories), MOST_LEVELS) for dtype in categories)
        texts = sum(map(is_text, frame.dtypes))
        return cls(rows, frame.width - len(categories) - texts, levels, texts + worded, **given)

    @property
    def width(self) -> int:
        return self.numbers + self.levels

    @property
    def wordy(self) -> bool:
        """Whether there are texts enough for their words to make a weak or an L1 penalty slow."""
        return self.texts > 0 and self.rows >= 300


class Family:
    name: str  # as --model has it
    label: str  # in plain words
    style = Style()
    linear = False  # in the columns as given, so that it has an equation and extrapolates
    costly = False  # tried after the others, and only on the scale of the target that suited them
    piloted = False  # its settings share no work, so they are compared on the first folds alone

    def title(self, model: Any) -> str:
        """The label, with what is worth knowing of a fitted model."""
        return self.label

    def suits(self, problem: Problem) -> bool:
        """Whether it is worth trying when the user has not asked for it."""
        return True

    def settings(self, problem: Problem) -> list[Setting]:
        """Those to try, from the stiffest model to the most flexible."""
        return [{}]

    def fit(self, rows: Rows, setting: Setting, problem: Problem) -> Any:
        raise NotImplementedError

    def placed(self, rows: Rows, problem: Problem) -> Rows:
        """The rows, moved to the device that `fit` should run on."""
        return placed(rows, problem.device)

    def try_out(
        self, rows: Rows, held_out: Block, settings: Sequence[Setting], problem: Problem
    ) -> list[tuple[Setting, Array]]:
        """Each setting, with its output for the held-out rows. Fitting may adjust a setting, and
        the last ones may be left untried."""
        fits = zip(settings, self.path(rows, settings, problem), strict=True)
        return [(setting, output(model, held_out.X, problem.classes)) for setting, model in fits]

    def path(self, rows: Rows, settings: Sequence[Setting], problem: Problem) -> Sequence[Any]:
        """A model for each setting. A family that can share work among them does."""
        return [self.fit(rows, setting, problem) for setting in settings]

    def agree(self, settings: Sequence[Setting]) -> Setting:
        """One setting for the final fit, from each fold's adjustment of it."""
        return settings[0]


class Baseline(Family):
    name, label = "baseline", "guessing"
    style = Style(vocabulary=0)
    linear = True

    def fit(self, rows: Rows, setting: Setting, problem: Problem) -> Guess:
        return Guess.fit(rows, problem.classes)
