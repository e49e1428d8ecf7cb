"""Choosing among models, by their errors on validation rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thalweg.rows import Array
from thalweg.workflow.supervised.corrections import is_skewed
from thalweg.workflow.supervised.families.base import Baseline, Family, Problem
from thalweg.workflow.supervised.predictor import Blend
from thalweg.workflow.supervised.recipe import Examples, Recipe
from thalweg.workflow.supervised.scores import row_losses, standard_error
from thalweg.workflow.supervised.splits import Split
from thalweg.workflow.supervised.validation import Trial, cross_validate

ENOUGH_TO_VALIDATE = (2_000, 8_000, 40_000)  # held-out rows, at each effort
ENOUGH_TO_PILOT = 600
LEAST_SHARE = 0.08  # of a blend; a smaller one is not worth its fit, or its room in the file


@dataclass(frozen=True)
class Choice:
    trials: list[Trial]  # from the simplest
    weights: Array  # of each in the chosen model
    folds: int
    held_out: Array  # the rows that the trials predicted

    @classmethod
    def among(
        cls, families: Sequence[Family], examples: Examples, folds: list[Split], problem: Problem
    ) -> Self:
        folds = _enough(folds, ENOUGH_TO_VALIDATE[problem.effort], 1 if problem.alone else 2)
        trials = _trials(families, examples, folds, problem)
        held_out = np.concatenate([fold.held_out for fold in folds])
        return cls(trials, _weights(trials, examples.y[held_out]), len(folds), held_out)

    @property
    def chosen(self) -> list[tuple[float, Trial]]:
        pairs = zip(self.weights.tolist(), self.trials, strict=True)
        return sorted((pair for pair in pairs if pair[0]), key=lambda pair: -pair[0])

    @property
    def predictions(self) -> Array:
        return sum(weight * trial.predictions for weight, trial in self.chosen)

    def fit(self, examples: Examples, problem: Problem) -> Blend:
        members = (trial.recipe.fit(examples, problem) for _, trial in self.chosen)
        return Blend(tuple(members), tuple(weight for weight, _ in self.chosen))


def _enough(folds: list[Split], rows: int, fewest: int) -> list[Split]:
    """The first folds, as many as hold out so many rows."""
    return folds[: max(-(-rows // len(folds[0].held_out)), fewest)]


def _trials(
    families: Sequence[Family], examples: Examples, folds: list[Split], problem: Problem
) -> list[Trial]:
    skewed = not (problem.alone or problem.classes) and is_skewed(examples.y[folds[0].fitting])
    cheap = [
        (Recipe(family, log), family.settings(problem))
        for family in families
        for log in (False, True)[: 1 + (skewed and not isinstance(family, Baseline))]
        if not family.costly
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


def _weights(trials: Sequence[Trial], y: Array) -> Array:
    """Those of the simplest model that is tied for best. A blend is the least simple of all."""
    losses, weights = [trial.losses for trial in trials], list(np.eye(len(trials)))
    if len(trials) > 2 and len(y) >= 80:
        blend, blend_losses = _blend(trials, y)
        losses, weights = [*losses, blend_losses], [*weights, blend]
    best = min(losses, key=np.mean)
    # Some luck always goes with being best. Only a clear gain is reason to do more than guess.
    if len(y) >= 20 and _tied(losses[0], best, errors=2, share=0.1):
        return weights[0]
    share = max(0.005, 5 / len(y))
    return next(w for w, own in zip(weights, losses, strict=True) if _tied(own, best, 1, share))


def _tied(losses: Array, best: Array, errors: float, share: float) -> bool:
    """Whether the gap is within so many standard errors, and within that share of the loss."""
    gap = (losses - best).mean()
    return bool(gap <= min(errors * standard_error(losses - best), share * best.mean()))


def _blend(trials: Sequence[Trial], y: Array) -> tuple[Array, Array]:
    """The best weights; and each row's loss under weights that were chosen without it."""
    P = np.stack([trial.predictions for trial in trials])
    if P.ndim == 3:  # of the probabilities, only that of the true class counts
        P, y = P[:, np.arange(len(y)), y][..., None], np.zeros_like(y)
    losses, part = np.empty(len(y)), np.arange(len(y)) % 4
    for k in range(4):
        weights = _greedy_weights(P[:, part != k], y[part != k])
        losses[part == k] = row_losses(y[part == k], np.tensordot(weights, P[:, part == k], 1))
    return _greedy_weights(P, y), losses


def _greedy_weights(P: Array, y: Array, steps: int = 20) -> Array:
    """Add to the mean, again and again, whichever model helps most (Caruana et al., 2004)."""
    picks, total = np.zeros(len(P)), np.zeros(P.shape[1:])
    for step in range(1, steps + 1):
        best = np.argmin([row_losses(y, (total + each) / step).mean() for each in P])
        picks[best] += 1
        total += P[best]
    picks[picks < LEAST_SHARE * steps] = 0
    return picks / picks.sum()
