"""Where a second table starts below the first. Its cells would be read under the wrong names."""

import re
from functools import cache

import polars as pl

from thalweg.errors import InputError
from thalweg.tables.column import BLANKS
from thalweg.tables.findings import KEEPING, quoted
from thalweg.tables.grids.grid import Grid, Piece
from thalweg.tables.grids.shapes import Row, has_number, pattern_of, shape_of

MOST_TITLES = 3  # rows between the gap and the second header


def refuse_second_table(piece: Piece, grid: Grid, blank_rows: pl.Series) -> None:
    """Its header has the first one's names in other places. Or it has other years in their places,
    or words over numbers after a gap."""
    strings = [cells for cells in piece.columns if cells.dtype == pl.String]
    if not strings or not grid.has_header:
        return
    names, first = set(grid.header) - {""}, piece.columns[0]
    # A column that was parsed as numbers, with none missing, has no word among them.
    is_whole = any(cells.dtype != pl.String and not cells.has_nulls() for cells in piece.columns)
    suspects = is_title = pl.repeat(False, len(first), eager=True)
    if len(strings) > 1 and not is_whole:
        suspects = strings[0].is_in(names) & strings[1].is_in(names)
    periods = [j for j, name in enumerate(grid.header) if _is_period(name)]
    if periods and first.dtype == pl.String and grid.header[0]:
        suspects |= first == grid.header[0]
    if len(blank_rows):
        is_title = pl.select(pl.all_horizontal(map(_is_blank, piece.columns[1:]))).to_series()
        opening = piece.rows.is_in((blank_rows + 1).implode())
        for _ in range(MOST_TITLES):
            opening |= (opening & is_title).shift(fill_value=False)
        if not is_whole:
            numbers = (cells.str.contains("^ *-?[0-9.,]+ *$").fill_null(False) for cells in strings)
            suspects |= opening & ~pl.select(pl.any_horizontal(numbers)).to_series()
        if periods and not grid.header[0]:
            suspects |= opening & _is_blank(first)
    if not suspects.any():
        return
    piece, suspects = piece.filter(~is_title), suspects.fill_null(False).filter(~is_title)

    @cache
    def usual(column: int) -> set[str]:
        cells = piece.columns[column].filter(~suspects).drop_nulls().unique()
        return {pattern_of(str(cell).strip(BLANKS)) for cell in cells}

    for at in suspects.arg_true():
        if not 0 < at < len(piece.rows) - 1:
            continue
        above, row, below = (_row(piece, i) for i in (at - 1, at, at + 1))
        pairs = zip(row, grid.header, strict=True)
        new = [cell for cell, name in pairs if cell.lower() != name.lower()]
        over_values = [
            cell
            for cell, *around in zip(row, above, below, strict=True)
            if _may_be_name(cell) and set(map(shape_of, around)) <= {"number", "date"}
        ]
        # One phrase such as "pending", in one column or in all, is a row with nothing to report.
        is_worded = len(set(map(str.lower, over_values))) > 1 and not has_number(row)
        is_named = not names.isdisjoint(over_values) and not has_number(row)
        is_alike = row[0] == grid.header[0] and {_is_period(row[j]) for j in periods} == {True}
        # A cell like others in its column, as s20 is like s19, is no name.
        labels = ((j, cell) for j, cell in enumerate(row) if shape_of(cell) in ("word", "date"))
        is_data = (pattern_of(cell) in usual(j) for j, cell in labels)
        if new and (is_named or ((is_worded or is_alike) and not any(is_data))):
            raise InputError(
                f"{grid.name}, row {piece.rows[at]}: a second table seems to start here, with "
                f"other columns, such as {quoted((over_values or new)[0])}. Save each table in a "
                f"file of its own{KEEPING}."
            )


def _is_period(cell: str) -> bool:
    return shape_of(cell) == "date" or bool(re.fullmatch(r"(?:19|20)\d\d", cell))


def _is_blank(cells: pl.Series) -> pl.Series:
    return cells.fill_null("") == "" if cells.dtype == pl.String else cells.is_null()


def _may_be_name(cell: str) -> bool:
    """A word, and not a result such as <0.5 or <LOD."""
    return shape_of(cell) == "word" and cell[0] not in "<>≤≥"


def _row(piece: Piece, at: int) -> Row:
    row = ("" if cells[at] is None else str(cells[at]) for cells in piece.columns)
    return [cell.strip(BLANKS).removesuffix(".0") for cell in row]  # a year may have come parsed
