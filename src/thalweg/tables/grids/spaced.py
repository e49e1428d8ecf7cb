"""Text with spaces between its columns, whose cells may be blank or hold spaces themselves.

Where something shows how far each cell reaches, quotes are put around it, for `split_rows` to see.
"""

import re
from functools import partial
from itertools import takewhile

from thalweg.tables.grids.layout import HEAD_ROWS
from thalweg.tables.grids.splitting import SPACES, Quoter, first_rows, has_row_names, in_quotes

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
        return in_quotes(map(str.strip, parts))

    table = list(takewhile(str.strip, sample.splitlines()[:HEAD_ROWS]))
    # Short values that are not lined up at all would fit under the first name.
    is_wide = any(len(line) > top[1].rindex(" ") + 1 for line in table[2:])
    is_aligned = is_wide and all(fit(line) or _is_count(line) for line in table)
    return partial(_LINE.sub, quote) if is_aligned else None


def _is_count(line: str) -> bool:
    return re.match(r"\(\d+ rows?", line) is not None


def around_moments(sample: str) -> Quoter | None:
    """If the header has one name for a date and its time, which R writes without quotes."""
    quote = partial(_MOMENT.sub, lambda found: f'"{found[1]}"' if found[1] else found[0])
    if (quoted := quote(sample)) == sample:
        return None
    rows, starts = first_rows(quoted := quoted.replace('\\"', '""'), SPACES)
    is_even = len({len(row) for row in rows if row}) == 1
    return quote if is_even or has_row_names(quoted, rows, starts) else None
