"""How the error falls: with more rows, and with more steps of gradient descent."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from thalweg.rows import Array, Matrix, rows_of
from thalweg.workflow.supervised.families.base import Problem
from thalweg.workflow.supervised.influence import sample
from thalweg.workflow.supervised.predictor import Member, output
from thalweg.workflow.supervised.recipe import Examples, Recipe
from thalweg.workflow.supervised.scores import error_of, row_losses
from thalweg.workflow.supervised.study import Study, Test

SIZES = 5
MOST_FITTED, MOST_SCORED = 20_000, 2_000  # rows
MOST_WORK = 2_000_000  # rows × columns × classes, of one fit
WIDEST_DESCENT, MOST_STEPS = 400, 200


@dataclass(frozen=True)
class LearningCurve:
    recipe: Recipe  # the chosen one if it is quick to fit, or else the best that is
    sizes: Array
    training: Array  # the error on rows that each fit saw
    test: Array  # and on the test rows
    guessing: float

    @classmethod
    def of(cls, study: Study) -> Self:
        examples, problem, recipe = study.examples, study.problem, _quick_recipe(study)
        work = (problem.width + 100 * problem.texts) * max(problem.classes - 1, 1)
        most = int(np.clip(MOST_WORK // work, 500, 2_000 if recipe.family.costly else MOST_FITTED))
        most = min(most, *(len(test.split.fitting) for test in study.tests))
        fewest = min(max(most // 16, 8), (most + 1) // 2)
        points = SIZES if problem.classes <= 20 else 3  # many classes make even a small fit slow
        sizes = np.unique(np.geomspace(fewest, most, points).round().astype(int))
        runs = [_losses(recipe, examples, test, sizes, problem) for test in study.tests]
        training, test, guessing = (
            error_of(np.concatenate(losses, axis=-1).mean(axis=-1), problem.classes)
            for losses in zip(*runs, strict=True)
        )
        return cls(recipe, sizes, training, test, float(guessing))


def _losses(
    recipe: Recipe, examples: Examples, test: Test, sizes: Array, problem: Problem
) -> tuple[Array, Array, Array]:
    """Each size's mean loss on its own rows; its loss on each test row; and a guess's losses.

    All sizes share one encoding, which is most of the work on a wide table or on text.
    """
    scored = sample(np.arange(len(test.guessed)), MOST_SCORED)
    fitting = examples[sample(test.split.fitting, sizes[-1])]
    held_out = examples[test.split.held_out[scored]]
    encoder = fitting.encoder(recipe.family.style, problem.classes)
    member = recipe.unfitted(fitting, encoder, problem.classes)
    block = member.block(encoder.encode(fitting.frame), fitting.frame, fitting.y)
    X_held_out = encoder.encode(held_out.frame)

    def losses(model: Any, X: Matrix, rows: Examples) -> Array:
        answer = member.unscaled(output(model, X, problem.classes), rows.frame)
        return row_losses(rows.y, member.correction(answer))

    seen, unseen = [], []
    for size in sizes:
        family, own = recipe.able(fitting.y[:size], problem), slice(min(size, MOST_SCORED))
        model = family.fit(rows_of(block[:size]), recipe.setting, problem)
        seen.append([losses(model, block.X[own], fitting[own]).mean()])
        unseen.append(losses(model, X_held_out, held_out))
    return np.array(seen), np.array(unseen), row_losses(held_out.y, test.guessed[scored])


def _quick_recipe(study: Study) -> Recipe:
    ranked = sorted(study.choice.trials, key=lambda trial: trial.loss)
    if len(study.choice.chosen) == 1:
        ranked.insert(0, study.choice.chosen[0][1])
    learners = [trial.recipe for trial in ranked if trial.recipe.family.name != "baseline"]
    return min(learners, key=lambda recipe: recipe.family.costly)


def descent(member: Member, examples: Examples) -> tuple[Array, float, int] | None:
    """Least squares by batch gradient descent on standardised columns, unless they are too many.

    Gives J = mean (ŷ − y)² / 2 at each step from guessing the mean; its minimum; and the rows used.
    """
    if len(member.encoder.names) > WIDEST_DESCENT:
        return None
    some = examples[sample(np.arange(len(examples)), MOST_SCORED)]
    X, y = member.encoder.encode(some.frame).to_dense(), member.scale.forward(some.y)
    X = (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0), X.std(axis=0), 1)
    y, n = y - y.mean(), len(y)
    # Along each axis of the Hessian, a step of rate α leaves 1 − αλ of the way still to go.
    curvature, axes = np.linalg.eigh(X.T @ X / n)
    if curvature[-1] < 0.5:  # every column is constant
        return None
    real = curvature > 1e-10
    gain = (y @ X @ axes[:, real] / n) ** 2 / curvature[real] / 2
    left = (1 - curvature[real] / (2 * curvature[-1])) ** (2 * np.arange(MOST_STEPS + 1)[:, None])
    least, excess = max(float(y @ y / n / 2 - gain.sum()), 0.0), left @ gain
    steps = max(int(np.sum(excess > 1e-4 * excess[0])), 12)
    return least + excess[: steps + 1], least, n
