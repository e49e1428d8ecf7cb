"""Further tests, on rows that are *strangers*: of a subject or a time that a model has not seen.

A table does not say whether new rows will be of the same shops or of other patients, nor whether
they will be of the same months or of the next. So where the test had no strangers and they
fare worse, the verdict gives both scores, and a stranger's range is sized by its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from shlex import quote
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from thalweg import progress
from thalweg.phrases import number
from thalweg.rows import Array
from thalweg.tables.features import numbered, quantity, ranks
from thalweg.workflow.supervised.allowances import Widening
from thalweg.workflow.supervised.luck import grouped_error, standard_error
from thalweg.workflow.supervised.ranges import Ranges
from thalweg.workflow.supervised.scores import row_losses, scores
from thalweg.workflow.supervised.splits import Split, held_out_by
from thalweg.workflow.supervised.study import Study
from thalweg.workflow.supervised.subjects import Subjects

ALIKE = 0.2  # the likeness of a subject's targets, below which it gains little to recognise one
ENOUGH = 100  # subjects to hold out
FEWEST_DATES = 10
WORSE = 1.2  # times the first test's loss, from which another matters
SLIGHT = 0.02  # a rise in log loss that hardly changes a probability


@dataclass(frozen=True)
class Strangers:
    key: pl.Series  # the column that tells them
    rows: Array  # that were held out
    predicted: Array

    @classmethod
    def test(cls, study: Study, key: pl.Series, folds: Sequence[Split]) -> Self | None:
        """Fit the chosen model to each fold. None unless it does clearly worse than at random."""
        examples, parts = study.examples, []
        with progress.task(f"Scoring on new values of {key.name}"):
            for fitting, held_out in folds:
                blend = study.choice.fit(examples[fitting], study.problem)
                parts.append(blend.predict(examples.frame[held_out]))
        rows, predicted = held_out_by(folds)[0], np.concatenate(parts)
        losses = row_losses(examples.y[rows], predicted)
        usual = row_losses(examples.y[study.held_out], study.predicted)
        luck = np.hypot(grouped_error(losses, ranks(key)[rows])[0], standard_error(usual))
        slight = SLIGHT if study.problem.classes else 1e-12 * examples.y.var()
        worse = losses.mean() - luck > WORSE * usual.mean() + slight
        return cls(key, rows, predicted) if worse else None

    def score(self, study: Study) -> str:
        found = scores(study.examples.y[self.rows], self.predicted)
        if study.problem.classes:
            return f"right in {found['accuracy']:.1%} of rows"
        return f"off by {number(found['mae'], 3)}"


class Outlook(NamedTuple):
    verdicts: dict[str, str]  # a sentence for each column whose strangers fare worse
    ranges: Ranges | None  # which allow for them


def outlook(study: Study, subjects: Sequence[Subjects], dates: Sequence[str]) -> Outlook:
    verdicts, ranges, splitter = {}, study.ranges, study.splitter
    # Groups that were seen latest may have been there from the start, as the shops of a panel are.
    if (splitter.time is None or splitter.group is not None) and not study.choice.guesses:
        of_subjects = _of_subjects(study, subjects if splitter.at_random else ())
        for found, verdict, widening in *of_subjects, *_of_time(study, dates):
            verdicts[found.key.name] = verdict
            if ranges and widening:
                tested = study.examples[found.rows]
                ranges = ranges.widened(widening, tested.frame, found.predicted, tested.y)
    return Outlook(verdicts, ranges)


Outcome = tuple[Strangers, str, Widening | None]


def _of_subjects(study: Study, candidates: Sequence[Subjects]) -> Iterator[Outcome]:
    likeness = [each.likeness(study.examples.y) for each in candidates]
    if max(likeness, default=0) < ALIKE:
        return
    subjects = candidates[int(np.argmax(likeness))]
    key, unit = subjects.key, ranks(subjects.key)
    folds = replace(study.splitter, unit=unit).folds(np.arange(len(key)))
    if found := Strangers.test(study, key, folds[: -(-ENOUGH * len(folds) // (unit.max() + 1))]):
        sentence = (
            f"For new values of {key.name}, predictions are {found.score(study)}; "
            f"to train for those, give {subjects.options}."
        )
        # Only a column that the model reads can tell it a stranger.
        is_read = key.name in study.examples.frame.columns
        known = tuple(key.drop_nulls().unique().sort())
        yield found, sentence, Widening(key.name, known=known) if is_read else None


def _of_time(study: Study, dates: Sequence[str]) -> Iterator[Outcome]:
    if not dates or (key := study.examples.frame[dates[0]]).n_unique() < FEWEST_DATES:
        return
    time = ranks(key)
    folds = replace(study.splitter, unit=time, time=time).folds(np.arange(len(key)))[:1]
    folds = [_with_known_labels(study.examples.frame, fold) for fold in folds]
    if folds and (found := Strangers.test(study, key, folds)):
        sentence = (
            f"For later values of {key.name}, predictions are {found.score(study)}; "
            f"to train for those, give --time {quote(key.name)}"
            f"{' without --group' * (study.splitter.group is not None)}."
        )
        yield found, sentence, Widening(key.name, last=float(np.nanmax(quantity(key))))


def _with_known_labels(frame: pl.DataFrame, fold: Split) -> Split:
    """A label that arose lately is known to the saved model, and a new one gets its own warning.
    But where labels are always new, as a batch's are, that is a part of being later."""
    rows = fold.held_out
    for values in frame.select(pl.selectors.enum()):
        level = numbered(values)[0]
        rows = rows[np.isin(level[rows], level[fold.fitting])]
    return fold._replace(held_out=rows) if len(rows) >= len(fold.held_out) / 5 else fold
