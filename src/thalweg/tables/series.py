"""Small steps on a Polars series that every stage takes."""

from collections.abc import Callable

import polars as pl

FEW = 16  # rows; Python is done with so few before Polars has planned a query


def blanks(height: int, name: str = "") -> pl.Series:
    return pl.Series(name, [None], pl.String).new_from_index(0, height)


def blanked(values: pl.Series, where: pl.Series) -> pl.Series:
    """The values, with nulls `where` it is true."""
    return values.set(where.fill_null(False), None) if where.any() else values


def as_text(cells: pl.Series, decimal: str = ".") -> pl.Series:
    """Typed cells as a file would spell them, so that 7.0 and 7 are the same code."""
    if decimal == "," and cells.dtype.is_numeric():
        return as_text(cells).str.replace(".", ",", literal=True)
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Datetime:
        return cells.cast(pl.String).str.replace(r"(?: 00:00:00)?\.0+$", "")
    return cells.cast(pl.String)


def by_distinct(read: Callable[[pl.Series], pl.Series], cells: pl.Series) -> pl.Series:
    """`read(cells)`, but each distinct string is read only once if they recur, as days do."""
    if len(cells) < 2_000 or cells.approx_n_unique() > len(cells) / 3:
        return read(cells)
    distinct = cells.drop_nulls().unique(maintain_order=True)
    return read(distinct).gather(cells.cast(pl.Enum(distinct)).cat.physical())


def labels_of(category: pl.Series) -> list[str]:
    """A category is an Enum: a list of labels, and each row's position in it."""
    dtype = category.dtype
    assert isinstance(dtype, pl.Enum)
    return dtype.categories.to_list()


def positions_of(category: pl.Series) -> pl.Series:
    """Of each row's label among `labels_of`; null where it is blank."""
    if len(category) > FEW or len(labels := labels_of(category)) > FEW:
        return category.cat.physical()
    found = [None if label is None else labels.index(label) for label in category.to_list()]
    return pl.Series(found, dtype=pl.UInt8)
