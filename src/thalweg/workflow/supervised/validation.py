"""Cross-validation: each candidate predicts rows that it was not fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from thalweg import progress
from thalweg.rows import Array, rows_of
from thalweg.rows.threads import side_by_side
from thalweg.tables.encoder import Style
from thalweg.tables.quantities import log_shift
from thalweg.workflow.supervised.corrections import (
    UNBOUNDED,
    Correction,
    bounds_or_zero,
    is_rating,
    overshot,
    without_drift,
)
from thalweg.workflow.supervised.families.base import Problem, Setting
from thalweg.workflow.supervised.recipe import Examples, Recipe
from thalweg.workflow.supervised.scores import row_losses
from thalweg.workflow.supervised.splits import Split, held_out_by

FEW_CELLS = 100_000

Candidate = tuple[Recipe, list[Setting]]
Tried = list[tuple[Setting, Array]]  # each setting, with its output for a fold's held-out rows


@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate at its best setting."""

    recipe: Recipe
    predictions: Array  # for the held-out rows of every fold, one fold after another
    losses: Array  # of each of those rows
    path: tuple[tuple[Setting, float], ...] = ()  # every setting that was tried, and its loss

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


def cross_validate(
    candidates: Sequence[Candidate], examples: Examples, folds: Sequence[Split], problem: Problem
) -> list[Trial]:
    """A trial of each candidate. Those with the same style of input share each fold's encoding."""
    styles = dict.fromkeys(recipe.family.style for recipe, _ in reversed(candidates))
    jobs = list(product(styles, folds))  # the most complex first, so that the cores end together
    with progress.task("Comparing models", len(jobs)) as advance:

        def run(job: tuple[Style, Split]) -> dict[int, Tried]:
            style, fold = job
            alike = {i: c for i, c in enumerate(candidates) if c[0].family.style == style}
            tried = _try_out(alike, style, examples[fold.fitting], examples[fold.held_out], problem)
            advance()
            return tried

        # Small fits are mostly Python, in which threads only get in each other's way.
        costly = problem.texts or any(recipe.family.costly for recipe, _ in candidates)
        small = not costly and len(examples) * problem.width < FEW_CELLS
        results = list(map(run, jobs)) if small else side_by_side(run, jobs)
    return [
        _best(recipe, [result[i] for result in results if i in result], examples.y, folds, problem)
        for i, (recipe, _) in enumerate(candidates)
    ]


def _try_out(
    candidates: dict[int, Candidate],
    style: Style,
    fitting: Examples,
    held_out: Examples,
    problem: Problem,
) -> dict[int, Tried]:
    encoder = fitting.encoder(style, problem.classes)
    X, X_held_out = encoder.encode(fitting.frame), encoder.encode(held_out.frame)

    def try_out(recipe: Recipe, settings: list[Setting]) -> Tried:
        member = recipe.unfitted(fitting, encoder, problem.classes)
        rows = rows_of(member.block(X, fitting.frame, fitting.y))
        unseen = member.block(X_held_out, held_out.frame, held_out.y)
        tried = recipe.able(fitting.y, problem).try_out(rows, unseen, settings, problem)
        return [(setting, member.unscaled(raw, held_out.frame)) for setting, raw in tried]

    return {i: try_out(*candidate) for i, candidate in candidates.items()}


def _best(
    recipe: Recipe,
    results: Sequence[Tried],
    target: Array,
    folds: Sequence[Split],
    problem: Problem,
) -> Trial:
    """The setting with the least loss over all the folds, once its outputs are corrected."""
    held_out, fold = held_out_by(folds)
    y = target[held_out]
    # By time, the first fold is the latest, and has every row on one side or the other.
    known = target[np.sort(np.concatenate(folds[0]))]
    shift = log_shift(known) if recipe.log and problem.forecast else None
    as_taught = problem.alone and recipe.family.linear  # a named line must match the textbook's
    possible = UNBOUNDED if as_taught or problem.classes else bounds_or_zero(known)
    if recipe.log:  # whose correction would carry it past a ceiling all the same
        possible = possible[0], np.inf
    certain = is_rating(known)

    def trial(tried: Sequence[tuple[Setting, Array]]) -> Trial:
        settings, outputs = zip(*tried, strict=True)
        output = np.concatenate(outputs)
        limits = possible if certain else overshot(possible, output)
        output = output.clip(*limits)
        level = output if shift is None else without_drift(output, y, fold, shift)
        correction = Correction.learn(level, y) if recipe.is_corrected(problem) else Correction()
        predictions = correction(output)
        setting = recipe.family.agree(settings)
        settled = replace(recipe, setting=setting, correction=correction, limits=limits)
        return Trial(settled, predictions, row_losses(y, predictions))

    trials = list(map(trial, zip(*results, strict=False)))  # as far as every fold went
    path = tuple(
        (setting, each.loss) for (setting, _), each in zip(results[0], trials, strict=False)
    )
    return replace(min(trials, key=lambda trial: trial.loss), path=path)
