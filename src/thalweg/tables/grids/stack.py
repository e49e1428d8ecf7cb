"""Lining up the columns of several files with one another, and with a model's."""

from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from thalweg.errors import InputError
from thalweg.phrases import count, listing
from thalweg.tables.column import Column, distinct_names, is_unnamed, match_names
from thalweg.tables.grids.grid import Grid, Piece


class Stack:
    """Files read one after another, with their columns in the order of the first."""

    def __init__(self, grids: Sequence[Grid]) -> None:
        self.grids = grids
        self.name = and_others([grid.name for grid in grids])
        self.names = distinct_names(grids[0].header)
        self._positions = [self._positions_in(grid) for grid in grids]
        paths = {grid.name: Path(grid.name).parts for grid in grids}
        folders = zip(*(parts[:-1] for parts in paths.values()), strict=False)
        shared = len(list(takewhile(lambda names: len(set(names)) == 1, folders)))
        self._titles = {name: "/".join(parts[shared:]) for name, parts in paths.items()}

    def title(self, grid: Grid) -> str:
        """The file's name, with only those folders that tell it from the others."""
        return self._titles[grid.name]

    def of(self, grid: Grid) -> str:
        """What follows a row's number in a message: " of NAME", where there are several files."""
        return f" of {self.title(grid)}" if len(self.grids) > 1 else ""

    def _positions_in(self, grid: Grid) -> list[int | None]:
        """Where the grid has each column of the first. It may lack only blank, nameless ones."""
        first = self.grids[0]
        if grid is first or (not grid.has_header and len(grid.header) == len(self.names)):
            return list(range(len(self.names)))
        own = distinct_names(grid.header)
        matches = match_names(self.names, own)
        sides = (first, self.names, set(matches), grid), (grid, own, set(matches.values()), first)
        for has, names, matched, lacks in sides:
            for j, name in enumerate(names):
                if name not in matched and (has.header[j] or j not in has.blank):
                    raise InputError(
                        f"{has.name} has a column {name!r}, and {lacks.name} has not. "
                        "Files that are read together need the same columns."
                    )
        position = {name: j for j, name in enumerate(own)}
        return [position[matches[name]] if name in matches else None for name in self.names]

    def pieces(self, verbatim: Collection[int]) -> Iterator[tuple[Grid, Piece]]:
        for grid, positions in zip(self.grids, self._positions, strict=True):
            for piece in grid.pieces({at for j in verbatim if (at := positions[j]) is not None}):
                yield grid, piece.arranged(positions)


def and_others(names: Sequence[str]) -> str:
    return names[0] + (f" and {count(len(names) - 1, 'other')}" if names[1:] else "")


def model_names(
    stack: Stack, like: Sequence[Column], target: str | None, needed: Sequence[str]
) -> list[str]:
    """The name for each column of the stack: the model's, where it has that column."""
    grid, wanted = stack.grids[0], [column.name for column in like]
    found = match_names(wanted, stack.names)
    found |= _index_of_dates(like, found, stack.names)
    matched = set(found.values())
    for own, typed in zip(stack.names, grid.header, strict=True):
        if own != typed and own not in matched and typed in matched and typed in needed:
            raise InputError(f"{grid.name} has several columns called {typed!r}. Keep only one.")
    nameless = bool(like) and all(map(is_unnamed, wanted))
    if like and (not grid.has_header or (nameless and not found)):
        inputs = [name for name in wanted if name != target]
        used = [name for name in inputs if name in needed] or inputs
        found = _by_position(grid, stack.names, [wanted, inputs, used])
    renamed = {own: name for name, own in found.items()}
    # The model's names come first, so that it is the other column that yields in a clash.
    others = [name for name in stack.names if name not in renamed]
    spare = distinct_names([*renamed.values(), *others])[len(renamed) :]
    renamed.update(zip(others, spare, strict=True))
    return [renamed[name] for name in stack.names]


def _index_of_dates(
    like: Sequence[Column], found: dict[str, str], names: list[str]
) -> dict[str, str]:
    """Match pandas' unnamed index, which a frame, a CSV and a Parquet file each call otherwise."""
    calls = "index", "column_1", "__index_level_0__"
    wanted = [c.name for c in like if c.name in calls and c.type == "date" and c.name not in found]
    spare = [name for name in calls if name in names and name not in found.values()]
    return dict(zip(wanted, spare, strict=False))


def _by_position(grid: Grid, names: list[str], choices: list[list[str]]) -> dict[str, str]:
    """Match by the first of the `choices` that has as many names as the file has columns."""
    edges = {0, len(names) - 1} & grid.blank
    for skipped in (edges, set(), grid.blank):
        present = [name for j, name in enumerate(names) if j not in skipped]
        for candidates in choices:
            if len(present) == len(candidates):
                return dict(zip(candidates, present, strict=True))
    raise InputError(
        f"{grid.name} has {count(len(names), 'column')}, with no names that the model knows, "
        f"and the model needs {len(choices[-1])}. Add a header with the names "
        f"{listing(map(repr, choices[-1]), 12)}."
    )
