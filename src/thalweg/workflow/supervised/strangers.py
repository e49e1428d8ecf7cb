"""A second test, on subjects that the model has not seen, where rows were held out at random.

A table does not say whether new rows will be of the same shops or of other patients. So the verdict
gives both scores, and a stranger's range is sized by the second.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thalweg import progress
from thalweg.phrases import number
from thalweg.rows import Array
from thalweg.workflow.supervised.luck import grouped_error
from thalweg.workflow.supervised.ranges import Ranges
from thalweg.workflow.supervised.scores import row_losses, scores
from thalweg.workflow.supervised.splits import held_out_by, ranks
from thalweg.workflow.supervised.study import Study
from thalweg.workflow.supervised.subjects import Subjects

ALIKE = 0.2  # the likeness of a subject's targets, below which it gains little to recognise one
ENOUGH = 100  # subjects to hold out
WORSE = 1.2  # times the first test's loss, from which the second matters


@dataclass(frozen=True)
class Strangers:
    subjects: Subjects
    study: Study
    rows: Array  # that were held out
    predicted: Array

    @classmethod
    def test(cls, study: Study, candidates: Sequence[Subjects]) -> Self | None:
        """Fit the chosen model without some subjects. None unless it does clearly worse on them."""
        examples, y = study.examples, study.examples.y
        likeness = [each.likeness(y) for each in candidates]
        if study.choice.guesses or max(likeness, default=0) < ALIKE:
            return None
        subjects = candidates[int(np.argmax(likeness))]
        unit = ranks(subjects.key)
        folds = replace(study.splitter, unit=unit).folds(np.arange(len(y)))
        folds = folds[: -(-ENOUGH * len(folds) // (unit.max() + 1))]
        with progress.task(f"Scoring on new values of {subjects.key.name}"):
            fits = [study.choice.fit(examples[fold.fitting], study.problem) for fold in folds]
        parts = (
            fit.predict(examples.frame[f.held_out]) for fit, f in zip(fits, folds, strict=True)
        )
        rows, predicted = held_out_by(folds)[0], np.concatenate(list(parts))
        losses, usual = row_losses(y[rows], predicted), row_losses(study.tested.y, study.predicted)
        worse = losses.mean() - grouped_error(losses, unit[rows])[0] > WORSE * usual.mean()
        return cls(subjects, study, rows, predicted) if worse else None

    @property
    def verdict(self) -> str:
        name, found = (
            self.subjects.key.name,
            scores(self.study.examples.y[self.rows], self.predicted),
        )
        if self.study.problem.classes:
            score = f"right in {found['accuracy']:.1%} of rows"
        else:
            score = f"off by {number(found['mae'], 3)}"
        return (
            f"That is for more rows of the same values of {name}. On new ones, predictions are "
            f"{score}; to train for those, give {self.subjects.options}."
        )

    def allowed_for(self, ranges: Ranges | None) -> Ranges | None:
        """The ranges, wider for strangers if a model can tell them by a column that it reads."""
        key, tested = self.subjects.key, self.study.examples[self.rows]
        if not ranges or self.subjects.beside or key.name not in tested.frame.columns:
            return ranges
        return ranges.with_strangers(key, tested.frame, self.predicted, tested.y)
