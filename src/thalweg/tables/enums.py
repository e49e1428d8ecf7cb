"""A category is a Polars Enum: a list of labels, and each row's position in it."""

import polars as pl

FEW = 16  # labels, and rows, that Python looks up before Polars has planned a query


def labels_of(category: pl.Series) -> list[str]:
    dtype = category.dtype
    assert isinstance(dtype, pl.Enum)
    return dtype.categories.to_list()


def positions_of(category: pl.Series) -> pl.Series:
    """Of each row's label among `labels_of`; null where it is blank."""
    if len(category) > FEW or len(labels := labels_of(category)) > FEW:
        return category.to_physical()
    found = [None if label is None else labels.index(label) for label in category.to_list()]
    return pl.Series(found, dtype=pl.UInt8)
