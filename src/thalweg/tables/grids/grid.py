"""What every format is turned into: named columns of cells, which come piece by piece."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import polars as pl

from thalweg.tables.series import blanks

# Gives a file's bytes from their start, as often as it is called.
Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class Piece:
    """Consecutive rows. Cells are strings, unless the source knows their type."""

    columns: list[pl.Series]
    rows: pl.Series  # the numbers that the user sees beside these rows
    again: Callable[[], "Piece"] | None = None  # lets a Dask worker read these rows for itself

    @classmethod
    def starting_at(
        cls, row: int, frame: pl.DataFrame, again: Callable[[], pl.DataFrame] | None = None
    ) -> "Piece":
        rows = pl.int_range(row, row + frame.height, eager=True)
        return cls(frame.get_columns(), rows, again and (lambda: cls.starting_at(row, again())))

    def filter(self, keep: pl.Series) -> "Piece":
        columns, again = [cells.filter(keep) for cells in self.columns], self.again
        return Piece(columns, self.rows.filter(keep), again and (lambda: again().filter(keep)))

    def arranged(self, positions: Sequence[int | None]) -> "Piece":
        """The columns at these positions. None stands for a blank one."""
        columns = [blanks(len(self.rows)) if j is None else self.columns[j] for j in positions]
        again = self.again
        return Piece(columns, self.rows, again and (lambda: again().arranged(positions)))


# What a Dask worker needs to read a piece: its `again`, and the `mark` of its grid.
Recipe = tuple[Callable[[], Piece] | None, str]


@dataclass
class Grid:
    """One file, sheet or frame, whose `pieces` can be read any number of times.

    `pieces(verbatim)` may hand over plain numbers of a text file as numbers, which is faster,
    except in the columns at the positions `verbatim`.
    """

    name: str
    describe: Callable[[], str]  # its format; the encoding may show only in the last piece
    header: list[str]  # "" where a column has no name
    pieces: Callable[[Collection[int]], Iterator[Piece]]
    has_header: bool = True
    blank: frozenset[int] = frozenset()  # columns with nothing in their first rows
    separator: str = ""  # of a text file
    # The decimal mark by which any numbers were parsed. Empty where the source stores numbers as
    # such, so that its 1.234 is not in doubt.
    mark: str = ""
    wants_bom: bool = False  # its program, such as Excel, knows UTF-8 only by a byte-order mark
    path: Path | None = None
    # Labels that the source shows to mean "missing". They are sure only after the last piece.
    nulls: set[str] = field(default_factory=set)
    merged: dict[int, pl.Series] = field(default_factory=dict)  # see `merged.filled_down`
    notes: dict[str, str] = field(default_factory=dict)  # by topic, so that a second pass adds none
