"""The one reader behind every command: a source to grids, those to values, and these to a table."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import polars as pl

from thalweg.errors import InputError
from thalweg.phrases import count
from thalweg.tables.budget import Budget
from thalweg.tables.column import Column, find_name
from thalweg.tables.grids.frames import frame_grid
from thalweg.tables.grids.grid import Grid
from thalweg.tables.grids.sources import BUNDLED, is_bundled, open_grids
from thalweg.tables.grids.stack import Stack, and_others, model_names
from thalweg.tables.options import ReadOptions
from thalweg.tables.passes import Pass, Reader
from thalweg.tables.pieces import Pieces
from thalweg.tables.table import Table
from thalweg.tables.values.measures import is_measure

__all__ = ["Column", "ReadOptions", "Table", "read_table", "table_of_pairs"]

_DEFAULTS = ReadOptions()


def read_table(
    source: Any,
    options: ReadOptions = _DEFAULTS,
    like: Sequence[Column] = (),
    target: str | None = None,
    needed: Sequence[str] = (),
) -> Table:
    """Read a path, a glob, a list of paths, "-", a bundled name, a data frame, or dicts.

    `like` are all the columns of a model's training table, in order. Columns that match them
    take their names and types. A file with no header is matched by position, and may lack
    `target`, or have just the columns that are `needed`.
    """
    grids = open_grids(source, options, [column.name for column in like])
    table = _read(grids, options, like, target, needed)
    table.default_target = BUNDLED[str(source)] if is_bundled(source) else None
    return table


def table_of_pairs(
    pairs: Sequence[str], like: Sequence[Column], options: ReadOptions = _DEFAULTS
) -> Table:
    """One row from `name=value` arguments, each of which must name a column of `like`."""
    names = [column.name for column in like]
    cells: dict[str, str] = {}
    for pair in pairs:
        whole = [name for name in names if pair.startswith(name + "=")]  # a name may hold "="
        given = max(whole, key=len, default=pair.partition("=")[0])
        if "=" not in pair:
            raise InputError(f"{pair!r} is not of the form name=value.")
        name = find_name(given, names, "The model")
        if name in cells:
            raise InputError(f"{name!r} is given twice.")
        cells[name] = pair[len(given) + 1 :]
    columns = [pl.Series(name, [cell]) for name, cell in cells.items()]
    grid = replace(frame_grid("the command line", "pairs", columns), mark=".")
    table = _read([grid], options, like, None, ())
    if name := min((n for n in table.irregular if table.values[n].has_nulls()), default=""):
        unit = table.column(name).unit
        kind = table.column(name).type + f" in {unit}" * is_measure(unit)
        raise InputError(f"{name}={cells[name]}: that is not a {kind}.")
    return table


def _read(
    grids: Sequence[Grid],
    options: ReadOptions,
    like: Sequence[Column],
    target: str | None,
    needed: Sequence[str],
) -> Table:
    stack = Stack(grids)
    names = model_names(stack, like, target, needed)
    present = set(names)
    known = {column.name: column for column in like if column.name in present}
    for name, kind in options.types.items():
        name = find_name(name, names, stack.name)
        own = known.setdefault(name, Column(name, kind)).type
        if own != kind and name in needed:
            raise InputError(f"--as {name}={kind}: the model learned that column as {own}.")
    reader = Reader(stack, names, known, options, Budget(options.memory))

    def retyped(types: dict[str, str]) -> Table:
        return _read(
            grids, replace(options, types={**options.types, **types}), like, target, needed
        )

    return _table(reader, reader.read(for_model=bool(like)), like, retyped)


def _table(
    reader: Reader, done: Pass, like: Sequence[Column], retyped: Callable[[dict[str, str]], Table]
) -> Table:
    """Settle each column's type, and gather the notes on the files and the columns."""
    stack, options, modelled = reader.stack, reader.options, {column.name for column in like}
    first, converters = stack.grids[0], done.converters.values()
    names = stack.names if first.has_header else reader.names
    kept = {  # by position: all but the columns with neither a name nor a cell
        j: converter
        for j, (converter, survey) in enumerate(zip(converters, done.surveys.values(), strict=True))
        if first.header[j] or survey.filled or survey.markers or converter.known
    }
    columns = [
        c.settle(done.surveys[c.name], done.readings[c.name].spelling) for c in kept.values()
    ]
    notes = [
        f"{stack.title(grid)}: {note}" if len(stack.grids) > 1 else note
        for grid in stack.grids
        for note in grid.notes.values()
    ]
    if empty := len(converters) - len(kept):
        notes.append(f"Skipped {count(empty, 'blank column')}.")
    notes += [note for c in kept.values() if not like or c.name in modelled for note in c.notes]

    def value_piece(index: int) -> pl.DataFrame:
        series = done.store[index].get_columns()
        return pl.DataFrame([converter.finish(series[j]) for j, converter in kept.items()])

    def cell_pieces() -> Iterator[pl.DataFrame]:
        for _, piece in stack.pieces(range(len(stack.names))):
            yield pl.DataFrame({names[j]: piece.columns[j] for j in kept})

    load = cache(value_piece) if done.store.in_memory else value_piece
    pieces = Pieces(load, len(done.store), reader.budget)
    if options.scheduler:
        from thalweg.tables.workers import WorkerPieces

        pieces = WorkerPieces(pieces, options, kept, done.recipes)
    return Table(
        name=stack.name,
        title=and_others(list(map(stack.title, stack.grids))),
        description=_description(first, columns),
        columns=tuple(columns),
        header=tuple(first.header[j] if first.has_header else names[j] for j in kept),
        notes=notes,
        paths=tuple(grid.path for grid in stack.grids if grid.path),
        in_memory=done.store.in_memory,
        separator=first.separator,
        decimal=_decimal_mark(columns, like, first.separator),
        wants_bom=first.wants_bom,
        irregular=frozenset(c.name for c in kept.values() if c.is_irregular),
        strangers=frozenset(c.name for c in columns if like and c.name not in modelled),
        row_numbers=done.row_numbers,
        pieces=pieces,
        cell_pieces=cell_pieces,
        declared=frozenset(c.name for c in kept.values() if c.known),
        retyped=retyped,
    )


def _description(grid: Grid, columns: Sequence[Column]) -> str:
    remarks = {
        "no header": not grid.has_header,
        "decimal comma": any(column.decimal == "," for column in columns),
    }
    return ", ".join([grid.describe(), *filter(remarks.get, remarks)])


def _decimal_mark(columns: Sequence[Column], like: Sequence[Column], separator: str) -> str:
    """The file's mark. Where it shows none, a semicolon is the sign of a decimal comma."""
    learned = {column.name for column in like}
    if learned and separator == ",":  # where 1,2 in a column that is new to the model may be a list
        columns = [column for column in columns if column.name in learned]
    for evidence in (columns, like if separator == ";" else ()):
        if marks := Counter(column.decimal for column in evidence if column.decimal):
            return marks.most_common(1)[0][0]
    return "," if separator == ";" else "."
