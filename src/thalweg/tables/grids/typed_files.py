"""Files that store their values with their types: Parquet and JSON."""

import io
import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import IO, Any

import polars as pl

from thalweg.errors import InputError
from thalweg.tables.column import distinct_names
from thalweg.tables.grids.extent import Extent
from thalweg.tables.grids.frames import columns_of, flat, frame_grid
from thalweg.tables.grids.grid import Grid, Opener, Piece
from thalweg.tables.grids.nested import table_in
from thalweg.tables.grids.shapes import has_number
from thalweg.tables.limits import check_width
from thalweg.tables.options import ReadOptions


def parquet_grid(name: str, opener: Opener, options: ReadOptions) -> Grid:
    def scan(file: IO[bytes], query: Any) -> pl.DataFrame:
        try:
            file.seek(0)
            return query(pl.scan_parquet(file)).collect()
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(f"{name} is not a whole Parquet file: {error}") from None
        except pl.exceptions.PanicException as error:
            if zone := re.search(r"time zone: ('.*?')", str(error)):
                advice = "which cannot be read. Save its times in UTC or a named zone"
                raise InputError(f"{name} has the time zone {zone[1]}, {advice}.") from None
            raise InputError(f"{name} is a damaged Parquet file. Save it again.") from None

    with opener() as file:
        header = scan(file, lambda rows: rows.head(0)).columns
        height = scan(file, lambda rows: rows.select(pl.len())).item()
    check_width(name, len(header))
    step = max(options.piece_bytes(len(header)) // (2 * len(header) + 1), 1)

    def rows_from(start: int, opener: Opener) -> pl.DataFrame:
        with opener() as file:
            frame = scan(file, lambda rows: rows.slice(start, step))
        return pl.DataFrame(list(map(flat, frame)))

    def pieces(verbatim: Collection[int]) -> Iterator[Piece]:
        shared = Extent.end_of(name) if options.scheduler else None
        for start in range(0, height, step):
            again = partial(rows_from, start, shared.open) if shared else None
            yield Piece.starting_at(start + 1, rows_from(start, opener), again)

    return Grid(name, lambda: "Parquet", [n.strip() for n in header], pieces)


def json_grid(name: str, data: bytes, expected: Sequence[str]) -> Grid:
    """One object on each line, one array of objects or of rows, or an object that holds a table."""
    if re.match(rb"\s*\[\s*\[", data):
        return frame_grid(name, "JSON", columns_of(_named_rows(name, _loaded(name, data, 1))))
    if data.lstrip().startswith(b"{"):
        with suppress(json.JSONDecodeError):
            table = table_in(name, json.loads(data), expected)
            return frame_grid(name, "JSON", columns_of(table))
    is_array = data.lstrip().startswith(b"[")
    read = pl.read_json if is_array else pl.read_ndjson
    try:
        columns = read(io.BytesIO(data), infer_schema_length=None).get_columns()
    except (pl.exceptions.PolarsError, TypeError, RuntimeError):
        # Python's reader is slower, but it names the line, and takes the NaN that Python writes.
        lines = enumerate(data.splitlines(), 1)
        rows = (_loaded(name, line, number) for number, line in lines if line.strip())
        columns = columns_of(_loaded(name, data, 1) if is_array else list(rows))
    return frame_grid(name, "JSON" if is_array else "JSON Lines", columns)


def _named_rows(name: str, rows: list[Any]) -> dict[str, Any]:
    """Arrays of which the first has the names, as the US Census and Google Sheets send them."""
    top, *body = rows
    is_even = all(isinstance(row, list) and len(row) == len(top) for row in body)
    is_named = all(isinstance(cell, str) for cell in top) and not has_number(top)
    if not (body and is_even and is_named):
        raise InputError(
            f"{name} is an array of arrays. The first must name the columns, and each of the "
            "others must have a value for every name."
        )
    return dict(zip(distinct_names(top), zip(*body, strict=True), strict=True))


def _loaded(name: str, text: bytes, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{name}, line {line}, is not valid JSON: {error.msg}.") from None
