"""Where a table starts in its sheet, and whether it has a header, judged from the first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from thalweg.errors import InputError
from thalweg.phrases import count
from thalweg.tables.column import BLANKS, name_key
from thalweg.tables.findings import quoted
from thalweg.tables.limits import check_width
from thalweg.tables.options import ReadOptions
from thalweg.tables.values.numbers import CURRENCY_CODES, MARKERS

HEAD_ROWS = 120
MAX_TITLE_ROWS = 60
# The line under a header, in Markdown or from a database; or the fence around pasted text.
RULE = "(?:[-=+:]*[-=]{3}[-=+:]*|```[a-z]*)"
KEEPING = " (--all-rows keeps such rows)"

Row = list[str]


@dataclass(frozen=True)
class Layout:
    header: list[str]  # "" where a column has no name
    has_header: bool
    start: int  # the index of the first row of data
    blank: frozenset[int]
    notes: dict[str, str]


@lru_cache(1 << 16)
def shape_of(cell: str) -> str:
    """A rough class of a stripped cell: "number", "date", "word", or "" for no value."""
    if not cell or cell.lower() in MARKERS:
        return ""
    if re.fullmatch(r"[-+]?[\d.,]*\d\.?(?:[eE][-+]?\d+)?", cell):
        return "date" if re.fullmatch(r"\d\d?\.\d\d?\.\d{2,4}", cell) else "number"
    if not re.search(r"\d", cell):
        return "word"
    bare = re.sub(rf"{CURRENCY_CODES}|kr|zł|[$€£¥₹%()\s'’]", "", cell)
    if re.fullmatch(r"[-+−]?[\d.,]+-?", bare):
        return "number"
    date = r"\d+[-/.:]\d+(?:[-/.:T ][-+\d:. ]*[APZ]?M?)?|\d{8}T\d+|(?:\d+[- ])?[A-Za-z]{3,9}[- ]"
    return "date" if re.fullmatch(date + r"(?:\d+, )?\d{4}|\d+-[A-Za-z]{3}-\d\d", cell) else "word"


def find_layout(
    head: Sequence[Row], source: str, options: ReadOptions, expected: Sequence[str]
) -> Layout:
    """`expected` are the names that a model knows, if the table is read for one."""
    rows = {i: [cell.strip(BLANKS) for cell in row] for i, row in enumerate(head)}
    rows = {i: row for i, row in rows.items() if not re.fullmatch(f"(?:{RULE})?", "".join(row))}
    if not rows:
        raise InputError(f"{source} is empty.")
    check_width(source, max(map(len, rows.values())))
    known = {name_key(name) for name in expected}
    first = _first_row(rows, known)
    top = rows[first]
    body = [row for i, row in rows.items() if i > first and row != top]
    header = _is_header(top, body, known) if options.header is None else options.header
    data = body if header else [top, *body]
    widths = Counter(map(len, data))
    width = max(widths, key=lambda width: (widths[width], width), default=len(top))
    names = _names(top, data, width, source, first) if header else [""] * width

    notes, start = {}, first + header
    if titles := [i for i in rows if i < first]:
        text = quoted(next(cell for cell in rows[titles[0]] if cell))
        notes["title"] = f"Skipped {count(len(titles), 'row')} above the table, from {text}."
    for row in body[:2] if header and not options.all_rows else ():
        if rows.get(start) == row and _is_units(row, body[start - first :]):
            start += 1
            notes[f"units {start}"] = (
                f"Skipped row {start}, which has units or names and no values{KEEPING}."
            )
    blank = (j for j in range(len(names)) if len(data) >= 5 and not any(column_of(data, j)))
    return Layout(names, header, start, frozenset(blank), notes)


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def column_of(rows: Sequence[Row], position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row)]


def _shapes(rows: Sequence[Row], width: int) -> list[str]:
    """What most cells of each column are."""
    spread = rows[:: len(rows) // 12 + 1]
    columns = (list(filter(None, map(shape_of, column_of(spread, j)))) for j in range(width))
    return [max(shapes, key=shapes.count, default="") for shapes in columns]


def _first_row(rows: dict[int, Row], known: set[str]) -> int:
    """The header, or else the first row of data. A title is narrower than what follows it."""
    order, listed = list(rows), list(rows.values())

    def is_header(at: int) -> bool:
        row, below = listed[at], listed[at + 1 :]
        usual = sorted(map(_filled, below))[len(below) // 2] if below else 0
        is_comment = row[0].startswith("# ") and len(row) != len(listed[-1])
        return not is_comment and _filled(row) >= usual and _is_named(row, below, known)

    # Lines such as "Station,Oslo" may be as wide as the table, but a blank one sets them apart.
    for at in range(2, min(MAX_TITLE_ROWS, (len(listed) + 1) // 2)):
        apart = order[at] > order[at - 1] + 1 and listed[at] not in listed[:at]
        if apart and set(map(shape_of, listed[at])) == {"word"} and is_header(at):
            return order[at]
    widest = 0
    for at, row in enumerate(listed[:MAX_TITLE_ROWS]):
        if _filled(row) > widest and is_header(at):
            return order[at]
        widest = max(widest, _filled(row) * (not row[0].startswith("# ")))
    # No row is clearly a header, so only lines of a single remark are set aside.
    usual = sorted(map(_filled, listed))[len(listed) // 2]
    for at, row in enumerate(listed[:MAX_TITLE_ROWS]):
        remark = _filled(row) == 1 and shape_of(max(row)) == "word"
        indexed = len(row) == 2 and not row[0]  # the ",name" over an index and one column
        if not ((remark and usual > 1 and not indexed) or row[0].startswith("# ")):
            return order[at]
    return order[0]


def _is_named(row: Row, below: Sequence[Row], known: set[str]) -> bool:
    """Whether the row has words over all the columns of values, or a model's names."""
    if known and sum(name_key(cell) in known for cell in row) > _filled(row) / 2:
        return True
    shapes = _shapes(below, len(row))
    over_values = [
        c for c, shape in zip(row, shapes, strict=True) if c and shape not in ("", "word")
    ]
    return bool(over_values) and (
        all(shape_of(cell) == "word" for cell in over_values) or _is_axis(row, below)
    )


