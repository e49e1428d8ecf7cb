"""What follows a table in its sheet: totals, statistics, remarks, or another table."""

import re
from collections.abc import Iterable
from functools import partial

from thalweg.phrases import count
from thalweg.tables.findings import KEEPING, quoted
from thalweg.tables.grids.grid import Grid, Piece
from thalweg.tables.grids.shapes import Row, filled, is_remark, pattern_of, shape_of
from thalweg.tables.grids.statistics import first_statistic
from thalweg.tables.grids.totals import adds_up, is_summary, is_total, label_of, subtotal_rows
from thalweg.tables.series import as_text
from thalweg.tables.values.numbers import MARKERS

TAIL_ROWS, SEVERAL = 60, 5
PROSE = 6  # words to a cell
FEW_FOOTNOTES = 3
_CREDIT = r"(?i)(?:sources?|quelle) ?:|©|\(\d+ rows?"  # with which no message begins
_FOOTNOTE = rf"{_CREDIT}|notes? ?:|[*#]"
_LABELS = {"word"}, {"date"}  # the shapes of a column of labels that has no blanks

Shapes = list[set[str]]  # of the cells above some row, for each column


def without_closing(piece: Piece, grid: Grid) -> Piece:
    """The grid's last piece, up to the first row that ends the table and has no data below it."""
    pieces_above = partial(_pieces_above, grid)
    tail = Piece([cells.tail(TAIL_ROWS) for cells in piece.columns], piece.rows.tail(TAIL_ROWS))
    numbers = tail.rows.to_list()
    if start := first_statistic(tail, pieces_above, "." if grid.separator == "," else ".,"):
        grid.notes["closing"] = (
            f"Skipped {count(len(numbers) - numbers.index(start), 'row')} below the table, from "
            f"row {start}, with statistics of the rows above{KEEPING}."
        )
        return piece.filter(piece.rows < start)
    last = [_bare(cells[-1]) for cells in piece.columns]
    unbroken = numbers[-1] - numbers[0] < len(numbers)
    if unbroken and last[0] and not (is_remark(last) or is_summary(last)):
        return without_last_total(piece, grid)
    tails = (as_text(cells, grid.mark).to_list() for cells in tail.columns)
    rows = [list(map(_bare, row)) for row in zip(*tails, strict=True)]

    shapes: Shapes = [set() for _ in last]
    for at, row in enumerate(rows[1:], 1):
        for seen, cell in zip(shapes, rows[at - 1], strict=True):
            seen.add(shape_of(cell))
        after_gap = numbers[at] > numbers[at - 1] + 1
        if is_remark(row) and _is_usual(row, rows[:at], after_gap, len(rows) - at):
            continue
        if all(_may_close(each, shapes) for each in rows[at:]) and _ends_table(
            row, rows[:at], shapes, after_gap, pieces_above(numbers[at])
        ):
            grid.notes["closing"] = (
                f"Skipped {count(len(rows) - at, 'row')} below the table, "
                f"from {quoted(label_of(row) or max(row))} in row {numbers[at]}{KEEPING}."
            )
            return piece.filter(piece.rows < numbers[at])
    if is_total(last) and subtotal_rows(piece).is_empty():
        grid.notes["kept"] = (
            f"Row {numbers[-1]} is called {quoted(label_of(last))}, but does not sum up the rows "
            "above it, so it is kept as data."
        )
    return piece


def without_last_total(piece: Piece, grid: Grid) -> Piece:
    """The grid's last piece, less a last row that sums up several and has no label like theirs."""
    if (number := piece.rows[-1]) <= SEVERAL:
        return piece
    last = [_bare(cells[-1]) for cells in piece.columns]
    is_suspect = _is_lone_summary(last, piece) or _lacks_a_label(last, piece)
    has_claims = is_suspect and "number" in map(shape_of, last)
    if not (has_claims and adds_up(last, _pieces_above(grid, number))):
        return piece
    grid.notes["closing"] = f"Skipped row {number}, which sums up the others{KEEPING}."
    return piece.filter(piece.rows < number)


