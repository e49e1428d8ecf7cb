"""Choosing among models, by their errors on validation rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thalweg.rows import Array
from thalweg.workflow.supervised.contest import weigh, weigh_fairly
from thalweg.workflow.supervised.corrections import is_skewed, log_shares
from thalweg.workflow.supervised.families.base import Baseline, Family, Problem
from thalweg.workflow.supervised.luck import sharers
from thalweg.workflow.supervised.predictor import Blend
from thalweg.workflow.supervised.recipe import Examples, Recipe
from thalweg.workflow.supervised.scores import row_losses
from thalweg.workflow.supervised.splits import Split, Splitter, held_out_by
from thalweg.workflow.supervised.validation import Trial, cross_validate

ENOUGH_TO_VALIDATE = (2_000, 8_000, 40_000)  # held-out rows, at each effort
ENOUGH_TO_PILOT = 600
ENOUGH_UNCOMMON = 100  # held-out rows that are not of the commonest class
GROWTH = 1.5  # times; over less, a logarithm is all but straight


@dataclass(frozen=True)
class Choice:
    trials: list[Trial]  # the simplest first
    weights: Array  # of each trial in the chosen blend
    held_out: Array  # the rows that the trials predicted
    fold: Array  # of each of those rows

    @classmethod
    def among(
        cls,
        families: Sequence[Family],
        examples: Examples,
        folds: list[Split],
        problem: Problem,
        splitter: Splitter,
    ) -> Self:
        enough = ENOUGH_TO_VALIDATE[problem.effort]
        if problem.classes:  # rows of the commonest class alone would show nothing
            enough = max(enough, rows_to_show_the_uncommon(examples.y))
        folds = _enough(folds, enough, 1 if problem.alone else 2)
        trials = _trials(families, examples, folds, problem)
        held_out, fold = held_out_by(folds)
        y = examples.y[held_out]
        group = sharers(held_out, splitter)
        corrected = np.array([trial.recipe.is_corrected(problem) for trial in trials])
        if splitter.at_random or problem.alone or not corrected.any():
            weights = weigh(trials, y, group)
        else:  # where groups or periods differ in level, a correction alone beats a plain guess
            rival = _rival(trials[0], examples, folds, y, problem)
            weights = weigh_fairly(trials, corrected, rival, y, group)
            if weights[0]:  # the comparison should show the score that no model could beat
                trials[0] = rival
        return cls(trials, weights, held_out, fold)

    @property
    def chosen(self) -> list[tuple[float, Trial]]:
        """The trials that have a weight, the heaviest first."""
        pairs = zip(self.weights.tolist(), self.trials, strict=True)
        return sorted((pair for pair in pairs if pair[0]), key=lambda pair: -pair[0])

    @property
    def guesses(self) -> bool:
        return isinstance(self.chosen[0][1].recipe.family, Baseline)

    @property
    def predictions(self) -> Array:
        return sum(weight * trial.predictions for weight, trial in self.chosen)

    def fit(self, examples: Examples, problem: Problem) -> Blend:
        members = (trial.recipe.fit(examples, problem) for _, trial in self.chosen)
        return Blend(tuple(members), tuple(weight for weight, _ in self.chosen))


def rows_to_show_the_uncommon(y: Array) -> int:
    """How many rows hold enough that lack the commonest value."""
    uncommon = len(y) - np.unique(y, return_counts=True)[1].max()
    return int(ENOUGH_UNCOMMON * len(y) // max(uncommon, 1))


def _enough(folds: list[Split], rows: int, fewest: int) -> list[Split]:
    """Enough of the folds to hold out this many rows, and at least the `fewest`."""
    return folds[: max(-(-rows // len(folds[0].held_out)), fewest)]


def _trials(
    families: Sequence[Family], examples: Examples, folds: list[Split], problem: Problem
) -> list[Trial]:
    """The cheap families go first, and settle whether the costly ones see the log of the target."""
    y, free = examples.y[folds[0].fitting], not (problem.alone or problem.classes)
    # Growth by a steady share is a line in the logarithm, long before it looks skewed.
    grows = problem.forecast and bool(0 < GROWTH * y.min() < y.max())
    skewed = free and (grows or is_skewed(y))
    cheap = [
        (Recipe(family, log), family.settings(problem))
        for family in families
        if not family.costly
        for log in ((False, True) if skewed and not isinstance(family, Baseline) else (False,))
    ]
    trials = cross_validate(cheap, examples, folds, problem)
    log = skewed and min(trials, key=lambda trial: trial.loss).recipe.log
    costly = [(Recipe(f, log), f.settings(problem)) for f in families if f.costly]
    pilot = _enough(folds, ENOUGH_TO_PILOT, 1 if problem.rows > 10_000 else 2)
    paths = {}
    for i, (recipe, _) in enumerate(costly):
        if recipe.family.piloted and len(pilot) < len(folds):
            [trial] = cross_validate([costly[i]], examples, pilot, problem)
            costly[i], paths[i] = (recipe, [trial.recipe.setting]), trial.path
    rest = enumerate(cross_validate(costly, examples, folds, problem))
    return trials + [replace(trial, path=paths.get(i, trial.path)) for i, trial in rest]


def _rival(
    guess: Trial, examples: Examples, folds: list[Split], y: Array, problem: Problem
) -> Trial:
    """The guess, with the losses that it would have if it were corrected, should that help it."""
    if problem.classes:  # calibration can fall back on the held-out rows' own shares
        losses = row_losses(y, np.tile(np.exp(log_shares(y, problem.classes)), (len(y), 1)))
    else:
        [trial] = cross_validate([(Recipe(Baseline(), log=True), [{}])], examples, folds, problem)
        losses = trial.losses
    return replace(guess, losses=min(guess.losses, losses, key=np.mean))
