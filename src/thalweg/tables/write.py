"""Handing a table back, with every cell as the user typed it and new columns beside them."""

import codecs
import io
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import IO, NamedTuple

import polars as pl

from thalweg.errors import InputError
from thalweg.files import PathLike, check_output, replacing
from thalweg.progress import Advance, ignore, task
from thalweg.tables.column import Column, name_key
from thalweg.tables.series import as_hours, as_text, blanked
from thalweg.tables.store import writing_scratch
from thalweg.tables.table import Table
from thalweg.tables.values.cells import typed_values
from thalweg.tables.values.durations import counted_in
from thalweg.tables.values.measures import is_measure
from thalweg.tables.values.numbers import numerals

# The new columns for the whole table, or a function from a piece of its values to that piece's.
Added = pl.DataFrame | Callable[[pl.DataFrame], pl.DataFrame]

PREFIX = "thalweg_"
TYPED = (".xlsx", ".parquet", ".jsonl", ".ndjson")  # in which a number has no spelling
# A bank's sort code, a network address, or an article such as 12E3.
_CODE = r"^(?:\d\d-\d\d-\d\d|\d{1,3}(?:\.\d{1,3}){3}|\d+E\d+)$"
SUFFIXES = (".csv", ".tsv", ".txt", *TYPED, "")


class _Piece(NamedTuple):
    cells: pl.DataFrame  # the user's own
    values: pl.DataFrame  # that they were read as
    new: pl.DataFrame  # under names that are free

    def joined(self, table: Table, typed: bool) -> pl.DataFrame:
        def own(cells: pl.Series, values: pl.Series, column: Column) -> pl.Series:
            says_more = column.name in table.irregular or is_measure(column.unit)
            if not typed or says_more or column.home is not None:
                return cells
            return typed_values(cells, values, column)

        return pl.DataFrame([*map(own, self.cells, self.values, table.columns), *self.new])


def joined(table: Table, added: Added) -> pl.DataFrame:
    """The user's cells and the added columns, in one frame."""
    pieces = _pieces(table, added, has_durations=True)
    return pl.concat((piece.joined(table, typed=False) for piece in pieces), how="vertical_relaxed")


def joined_pieces(
    table: Table, added: Added, typed: bool = False, most: int | None = None
) -> Iterator[pl.DataFrame]:
    """`joined`, piece by piece. With `typed`, numbers and dates come as such, except in a column
    with stray words, mixed units, a unit of measure or offsets, which stays text to keep them."""
    table = _with_codes_as_text(table) if typed else table
    return (piece.joined(table, typed) for piece in _pieces(table, added, most=most))


def check_format(path: PathLike) -> None:
    """Refuse, before any work is done, a name whose suffix is not a format that we write."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write {path}: end its name in {', '.join(SUFFIXES[:-1])}.")


def write_table(
    table: Table, added: Added, path: PathLike | None = None, most: int | None = None
) -> None:
    """Write in the format that the suffix names, or CSV to standard output if there is no path.

    Where many columns are `added`, give the `most` rows to add them to at a time.
    """
    with task("Writing the rows", table.height) as advance:
        is_parquet = path is not None and Path(path).suffix.lower() == ".parquet"
        pieces = _pieces(table, added, advance, is_parquet, most)
        if path is None:
            sys.stdout.flush()
            _write_delimited(table, pieces, sys.stdout.buffer, _separator(table, None))
            sys.stdout.buffer.flush()
        else:
            _write_file(table, pieces, path)


def _write_file(table: Table, pieces: Iterable[_Piece], path: PathLike) -> None:
    check_format(path)
    check_output(path, table.paths)
    suffix = Path(path).suffix.lower()
    table = _with_codes_as_text(table) if suffix in TYPED else table
    with replacing(path) as draft:
        if suffix == ".xlsx":
            from thalweg.tables.write_workbook import write_workbook

            write_workbook(table, pieces, draft)
        elif suffix == ".parquet":
            _write_parquet((piece.joined(table, typed=True) for piece in pieces), draft)
        elif suffix in (".jsonl", ".ndjson"):
            for piece in pieces:
                draft.write(piece.joined(table, typed=True).write_ndjson().encode())
        else:
            draft.write(codecs.BOM_UTF8 * table.wants_bom)
            _write_delimited(table, pieces, draft, _separator(table, suffix))


def _with_codes_as_text(table: Table) -> Table:
    """Numerals that no model reads may be codes, such as clauses 1.1 and 1.10. Going by the first
    piece, those stay text whose spelling tells them apart, or was kept by a file that has types,
    or is that of a code."""
    doubtful = [c.type in ("number", "date") and c.name in table.strangers for c in table.columns]
    if not any(doubtful) or (first := next(table.cell_pieces(), None)) is None:
        return table

    def are_codes(cells: pl.Series) -> bool:
        if cells.dtype != pl.String:
            return False
        if cells.str.contains(_CODE).all():
            return True
        spelt = cells.filter(cells.str.contains(r"^[0-9]+(\.[0-9]+|[eE][0-9]+)$")).unique()
        padded = not table.separator and spelt.str.contains("0$|[eE]").any()
        return padded or spelt.cast(pl.Float64).n_unique() < len(spelt)

    columns = (
        Column(column.name, "text") if doubt and are_codes(cells) else column
        for column, doubt, cells in zip(table.columns, doubtful, first, strict=True)
    )
    return replace(table, columns=tuple(columns))


def _pieces(
    table: Table,
    added: Added,
    advance: Advance = ignore,
    has_durations: bool = False,
    most: int | None = None,
) -> Iterator[_Piece]:
    """`has_durations` tells whether the place that they go to has such a type."""
    start = 0
    for cells, values in zip_longest(table.cell_pieces(), table.pieces):
        if cells is None or values is None or cells.height != values.height:
            raise InputError(f"{table.name} changed while it was in use. Run the command again.")
        # Another file may hold numbers or strings in the same column.
        if not has_durations or len(table.paths) > 1:
            cells = pl.DataFrame(list(map(_as_read, cells, table.columns)))
        for first in range(0, cells.height, size := most or cells.height):
            own, read = cells.slice(first, size), values.slice(first, size)
            new = added.slice(start, own.height) if isinstance(added, pl.DataFrame) else added(read)
            start += own.height
            advance(own.height)
            yield _Piece(own, read, named_apart(new, own.columns))


def _as_read(cells: pl.Series, column: Column) -> pl.Series:
    """Durations as the times or the numbers that a model took them for, and can read again."""
    if cells.dtype != pl.Duration:
        return cells
    return as_hours(cells) if column.type == "date" else counted_in(cells, column.unit)


def named_apart(new: pl.DataFrame, own: Iterable[object]) -> pl.DataFrame:
    """The new columns, under names that none of the user's `own` has."""
    taken = {name_key(str(name)) for name in own}
    names: dict[str, str] = {}
    for name in new.columns:
        while name_key(free := names.get(name, name)) in taken:
            names[name] = PREFIX + free
    return new.rename(names) if names else new


