"""Tables drawn with bars and rules, as database shells, Markdown, Org mode and reST have them."""

import re
from itertools import pairwise, takewhile

from thalweg.errors import InputError
from thalweg.tables.findings import quoted
from thalweg.tables.grids.layout import MAX_TITLE_ROWS
from thalweg.tables.grids.shapes import Row, has_number
from thalweg.tables.grids.splitting import Quoter, in_quotes

_BAR = re.compile(r"(?<!\\)\||[│┃║┆]")  # Markdown writes a cell's own bar as \|
_BOLD = re.compile(r"^\*\*([^*]+)\*\*$")
# Short dashes with no colon or corner may be a row of missing values.
_RULE = re.compile(r"(?=.*(?:[-=]{3}|:-|-:|-\+|[─━═╌]))[-=+:|\s─-╿]+")
_JOINT = re.compile(r"[|+]|(?![─━═╌])[─-╿]")  # which the line under a title lacks
_COUNT = re.compile(r"│ \d+ rows? [^│]*│\s*")  # which DuckDB puts inside the box
# What DuckDB and Polars print under each name.
_TYPE = re.compile(
    r"---|[uif]\d+|(?:u?int\d+|double|float|decimal|varchar|str|cat|enum|bool|date|time|uuid).*"
)


def by_borders(sample: str, source: str) -> Quoter | None:
    """If a rule runs above or below the first line that has bars."""
    if not any(bar in sample for bar in "|│┃║"):
        return None
    lines = ["", *sample.split("\n", MAX_TITLE_ROWS)[:-1], ""]
    at = next((i for i, line in enumerate(lines) if _is_row(line)), 0)
    top = lines[at].rstrip()
    below = lines[at + 1]
    # A bar on the left alone may follow a blank name.
    is_boxed = bool(
        _BAR.match(top.lstrip()) and (_BAR.match(top[-1]) or _JOINT.match(below.strip()))
    )
    beside = [below, lines[at - 1]] if is_boxed else [below] if _JOINT.search(below) else []
    if not at or not any(map(_RULE.fullmatch, beside)) or _is_csv(lines[: at + 1], sample):
        return None
    bars = [bar.start() for bar in _BAR.finditer(top)]

    def cells_of(line: str) -> Row:
        cuts = [bar.start() for bar in _BAR.finditer(line)]
        if len(cuts) < len(bars) == line.count("|"):  # the backslash ends a cell, as in C:\x\
            cuts = [bar.start() for bar in re.finditer(r"\|", line)]
        if set(cuts) > set(bars):  # the others are within cells
            cuts = bars
        cells = [line[a + 1 : b].strip() for a, b in pairwise([-1, *cuts, len(line)])]
        if is_boxed:
            cells = cells[not cells[0] : len(cells) - (not cells[-1])]
        return [_BOLD.sub(r"\1", cell).replace("\\|", "|") for cell in cells]

    heading = takewhile(_BAR.match, lines[at + 1 :])
    types = set(takewhile(lambda line: all(map(_TYPE.fullmatch, cells_of(line))), heading))
    is_narrow = len(cells_of(top)) == 1
    if is_narrow and "  " in cells_of(top)[0]:
        raise InputError(f"{source} has a border, but no bars between its columns. Save it as CSV.")

    def other(line: str) -> Row:
        """A rule, or a remark such as a prompt, which one column could not tell from its cells."""
        is_rule = is_narrow or line in types or _RULE.fullmatch(line)
        return ["---" if is_rule else line.strip("│ \r")] if line.strip() else []

    def quote(text: str) -> str:
        lines = text.split("\n")
        rows = [cells_of(line) if _is_row(line) and line not in types else [] for line in lines]
        _refuse_wrapped(lines, rows, source)
        return "\n".join(in_quotes(r or other(line)) for line, r in zip(lines, rows, strict=True))

    return quote


def _is_csv(head: list[str], sample: str) -> bool:
    """Whether the last line of `head` is within a cell's quotes, or bars set quoted cells apart."""
    text = "\n".join(head)
    if text.count('"') % 2 and re.search(r'(?<![^,;\t\n])"(?:[^"]|"")*+\Z', text):
        return True
    is_tight = not re.search(r" \||\| |^\|.*\|\s*$", head[-1])
    return is_tight and bool(re.search(r'(?m)(?:^|\|)"[^"\n]*"(?:\||\r?$)', sample))


def _is_row(line: str) -> bool:
    return bool(_BAR.search(line)) and not (_RULE.fullmatch(line) or _COUNT.fullmatch(line))


def _refuse_wrapped(lines: list[str], rows: list[Row], source: str) -> None:
    """A cell of several lines would be read as several rows. Nor can the lines be joined, since
    some programs break them in the middle of a word."""
    starts = sum(bool(row) and not above for above, row in pairwise([[], *rows]))
    for line, (above, row) in zip(lines, pairwise(rows), strict=False):
        is_marked = re.search(r"\+(?:\||\r?$)", line) and line.startswith(" ")  # by psql
        is_ruled = starts > 2 and has_number(above) and not has_number(row)
        if above and "" in row and any(row) and (is_marked or is_ruled):
            part = quoted(max(row, key=len))
            raise InputError(
                f"{source} has a cell that runs over several lines, at {part}. "
                "Put each row on one line, or save the table as CSV."
            )