def _is_lone_summary(last: Row, piece: Piece) -> bool:
    """Whether the last row is called Total, Average or the like, as no grade above it is."""
    if not is_summary(last):
        return False
    label = label_of(last)
    return is_total(last) or not (as_text(piece.columns[last.index(label)][:-1]) == label).any()


def _pieces_above(grid: Grid, number: int) -> Iterable[Piece]:
    for each in grid.pieces(range(len(grid.header))):
        yield each.filter(each.rows < number)


def _bare(cell: object) -> str:
    """A marker such as NA counts as a blank, which is how it comes among parsed numbers."""
    text = "" if cell is None else str(cell).strip()
    return "" if text.lower() in MARKERS else text


def _lacks_a_label(last: Row, piece: Piece) -> bool:
    """Whether the last row is blank below several labels. Among fewer, sums agree by chance."""
    gapped = (cells for cells, own in zip(piece.columns, last, strict=True) if not own)
    above = (cells[-1 - SEVERAL : -1] for cells in gapped if len(cells) > SEVERAL)
    return any({shape_of(_bare(cell)) for cell in cells} in _LABELS for cells in above)


def _may_close(row: Row, shapes: Shapes) -> bool:
    """Whether the row is in any way unlike the data above it."""
    first = next((j for j, seen in enumerate(shapes) if seen != {""}), 0)
    unlabelled = not row[first] and "" not in shapes[first]
    return unlabelled or is_remark(row) or is_summary(row) or _misfits(row, shapes)


def _ends_table(
    row: Row, before: list[Row], shapes: Shapes, after_gap: bool, above: Iterable[Piece]
) -> bool:
    """Whether the row is surely not data. `above` is all the table, should sums need checking."""
    label = label_of(row)
    if is_summary(row):
        is_grade = not is_total(row) and any(label in each for each in before)  # such as "Average"
        return _is_out_of_place(row, shapes) or (not is_grade and adds_up(row, above))
    if is_remark(row):
        is_prose = (after_gap and " " in label) or re.match(_FOOTNOTE, label) is not None
        return is_prose or _misfits(row, shapes)
    if not _misfits(row, shapes):
        return bool(label) and adds_up(row, above)
    labels = {pattern_of(each[0]) for each in before if shape_of(each[0]) in ("word", "date")}
    return after_gap and pattern_of(row[0]) not in labels


def _is_usual(remark: Row, before: list[Row], after_gap: bool, left: int) -> bool:
    """Whether a lone cell of words is like the rows above, such as messages that await a label.

    It is the first of so many rows that are `left`.
    """
    column = remark.index(text := max(remark))
    alike = [filled(row) == 1 and shape_of(row[column]) == "word" for row in before]
    is_marked = re.match(_FOOTNOTE if after_gap else _CREDIT, text)
    if left <= FEW_FOOTNOTES and (is_marked or not alike[-1]):
        return False
    if len(remark) > 1 and 2 * sum(alike) >= len(before):
        return True
    words = sum(len(row[column].split()) for row in before) / len(before)
    return not after_gap and (words >= PROSE or (len(remark) > 1 and all(alike[-3:])))


def _misfits(row: Row, shapes: Shapes) -> bool:
    """Whether the row has a word among values, or a date among numbers."""
    pairs = zip(map(shape_of, row), shapes, strict=True)
    return any(
        own in ("word", "date") and seen & {"number", "date"} and not seen & {own, "word"}
        for own, seen in pairs
    )


def _is_out_of_place(row: Row, shapes: Shapes) -> bool:
    """Whether the row's label stands among numbers or dates, or its other labels are blank."""
    label = row.index(label_of(row))
    others = [row[j] for j, seen in enumerate(shapes) if j != label and seen in _LABELS]
    if shapes[label] == {""} and others and all(others):
        return False  # the first comment in its column, on a whole row
    return "word" not in shapes[label] or bool(is_total(row) and others and not any(others))
