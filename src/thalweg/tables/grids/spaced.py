"""Text with spaces between its columns, whose cells may be blank or hold spaces themselves.

Where something shows how far each cell reaches, quotes are put around it, for `split_rows` to see.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise, takewhile

from thalweg.tables.grids.layout import HEAD_ROWS
from thalweg.tables.grids.shapes import shape_of
from thalweg.tables.grids.splitting import SPACES, first_rows, has_row_names

Quoter = Callable[[str], str]  # of whole lines

_LINE = re.compile(r"[^\r\n]+")
# Cells that are in quotes already match too, so that nothing within them does.
_MOMENT = re.compile(
    r'"(?:[^"\\]|\\.)*"|(?<!\S)(\d{4}-\d\d-\d\d \d\d:\d\d(?::\d\d(?:\.\d+)?)?)(?!\S)'
)


def by_underline(sample: str) -> Quoter | None:
    """If dashes under each name are as wide as its column, as a database's shell prints them."""
    if not (top := re.match(r".+\n(-+(?: +-+)+) *\r?\n", sample)):
        return None
    *columns, _ = re.findall("(-+)( *)", top[1])
    cells = re.compile("".join(f"(.{{{len(dashes)}}}){gap}" for dashes, gap in columns) + "(.*)")

    def fit(line: str) -> re.Match[str] | None:
        return cells.fullmatch(line.ljust(len(top[1])))

    def quote(line: re.Match[str]) -> str:
        found = fit(line[0])
        parts = found.groups() if found and not _is_count(line[0]) else [line[0]]
        return " ".join('"' + part.strip().replace('"', '""') + '"' for part in parts)

    table = list(takewhile(str.strip, sample.splitlines()[:HEAD_ROWS]))
    # Short values that are not lined up at all would fit under the first name.
    is_wide = any(len(line) > top[1].rindex(" ") + 1 for line in table[2:])
    is_aligned = is_wide and all(fit(line) or _is_count(line) for line in table)
    return partial(_LINE.sub, quote) if is_aligned else None


def _is_count(line: str) -> bool:
    return re.match(r"\(\d+ rows?", line) is not None


def by_alignment(sample: str) -> Quoter | None:
    """If some cells are blank, and the columns of the full rows are lined up to show which."""
    if "  " not in sample.expandtabs():  # nothing is padded, so spare splitting every line
        return None
    lines = [_cells(line) for line in sample.splitlines() if line.strip()]
    counts = Counter(map(len, lines))
    width = max((count for count in counts if counts[count] > 1), default=0)
    full = [cells for cells in lines if len(cells) == width]
    if width < 2 or not any("  " in cells[0].string for cells in full):
        return None
    spans = [
        (min(cell.start() for cell in column), max(cell.end() for cell in column))
        for column in zip(*full, strict=True)
    ]

    def placed(cells: list[re.Match[str]]) -> list[str] | None:
        """The cells of a short row, if each is under one column of its own."""
        row = [[c[0] for c in cells if c.start() < end and start < c.end()] for start, end in spans]
        fits = sum(map(len, row)) == sum(map(bool, row)) == len(cells)
        return [under[0] if under else '""' for under in row] if fits else None

    def quote(line: re.Match[str]) -> str:
        cells = _cells(line[0])
        return " ".join((0 < len(cells) < width and placed(cells)) or [line[0]])

    short = [row for cells in lines if len(cells) < width and (row := placed(cells))]
    is_apart = all(left[1] < right[0] for left, right in pairwise(spans))
    # If the header is among the short rows, the others are longer by labels that hold spaces.
    has_short_header = _has_number(c[0] for c in full[0]) and not all(map(_has_number, short))
    is_needed = any(map(_has_number, short))
    return partial(_LINE.sub, quote) if is_needed and is_apart and not has_short_header else None


def _has_number(cells: Iterable[str]) -> bool:
    return "number" in map(shape_of, cells)


def _cells(line: str) -> list[re.Match[str]]:
    return list(re.finditer(r'"[^"]*"|\S+', line.expandtabs()))


def around_moments(sample: str) -> Quoter | None:
    """If the header has one name for a date and its time, which R writes without quotes."""
    quote = partial(_MOMENT.sub, lambda found: f'"{found[1]}"' if found[1] else found[0])
    if (quoted := quote(sample)) == sample:
        return None
    rows, starts = first_rows(quoted := quoted.replace('\\"', '""'), SPACES)
    is_even = len({len(row) for row in rows if row}) == 1
    return quote if is_even or has_row_names(quoted, rows, starts) else None
