"""What a careful colleague would point out about a table and the model made from it."""

from collections.abc import Iterator, Sequence
from shlex import quote

import numpy as np
import polars as pl

from thalweg.phrases import count, listing, number
from thalweg.tables.features import numbered
from thalweg.workflow.guards import Use, names_an_entity
from thalweg.workflow.supervised.predictor import Blend
from thalweg.workflow.supervised.recipe import Examples
from thalweg.workflow.supervised.target import Target

FEW_ROWS = 30
FEW_OF_A_CLASS = 10
FAR = 20  # times the span of a column's other values
MOST_OF_A_KIND = 3  # cautions


def about_rows(target: Target, examples: Examples, rows: int, read: int) -> Iterator[str]:
    if read > rows:
        yield f"Set aside {count(read - rows, 'row')} with no {target.name}."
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


def about_values(sample: pl.DataFrame, names: Sequence[str]) -> Iterator[str]:
    """A slip of the keyboard can outweigh all the other rows together."""
    found = []
    for values in (sample[name] for name in names if sample[name].dtype == pl.Float64):
        if values.count() < FEW_ROWS / 2:
            continue
        (least, low), (most, high) = (
            values.bottom_k(2).sort(),
            values.top_k(2).sort(descending=True),
        )
        for end, gap in ((least, low - least), (most, most - high)):
            if gap > FAR * (high - low) > 0:
                found.append(
                    f"{values.name} is {number(end, 6)} in one row, far from its other values "
                    f"({number(low, 6)} to {number(high, 6)}). If that is a slip, mend it or give "
                    f"--missing={end:.15g}: one such row can spoil the model and its scores."
                )
    yield from found[:MOST_OF_A_KIND]


def about_giveaways(target: Target, examples: Examples) -> Iterator[str]:
    """A product fixes its department honestly; a reason for leaving gives away who left."""
    rows = len(examples)
    if (
        not target.classes
        or rows < FEW_ROWS
        or rows - np.bincount(examples.y).max() < FEW_OF_A_CLASS
    ):
        return
    for values in (each for each in examples.frame if isinstance(each.dtype, pl.Enum)):
        index = numbered(values)[0].astype(int)
        pairs = len(np.unique(index * len(target.classes) + examples.y))
        if pairs == values.n_unique() <= rows / 5:
            yield (
                f"{values.name} alone tells {target.name} in every row. If it is not known until "
                f"{target.name} is, give --drop {quote(values.name)}."
            )


def about_splits(sample: pl.DataFrame, uses: list[Use]) -> Iterator[str]:
    """For rows that are split at random."""
    if dates := [use.name for use in uses if use.used and use.type == "date"]:
        yield (
            f"The test rows were drawn at random. To predict the future, give --time "
            f"{quote(dates[0])}, which tests on the latest rows."
        )
    for use in uses:
        if use.used and names_an_entity(use.name):
            distinct = sample[use.name].n_unique()
            if 10 <= distinct < 0.9 * sample.height:
                yield (
                    f"Rows share values of {use.name}. If new rows will have new ones, give "
                    f"--group {quote(use.name)}, which tests on values that the model has not seen."
                )


def about_model(blend: Blend) -> Iterator[str]:
    for member in blend.members:
        if member.name == "linear" and len(collinear := member.model.collinear_):
            names = member.encoder.names
            yield (
                f"{listing(names[j] for j in collinear)} are collinear: some follow exactly from "
                "the others. Predictions are sound, but their separate coefficients are not."
            )
