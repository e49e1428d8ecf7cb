"""Rows inside a sheet that are not data: blank ones, comments, a repeated header, totals, notes."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import polars as pl

from thalweg.phrases import count
from thalweg.tables.column import BLANKS
from thalweg.tables.findings import Findings, quoted
from thalweg.tables.grids.grid import Grid, Piece
from thalweg.tables.grids.layout import KEEPING, RULE, Row, shape_of
from thalweg.tables.grids.totals import adds_up, is_summary, is_total, label_of, subtotal_rows
from thalweg.tables.series import as_text
from thalweg.tables.values.cells import Cells
from thalweg.tables.values.numbers import MARKERS

TAIL_ROWS = 60
_NO_ROWS = pl.Series(dtype=pl.UInt32)


def trimmed(grid: Grid, all_rows: bool) -> Grid:
    """The grid without the rows that are not data, each of which is counted in a note.

    With `all_rows`, only blank rows and repeats of the header go.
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
            if all(cells.has_nulls() or cells.dtype == pl.String for cells in piece.columns):
                piece = without("blank row", _rows_where(piece, _is_blank))
            if len(piece.columns) > 1 and len(piece.rows):
                piece = without("repeated header row", _header_rows(piece, grid))
            if len(piece.columns) > 1 and len(piece.rows) and not all_rows:
                if piece.columns[0].dtype == pl.String:
                    piece = without("comment row", _rows_where(piece, _is_comment))
                if is_last and len(piece.rows):
                    piece = _without_closing(piece, grid)
                piece = without("total row", subtotal_rows(piece))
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


def _is_comment(position: int, cells: pl.Series) -> pl.Series:
    return _is_blank(position, cells) if position else cells.str.starts_with("# ")


def _header_rows(piece: Piece, grid: Grid) -> pl.Series:
    """Under a name that is blank or a number, the column may still have come as numbers."""
    named = [c for c, name in zip(piece.columns, grid.header, strict=True) if _is_word(name)]
    if not named or any(cells.dtype != pl.String for cells in named):
        return _NO_ROWS

    def is_name(position: int, cells: pl.Series) -> pl.Series:
        name = grid.header[position]
        if cells.dtype == pl.String:
            return cells.str.strip_chars(BLANKS).fill_null("") == name
        return cells.eq_missing(Cells(pl.Series([name])).numbers(grid.mark)[0])

    return _rows_where(piece, is_name)


def _is_word(cell: str) -> bool:
    return shape_of(cell) in ("word", "date")


def _bare(cell: object) -> str:
    """A marker such as NA counts as a blank, which is how it comes among parsed numbers."""
    text = "" if cell is None else str(cell).strip()
    return "" if text.lower() in MARKERS else text


def _without_closing(piece: Piece, grid: Grid) -> Piece:
    """Drop what follows the table: totals, statistics, remarks."""
    numbers = piece.rows.tail(TAIL_ROWS).to_list()
    last = [_bare(cells[-1]) for cells in piece.columns]
    unbroken = numbers[-1] - numbers[0] < len(numbers)
    if unbroken and last[0] and not (_is_remark(last) or is_summary(last)):
        return piece
    tails = (as_text(cells.tail(TAIL_ROWS), grid.mark).to_list() for cells in piece.columns)
    rows = [list(map(_bare, row)) for row in zip(*tails, strict=True)]

    def above(number: int) -> Iterator[Piece]:
        for each in grid.pieces(range(len(last))):
            yield each.filter(each.rows < number)

    shapes: list[set[str]] = [set() for _ in last]  # of the cells above the row in question
    for at, row in enumerate(rows[1:], 1):
        for seen, cell in zip(shapes, rows[at - 1], strict=True):
            seen.add(shape_of(cell))
        if not all(_may_close(each, shapes) for each in rows[at:]):
            continue
        label = label_of(row) or max(row)
        if is_summary(row) and _is_out_of_place(row, shapes):
            closes = True
        elif is_summary(row) or not (_is_remark(row) or _misfits(row, shapes)):
            is_grade = not is_total(row) and any(label in each for each in rows[:at])  # "Average"
            closes = (
                shape_of(label) != ""
                and not (is_grade and is_summary(row))
                and adds_up(row, above(numbers[at]))
            )
        else:
            apart = numbers[at] > numbers[at - 1] + 1 and (" " in label or not _is_remark(row))
            sourced = re.match(r"(?i)(?:sources?|notes?|quelle) ?:|[*#©]|\(\d+ rows?", label)
            closes = apart or (_is_remark(row) and bool(sourced or _misfits(row, shapes)))
        if closes:
            grid.notes["closing"] = (
                f"Skipped {count(len(rows) - at, 'row')} below the table, "
                f"from {quoted(label)} in row {numbers[at]}{KEEPING}."
            )
            return piece.filter(piece.rows < numbers[at])
    if is_total(last) and subtotal_rows(piece).is_empty():
        grid.notes["kept"] = (
            f"Row {numbers[-1]} is called {quoted(label_of(last))}, but does not sum up the rows "
            "above it, so it is kept as data."
        )
    return piece


def _is_remark(row: Row) -> bool:
    filled = list(filter(None, row))
    return len(filled) == 1 and shape_of(filled[0]) == "word"


def _misfits(row: Row, shapes: list[set[str]]) -> bool:
    """Whether the row has a word among values, or a date among numbers."""
    pairs = zip(map(shape_of, row), shapes, strict=True)
    return any(
        own in ("word", "date") and seen & {"number", "date"} and not seen & {own, "word"}
        for own, seen in pairs
    )


def _may_close(row: Row, shapes: list[set[str]]) -> bool:
    first = next((j for j, seen in enumerate(shapes) if seen != {""}), 0)
    unlabelled = not row[first] and "" not in shapes[first]
    return unlabelled or _is_remark(row) or is_summary(row) or _misfits(row, shapes)


def _is_out_of_place(row: Row, shapes: list[set[str]]) -> bool:
    """Whether the row's label stands among numbers or dates, or its other labels are blank."""
    label = row.index(label_of(row))
    others = [
        row[j] for j, seen in enumerate(shapes) if j != label and seen in ({"word"}, {"date"})
    ]
    return "word" not in shapes[label] or bool(is_total(row) and others and not any(others))
