"""Choosing among models, by their errors on validation rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from thalweg.rows import Array
from thalweg.workflow.supervised.blending import blend
from thalweg.workflow.supervised.corrections import is_skewed, log_shares
from thalweg.workflow.supervised.families.base import Baseline, Family, Problem
from thalweg.workflow.supervised.predictor import Blend
from thalweg.workflow.supervised.recipe import Examples, Recipe
from thalweg.workflow.supervised.scores import grouped_error, row_losses, standard_error
from thalweg.workflow.supervised.splits import Split, Splitter
from thalweg.workflow.supervised.validation import Trial, cross_validate

ENOUGH_TO_VALIDATE = (2_000, 8_000, 40_000)  # held-out rows, at each effort
ENOUGH_TO_PILOT = 600
FEWEST_TO_BLEND = 80
# Past this share of a model's own loss, a gain over guessing is real, however uneven it is.
CLEAR_GAIN = 0.15
CLEAR_GAIN_OF_GROUPS = 10  # divided by their number, since a few can be fitted by chance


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
        folds = _enough(folds, ENOUGH_TO_VALIDATE[problem.effort], 1 if problem.alone else 2)
        trials = _trials(families, examples, folds, problem)
        held_out = np.concatenate([fold.held_out for fold in folds])
        y = examples.y[held_out]
        group = None if splitter.group is None else splitter.group[held_out]
        at_random = group is None and splitter.time is None
        plain = np.array([not _is_corrected(trial.recipe, problem) for trial in trials])
        if at_random or problem.alone or plain.all():
            weights = _weights(trials, y, group)
        else:
            # Where groups or periods differ in level, a correction alone would beat a plain guess.
            corrected = _corrected_guess(examples, folds, y, problem)
            rival = replace(trials[0], losses=min(trials[0].losses, corrected, key=np.mean))
            weights = _weights([rival, *trials[1:]], y, group)
            if weights[0]:  # a model with no correction has only the plain guess to beat
                weights[plain] = _weights(list(compress(trials, plain)), y, group)
            if weights[0]:  # the comparison should show the score that no model could beat
                trials[0] = rival
        fold = np.repeat(np.arange(len(folds)), [len(each.held_out) for each in folds])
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


def _enough(folds: list[Split], rows: int, fewest: int) -> list[Split]:
    """Enough of the folds to hold out this many rows, and at least the `fewest`."""
    return folds[: max(-(-rows // len(folds[0].held_out)), fewest)]


def _trials(
    families: Sequence[Family], examples: Examples, folds: list[Split], problem: Problem
) -> list[Trial]:
    """The cheap families go first, and settle whether the costly ones see the log of the target."""
    skewed = not (problem.alone or problem.classes) and is_skewed(examples.y[folds[0].fitting])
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


def _is_corrected(recipe: Recipe, problem: Problem) -> bool:
    """Whether its outputs are fitted to the very rows that score them."""
    return not recipe.family.linear if problem.classes else recipe.log


def _corrected_guess(examples: Examples, folds: list[Split], y: Array, problem: Problem) -> Array:
    """The losses on y of a model that ignores every column, but is corrected as the others are."""
    if problem.classes:  # calibration can fall back on the held-out rows' own shares
        return row_losses(y, np.tile(np.exp(log_shares(y, problem.classes)), (len(y), 1)))
    [trial] = cross_validate([(Recipe(Baseline(), log=True), [{}])], examples, folds, problem)
    return trial.losses


def _weights(trials: Sequence[Trial], y: Array, group: Array | None) -> Array:
    """Each trial's weight: all of it for the simplest model that is tied for best.

    Neighbours, kernels and networks are no easier to explain than a blend, and a blend is the
    safer bet. So where no plainer model is tied, blend.
    """
    alone, best = np.eye(len(trials)), min(trials, key=lambda trial: trial.loss)
    weights, losses = alone[trials.index(best)], best.losses
    if len(trials) > 2 and len(y) >= FEWEST_TO_BLEND:
        shares, blended = blend([trial.predictions for trial in trials[1:]], y)  # all but guessing
        weights, losses = np.r_[0, shares], min(losses, blended, key=np.mean)
    # Some luck always goes with being best. Only a clear gain is reason to do more than guess.
    if len(y) >= 20 and _may_be_luck(trials[0].losses, losses, group):
        return alone[0]
    close = max(0.005, 5 / len(y)) * losses.mean()
    if best.predictions.ndim == 2:
        close = max(close, 2 / len(y))  # a log loss near zero can halve on one row's luck
    for own, trial in zip(alone, trials, strict=True):
        if not trial.recipe.family.costly and _tied(trial.losses, losses, close):
            return own
    return weights


def _may_be_luck(guessing: Array, best: Array, group: Array | None) -> bool:
    """Whether the gain over guessing is within 2.5 standard errors, and not clear by its size."""
    gain = guessing - best
    error, clear = standard_error(gain), CLEAR_GAIN
    if group is not None:
        between, k = grouped_error(gain, group)
        error, clear = max(error, between), max(clear, CLEAR_GAIN_OF_GROUPS / k)
    return bool(gain.mean() <= min(2.5 * error, clear * best.mean()))


def _tied(losses: Array, best: Array, most: float) -> bool:
    """Whether the mean loss is within one standard error of the best, and `most`."""
    gap = (losses - best).mean()
    return bool(gap <= min(standard_error(losses - best), most))
