"""Small steps on a Polars series that every stage takes."""

import polars as pl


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
    if cells.dtype == pl.Duration:
        return as_hours(cells)
    if cells.dtype == pl.Time:
        return cells.dt.to_string("%T%.f")  # a cast would drop the fraction of a second
    return cells.cast(pl.String)


def as_hours(times: pl.Series) -> pl.Series:
    """Durations, or moments since 1970 began, as hh:mm:ss with any number of hours."""
    ms = (times.dt.cast_time_unit("us").to_physical() / 1000).round().cast(pl.Int64)
    size = ms.abs() // 1000
    h, m, s = (v.cast(pl.String).str.zfill(2) for v in (size // 3600, size // 60 % 60, size % 60))
    fraction = ("." + (ms.abs() % 1000).cast(pl.String).str.zfill(3)).str.strip_suffix(".000")
    spelt = h + ":" + m + ":" + s + fraction
    return ("-" + spelt).zip_with(ms < 0, spelt).rename(times.name)


def labels_of(category: pl.Series) -> list[str]:
    """A category is an Enum: a list of labels, and in `cat.physical()` each row's place in it."""
    dtype = category.dtype
    assert isinstance(dtype, pl.Enum)
    return dtype.categories.to_list()
