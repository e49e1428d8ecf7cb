"""The tables of scores that several commands print."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from thalweg.cli.terminal import print_table, say
from thalweg.phrases import count
from thalweg.rows import Array
from thalweg.workflow.supervised.model import Model
from thalweg.workflow.supervised.scores import NAMES

MOST_CLASSES_SHOWN = 15
MOST_EQUATIONS = 4


def digits_for(low: float, high: float) -> int:
    """Enough to show a range's width, which four are not for a latitude of 51.5072 to 51.5081."""
    size, width = max(abs(low), abs(high)), high - low
    if not width > 1e-9 * size:  # the rounding errors of an exact fit
        return 4
    return max(4, 2 + math.ceil(math.log10(size / width)))


def print_scores(columns: Mapping[str, Mapping[str, float]], order: Sequence[str]) -> None:
    def shown(name: str, score: float | None) -> float | None:
        """Only errors have the target's units. For the others, four decimals say it all."""
        return score if score is None or name in ("rmse", "mae") else round(score, 4)

    rows = [[NAMES[k], *(shown(k, scores.get(k)) for scores in columns.values())] for k in order]
    print_table(["", *columns], rows)


def say_whose_recall(model: Model) -> None:
    """A reader would take them for those of "yes", which need not be the rarer class."""
    if (positive := model.positive) is not None:
        say(f"Precision, recall and F1 are those of {positive!r}.")
    elif model.target.classes:
        say("Precision, recall, F1 and ROC AUC are means over the classes.")


def print_confusion(confusion: Array, classes: Sequence[Any]) -> None:
    if len(classes) > MOST_CLASSES_SHOWN:
        say("", f"The confusion matrix of {len(classes):,} classes is in --json.")
        return
    say("", "Confusion matrix (a row for each true class, a column for each predicted one):")
    labels = list(map(str, classes))
    print_table(["", *labels], [[c, *row] for c, row in zip(labels, confusion, strict=True)])


def print_test(model: Model) -> None:
    """The scores at training, and the equation if there is one."""
    found, classes = model.findings, model.target.classes
    say("", f"Scores on {count(found.test_rows, 'held-out row')} ({found.method}):")
    guessing = "guessing the commonest class" if classes else "guessing the mean"
    print_scores({"model": found.test, guessing: found.baseline}, list(found.test))
    say_whose_recall(model)
    if found.confusion is not None:
        print_confusion(found.confusion, classes)
    equations = model.equations()
    for equation in equations if len(equations) <= MOST_EQUATIONS else ():
        say("", *equation.lines(10 if len(equations) == 1 else 4))
