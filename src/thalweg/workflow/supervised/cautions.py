"""What a careful colleague would point out about a table and the model made from it."""

from collections.abc import Iterator, Sequence
from shlex import quote

import numpy as np
import polars as pl

from thalweg.phrases import count, listing, number
from thalweg.rows import Array
from thalweg.tables.features import numbered
from thalweg.tables.overview import Overview
from thalweg.workflow.far import about_far, spans_without_slips, usual_span
from thalweg.workflow.leaks import FEWEST_FOR_A_BAND, NO_ANSWER
from thalweg.workflow.supervised.predictor import Blend
from thalweg.workflow.supervised.recipe import Examples
from thalweg.workflow.supervised.slips import dominant
from thalweg.workflow.supervised.study import Study
from thalweg.workflow.supervised.subjects import Subjects
from thalweg.workflow.supervised.target import Target

FEW_ROWS = 30
FEW_OF_A_CLASS = 10
MOST_OF_A_KIND = 3  # cautions
EXACT = 1e-8  # the share of the variance that rounding may leave unexplained


def about_blanks(target: Target, rows: int) -> Iterator[str]:
    if rows:
        yield f"Set aside {count(rows, 'row')} with no {target.name}."


def about_markers(target: Target) -> Iterator[str]:
    """N/A may be an answer, or the lack of one. Beside +, - is surely an answer."""
    for label in target.classes if "+" not in target.classes else ():
        if str(label).lower() in NO_ANSWER:
            yield (
                f"{label!r} was learned as a class of {target.name}. If it means that the answer "
                f"is not known, give --missing={quote(label)}."
            )


def about_rows(target: Target, examples: Examples, rows: int) -> Iterator[str]:
    if not target.classes and len(examples) == rows and not np.ptp(examples.y):
        yield f"{target.name} is {number(examples.y[0], 6)} in every row: nothing to learn."
    if rows < FEW_ROWS:
        yield (
            f"{count(rows, 'row')} can suggest a trend, but cannot tell its shape, or how large "
            "the errors on new rows will be. Take the scores and ranges as rough."
        )
    elif target.classes and len(examples) == rows:
        counts = np.bincount(examples.y, minlength=len(target.classes))
        rare = [repr(c) for c, n in zip(target.classes, counts, strict=True) if n < FEW_OF_A_CLASS]
        if rare:
            yield (
                f"Classes with under {FEW_OF_A_CLASS} rows, too few to learn or to score: "
                f"{listing(rare)}."
            )


def about_values(overview: Overview, names: Sequence[str]) -> list[str]:
    return [
        f"{about_far(name, end, span)} If that is a slip, mend it or give --missing={end:.15g}: "
        "one such row can spoil the model and its scores."
        for name, span in spans_without_slips(overview, names).items()
        for end in (overview.profiles[name].low, overview.profiles[name].high)
        if not span[0] <= end <= span[1]
    ][:MOST_OF_A_KIND]


def about_giants(name: str, y: Array) -> Iterator[str]:
    """Targets that need not be slips, yet outweigh all the others in a squared error."""
    if len(far := dominant(y)) and usual_span(y) == (y.min(), y.max()):  # slips have their own note
        worst, rest = y[far[0]], np.delete(y, far)
        yield (
            f"{about_far(name, worst, (rest.min(), rest.max()))} That may be true, but the choice "
            f"of model and its scores rest mostly on {count(len(far), 'such row')}. To learn from "
            f"the others alone, give {' '.join(f'--missing={v:.15g}' for v in np.unique(y[far]))}."
        )


def about_giveaways(target: Target, examples: Examples) -> Iterator[str]:
    """A column that alone fixes the class. Only the user knows whether it is known in time."""
    rows = len(examples)
    uncommon = rows - np.bincount(examples.y).max() if target.classes else 0
    if rows < FEW_ROWS or uncommon < FEW_OF_A_CLASS:
        return
    for values in examples.frame:
        if _tells(values, examples.y, len(target.classes)):
            yield (
                f"{values.name} alone tells {target.name} in every row. If it is not known until "
                f"{target.name} is, give --drop {quote(values.name)}."
            )


def _tells(values: pl.Series, y: Array, classes: int) -> bool:
    """Whether each label of a category has one class, or each class its own stretch of a number."""
    if isinstance(values.dtype, pl.Enum):
        pairs = len(np.unique(numbered(values)[0] * classes + y))
        return pairs == values.n_unique() <= len(y) / 5
    if values.dtype != pl.Float64 or values.has_nulls() or classes > len(y) / 5:
        return False
    return _are_apart(values.to_numpy(), y, classes)


