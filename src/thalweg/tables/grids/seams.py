"""Where a second table starts below the first. Its cells would be read under the wrong names."""

import polars as pl

from thalweg.errors import InputError
from thalweg.tables.column import BLANKS
from thalweg.tables.findings import KEEPING, quoted
from thalweg.tables.grids.grid import Grid, Piece
from thalweg.tables.grids.shapes import Row, has_number, shape_of


def refuse_second_table(piece: Piece, grid: Grid, blank_rows: pl.Series) -> None:
    """Its header has the first one's names in other places, or words over numbers after a gap."""
    strings = [cells for cells in piece.columns if cells.dtype == pl.String]
    # A column that was parsed as numbers, with none missing, has no name among them.
    is_whole = any(cells.dtype != pl.String and not cells.has_nulls() for cells in piece.columns)
    if is_whole or len(strings) < 2 or not grid.has_header:
        return
    names = set(grid.header) - {""}
    suspects = strings[0].is_in(names) & strings[1].is_in(names)
    if len(blank_rows):
        suspects |= piece.rows.is_in((blank_rows + 1).implode())
        for cells in strings:
            suspects &= ~cells.str.contains("^ *-?[0-9.,]+ *$").fill_null(False)
    for at in suspects.arg_true():
        if not 0 < at < len(piece.rows) - 1:
            continue
        above, row, below = (_row(piece, i) for i in (at - 1, at, at + 1))
        if list(map(str.lower, row)) == list(map(str.lower, grid.header)):
            continue  # the same columns
        over_values = [
            cell
            for cell, *around in zip(row, above, below, strict=True)
            if _may_be_name(cell) and set(map(shape_of, around)) <= {"number", "date"}
        ]
        # One phrase such as "pending", in one column or in all, is a row with nothing to report.
        is_new = len(set(map(str.lower, over_values))) > 1 or not names.isdisjoint(over_values)
        if is_new and not has_number(row):
            raise InputError(
                f"{grid.name}, row {piece.rows[at]}: a second table seems to start here, with "
                f"other columns, such as {quoted(over_values[0])}. Save each table in a file of "
                f"its own{KEEPING}."
            )


def _may_be_name(cell: str) -> bool:
    """A word, and not a result such as <0.5 or <LOD."""
    return shape_of(cell) == "word" and cell[0] not in "<>≤≥"


def _row(piece: Piece, at: int) -> Row:
    return ["" if cells[at] is None else str(cells[at]).strip(BLANKS) for cells in piece.columns]
