"""Rows among the data that are not data: blank ones, comments, a repeated header, totals."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import polars as pl

from thalweg.phrases import count
from thalweg.tables.column import BLANKS
from thalweg.tables.findings import KEEPING, Findings
from thalweg.tables.grids.closing import without_closing, without_last_total
from thalweg.tables.grids.grid import Grid, Piece
from thalweg.tables.grids.seams import refuse_second_table
from thalweg.tables.grids.shapes import RULE, shape_of
from thalweg.tables.grids.totals import subtotal_rows
from thalweg.tables.values.cells import Cells

_NO_ROWS = pl.Series(dtype=pl.UInt32)


def trimmed(grid: Grid, all_rows: bool, is_typed: bool = False) -> Grid:
    """The grid without the rows that are not data, each of which is counted in a note.

    With `all_rows`, only blank rows and repeats of the header go. From a frame or a file that
    `is_typed`, only totals do: pandas reads those from a sheet, and the rest may well be data.
    """

    def pieces(verbatim: Collection[int]) -> Iterator[Piece]:
        skipped: dict[str, Findings] = defaultdict(Findings)

        def without(noun: str, at: pl.Series) -> Piece:
            if at.is_empty():
                return piece
            rows = piece.rows.gather(at)
            skipped[noun].add(len(rows), rows)
            return piece.filter(~piece.rows.is_in(rows.implode()))

        for piece, is_last in _marking_last(grid.pieces(verbatim)):
            if is_typed:
                if len(piece.columns) > 1 and len(piece.rows):
                    piece = without_last_total(piece, grid) if is_last else piece
                    piece = without("total row", subtotal_rows(piece))
                yield piece
                continue
            blank = _NO_ROWS
            if all(cells.has_nulls() or cells.dtype == pl.String for cells in piece.columns):
                at = _rows_where(piece, _is_blank)
                blank, piece = piece.rows.gather(at), without("blank row", at)
            if len(piece.columns) > 1 and len(piece.rows):
                piece = without("repeated header row", _header_rows(piece, grid))
            if len(piece.columns) > 1 and len(piece.rows) and not all_rows:
                if piece.columns[0].dtype == pl.String:
                    piece = without("comment row", _comment_rows(piece))
                if is_last and len(piece.rows):
                    piece = without_closing(piece, grid)
                piece = without("total row", subtotal_rows(piece))
                refuse_second_table(piece, grid, blank)
            # Only now, since a filled cell would make a blank row or a total look like data.
            for j, cells in grid.merged.items():
                piece.columns[j] = cells.gather(piece.rows - 1)
            if len(piece.rows):
                yield piece
        for noun, rows in skipped.items():
            remedy = KEEPING * (noun in ("comment row", "total row"))
            grid.notes[noun] = f"Skipped {count(rows.count, noun)}: {rows}{remedy}."

    return replace(grid, pieces=pieces)


def _marking_last(pieces: Iterator[Piece]) -> Iterator[tuple[Piece, bool]]:
    held = next(pieces, None)
    while held is not None:
        following = next(pieces, None)
        yield held, following is None
        held = following


def _rows_where(piece: Piece, test: Callable[[int, pl.Series], pl.Series]) -> pl.Series:
    """The rows whose every cell passes. The columns of numbers, which are quick, go first."""
    first, *rest = sorted(enumerate(piece.columns), key=lambda pair: pair[1].dtype == pl.String)
    passing = test(*first)
    for position, cells in rest:
        if not passing.any():
            return _NO_ROWS
        passing &= test(position, cells)
    return passing.arg_true()


def _is_blank(position: int, cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return cells.str.contains(f"^[{BLANKS}]*(?:{RULE} *)?$").fill_null(True)


def _comment_rows(piece: Piece) -> pl.Series:
    """Those with only a first cell, marked by #. But messages that await labels are all alone."""
    marked = piece.columns[0].str.starts_with("# ")
    if not marked.any():
        return _NO_ROWS
    alone = _rows_where(piece, lambda j, cells: _is_blank(j, cells) if j else cells.is_not_null())
    comments = alone.filter(marked.gather(alone))
    return _NO_ROWS if len(alone) - len(comments) > len(piece.rows) / 2 else comments


def _header_rows(piece: Piece, grid: Grid) -> pl.Series:
    """The rows that repeat the header. A word would have kept its column from being parsed as
    numbers, so only the columns whose name is blank or a number may have been."""
    pairs = zip(piece.columns, grid.header, strict=True)
    named = [cells for cells, name in pairs if shape_of(name) in ("word", "date")]
    if not named or any(cells.dtype != pl.String for cells in named):
        return _NO_ROWS

    def is_name(position: int, cells: pl.Series) -> pl.Series:
        name = grid.header[position]
        if cells.dtype == pl.String:
            return cells.str.strip_chars(BLANKS).fill_null("") == name
        return cells.eq_missing(Cells(pl.Series([name])).numbers(grid.mark)[0])

    return _rows_where(piece, is_name)
