"""What a careful colleague would point out about a table and the model made from it."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from shlex import quote

import numpy as np
import polars as pl

from thalweg.phrases import count, listing, number
from thalweg.rows import Array
from thalweg.tables.features import LONGEST_DURATION, numbered, quantity
from thalweg.tables.profile import Profile
from thalweg.workflow.guards import Use, names_an_entity
from thalweg.workflow.supervised.predictor import Blend
from thalweg.workflow.supervised.recipe import Examples
from thalweg.workflow.supervised.slips import Span, dominant, usual_span
from thalweg.workflow.supervised.study import Study
from thalweg.workflow.supervised.target import Target

FEW_ROWS = 30
FEW_OF_A_CLASS = 10
MOST_OF_A_KIND = 3  # cautions
FEWEST_SETS, LARGEST_SET = 30, 20  # of rows that may each be of one person or thing
SEARCHED = 20_000  # rows, for numbers that mark such sets


def about_blanks(target: Target, rows: int) -> Iterator[str]:
    if rows:
        yield f"Set aside {count(rows, 'row')} with no {target.name}."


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


def about_slips(target: Profile, span: Span, set_aside: int) -> str:
    worst = target.high if target.high > span[1] else target.low
    rows = count(set_aside, "such row")
    done = f"Set aside {rows}" if set_aside else "Cut such values to that span"
    return (
        f"{_far(target.name, worst, span)} {done}, since a slip of the keyboard can spoil a model "
        f"(--keep {quote(target.name)} takes every value as it is)."
    )


def about_values(sample: pl.DataFrame, names: Sequence[str]) -> Iterator[str]:
    found = []
    for name in (name for name in names if sample[name].dtype == pl.Float64):
        if len(values := sample[name].drop_nulls().to_numpy()):
            span = usual_span(values)
            found += [
                f"{_far(name, end, span)} If that is a slip, mend it or give --missing={end:.15g}: "
                "one such row can spoil the model and its scores."
                for end in (values.min(), values.max())
                if not span[0] <= end <= span[1]
            ]
    yield from found[:MOST_OF_A_KIND]


def about_giants(name: str, y: Array) -> Iterator[str]:
    """Targets that need not be slips, yet outweigh all the others in a squared error."""
    if len(far := dominant(y)) and usual_span(y) == (y.min(), y.max()):  # slips have their own note
        worst, rest = y[far[0]], np.delete(y, far)
        yield (
            f"{_far(name, worst, (rest.min(), rest.max()))} That may be true, but the choice of "
            f"model and its scores rest mostly on {count(len(far), 'such row')}. To learn from the "
            f"others alone, give {' '.join(f'--missing={v:.15g}' for v in np.unique(y[far]))}."
        )


def _far(name: str, value: float, span: Span) -> str:
    low, high = (number(end, 6) for end in span)
    return f"{name} reaches {number(value, 6)}, far from its other values ({low} to {high})."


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
    low, high = np.full(classes, np.inf), np.full(classes, -np.inf)
    np.minimum.at(low, y, values.to_numpy())
    np.maximum.at(high, y, values.to_numpy())
    order = np.argsort(low)
    return bool(np.all(high[order[:-1]] < low[order[1:]]))


def about_splits(sample: pl.DataFrame, uses: list[Use]) -> Iterator[str]:
    """Where a split by time or by group would be a fairer test than the random one."""
    days = {u.name: quantity(sample[u.name]) for u in uses if u.used and u.type == "date"}
    if dates := [name for name, x in days.items() if np.any(abs(x) >= LONGEST_DURATION)]:
        yield (
            f"The test rows were drawn at random. To predict the future, give --time "
            f"{quote(dates[0])}, which tests on the latest rows."
        )
    used = [sample[use.name] for use in uses if use.used]
    entities = [values.name for values in used if _may_name_entities(values)]
    for name in entities[:MOST_OF_A_KIND]:
        yield (
            f"Rows share values of {name}. If new rows will have new ones, give "
            f"--group {quote(name)}, which tests on values that the model has not seen."
        )
    if not entities and (pair := _fingerprint(used)):
        yield (
            f"Rows come in sets that share {listing(pair)}, as if each set were of one person or "
            f"thing. If new rows will be of others, give --group {quote(pair[0])} --keep "
            f"{quote(pair[0])}, which tests on sets that the model has not seen."
        )


def _has_small_sets(distinct: int, rows: int) -> bool:
    return max(FEWEST_SETS, rows / LARGEST_SET) <= distinct <= rows / 2


def _may_name_entities(values: pl.Series) -> bool:
    if names_an_entity(values.name):
        return 10 <= values.n_unique() < 0.9 * len(values)
    return isinstance(values.dtype, pl.Enum) and _has_small_sets(values.n_unique(), len(values))


def _fingerprint(columns: Sequence[pl.Series]) -> list[str]:
    """Two numbers that recur together, though neither merely rises or falls with the other."""
    numbers = [values.head(SEARCHED) for values in columns if values.dtype == pl.Float64]
    distinct = {values.name: values.n_unique() for values in numbers}
    recurring = [v for v in numbers if _has_small_sets(distinct[v.name], len(v))]
    recurring.sort(key=lambda values: -distinct[values.name])
    for a, b in combinations(recurring[:4], 2):
        pair = pl.DataFrame([a, b])
        sets, by_chance = pair.n_unique(), pl.DataFrame([a, b.shuffle(0)]).n_unique()
        if 2 * sets <= by_chance:
            likeness = pair.select(pl.corr(a.name, b.name, method="spearman")).item()
            if abs(likeness or 0) < 0.9:
                return pair.columns
    return []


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
