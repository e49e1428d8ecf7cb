"""Rows inside a sheet that are not data: blank ones, a repeated header, closing totals, notes."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import polars as pl

from thalweg.phrases import count
from thalweg.tables.cells import Cells, as_text
from thalweg.tables.grid import Findings, Grid, Piece, quoted
from thalweg.tables.layout import shape_of

TAIL_ROWS = 30
_SUM = r"(?:grand |sub-?)?totals?|totale?s?|totaal|sums?|summe|gesamt(?:summe|ergebnis)?|合计|合計"
_SUMMARY = rf"(?i)(?:(?P<sum>{_SUM})|average|mean|mittelwert)(?:[ :(].{{0,30}})?"


def trimmed(grid: Grid) -> Grid:
    """The grid without the rows that are not data, each of which is counted in a note."""

    def pieces(verbatim: Collection[int]) -> Iterator[Piece]:
        blanks, headers = Findings(), Findings()
        for piece, is_last in _marking_last(grid.pieces(verbatim)):
            piece = _without(piece, _blank_rows(piece), blanks)
            if grid.has_header and piece.rows.len():
                piece = _without(piece, _header_rows(piece, grid.header), headers)
            if is_last and piece.rows.len():
                piece = _without_closing(piece, grid)
            if piece.rows.len():
                yield piece
        if blanks.count:
            grid.notes["blank"] = f"Skipped {count(blanks.count, 'blank row')}: {blanks}."
        if headers.count:
            repeats = count(headers.count, "row")
            grid.notes["headers"] = f"Skipped the header's repeat in {repeats}: {headers}."

    return replace(grid, pieces=pieces)


def _marking_last(pieces: Iterator[Piece]) -> Iterator[tuple[Piece, bool]]:
    held = next(pieces, None)
    while held is not None:
        following = next(pieces, None)
        yield held, following is None
        held = following


def _without(piece: Piece, at: pl.Series, findings: Findings) -> Piece:
    if at.is_empty():
        return piece
    rows = piece.rows.gather(at)
    findings.add_rows(rows)
    return piece.filter(~piece.rows.is_in(rows.implode()))


def _rows_where(piece: Piece, test: Callable[[int, pl.Series], pl.Series]) -> pl.Series:
    """The rows whose every cell passes. The first column, a number if possible, rules out most."""
    first, *rest = sorted(enumerate(piece.columns), key=lambda pair: pair[1].dtype == pl.String)
    at = test(*first).arg_true()
    for position, cells in rest:
        if at.is_empty():
            break
        at = at.filter(test(position, cells.gather(at)))
    return at


def _blank_rows(piece: Piece) -> pl.Series:
    def is_blank(_: int, cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String:
            return cells.is_null()
        return (cells.str.strip_chars(" \t\r\u00a0\x1a") == "").fill_null(True)

    return _rows_where(piece, is_blank)


def _header_rows(piece: Piece, header: list[str]) -> pl.Series:
    if len(header) == 1 or any(cells.dtype != pl.String for cells in piece.columns):
        return pl.Series(dtype=pl.UInt32)
    return _rows_where(piece, lambda j, cells: cells.str.strip_chars().fill_null("") == header[j])


def _without_closing(piece: Piece, grid: Grid) -> Piece:
    """Drop the totals and remarks at the end. A row of data may be called "Total" too."""
    numbers = piece.rows.tail(TAIL_ROWS).to_list()
    tails = [cells.tail(TAIL_ROWS) for cells in piece.columns]
    last = [str(cell).strip() for cells in tails if (cell := cells[-1]) is not None]
    if len(tails) == 1 or not (_is_remark(last) or _summary(last)):
        return piece
    columns = (as_text(cells).str.strip_chars().fill_null("") for cells in tails)
    rows = list(map(list, zip(*columns, strict=True)))
    end = len(rows)
    while end > 1 and (_is_remark(rows[end - 1]) or _summary(rows[end - 1])):
        end -= 1
    for at in range(end, len(rows)):
        row, body = rows[at], rows[:end]
        label = next(filter(None, row))
        if summary := _summary(row):
            closes = _is_out_of_place(row, body) or _adds_up(row, numbers[at], grid, summary)
        else:
            apart = numbers[at] > numbers[at - 1] + 1 and len(label.split()) > 1
            sourced = re.match(r"(?i)(?:sources?|notes?|quelle) ?:|[*#©]", label)
            closes = apart or bool(sourced) or _is_out_of_place(row, body)
        if closes:
            grid.notes["closing"] = (
                f"Skipped {count(len(rows) - at, 'row')} below the table, "
                f"from {quoted(label)} in row {numbers[at]}."
            )
            return piece.filter(piece.rows < numbers[at])
        if summary:
            grid.notes[f"kept {at}"] = (
                f"Row {numbers[at]} is called {quoted(label)}, but does not sum up the rows "
                "above it, so it is kept as data."
            )
    return piece


def _is_remark(row: list[str]) -> bool:
    filled = list(filter(None, row))
    return len(filled) == 1 and shape_of(filled[0]) == "word"


def _summary(row: list[str]) -> re.Match[str] | None:
    label = next((cell for cell in row if shape_of(cell)), "")
    return re.fullmatch(_SUMMARY, label) if shape_of(label) == "word" else None


def _is_out_of_place(row: list[str], body: list[list[str]]) -> bool:
    """Whether the row's label stands among numbers or dates, or its other labels are blank."""
    shapes = [{shape_of(cell) for cell in column} for column in zip(*body, strict=True)]
    label = next(j for j, cell in enumerate(row) if shape_of(cell))
    others = [row[j] for j, shape in enumerate(shapes) if j != label and shape in _LABELS]
    return "word" not in shapes[label] or bool(_summary(row) and others and not any(others))


_LABELS = ({"word"}, {"date"})


def _adds_up(row: list[str], number: int, grid: Grid, summary: re.Match[str]) -> bool:
    """Whether the row holds the sum, or the mean, of some column above it."""
    claims = {
        j: Cells(pl.Series([cell])) for j, cell in enumerate(row) if shape_of(cell) == "number"
    }
    sums = {(j, decimal): [0.0, 0] for j in claims for decimal in ".,"}
    label = next(j for j, cell in enumerate(row) if shape_of(cell))
    for piece in grid.pieces(range(len(row))):
        is_summary = piece.columns[label].str.contains(f"^ *(?:{_SUMMARY})$").fill_null(False)
        above = piece.filter((piece.rows < number) & ~is_summary)
        for (j, decimal), running in sums.items():
            values = Cells(above.columns[j]).numbers(decimal)
            running[0] += values.sum()
            running[1] += values.count()
    for (j, decimal), (total, n) in sums.items():
        claim = claims[j].numbers(decimal)[0]
        exact = total if summary["sum"] else total / max(n, 1)
        if claim and n > 1 and abs(claim - exact) <= 0.005 * abs(exact):
            return True
    return not claims
