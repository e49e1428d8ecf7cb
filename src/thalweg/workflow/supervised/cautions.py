"""What a careful colleague would point out about a table and the model made from it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from thalweg.phrases import count, listing
from thalweg.workflow.guards import Use, names_an_entity
from thalweg.workflow.supervised.predictor import Blend
from thalweg.workflow.supervised.recipe import Examples
from thalweg.workflow.supervised.target import Target

FEW_ROWS = 30
FEW_OF_A_CLASS = 10


def about_rows(target: Target, examples: Examples, rows: int, read: int) -> Iterator[str]:
    if read > rows:
        yield f"Set aside {count(read - rows, 'row')} with no {target.name}."
    if rows < FEW_ROWS:
        yield (
            f"{count(rows, 'row')} can suggest a trend, but cannot tell its shape, or how large "
            "the errors on new rows will be. Take the scores and ranges as rough."
        )
    elif target.classes and len(examples) == rows:
        counts = np.bincount(examples.y, minlength=len(target.classes))
        rare = [repr(c) for c, n in zip(target.classes, counts, strict=True) if n < FEW_OF_A_CLASS]
        if rare:
            yield f"Under {FEW_OF_A_CLASS} rows are {listing(rare)}: too few to learn or to score."


def about_splits(sample: pl.DataFrame, uses: list[Use]) -> Iterator[str]:
    """For rows that are split at random."""
    if dates := [use.name for use in uses if use.used and use.type == "date"]:
        yield (
            f"The test rows were drawn at random. To predict the future, give --time {dates[0]}, "
            "which tests on the latest rows."
        )
    for use in uses:
        if use.used and names_an_entity(use.name):
            distinct = sample[use.name].n_unique()
            if 10 <= distinct < 0.9 * sample.height:
                yield (
                    f"Rows share values of {use.name}. If new rows will have new ones, give "
                    f"--group {use.name}, which tests on values that the model has not seen."
                )


def about_model(blend: Blend) -> Iterator[str]:
    for member in blend.members:
        if member.name == "linear" and len(collinear := member.model.collinear_):
            names = member.encoder.names
            yield (
                f"{listing(names[j] for j in collinear)} are collinear: some follow exactly from "
                "the others. Predictions are sound, but their separate coefficients are not."
            )
