"""The one reader behind every command.

A source becomes grids of cells, which come in pieces. The first piece gives a guess at how to
read each column. Every piece is converted by that guess while a survey gathers evidence, and the
survey of the whole input decides. Only where it overrules the guess is the input read again.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import polars as pl

from thalweg.errors import InputError
from thalweg.phrases import count
from thalweg.tables.align import Stack, model_names
from thalweg.tables.budget import Budget
from thalweg.tables.cells import Cells
from thalweg.tables.column import Column, find_name
from thalweg.tables.convert import Converter, converter_for
from thalweg.tables.decide import Reading, decide, refuse_doubts
from thalweg.tables.frames import frame_grid
from thalweg.tables.grid import Grid, Piece, quoted
from thalweg.tables.options import ReadOptions
from thalweg.tables.pieces import Pieces
from thalweg.tables.sources import BUNDLED, is_bundled, open_grids
from thalweg.tables.store import Store
from thalweg.tables.survey import Survey
from thalweg.tables.table import RowNumbers, Table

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
    for name in sorted(table.irregular):
        raise InputError(f"{name}={cells[name]}: that is not a {table.column(name).type}.")
    return table


@dataclass
class _Pass:
    """What one reading of the whole input leaves."""

    store: Store
    surveys: dict[str, Survey]
    converters: dict[str, Converter] = field(default_factory=dict)
    row_numbers: RowNumbers = field(default_factory=RowNumbers)
    recipes: list[tuple[Callable[[], Piece] | None, str]] = field(default_factory=list)

    def holds(self, readings: Mapping[str, Reading]) -> bool:
        """Whether the values are those that `readings` would have given."""
        for name, right in readings.items():
            used, survey = self.converters[name].reading, self.surveys[name]
            default = {"number": ".", "date": "dmy"}.get(right.kind)
            matters = right.kind == "date" or survey.doubts or survey.respelt
            differs = (used.spelling or default) != (right.spelling or default)
            if (
                used.kind != right.kind
                or (matters and differs)
                or (right.kind == "label" and survey.respelt)
            ):
                return False
        return True


def _read(
    grids: Sequence[Grid],
    options: ReadOptions,
    like: Sequence[Column],
    target: str | None,
    needed: Sequence[str],
) -> Table:
    stack, budget = Stack(grids), Budget(options.memory)
    source = _and_others([grid.name for grid in grids])
    names = model_names(stack, like, target, needed)
    present = set(names)
    known = {column.name: column for column in like if column.name in present}
    for name, kind in options.types.items():
        name = find_name(name, names, source)
        known.setdefault(name, Column(name, kind))
    done = _convert(stack, names, known, options, budget)
    if not done.row_numbers.height:
        raise InputError(f"{source} has no rows of data" + (", only a header." if names else "."))
    guess = {name: converter.reading for name, converter in done.converters.items()}
    readings = guess if len(done.store) == 1 else decide(done.surveys, known, grids[0], options)
    if like:  # a column that the model does not read need not be understood
        unused = [name for name in names if name not in known and readings[name].doubt]
        readings |= dict.fromkeys(unused, Reading("label"))
    refuse_doubts(readings, source)
    _check_each_format(stack, names, done.surveys, known, readings, options)
    if not done.holds(readings):
        surveys = done.surveys
        del done  # so that two copies of the values are never held
        done = _convert(stack, names, known, options, budget, readings)
        done.surveys = surveys
    return _table(source, stack, done, readings, like, options, budget)


def _check_each_format(
    stack: Stack,
    names: Sequence[str],
    surveys: Mapping[str, Survey],
    known: Mapping[str, Column],
    readings: Mapping[str, Reading],
    options: ReadOptions,
) -> None:
    """Files with different separators come from different programs, so one cannot vouch for how
    another means 1.650 or 01/02/2024. Each must bear out the spelling by itself."""
    doubtful = [n for n in names if readings[n].kind != "label" and surveys[n].is_open]
    formats = {grid.separator: grid for grid in reversed(stack.grids)}
    if not doubtful or len(formats) == 1:
        return
    apart = {separator: {name: Survey() for name in names} for separator in formats}
    for grid, piece in stack.pieces(range(len(names))):
        for survey, cells in zip(apart[grid.separator].values(), piece.columns, strict=True):
            typed = Cells(cells, options.missing, grid.mark)
            survey.add(typed, piece.rows, options.date_order, f" of {stack.title(grid)}")
    for separator, own in apart.items():
        alone = decide(own, known, formats[separator], options)
        for name in doubtful:
            together, topic = readings[name], readings[name].kind
            if topic in own[name].examples and alone[name] != together:
                row, cell = own[name].examples[topic]
                option = "--decimal" if topic == "number" else "--date-order"
                raise InputError(
                    f"Column {name!r}, row {row}: {quoted(cell)} can be read in two ways, and the "
                    f"other files are saved differently. Save them all alike; or, if they do "
                    f"spell it alike, give {option}."
                )


def _and_others(names: Sequence[str]) -> str:
    return names[0] + (f" and {count(len(names) - 1, 'other')}" if names[1:] else "")


def _convert(
    stack: Stack,
    names: Sequence[str],
    known: Mapping[str, Column],
    options: ReadOptions,
    budget: Budget,
    readings: Mapping[str, Reading] | None = None,
) -> _Pass:
    """Convert every piece, by `readings` or else by what the first piece suggests."""
    labels = {name for name, column in known.items() if column.type in ("category", "text")}
    done = _Pass(Store(budget), {name: Survey(settled=name in labels) for name in names})
    if readings:
        plain = {
            n
            for n, r in readings.items()
            if r.kind == "number" and all(r.spelling in ("", grid.mark) for grid in stack.grids)
        }
    else:
        plain = {n for n in names if n not in known or known[n].type == "number"}
    for grid, piece in stack.pieces({j for j, name in enumerate(names) if name not in plain}):
        columns = [Cells(cells, options.missing, grid.mark) for cells in piece.columns]
        file = f" of {stack.title(grid)}" if len(stack.grids) > 1 else ""
        if readings is None:
            for survey, cells in zip(done.surveys.values(), columns, strict=True):
                survey.add(cells, piece.rows, options.date_order, file)
        if not done.converters:
            first = readings or decide(done.surveys, known, grid, options)
            done.converters = {
                n: converter_for(n, first[n], known.get(n), done.surveys[n]) for n in names
            }
        pairs = zip(done.converters.items(), columns, strict=True)
        values = {name: each.add(cells, piece.rows, file) for (name, each), cells in pairs}
        done.store.add(pl.DataFrame(values))
        done.recipes.append((piece.again, grid.mark))
        done.row_numbers.add(piece.rows, stack.title(grid))
    return done


def _table(
    source: str,
    stack: Stack,
    done: _Pass,
    readings: Mapping[str, Reading],
    like: Sequence[Column],
    options: ReadOptions,
    budget: Budget,
) -> Table:
    first, modelled = stack.grids[0], {column.name for column in like}
    converters = list(done.converters.values())
    kept = {
        j: converter
        for j, (converter, survey) in enumerate(zip(converters, done.surveys.values(), strict=True))
        if first.header[j] or survey.filled or survey.markers or converter.known
    }
    columns = [c.settle(done.surveys[c.name], readings[c.name].spelling) for c in kept.values()]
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
            yield pl.DataFrame({stack.names[j]: piece.columns[j] for j in kept})

    decimal = _decimal_mark(columns, like, first.separator)
    pieces = Pieces(
        cache(value_piece) if done.store.in_memory else value_piece, len(done.store), budget
    )
    if options.scheduler:
        from thalweg.tables.workers import WorkerPieces

        pieces = WorkerPieces(pieces, options, kept, done.recipes)
    return Table(
        name=source,
        title=_and_others(list(map(stack.title, stack.grids))),
        description=first.describe() + (", decimal comma" * any(c.decimal == "," for c in columns)),
        columns=tuple(columns),
        header=tuple(first.header[j] if first.has_header else stack.names[j] for j in kept),
        notes=notes,
        paths=tuple(grid.path for grid in stack.grids if grid.path),
        in_memory=done.store.in_memory,
        separator=first.separator,
        decimal=decimal,
        wants_bom=first.wants_bom,
        irregular=frozenset(c.name for c in kept.values() if c.strays.count),
        row_numbers=done.row_numbers,
        pieces=pieces,
        cell_pieces=cell_pieces,
    )


def _decimal_mark(columns: Sequence[Column], like: Sequence[Column], separator: str) -> str:
    """The file's mark. Where it shows none, a semicolon is the sign of a decimal comma."""
    for evidence in (columns, like if separator == ";" else ()):
        if marks := Counter(column.decimal for column in evidence if column.decimal):
            return marks.most_common(1)[0][0]
    return "," if separator == ";" else "."