def _separator(table: Table, suffix: str | None) -> str:
    if suffix == ".tsv":
        return "\t"
    # Tabs stay, unless the user asks for a .csv from a file that was called something else.
    renamed = suffix == ".csv" and any(path.suffix.lower() != ".csv" for path in table.paths)
    if table.separator in ("", " ") or (table.separator == "\t" and renamed):
        return ";" if table.decimal == "," else ","
    return table.separator


def _write_delimited(
    table: Table, pieces: Iterable[_Piece], file: IO[bytes], separator: str
) -> None:
    def write(columns: Iterable[pl.Series]) -> None:
        frame, text = pl.DataFrame({str(j): cells for j, cells in enumerate(columns)}), io.BytesIO()
        frame.write_csv(text, separator=separator, include_header=False)
        file.write(text.getbuffer())

    for index, (cells, values, new) in enumerate(pieces):
        if index == 0:
            names = _spelt(pl.Series([*table.header, *new.columns]), ".")
            write(names.slice(j, 1) for j in range(len(names)))
        own = (
            c if _spells_numbers(c, read) else _spelt(c, table.decimal)
            for c, read in zip(cells, values, strict=True)
        )
        write([*own, *(_spelt(c, table.decimal) for c in new)])


def _spells_numbers(cells: pl.Series, values: pl.Series) -> bool:
    """Whether these are strings that were each read as a number, and so hold no formula."""
    is_number = cells.dtype == pl.String and values.dtype == pl.Float64
    return is_number and cells.count() == values.count()


def _spelt(cells: pl.Series, decimal: str) -> pl.Series:
    if cells.dtype.is_numeric():
        return as_text(cells, decimal)
    text = as_text(cells)
    return _defused(blanked(text, text == ""))


def _defused(text: pl.Series) -> pl.Series:
    """Put an apostrophe before each cell that a spreadsheet would run. -5 and - are harmless."""
    risky = text.str.contains(r"^\s*[=@]|^\s*[-+]+\s*[^-+\s]|^[\t\r]").arg_true()
    if len(risky):
        risky = risky.filter(numerals(text.gather(risky).str.strip_chars()).is_null())
    return text.clone().scatter(risky, "'" + text.gather(risky)) if len(risky) else text


def _write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Polars cannot append to a Parquet file, but it can stream several files into one."""
    with tempfile.TemporaryDirectory(prefix="thalweg-") as folder:
        parts = []
        for index, frame in enumerate(frames):
            part = Path(folder, f"{index}.parquet")
            frame.write_parquet(packed := io.BytesIO(), compression="lz4", statistics=False)
            with writing_scratch():
                part.write_bytes(packed.getbuffer())
            parts.append(pl.scan_parquet(part, glob=False))
        try:
            pl.concat(parts, how="vertical_relaxed", parallel=False).sink_parquet(file)
        except pl.exceptions.ComputeError as error:  # which is how Polars reports a full disk
            raise OSError(error) from None
