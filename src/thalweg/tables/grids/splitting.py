"""Lines of text to rows of cells, even where the quotes are untidy."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice

from thalweg.tables.grids.layout import HEAD_ROWS
from thalweg.tables.grids.shapes import Row

SPACES = " "  # runs of spaces and tabs
NO_SEPARATOR = "\x1f"  # for a file of one column

# Puts quotes around the cells of whole lines.
Quoter = Callable[[str], str]


def in_quotes(cells: Iterable[str]) -> str:
    """A line that `split_rows` takes apart, at SPACES, into these cells."""
    return " ".join('"' + cell.replace('"', '""') + '"' for cell in cells)


def split_rows(text: str, separator: str, width: int = 0) -> Iterator[tuple[Row, int]]:
    """Each row of `text`, which ends in a newline, with the offset of its end.

    A quote is part of its cell unless it opens the cell and another closes it. Quotes that
    would join lines which are whole rows of `width` cells by themselves are strays too.
    """
    spaced = separator == SPACES
    mark = r" \t" if spaced else re.escape(separator)
    pad, gap = ("", r"[ \t]*(?:\r\n?|\n)|[ \t]+") if spaced else (" *", rf"\r\n?|\n|{mark}")
    # The groups of a cell: what is inside its quotes, or else its bare text; and what ends it.
    bare = rf"([^{mark}\r\n]*)"
    cell = re.compile(rf'(?:{pad}"((?:[^"]++|"")*+)"{pad}|{bare})({gap})')
    cell_in_line = re.compile(rf'(?:{pad}"((?:[^"\r\n]++|"")*+)"{pad}|{bare})({gap})')
    line = re.compile(r"([^\r\n]*)(?:\r\n?|\n)")

    def split(start: int, pattern: re.Pattern[str]) -> tuple[Row, int]:
        row = []
        while spaced and text[start] in " \t":
            start += 1
        while match := pattern.match(text, start):
            row.append(match[2] if match[1] is None else match[1].replace('""', '"'))
            start = match.end()
            if match[3][-1] in "\r\n":
                break
        return row, start

    def are_whole_rows(start: int, end: int) -> bool:
        count = 0
        while start < end:
            row, start = split(start, cell_in_line)
            count += 1
            if len(row) != width:
                return False
        return width > 2 or (width == 2 and (count > 3 or separator == "\t"))

    start = 0
    while whole := line.match(text, start):
        if '"' not in whole[1]:
            row, end = whole[1].split(None if spaced else separator), whole.end()
        else:
            row, end = split(start, cell)
            if end > whole.end() and are_whole_rows(start, end):
                row, end = split(start, cell_in_line)
        yield row, end
        start = end


def first_rows(text: str, separator: str) -> tuple[list[Row], list[int]]:
    """The rows that show the layout; and the offset at which each starts, and the last ends."""
    head = list(islice(split_rows(text, separator), HEAD_ROWS))
    if '"' in text:  # the usual width tells which quotes are strays
        [(usual, _)] = Counter(len(row) for row, _ in head).most_common(1)
        head = list(islice(split_rows(text, separator, usual), HEAD_ROWS))
    return [row for row, _ in head], [0, *(end for _, end in head)]


def has_tidy_quotes(text: str, separator: str) -> bool:
    """Whether every quote is where the CSV standard puts it."""
    mark = re.escape(separator)
    quoted_cell = rf'(?<![^{mark}\n])"(?:[^"]++|"")*+"(?=[{mark}\r\n])'
    return '"' not in text or '"' not in re.sub(quoted_cell, "", text)


def has_bare_na(text: str, separator: str) -> bool:
    """Whether every name and label is in quotes, as R writes them, so that a bare NA is none."""
    if not text.startswith('"'):
        return False
    header, _, body = re.sub(r'"[^"]*"', "", text).partition("\n")
    cells = set(re.split(rf"[\s{re.escape(separator)}]", body))
    words = {cell for cell in cells if re.match(r"[^\W\d]", cell)}
    return not header.strip(separator + "\r") and words <= {"NA", "NaN", "Inf", "TRUE", "FALSE"}


def has_escapes(text: str, separator: str) -> bool:
    """Whether a quote inside quotes is \\" as databases write it, where the standard has ""."""
    if '\\"' not in text or has_tidy_quotes(text, separator):
        return False
    return has_tidy_quotes(text.replace('\\"', '""'), separator)


def out_of_formulas(text: str, separator: str) -> Quoter | None:
    """If cells are written as ="007", which keeps a spreadsheet from changing them."""
    if '="' not in text:
        return None
    mark = re.escape(separator)
    cell = re.compile(rf'(?<![^{mark}\n])(?:="([^"\n]*)"|"=""([^"\n]*)""")(?=[{mark}\r\n])')
    return partial(cell.sub, r'"\1\2"') if cell.search(text) else None


def has_row_names(text: str, rows: list[Row], starts: list[int]) -> bool:
    """Whether each row starts with a number in quotes that the header has no name for, as R's
    `write.table` has it. A row drawn twice is "7" and "7.1", and one that was not found is "NA"."""
    top, *body = rows
    numbered = re.compile(r'"(?:\d+|NA)(?:\.\d+)*"')
    lines = [(row, start) for row, start in zip(body, starts[1:], strict=False) if any(row)]
    return (
        text.startswith('"')
        and all(len(row) == len(top) + 1 and numbered.match(text, start) for row, start in lines)
        and len({row[0] for row, _ in lines}) == len(lines) > 0
    )