def _is_header(top: Row, body: Sequence[Row], known: set[str]) -> bool:
    named = [cell for cell in top if name_key(cell) in known]
    if any(shape_of(cell) == "word" for cell in named) or len(named) == _filled(top):
        return True
    if not body:
        return not known and all(shape_of(cell) in ("", "word") for cell in top)
    votes: Counter[str] = Counter()
    for j, (cell, shape) in enumerate(zip(top, _shapes(body, len(top)), strict=True)):
        own = shape_of(cell)
        if shape in ("number", "date") and own:
            votes["data" if own == shape else "header"] += 1
        elif own and cell in column_of(body, j):
            votes["recurs"] += 1
    if votes["header"] or votes["data"]:
        return votes["header"] > votes["data"] + votes["recurs"] / 2 or _is_axis(top, body)
    # Words over words: a header, unless one of them comes again or a model expected other names.
    return not votes["recurs"] and not known


def _is_axis(top: Row, body: Sequence[Row]) -> bool:
    """Whether the row's numbers are names: years, or the even steps of 0, 1, 2 or 400, 410, 420."""
    at = [j for j, cell in enumerate(top) if shape_of(cell) == "number"]
    with suppress(ValueError):  # wavelengths, say, beside a name that is over numbers too
        rising = [float(top[j].replace(",", ".")) for j in at]
        if len(at) > 3 and all(a < b for a, b in pairwise(rising)) and _has_other_names(top, body):
            return True
    if not at or not all(top[j].isdecimal() and len(top[j]) < 10 for j in at):
        return False
    names = [int(top[j]) for j in at]
    steps = {b - a for a, b in pairwise(names)}
    under = [cell for j in at for cell in column_of(body, j) if cell]
    if all(1900 <= year <= 2100 for year in names):
        years = sum(cell.isdecimal() and 1500 <= int(cell[:9]) <= 2500 for cell in under)
        in_order = all(0 < step <= 10 for step in steps) or all(-10 <= step < 0 for step in steps)
        if len(names) == 1:  # a lone 2020 may well be an area or a price
            return years == 0 and _has_other_names(top, body)
        return in_order and years < len(under) / 2
    if steps == {1} and names[0] <= 1 and len(names) > 2 and shape_of(top[0]) == "word":
        return True
    even = len(steps) == 1 and 0 not in steps and (len(names) >= 4 or names[:2] == [0, 1])
    return even and sum(not cell.isdecimal() for cell in under) > len(under) / 2


def _has_other_names(top: Row, body: Sequence[Row]) -> bool:
    shapes = zip(top, _shapes(body, len(top)), strict=True)
    return any(shape_of(cell) == "word" and shape in ("number", "date") for cell, shape in shapes)


def _is_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row under a header has no value, but words over the columns of numbers."""
    shapes = list(map(shape_of, row))
    if len(below) < 3 or "number" in shapes or "date" in shapes:
        return False
    pairs = Counter(zip(shapes, _shapes(below, len(row)), strict=True))
    return pairs["word", "number"] >= (2 if pairs["word", "word"] or len(row) == 1 else 1)


def _names(top: Row, data: Sequence[Row], width: int, source: str, index: int) -> list[str]:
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
            "separator, or give --separator."
        )
    while len(names) > width and not names[-1]:
        names.pop()
    return names + [""] * (width - len(names))
