"""Small steps on a Polars series that every stage takes."""

import polars as pl

FEW = 16  # labels, and rows, that Python looks up before Polars has planned a query


def blanks(height: int, name: str = "") -> pl.Series:
    return pl.Series(name, [None], pl.String).new_from_index(0, height)


def blanked(values: pl.Series, where: pl.Series) -> pl.Series:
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


def labels_of(category: pl.Series) -> list[str]:
    """A category is an Enum: a list of labels, and each row's position in it."""
    dtype = category.dtype
    assert isinstance(dtype, pl.Enum)
    return dtype.categories.to_list()


def positions_of(category: pl.Series) -> pl.Series:
    """Of each row's label among `labels_of`; null where it is blank."""
    if len(category) > FEW or len(labels := labels_of(category)) > FEW:
        return category.to_physical()
    found = [None if label is None else labels.index(label) for label in category.to_list()]
    return pl.Series(found, dtype=pl.UInt8)
