"""From cells to values, as a rule in one pass over the input.

The first piece gives a guess at how to read each column. Every piece is converted by that guess
while a survey gathers evidence, and the survey of the whole input decides. Only where it overrules
the guess is there a second pass.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from thalweg.errors import InputError
from thalweg.rows.threads import side_by_side
from thalweg.tables.budget import Budget
from thalweg.tables.column import Column
from thalweg.tables.findings import quoted
from thalweg.tables.grids.grid import Grid, Piece, Recipe
from thalweg.tables.grids.stack import Stack
from thalweg.tables.options import ReadOptions
from thalweg.tables.store import Store
from thalweg.tables.table import RowNumbers
from thalweg.tables.values.cells import Cells
from thalweg.tables.values.convert import Converter, converter_for
from thalweg.tables.values.decide import Reading, decide, refuse_doubts
from thalweg.tables.values.survey import Survey

WORTH_THREADS = 200_000  # strings in a piece


@dataclass
class Pass:
    """What one pass over the whole input leaves. The dicts have an entry for each column."""

    store: Store
    surveys: dict[str, Survey]
    readings: dict[str, Reading]
    converters: dict[str, Converter] = field(default_factory=dict)
    row_numbers: RowNumbers = field(default_factory=RowNumbers)
    recipes: list[Recipe] = field(default_factory=list)


@dataclass
class Reader:
    stack: Stack
    names: Sequence[str]  # of its columns
    known: Mapping[str, Column]  # those whose type is given, by a model or by the user
    options: ReadOptions
    budget: Budget

    def read(self, for_model: bool) -> Pass:
        """The values of the whole input, as the survey of the whole input says to read them."""
        unknown = [name for name in self.names if name not in self.known]
        numbers = [name for name, column in self.known.items() if column.type == "number"]
        done = self._convert({*unknown, *numbers}, {})
        if not done.row_numbers.height:
            rest = ", only a header." if self.names else "."
            raise InputError(f"{self.stack.name} has no rows of data{rest}")

        surveys, guess = done.surveys, done.readings
        readings = guess if len(done.store) == 1 else self._decide(surveys, self.stack.grids[0])
        if for_model:  # a column that the model does not read need not be understood
            readings = readings | {n: Reading("label") for n in unknown if readings[n].doubt}
        refuse_doubts(readings, self.stack.name)
        self._check_each_format(surveys, readings)

        if not all(_alike(guess[name], readings[name], surveys[name]) for name in self.names):
            del done  # so that two copies of the values are never held
            done = self._convert({n for n in self.names if self._parses(readings[n])}, readings)
        nulls = set.intersection(*(grid.nulls for grid in self.stack.grids))
        for survey in done.surveys.values():
            survey.vocabulary.nulls = nulls
        done.surveys, done.readings = surveys, readings
        return done

    def _convert(self, numbers: Collection[str], readings: dict[str, Reading]) -> Pass:
        """By `readings`, or if there are none by what the first piece suggests."""
        done = Pass(Store(self.budget), self._surveys(), readings)
        for grid, piece, columns in self._cells(numbers):
            if not readings:
                self._survey(done.surveys, grid, piece, columns)
            if not done.converters:
                done.readings = readings or self._decide(done.surveys, grid)
                done.converters = {
                    name: converter_for(name, reading, self.known.get(name), done.surveys[name])
                    for name, reading in done.readings.items()
                }
            values = _each_column(
                [c.add for c in done.converters.values()], columns, piece.rows, self.stack.of(grid)
            )
            done.store.add(pl.DataFrame(list(map(pl.Series.rename, values, self.names))))
            done.recipes.append((piece.again, grid.mark))
            done.row_numbers.add(piece.rows, self.stack.title(grid))
        return done

    def _cells(self, numbers: Collection[str]) -> Iterator[tuple[Grid, Piece, list[Cells]]]:
        """Only the columns named in `numbers` may come parsed."""
        verbatim = {j for j, name in enumerate(self.names) if name not in numbers}
        for grid, piece in self.stack.pieces(verbatim):
            yield grid, piece, [Cells(c, self.options.missing, grid.mark) for c in piece.columns]

    def _parses(self, reading: Reading) -> bool:
        """Whether every file's parser can be left to read the column as numbers."""
        agree = all(reading.spelling in ("", grid.mark) for grid in self.stack.grids)
        return reading.kind == "number" and agree

    def _surveys(self) -> dict[str, Survey]:
        return {name: Survey.expecting(self.known.get(name)) for name in self.names}

    def _survey(
        self, surveys: Mapping[str, Survey], grid: Grid, piece: Piece, columns: list[Cells]
    ) -> None:
        adders = [survey.add for survey in surveys.values()]
        _each_column(adders, columns, piece.rows, self.options.date_order, self.stack.of(grid))

    def _decide(self, surveys: Mapping[str, Survey], grid: Grid) -> dict[str, Reading]:
        return decide(surveys, self.known, self.options, grid.separator if grid.mark else None)

    def _check_each_format(
        self, surveys: Mapping[str, Survey], readings: Mapping[str, Reading]
    ) -> None:
        """Files with different separators come from different programs, so one cannot vouch for how
        another means 1.650 or 01/02/2024. Each must bear out the spelling by itself."""
        formats = {grid.separator: grid for grid in reversed(self.stack.grids)}
        doubtful = [n for n in self.names if readings[n].kind != "label" and surveys[n].is_open]
        if len(formats) == 1 or not doubtful:
            return
        apart = {separator: self._surveys() for separator in formats}
        for grid, piece, columns in self._cells(()):
            self._survey(apart[grid.separator], grid, piece, columns)
        for separator, own in apart.items():
            alone = self._decide(own, formats[separator])
            for name in doubtful:
                kind = readings[name].kind
                if kind in own[name].examples and alone[name] != readings[name]:
                    row, cell = own[name].examples[kind]
                    option = "--decimal" if kind == "number" else "--date-order"
                    raise InputError(
                        f"Column {name!r}, row {row}: {quoted(cell)} can be read in two ways, and "
                        f"the other files are saved differently. Save them all alike; or, if they "
                        f"do spell it alike, give {option}."
                    )


def _each_column(
    functions: Sequence[Callable[..., Any]], columns: Sequence[Cells], *arguments: Any
) -> list[Any]:
    """Each function of its column. Polars works on strings outside Python's lock, so in threads."""
    strings = sum(len(cells.raw) for cells in columns if cells.dtype is pl.String)
    run = side_by_side if strings >= WORTH_THREADS else map
    return list(run(lambda j: functions[j](columns[j], *arguments), range(len(columns))))


def _alike(guess: Reading, right: Reading, survey: Survey) -> bool:
    """Whether the guess gave the values that the right reading would have."""
    if replace(guess, spelling=right.spelling, doubt=right.doubt) != right:
        return False
    if right.kind == "label":
        return not survey.respelt
    if right.kind == "date":
        return (guess.spelling or "dmy") == (right.spelling or "dmy")
    same_mark = (guess.spelling or ".") == (right.spelling or ".")
    return same_mark or not (survey.doubts or survey.respelt)
