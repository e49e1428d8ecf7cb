"""What training found, in numbers and in plain words. It is saved with the model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from thalweg.phrases import count, number
from thalweg.rows import Array
from thalweg.workflow.guards import IDENTIFIER, Use
from thalweg.workflow.supervised.cautions import FEW_OF_A_CLASS
from thalweg.workflow.supervised.luck import margin
from thalweg.workflow.supervised.scores import error_of, hits, row_losses, scores
from thalweg.workflow.supervised.study import Study
from thalweg.workflow.supervised.target import Target

IMBALANCED = 0.75  # the accuracy of guessing, from which accuracy flatters a model
FOR_IMBALANCE = "recall", "precision", "f1", "roc_auc", "log_loss", "balanced_accuracy", "accuracy"
WANDERS = (
    "It beat guessing, but that could be luck: the target drifts over time, and the predictions "
    "do not clearly follow its moves."
)


@dataclass(frozen=True)
class Findings:
    source: str  # the table's name
    rows: int  # that the saved model was fitted on
    columns: tuple[Use, ...]
    method: str  # how the test rows were held out
    test_rows: int
    # Of each candidate: its "model", "label", validation "error" and "weight" in the chosen one.
    comparison: tuple[dict[str, Any], ...]
    test: dict[str, float]  # the most telling first
    baseline: dict[str, float]
    guess: Array  # the baseline's answer: the mean, or the share of each class
    confusion: Array | None
    positive: int | None  # the rarer of two classes
    level: float
    coverage: float | None
    verdict: tuple[str, ...]
    doubtful: bool  # whether the model may be no better than guessing, or its ranges failed
    warnings: tuple[str, ...]

    @classmethod
    def of(
        cls, study: Study, target: Target, level: float, group: str | None, **given: Any
    ) -> Self:
        """`group` is the name of the --group column."""
        y, predicted, guessed = study.tested.y, study.predicted, study.guessed
        shares = study.guess
        positive = _rarer_of_two(study.examples.y) if target.classes else None
        test, baseline = scores(y, predicted, positive), scores(y, guessed, positive)
        if "roc_auc" in baseline:
            baseline["roc_auc"] = 0.5  # a guess ranks no row above another
        coverage = study.coverage(level)
        if not target.classes:
            verdict = [
                f"Predictions of {target.name} are off by {number(test['mae'], 3)} on average; "
                f"guessing the mean is off by {number(baseline['mae'], 3)}.",
                f"Their {100 * level:g}% ranges held {coverage:.0%} of the true values.",
            ]
        elif np.mean(y == shares.argmax()) >= IMBALANCED:
            test = {name: test[name] for name in FOR_IMBALANCE if name in test}
            verdict = _of_rare_classes(target, test, shares, positive, y)
        else:
            verdict = [
                f"Predictions of {target.name} are right in {test['accuracy']:.1%} of rows; "
                f"guessing the commonest class, {target.classes[shares.argmax()]!r}, is right in "
                f"{baseline['accuracy']:.1%}.",
                *_of_shifted_shares(target, y, baseline["accuracy"]),
            ]
        doubts = _doubt(row_losses(y, predicted), row_losses(y, guessed), study, group)
        if target.classes and any(u.used and IDENTIFIER in u.reason for u in given["columns"]):
            doubts.append("It has only IDs to go by, so its scores may show only the rows' order.")
        if coverage is not None and _falls_short(coverage, level, len(y)):
            since = " The saved ones allow for those errors too." * study.updates_ranges
            doubts.append(f"Its ranges were far too narrow for the test rows.{since}")
        return cls(
            rows=study.problem.rows,
            test_rows=len(y),
            comparison=_comparison(study),
            test=test,
            baseline=baseline,
            confusion=hits(y, predicted).confusion if target.classes else None,
            positive=positive,
            level=level,
            coverage=coverage,
            verdict=(*doubts, *verdict),
            doubtful=bool(doubts),
            **given,
        )


def _rarer_of_two(y: Array) -> int | None:
    """Of two classes, or of two and some stray labels that are too few to score."""
    counts = np.bincount(y, minlength=2)
    _, second, *others = np.argsort(-counts, kind="stable").tolist()
    are_strays = counts[others].sum() < min(FEW_OF_A_CLASS, counts[second] / 10)
    return second if are_strays or not others else None


def _comparison(study: Study) -> tuple[dict[str, Any], ...]:
    choice, classes = study.choice, study.problem.classes

    def line(model: str, label: str, losses: Array, weight: float) -> dict[str, Any]:
        error = float(error_of(losses.mean(), classes))
        return {"model": model, "label": label, "error": error, "weight": weight}

    lines = [
        line(trial.recipe.family.name, trial.recipe.label, trial.losses, float(weight))
        for trial, weight in zip(choice.trials, choice.weights, strict=True)
    ]
    if len(choice.chosen) > 1:
        losses = row_losses(study.examples.y[choice.held_out], choice.predictions)
        lines.append(line("blend", "blend", losses, 0.0))
    return tuple(lines)


def _doubt(losses: Array, guessing: Array, study: Study, group: str | None) -> list[str]:
    """A sentence, unless the model clearly beats guessing on the test rows."""
    gain, splitter = guessing - losses, study.splitter

    def groups(rows: Array) -> str:
        return f"{count(len(np.unique(splitter.unit[rows])), 'value')} of {group}"

    if study.choice.guesses and group:
        return [
            f"No model clearly beat guessing on {groups(study.choice.held_out)}, so it guesses."
        ]
    if study.choice.guesses:
        guess, *others = (trial.loss for trial in study.choice.trials)
        clearly = "not clearly" if min(others, default=guess) < 0.98 * guess else "no"
        return [f"The best model is {clearly} better than guessing, so it guesses."]
    # One large row that the model gets right widens the margin. A count of wins is not misled.
    wins = np.sign(gain).sum() > 3 * np.sqrt(len(gain)) and gain.mean() > guessing.mean() / 2
    plain = splitter.at_random and not study.problem.classes
    if (plain and wins) or gain.mean() > margin(gain, study.held_out, splitter):
        return [WANDERS] * study.may_be_spurious
    if gain.mean() <= 0.1 * guessing.mean():
        if not study.problem.classes and np.sqrt(losses).mean() < 0.8 * np.sqrt(guessing).mean():
            return ["A few large misses leave its squared error no better than guessing's."]
        what = "its probabilities are" if study.problem.classes else "this model is"
        return [f"On the test rows {what} no better than guessing."]
    tested = count(len(gain), "test row") + " from one stretch of time" * (not splitter.at_random)
    tested = groups(study.held_out) if group else tested
    return [f"It beat guessing, but on {tested} that could be luck."]


def _falls_short(coverage: float, level: float, rows: int) -> bool:
    """Whether ranges held a tenth fewer values than they should, beyond what chance explains."""
    return bool(coverage < level - 0.1 - 3 * np.sqrt(level * (1 - level) / rows))


def _of_shifted_shares(target: Target, y: Array, guessing: float) -> list[str]:
    """Where another class leads among the test rows, naming it every time can look like skill."""
    counts = np.bincount(y)
    if counts.max() / len(y) < guessing + 0.1:
        return []
    return [
        f"But among the test rows {target.classes[counts.argmax()]!r} is the commonest, and always "
        f"saying so is right in {counts.max() / len(y):.1%}."
    ]


def _of_rare_classes(
    target: Target, test: dict[str, float], shares: Array, positive: int | None, y: Array
) -> list[str]:
    found, right = f"{test['recall']:.0%}", f"{test['precision']:.0%}"
    common = repr(target.classes[shares.argmax()])
    if np.all(y == shares.argmax()):
        lead = f"{target.name} is {common} in every test row, so the scores say little."
    elif positive is None:
        lead = f"The model finds {found} of the rows of each class of {target.name}, on average."
    else:
        rare = repr(target.classes[positive])
        lead = f"The model finds {found} of the rows where {target.name} is {rare}"
        lead += (
            f", and is right {right} of the time when it says {rare}." if test["recall"] else "."
        )
    return [
        lead,
        f"Accuracy says little here: guessing the commonest class, {common}, is right in "
        f"{np.mean(y == shares.argmax()):.1%} of rows, and the model in {test['accuracy']:.1%}.",
    ]
