"""Tables that are already in memory: data frames, and Python's own containers."""

import json
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import partial
from numbers import Number
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from thalweg.errors import InputError
from thalweg.tables.column import literal
from thalweg.tables.grids.grid import Grid, Piece
from thalweg.tables.limits import check_width
from thalweg.tables.series import as_text, blanked
from thalweg.tables.values.cells import INTEGER_CODES, TRUTH_CODES
from thalweg.tables.values.numbers import has_commas, put_beyond_doubt

_USUAL = (pl.Float64, pl.Int64, pl.String)


def frame_grid(name: str, description: str, columns: Sequence[pl.Series]) -> Grid:
    check_width(name, len(columns))
    if len({len(cells) for cells in columns}) > 1:
        lengths = ", ".join(f"{cells.name!r} has {len(cells)}" for cells in columns[:12])
        raise InputError(
            f"The columns of {name} differ in length: {lengths}. If that is one row with lists in "
            "its cells, put it in a list."
        )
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
    if is_pandas(data, "Series") and data.index.inferred_type == "string":  # a row of a frame
        index = {"index": data.name} if isinstance(data.name, datetime) else {}
        return columns_of([index | data.to_dict()])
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
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | dict)


def is_pandas(data: Any, kind: str = "DataFrame") -> bool:
    return isinstance(data, getattr(sys.modules.get("pandas"), kind, ()))


def _pandas_columns(frame: Any) -> list[pl.Series]:
    """Polars would do this only with PyArrow, and refuses a column of mixed cells."""
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The data frame's columns need distinct names, and {repeated!r} repeats.")
    return [_from_pandas(str(name), cells) for name, cells in (*_index(frame), *frame.items())]


def _index(frame: Any) -> Iterator[tuple[Any, Any]]:
    """The levels that hold data, as `groupby` and `resample` leave them: names, or dates."""
    for level, name in enumerate(frame.index.names):
        if name is None and is_pandas(frame.index, "RangeIndex"):
            continue
        cells = frame.index.get_level_values(level)
        if name is None and (is_pandas(cells, "DatetimeIndex") or is_pandas(cells, "PeriodIndex")):
            name = "index"  # as `reset_index` would call it
        if name is not None and str(name) not in map(str, frame.columns):
            yield name, cells


def _from_pandas(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype):
        return _series(name, column.values)
    cells = column.array
    if cells.dtype.name == "category":
        labels = flat(_series(name, cells.categories.tolist()))
        if labels.dtype.is_float() and (labels % 1 == 0).all():
            labels = labels.cast(pl.Int64, strict=False)
        coded = TRUTH_CODES if labels.dtype == pl.Boolean else pl.Categorical()
        coded = INTEGER_CODES if labels.dtype.is_integer() else coded
        codes = pl.Series(cells.codes)
        return as_text(labels).cast(coded).gather(blanked(codes, codes < 0))
    if zone := _name_of(getattr(cells.dtype, "tz", None)):  # far quicker than by objects
        utc = _series(name, cells.tz_convert(None).to_numpy())
        return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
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
    if (len(kinds) == 1 and _suits_polars(next(iter(kinds)), cells)) or kinds == {int, float}:
        try:
            return pl.Series(name, cells, dtype=pl.Float64 if float in kinds else None)
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            pass  # they are read from their spelling
    text = pl.Series(name, [None if cell is None else _spelt(cell) for cell in cells], pl.String)
    if len(kinds) == 1 or not has_commas(text):
        return text
    return put_beyond_doubt(text, pl.Series([isinstance(cell, Number) for cell in cells]))


def _suits_polars(kind: type, cells: list[Any]) -> bool:
    """It would give all moments the zone of the first, or UTC for a bare offset; and all decimals
    one precision."""
    if not issubclass(kind, datetime):
        return kind.__name__ != "Decimal"
    zones = {cell.tzinfo and _name_of(cell.tzinfo) for cell in cells if cell is not None}
    return len(zones) == 1 and "" not in zones


def _name_of(zone: tzinfo | None) -> str:
    """Such as Europe/Paris, whether `zoneinfo` or pytz made it; or ""."""
    return "UTC" if zone == UTC else getattr(zone, "key", None) or getattr(zone, "zone", None) or ""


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
