"""Where a table starts and what its columns are called, judged from the first rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from thalweg.errors import InputError
from thalweg.phrases import count
from thalweg.tables.column import BLANKS, name_key
from thalweg.tables.findings import KEEPING, quoted
from thalweg.tables.grids.exports import export_header, is_loggers_title
from thalweg.tables.grids.header import (
    has_repeats,
    is_header,
    is_named,
    is_units,
    joined_names,
    stacked_names,
)
from thalweg.tables.grids.shapes import (
    Row,
    column_of,
    filled,
    is_empty,
    is_remark,
    is_underline,
    shape_of,
)
from thalweg.tables.limits import check_width
from thalweg.tables.options import ReadOptions

HEAD_ROWS = 120
MAX_TITLE_ROWS = 60


@dataclass(frozen=True)
class Layout:
    header: list[str]  # "" where a column has no name
    has_header: bool
    start: int  # the index of the first row of data
    blank: frozenset[int]  # the columns with nothing in their first rows
    notes: dict[str, str]


def find_layout(
    head: Sequence[Row], source: str, options: ReadOptions, expected: Sequence[str]
) -> Layout:
    """`expected` are the names that a model knows, if the table is read for one."""
    rows = {i: [cell.strip(BLANKS) for cell in row] for i, row in enumerate(head)}
    underlines = {i for i, row in rows.items() if is_underline(row)}
    rows = {i: row for i, row in rows.items() if not is_empty(row) and i not in underlines}
    if not rows:
        raise InputError(f"{source} is empty.")
    check_width(source, max(map(len, rows.values())))
    known = {name_key(name) for name in expected}
    first = _first_row(rows, known)
    notes, header = {}, options.header
    if header is not False and not options.all_rows and (joined := _join_header(rows, first)):
        (first, notes["names"]), header = joined, True
    top = rows[first]
    body = [row for i, row in rows.items() if i > first and row != top]
    header = is_header(top, body, known) if header is None else header
    data = body if header else [top, *body]
    widths = Counter(map(len, data))
    width = max(widths, key=lambda width: (widths[width], width), default=len(top))
    names = _names(top, data, width, source, first) if header else [""] * width

    start = first + header
    if titles := [i for i in rows if i < first]:
        text = quoted(next(cell for cell in rows[titles[0]] if cell))
        notes["title"] = f"Skipped {count(len(titles), 'row')} above the table, from {text}."
    if header and start in underlines:
        start += 1
        notes["underline"] = f"Skipped row {start}, the line under the header."
    for at, row in enumerate(body[:2] if header and not options.all_rows else (), 1):
        if rows.get(start) == row and is_units(row, body[at:]):
            start += 1
            notes[f"units {start}"] = (
                f"Skipped row {start}, which has units or names and no values{KEEPING}."
            )
    blank = (j for j in range(len(names)) if len(data) >= 5 and not any(column_of(data, j)))
    return Layout(names, header, start, frozenset(blank), notes)


def _first_row(rows: dict[int, Row], known: set[str]) -> int:
    """The header, or else the first row of data. A title is narrower than what follows it."""
    order, listed = list(rows), list(rows.values())
    if is_loggers_title(listed[0]) and len(order) > 1:
        return order[1]

    def may_be_header(at: int) -> bool:
        row, below = listed[at], listed[at + 1 :]
        usual = sorted(map(filled, below))[len(below) // 2] if below else 0
        is_comment = row[0].startswith("# ") and len(row) != len(listed[-1])
        return not is_comment and filled(row) >= usual and is_named(row, below, known)

    # Lines such as "Station,Oslo" may be as wide as the table, but a blank one sets them apart.
    for at in range(2, min(MAX_TITLE_ROWS, (len(listed) + 1) // 2)):
        apart = order[at] > order[at - 1] + 1 and listed[at] not in listed[:at]
        if apart and set(map(shape_of, listed[at])) == {"word"} and may_be_header(at):
            return order[at]
    widest = 0
    for at, row in enumerate(listed[:MAX_TITLE_ROWS]):
        if filled(row) > widest and may_be_header(at):
            return order[at]
        widest = max(widest, filled(row) * (not row[0].startswith("# ")))
    # No row is clearly a header, so only lines of a single remark are set aside.
    usual = sorted(map(filled, listed))[len(listed) // 2]
    for at, row in enumerate(listed[:MAX_TITLE_ROWS]):
        indexed = len(row) == 2 and not row[0]  # the ",name" over an index and one column
        if not ((is_remark(row) and usual > 1 and not indexed) or row[0].startswith("# ")):
            return order[at]
    return order[0]


def _join_header(rows: dict[int, Row], first: int) -> tuple[int, str] | None:
    """Put one row of names in place of a header of several. Return its index, and a note."""
    if exported := export_header(rows, first):
        names, last = exported
        for i in range(first, last):
            rows.pop(i, None)
        rows[last] = names
        return last, f"Took rows {first + 1} to {last + 1} for the header{KEEPING}."
    if at := _join_levels(rows):
        return at, f"Joined the names in rows 1 to {at + 1}."
    if at := _join_two_rows(rows, first):
        return at, f"Joined the names in rows {at} and {at + 1}."
    return None


def _join_levels(rows: dict[int, Row]) -> int | None:
    """Put one row of names in place of pandas' rows for two or three levels; return its index."""
    for at in 2, 3:
        if rows.keys() >= set(range(at + 2)) and filled(rows[at + 1]) > filled(rows[at]):
            levels = [rows[i] for i in range(at)]
            if names := stacked_names(levels, rows[at]):
                for i in range(at):
                    del rows[i]
                rows[at] = names
                return at
    return None


def _join_two_rows(rows: dict[int, Row], first: int) -> int | None:
    """Where the header leaves columns unnamed or repeats names, the row above or below it may
    supply the rest. Put the joined names in place of the two rows, and return their index."""
    top = rows[first]
    has_gaps = any(before and not name for before, name in pairwise(top))
    for at, needed in (first - 1, has_repeats(top)), (first, has_gaps or has_repeats(top)):
        if needed and at in rows and at + 1 in rows:
            below = [row for i, row in rows.items() if i > at + 1]
            if (names := joined_names(rows[at], rows[at + 1], below)) and (
                filled(names) > filled(top) or has_repeats(top)
            ):
                del rows[at]
                rows[at + 1] = names
                return at + 1
    return None


def _names(top: Row, data: Sequence[Row], width: int, source: str, index: int) -> list[str]:
    """The header `top`, made as wide as the data."""
    names = [" ".join(cell.split()) for cell in top]
    if names[0].startswith("# ") and len(names) == width > 1 and " of " not in names[0]:
        names[0] = names[0][2:]  # as NumPy writes a header
    if len(names) == width - 1 and any(column_of(data, width - 1)):
        labels = column_of(data, 0)
        counting = any(labels == [str(i + k) for i in range(len(labels))] for k in (0, 1))
        worded = len(set(labels)) == len(labels) and set(map(shape_of, labels)) == {"word"}
        if len(labels) > 2 and set(map(len, data)) == {width} and (counting or worded):
            return ["", *names]  # R gives the column of row labels no name
    if any(any(row[len(names) :]) for row in data if len(row) == width):
        raise InputError(
            f"{source}: the header in row {index + 1} has {count(len(names), 'name')}, but most "
            f"rows have {width} cells. Name every column, put quotes around cells that hold the "
            "separator, or give --separator. If R wrote row names, use its write.csv instead."
        )
    while len(names) > width and not names[-1]:
        names.pop()
    return names + [""] * (width - len(names))
