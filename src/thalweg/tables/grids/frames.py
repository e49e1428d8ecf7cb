"""Tables that are already in memory: data frames, and Python's own containers."""

import json
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from thalweg.errors import InputError
from thalweg.tables.column import literal
from thalweg.tables.grids.grid import Grid, Piece
from thalweg.tables.limits import check_width
from thalweg.tables.series import blanked
from thalweg.tables.values.cells import INTEGER_CODES, TRUTH_CODES

_USUAL = (pl.Float64, pl.Int64, pl.String)


def frame_grid(name: str, description: str, columns: Sequence[pl.Series]) -> Grid:
    check_width(name, len(columns))
    if len({len(cells) for cells in columns}) > 1:
        lengths = ", ".join(f"{cells.name!r} has {len(cells)}" for cells in columns[:12])
        raise InputError(f"The columns of {name} differ in length: {lengths}.")
    own = [flat(cells) for cells in columns]

    def pieces(verbatim: Collection[int]) -> Iterator[Piece]:
        if own and len(own[0]):
            yield Piece(own, pl.int_range(1, len(own[0]) + 1, eager=True))

    header = [cells.name.strip() for cells in columns]
    return Grid(name, lambda: description, header, pieces, any(header))


def columns_of(data: Any) -> list[pl.Series]:
    """The columns of a data frame, a dict of columns, a list of dicts, or a 2-D array."""
    if isinstance(data, pl.LazyFrame | pl.DataFrame):
        return (data.collect() if isinstance(data, pl.LazyFrame) else data).get_columns()
    if isinstance(data, Mapping):
        if not any(map(_is_column, data.values())):
            return columns_of([data])
        return [_series(str(k), v if _is_column(v) else [v]) for k, v in data.items()]
    if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        return [_series(str(name), [row.get(name) for row in data]) for name in names]
    if hasattr(data, "__array_interface__") and data.ndim == 2:
        return [_series("", cells) for cells in data.T]
    return _pandas_columns(data) if is_pandas(data) else _foreign_columns(data)


def _is_column(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def is_pandas(data: Any) -> bool:
    return isinstance(data, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def _pandas_columns(frame: Any) -> list[pl.Series]:
    """Polars would do this only with PyArrow, and refuses a column of mixed cells."""
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The data frame's columns need distinct names, and {repeated!r} repeats.")
    return [_from_pandas(str(name), cells) for name, cells in frame.items()]


def _from_pandas(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype):
        return _series(name, column.values)
    cells = column.array
    if cells.dtype.name == "category":
        labels = flat(_series(name, cells.categories.tolist()))
        coded = TRUTH_CODES if labels.dtype == pl.Boolean else pl.Categorical()
        coded = INTEGER_CODES if labels.dtype.is_integer() else coded
        codes = pl.Series(cells.codes)
        return labels.cast(pl.String).cast(coded).gather(blanked(codes, codes < 0))
    if getattr(cells.dtype, "storage", None) == "pyarrow":
        return pl.Series(name, cells.__arrow_array__())
    if hasattr(cells.dtype, "numpy_dtype"):  # numbers or truth values, with a mask
        values = cells.to_numpy(cells.dtype.numpy_dtype, na_value=0)
        return blanked(_series(name, values), pl.Series(cells.isna()))
    return _series(name, cells.to_numpy(object, na_value=None))


def _foreign_columns(data: Any) -> list[pl.Series]:
    import narwhals as nw

    try:
        frame = nw.from_native(data)
    except TypeError:
        raise InputError(
            f"A {type(data).__name__} is not a table. Give a path, a data frame, "
            "a dict of columns or a list of dicts."
        ) from None
    return (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_polars().get_columns()


def _series(name: str, cells: Any) -> pl.Series:
    """Any sequence as a series: in its own type if it has just one, and otherwise as text."""
    if isinstance(cells, pl.Series):
        return cells.rename(name)
    if hasattr(cells, "__array_interface__") and cells.dtype.kind in "biufMm":
        kind = cells.dtype.kind
        return pl.Series(name, cells.astype(f"{kind}8[us]") if kind in "Mm" else cells)
    cells = list(cells)
    if not (kinds := set(map(type, cells)) - {NoneType}) <= {str}:
        cells = [None if _is_missing(cell) else cell for cell in cells]
        kinds = set(map(type, cells)) - {NoneType}
    if len(kinds) == 1 or kinds == {int, float}:
        try:
            return pl.Series(name, cells, dtype=pl.Float64 if float in kinds else None)
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            pass  # such as dates in several zones, which are read from their spelling
    return pl.Series(name, [None if cell is None else _spelt(cell) for cell in cells], pl.String)


def _spelt(cell: Any) -> str:
    """SAS, HDF5 and older Parquet files hold their text as bytes."""
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def _is_missing(cell: Any) -> bool:
    return cell != cell if isinstance(cell, float) else type(cell).__name__ in ("NAType", "NaTType")


def flat(cells: pl.Series) -> pl.Series:
    """The cells in a type that a column can have, such as text for a list."""
    if type(cells.dtype) in _USUAL and literal(cells.name) == cells.name:
        return cells
    cells = cells.rename(literal(cells.name))
    if isinstance(cells.dtype, pl.BaseExtension):
        is_period = cells.dtype.ext_name() == "pandas.period"
        cells = _periods(cells, cells.dtype.ext_metadata()) if is_period else cells.ext.storage()
    if cells.dtype == pl.Null:
        return cells.cast(pl.String)
    if cells.dtype == pl.Binary and (uuids := _uuids(cells)) is not None:
        return uuids
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        spell = partial(json.dumps, default=str) if cells.dtype.is_nested() else _spelt
        spelt = [None if cell is None else spell(cell) for cell in cells.to_list()]
        return pl.Series(cells.name, spelt, pl.String)
    return cells


def _uuids(cells: pl.Series) -> pl.Series | None:
    """The UUIDs, if that is what the bytes are. Polars drops the type that would say so."""
    if not (cells.bin.size() == 16).all():
        return None
    with suppress(pl.exceptions.ComputeError):
        cells.cast(pl.String)
        return None  # it is text that happens to have that length
    digits = cells.bin.encode("hex")
    spelt = digits.str.replace("^(.{8})(.{4})(.{4})([89ab].{3})", "${1}-${2}-${3}-${4}-")
    return spelt if spelt.str.contains("-").all() else None


def _periods(cells: pl.Series, metadata: str | None) -> pl.Series:
    """pandas stores a period in Parquet as a count from 1970. Spell it as pandas does."""
    counts, length = cells.ext.storage(), json.loads(metadata or "{}").get("freq")
    if length == "D":
        return counts.cast(pl.Date)
    in_a_year = {"Y-DEC": 1, "Q-DEC": 4, "M": 12}
    if length not in in_a_year:
        raise InputError(
            f"Column {cells.name!r} holds pandas periods of {length!r}, which cannot be read. "
            "Turn them into dates with .dt.to_timestamp()."
        )
    year = (counts // in_a_year[length] + 1970).cast(pl.String)
    part = (counts % in_a_year[length] + 1).cast(pl.String)
    return {"M": year + "-" + part.str.zfill(2), "Q-DEC": year + "Q" + part}.get(length, year)
