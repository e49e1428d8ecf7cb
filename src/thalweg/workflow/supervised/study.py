"""Choose a model on some rows, and score it on others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from thalweg import progress
from thalweg.errors import InputError
from thalweg.rows import Array
from thalweg.workflow.supervised.families.base import Baseline, Family, Problem
from thalweg.workflow.supervised.luck import moves_together
from thalweg.workflow.supervised.predictor import Blend
from thalweg.workflow.supervised.ranges import Ranges, holds
from thalweg.workflow.supervised.recipe import Examples, Recipe
from thalweg.workflow.supervised.selection import Choice
from thalweg.workflow.supervised.splits import Split, Splitter

# With fewer rows, one fifth would be too small a test, so each fifth takes a turn.
FEWEST_FOR_ONE_TEST = 100


@dataclass(frozen=True)
class Test:
    """A model that was chosen and fitted on `split.fitting`, and its predictions for the rest."""

    split: Split
    choice: Choice
    ranges: Ranges | None
    blend: Blend
    predicted: Array
    guessed: Array  # by the baseline

    @property
    def every_period(self) -> tuple[Array, Array, Array]:
        """The test rows and then the validation rows, their predictions, and each one's fold."""
        latest, choice = self.split.held_out, self.choice
        return (
            np.r_[latest, choice.held_out],
            np.concatenate([self.predicted, choice.predictions]),
            np.r_[np.zeros_like(latest), choice.fold + 1],
        )


@dataclass(frozen=True)
class Study:
    examples: Examples
    splitter: Splitter
    problem: Problem
    tests: list[Test]
    choice: Choice  # for the final fit
    ranges: Ranges | None

    @classmethod
    def of(
        cls,
        families: Sequence[Family],
        examples: Examples,
        splitter: Splitter,
        problem: Problem,
        time: str | None,
    ) -> Self:
        def folds(rows: Array) -> list[Split]:
            if found := splitter.folds(rows):
                return found
            raise InputError(
                "Nearly all the rows are in one group or at one time, so none can be held out. "
                "Check --group and --time: rows that are blank there all count as one."
            )

        def ranges_from(rows: Array, predicted: Array, fold: Array) -> Ranges | None:
            if problem.classes:
                return None
            frame, y = examples.frame[rows], examples.y[rows]
            if time is None:
                return Ranges.learn(frame, predicted, y, None if splitter.at_random else fold)
            # When the errors were small says nothing of times that are still to come.
            return Ranges.learn(frame.drop(time, strict=False), predicted, y, fold, forecast=True)

        def choose(rows: Array, among: Sequence[Family]) -> tuple[Choice, Ranges | None]:
            choice = Choice.among(among, examples, folds(rows), problem, splitter)
            return choice, ranges_from(choice.held_out, choice.predictions, choice.fold)

        def test(split: Split, among: Sequence[Family]) -> Test:
            choice, ranges = choose(split.fitting, among)
            training, frame = examples[split.fitting], examples.frame[split.held_out]
            with progress.task("Scoring on the test rows"):
                blend = choice.fit(training, problem)
                guessed = Recipe(Baseline()).fit(training, problem).predict(frame)
                return Test(split, choice, ranges, blend, blend.predict(frame), guessed)

        everything = np.arange(len(examples))
        if len(examples) < FEWEST_FOR_ONE_TEST and time is None:
            choice, ranges = choose(everything, families)
            # A fold may favour some other model, whose scores would say nothing of a saved guess.
            among = [Baseline()] if choice.guesses else families
            tests = [test(split, among) for split in folds(everything)]
            return cls(examples, splitter, problem, tests, choice, ranges)
        only = test(folds(everything)[0], families)
        # In time, the latest errors are the best guide to the next.
        ranges = only.ranges if time is None else ranges_from(*only.every_period)
        return cls(examples, splitter, problem, [only], only.choice, ranges)

    @property
    def held_out(self) -> Array:
        """The indices of the test rows, in the order of `predicted` and `guessed`."""
        return np.concatenate([test.split.held_out for test in self.tests])

    @property
    def tested(self) -> Examples:
        return self.examples[self.held_out]

    @property
    def predicted(self) -> Array:
        if self.choice.guesses:
            return self.guessed
        return np.concatenate([test.predicted for test in self.tests])

    @property
    def guessed(self) -> Array:
        if not self.problem.classes:
            return np.concatenate([test.guessed for test in self.tests])
        # Holding out a rare class leaves it rarer still, which would handicap a fold's guess.
        return np.tile(self.guess, (len(self.held_out), 1))

    @property
    def guess(self) -> Array:
        """The mean of the examples, or each class's share of them."""
        y, classes = self.examples.y, self.problem.classes
        return np.bincount(y, minlength=classes) / len(y) if classes else y.mean()

    @property
    def updates_ranges(self) -> bool:
        """Whether the saved ranges add the one test's errors to those that it was scored with."""
        return len(self.tests) == 1 and self.ranges is not self.tests[0].ranges

    @property
    def may_be_spurious(self) -> bool:
        """Whether the forecasts of the test and validation periods could match y by chance."""
        if self.splitter.time is None:
            return False
        rows, predicted, period = self.tests[0].every_period
        return not moves_together(
            self.examples.y[rows], predicted, self.splitter.time[rows], period
        )

    def coverage(self, level: float) -> float | None:
        """The share of the test rows' true values that lay in their ranges."""
        inside = []
        for test in self.tests:
            if test.ranges is None:
                return None
            rows = self.examples[test.split.held_out]
            inside.append(holds(test.ranges.around(rows.frame, test.predicted, level), rows.y))
        return float(np.concatenate(inside).mean())
