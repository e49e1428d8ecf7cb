"""Rows that sum up other rows. A firm may be called "Total" too, so the sums are checked."""

import re
from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from thalweg.rows import Array
from thalweg.tables.grids.grid import Piece
from thalweg.tables.grids.shapes import Row, shape_of
from thalweg.tables.values.cells import Cells

_SUM = (
    r"(?:grand |sub-?)?total[est]{0,2}|(?:eind)?totaal|sums?|(?:zwischen)?summe|summa"
    r"|gesamt(?:summe|ergebnis)?"
)
SUM = rf"(?:.{{1,40}} (?:totals?|ergebnis)|{_SUM}|合計|合计)(?:[ :(].{{0,30}})?"
_MEAN = r"(?:\w+ )?(?:averages?|avg|mean|mittelwert|durchschnitt|moyenne|promedio)(?:[ :(].{0,30})?"
_WHOLE = r"alle?|overall|insgesamt"  # as pandas calls a margin, which holds sums or means
_OTHER = r"(?:count|n|min|minimum|max|maximum|median|sd|std|st\.? ?dev|standard deviation):?"
FEW = 5  # rows
ROUNDING = 0.005  # a sheet adds its cells before it rounds them


def label_of(row: Row) -> str:
    """The first cell that holds anything."""
    return next((cell for cell in row if shape_of(cell)), "")


def is_total(row: Row) -> bool:
    return re.fullmatch(f"(?i){SUM}", label_of(row)) is not None


def is_summary(row: Row) -> bool:
    pattern = f"(?i){SUM}|{_MEAN}|{_OTHER}|(?:{_WHOLE})(?: .{{1,30}})?"
    return re.fullmatch(pattern, label_of(row)) is not None


def adds_up(row: Row, above: Iterable[Piece]) -> bool:
    """Whether a "Total" holds the sum of a column above it, or another row sums up most of them."""
    if re.fullmatch(f"(?i){_OTHER}", label_of(row)):
        return False  # such as Max, who has as many children as the others together
    claims = {
        j: Cells(pl.Series([cell])) for j, cell in enumerate(row) if shape_of(cell) == "number"
    }
    is_sum, is_mean, right = is_total(row), re.fullmatch(f"(?i){_MEAN}", label_of(row)), set()
    is_either = re.fullmatch(f"(?i){_WHOLE}", label_of(row))
    for (j, mark), (n, total, _) in column_sums(above, product(claims, ".,")).items():
        claim = claims[j].numbers(mark)[0]
        if claim and n > (1 if is_sum else 2):
            exact = (total, total / n) if is_either else (total / n if is_mean else total,)
            if any(_agree(claim, each) for each in exact):
                right.add(j)
    return bool(right or not claims) if is_sum else len(right) > len(claims) / 2


def column_sums(
    pieces: Iterable[Piece], columns: Iterable[tuple[int, str]]
) -> dict[tuple[int, str], Array]:
    """For each position and decimal mark: the count of its numbers, their sum, and Σ|x|."""
    sums = {column: np.zeros(3) for column in columns}
    for piece in pieces:
        for (j, mark), running in sums.items():
            values = Cells(piece.columns[j]).numbers(mark)
            running += np.array([values.count(), values.sum(), values.abs().sum()])
    return sums


def subtotal_rows(piece: Piece) -> pl.Series:
    """The rows called totals, if most of them add up the rows next to them, or all the rows."""
    labels = [cells for cells in piece.columns[:3] if cells.dtype == pl.String]
    found = [cells.str.contains(f"(?i)^ *(?:{SUM}) *$").arg_true() for cells in labels]
    at = pl.concat(found).unique().sort() if any(map(len, found)) else pl.Series(dtype=pl.UInt32)
    if not 0 < len(at) <= len(piece.rows) / 2:
        return at.clear()
    rows, right = at.to_numpy().astype(int), np.zeros(len(at), bool)
    # Alone in mid-table, Colgate Total may be the sum of two neighbours by chance.
    is_alone = len(at) == 1 and 0 < at[0] < len(piece.rows) - 1
    is_plain = any(re.match(f"(?i) *(?:{_SUM})", cells[at[0]] or "") for cells in labels)
    fewest = FEW if is_alone and not is_plain else 2
    for cells in map(Cells, piece.columns):
        for mark in ".,":
            values = cells.numbers(mark).to_numpy().copy()
            claims, values[rows] = values[rows], np.nan
            # Running sums and counts of the other rows, up to each total and up to the end.
            edges = np.stack([np.nancumsum(values), np.cumsum(~np.isnan(values))])[:, [*rows, -1]]
            above, groups = edges[:, :-1], np.diff(edges, prepend=0)
            # A total may sum up the group above it, the group below, all above, or everything.
            for total, n in (groups[:, :-1], groups[:, 1:], above, edges[:, -1:]):
                right |= (n >= fewest) & (claims != 0) & _agree(claims, total)
    return at if right.mean() >= 0.5 and right.sum() >= min(len(at), 2) else at.clear()


def _agree(claim: Any, exact: Any) -> Any:
    return abs(claim - exact) <= ROUNDING * abs(exact)
