"""Which separator a text file uses, and how its rows split when its quotes are untidy."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

from thalweg.errors import InputError
from thalweg.tables.column import name_key
from thalweg.tables.layout import HEAD_ROWS, Row, shape_of
from thalweg.tables.options import SEPARATORS

SPACES = " "  # runs of spaces and tabs
NO_SEPARATOR = "\x1f"  # for a file of one column


def split_rows(text: str, separator: str, width: int = 0) -> Iterator[tuple[Row, int]]:
    """Each row of `text`, which ends in a newline, with the offset of its end.

    A quote is part of its cell unless it opens the cell and another closes it. Quotes that
    would join lines which are whole rows of `width` cells by themselves are strays too.
    """
    spaced = separator == SPACES
    mark = r" \t" if spaced else re.escape(separator)
    pad, gap = ("", r"[ \t]*(?:\r\n?|\n)|[ \t]+") if spaced else (" *", rf"\r\n?|\n|{mark}")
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


def has_tidy_quotes(text: str, separator: str) -> bool:
    """Whether every quote is where the CSV standard puts it."""
    mark = re.escape(separator)
    return '"' not in re.sub(rf'(?<![^{mark}\n])"(?:[^"]++|"")*+"(?=[{mark}\r\n])', "", text)


def find_separator(sample: str, source: str, expected: Collection[str]) -> str:
    """`expected` are the names that a model knows."""
    splits = {mark: _head(sample, mark) for mark in ",;\t|" if mark in sample}
    marks = [mark for mark, rows in splits.items() if _evenness(rows)]
    mark = _sniff(sample, source, marks) if len(marks) > 1 else "".join(marks)
    if mark and _is_one_column(splits[mark], mark, expected):
        return NO_SEPARATOR
    if mark and not any(re.fullmatch(_SPACED_NUMBERS, cell) for cell in splits[mark][-1]):
        return mark
    rows = _head(sample, SPACES)
    if _evenness(rows) >= 0.7 and not _is_one_column(rows, SPACES, expected):
        numbers = sum(shape_of(cell) == "number" for cell in rows[-1])
        if numbers >= (1 if len(rows) > 3 else len(rows[-1]) / 2):  # so not a few sentences
            return SPACES
    return mark or NO_SEPARATOR


def _sniff(sample: str, source: str, marks: list[str]) -> str:
    """CleverCSV looks at what the cells would hold. Importing it takes longer than most files."""
    import clevercsv

    lines = "".join(sample.splitlines(keepends=True)[:HEAD_ROWS])[:10_000]
    dialect = clevercsv.Sniffer().sniff(lines, delimiters=marks)
    if dialect is None or dialect.delimiter not in marks:
        choices = " or ".join(f"--separator {SEPARATORS[mark]}" for mark in marks)
        raise InputError(f"{source} splits into columns in more than one way. Give {choices}.")
    return dialect.delimiter


# Several numbers in one cell, other than the groups of 1 234 567.
_SPACED_NUMBERS = r" *(?!-?\d{1,3}(?: \d{3})+(?:[.,]\d+)? *$)[-+.\deE?]+(?: +[-+.\deE?]+)+ *"


def _head(sample: str, separator: str) -> list[Row]:
    rows = (row for row, _ in islice(split_rows(sample, separator), HEAD_ROWS))
    return [row for row in rows if any(row)]


def _evenness(rows: list[Row]) -> float:
    """The share of rows with the usual number of cells; 0 if the mark hardly splits them."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    below_title = len(rows) - next(i for i, row in enumerate(rows) if len(row) > 1)
    if widths.total() < 0.6 * below_title or (widths.total() == 1 and len(rows) > 1):
        return 0
    return max(widths.values()) / len(rows)


def _is_one_column(rows: list[Row], separator: str, expected: Collection[str]) -> bool:
    """Whether the mark is a part of the cells, as in a column of `1,5` or of sentences."""
    top, known = rows[0], set(map(name_key, expected))
    if name_key(separator.join(top)) in known:
        return True
    if separator not in (",", SPACES) or name_key(top[0]) in known:
        return False
    number = r"[-(]?[$€£]?\d{1,3}(?:[,. ]\d{3})*(?:[.,]\d+)? ?[%€)]?|-?\d+,\d+"
    if len(top) == 1 and all(re.fullmatch(number, separator.join(row)) for row in rows[1:]):
        return True
    # Prose has a space after each comma, and no fixed number of them.
    prose = all(cell[:1] == " " for row in rows for cell in row[1:])
    uneven = _evenness(rows) < 0.7 or (len(top) == 1 and " " not in top[0]) or 0 < len(known) <= 2
    return prose and uneven and not any(shape_of(cell.strip()) == "number" for cell in rows[-1])