def _are_apart(x: Array, kind: Array, kinds: int) -> bool:
    """Whether each kind of row has its own stretch of x."""
    low, high = np.full(kinds, np.inf), np.full(kinds, -np.inf)
    np.minimum.at(low, kind, x)
    np.maximum.at(high, kind, x)
    order = np.argsort(low)
    return bool(np.all(high[order[:-1]] < low[order[1:]]))


def about_bands(target: Target, examples: Examples) -> Iterator[str]:
    """In few rows, a grade that is cut from a score looks like kinds of row that truly differ."""
    if target.classes or not FEW_ROWS <= len(examples) < FEWEST_FOR_A_BAND:
        return
    for values in examples.frame:
        if isinstance(values.dtype, pl.Enum) and 3 <= values.n_unique() <= len(values) / 4:
            level, labels = numbered(values)
            if _are_apart(examples.y, level, len(labels)):
                yield (
                    f"Each {values.name} has its own stretch of {target.name}. If it is worked out "
                    f"from {target.name}, give --drop {quote(values.name)}."
                )


def about_exact_fits(target: Target, study: Study) -> Iterator[str]:
    """Several columns may give a quantity away together, as a total and its tax do."""
    if target.classes or len(study.examples) < FEW_ROWS or study.examples.frame.width < 2:
        return
    y = study.examples.y[study.held_out]
    if np.mean((y - study.predicted) ** 2) < EXACT * y.var():
        yield (
            f"{target.name} follows exactly from the other columns. If one of them is not known "
            f"until {target.name} is, give it to --drop."
        )


def about_headings(frame: pl.DataFrame) -> Iterator[str]:
    """A pivot table writes a label only on the first of its rows."""
    for values in frame:
        if values.dtype.is_numeric() or values.null_count() < len(values) / 2 or values[0] is None:
            continue
        filled = values.is_not_null().arg_true().to_numpy()
        if len(filled) > 1 and np.diff(filled).min() > 1 and values.n_unique() > len(filled):
            yield (
                f"{values.name} has each label only once, with blanks below. Those were taken for "
                "unknown. If they mean the same as above, fill them down."
            )


def about_codes(name: str) -> str:
    return (
        f"Read {name} as a category, since it is named like a code and follows no trend "
        f"(--as {quote(name + '=number')} overrides)."
    )


def about_dates(dates: Sequence[str]) -> Iterator[str]:
    """Where a split by time would be a fairer test than the random one."""
    if dates:
        yield (
            f"The test rows were drawn at random. To predict the future, give --time "
            f"{quote(dates[0])}, which tests on the latest rows."
        )


def about_subjects(candidates: Sequence[Subjects]) -> Iterator[str]:
    """Where a split by group may be."""
    for subjects in candidates[:MOST_OF_A_KIND]:
        name, options = subjects.key.name, subjects.options
        if subjects.partner:
            yield (
                f"Rows come in sets that share {name} and {subjects.partner}, as if each set were "
                f"of one person or thing. If new rows will be of others, give {options}, which "
                "tests on sets that the model has not seen."
            )
        else:
            yield (
                f"Rows share values of {name}. If new rows will have new ones, give {options}, "
                "which tests on values that the model has not seen."
            )


def about_grouping(name: str, target: Target, kept: bool) -> str:
    options = f"--group {quote(name)}" + f" --keep {quote(name)}" * kept
    return (
        f"Rows that share {name} have the same {target.name}, so it would be no test to recognise "
        f"them. They were held out together, as by {options}."
    )


def about_blank_keys(sample: pl.DataFrame, group: str | None, time: str | None) -> Iterator[str]:
    """A row with no group or no time still has to go on one side of each split."""
    for name, taken_for in (group, "one group"), (time, "the earliest"):
        if name and (blanks := sample[name].null_count()):
            yield (
                f"{name} is blank in {blanks:,} of {count(sample.height, 'row')}. To hold rows "
                f"out, those were taken for {taken_for}."
            )


def about_unseen_classes(target: Target, study: Study) -> Iterator[str]:
    """A class that arose lately, or in one group, may be tested but never learned."""
    y = study.examples.y
    common = np.flatnonzero(np.bincount(y) >= FEW_OF_A_CLASS)  # the others have their own note
    unseen = {k for test in study.tests for k in np.setdiff1d(common, y[test.split.fitting])}
    if unseen:
        classes = listing(repr(target.classes[k]) for k in sorted(unseen))
        yield (
            f"Every row where {target.name} is {classes} was held out for the test at once, so the "
            "scores are those of a model that had seen none."
        )


def about_model(blend: Blend) -> Iterator[str]:
    for member in blend.members:
        if member.name == "linear" and len(collinear := member.model.collinear_):
            names = member.encoder.names
            yield (
                f"{listing(names[j] for j in collinear)} are collinear: some follow exactly from "
                "the others. Predictions are sound, but their separate coefficients are not."
            )
