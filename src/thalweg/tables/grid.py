"""What every format is turned into: named columns of cells, which come piece by piece."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

SHOWN = 5  # examples in one note


@dataclass(frozen=True)
class Piece:
    """Consecutive rows. Cells are strings, unless the source knows their type."""

    columns: list[pl.Series]
    rows: pl.Series  # the numbers that the user sees beside these rows
    again: Callable[[], "Piece"] | None = None  # reads it anew, in any process that sees the file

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


def blanks(height: int, name: str = "") -> pl.Series:
    return pl.Series(name, [None], pl.String).new_from_index(0, height)


@dataclass
class Findings:
    """Rows or cells with something in common, to be told in one note."""

    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, count: int, examples: Iterable[object]) -> None:
        self.count += count
        self.examples = [*self.examples, *map(str, examples)][:SHOWN]

    def add_rows(self, rows: pl.Series) -> None:
        self.add(len(rows), rows.head(SHOWN))

    def __str__(self) -> str:
        more = self.count - len(self.examples)
        return ", ".join(self.examples) + (f" and {more:,} more" if more else "")


@dataclass
class Grid:
    """One file, sheet or frame, whose `pieces` can be read any number of times.

    `pieces(verbatim)` may hand over plain numbers of a text file as numbers, which is faster,
    except in the columns at the positions `verbatim`.
    """

    name: str
    describe: Callable[[], str]  # the last piece may be the first to show the encoding
    header: list[str]  # "" where a column has no name
    pieces: Callable[[Collection[int]], Iterator[Piece]]
    has_header: bool = True
    blank: frozenset[int] = frozenset()  # columns with nothing in their first rows
    separator: str = ""  # of a text file
    # The decimal mark by which any numbers were parsed. Empty where the source stores numbers as
    # such, so that its 1.234 is not in doubt.
    mark: str = ""
    wants_bom: bool = False  # it came from a program that takes unmarked text for a code page
    path: Path | None = None
    notes: dict[str, str] = field(default_factory=dict)  # by topic, so that a second pass adds none


def quoted(cell: object) -> str:
    """A cell for a message: short, and with its control characters spelt out."""
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:39] + "…")
