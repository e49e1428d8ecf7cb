"""What sets a text file's columns apart: a delimiter, runs of spaces, or nothing."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import islice, pairwise
from typing import NamedTuple

from thalweg.errors import InputError
from thalweg.tables.column import name_key
from thalweg.tables.grids.aligned import by_alignment
from thalweg.tables.grids.borders import by_borders
from thalweg.tables.grids.layout import HEAD_ROWS
from thalweg.tables.grids.printouts import refuse_printout
from thalweg.tables.grids.shapes import Row, is_empty, shape_of
from thalweg.tables.grids.spaced import around_moments, by_underline
from thalweg.tables.grids.splitting import NO_SEPARATOR, SPACES, Quoter, out_of_formulas, split_rows
from thalweg.tables.options import SEPARATORS
from thalweg.tables.values.numbers import UNIT

# Several numbers in one cell, other than the groups of 1 234 567.
_SPACED_NUMBERS = r" *(?!-?\d{1,3}(?: \d{3})+(?:[.,]\d+)? *$)[-+.\deE?]+(?: +[-+.\deE?]+)+ *"
# The names, or else a single name and the first row's, as R writes them.
_QUOTED_AND_SPACED = r'"[^"\n]*"(?:(?: "[^"\n]*")+\r?\n|\r?\n"\d+" [^\s,;|])'


class Dialect(NamedTuple):
    separator: str
    quote: Quoter | None  # puts the cells in plain quotes, if need be
    name: str


def find_dialect(sample: str, given: str, source: str, expected: Collection[str]) -> Dialect:
    """The separator is found unless it is `given`. `expected` are the names that a model knows."""
    if not given and (quote := by_borders(sample, source)):
        refuse_printout(sample, source)
        return Dialect(SPACES, quote, "table with borders")
    if given in ("", SPACES) and (quote := by_underline(sample)):
        return Dialect(SPACES, quote, "columns under dashes")
    separator = given or _separator(sample, source, expected)
    if not given and separator in (SPACES, NO_SEPARATOR):
        refuse_printout(sample, source)
    # Blank cells, and spaces or commas within cells, hide that spaces set the columns apart.
    if given in ("", SPACES) and (quote := by_alignment(sample, separator)):
        return Dialect(SPACES, quote, "lined-up columns")
    quote = around_moments(sample) if separator == SPACES else out_of_formulas(sample, separator)
    name = f"{SEPARATORS.get(separator, repr(separator))}-separated"
    return Dialect(separator, quote, "one column" if separator == NO_SEPARATOR else name)


def _separator(sample: str, source: str, expected: Collection[str]) -> str:
    """CSV has no dialect for columns that are lined up with spaces, or for one column of `1,5`.
    Those two show in what the cells hold."""
    if re.match(_QUOTED_AND_SPACED, sample):
        return SPACES
    mark = _delimiter(sample, source)
    rows = _head(sample, mark)
    known = set(map(name_key, expected))
    if any(len(known.intersection(map(name_key, row))) > 1 for row in rows[:1]):
        return mark
    if not _evenness(rows):
        mark = NO_SEPARATOR
    elif _is_one_column(rows, mark, expected):
        return NO_SEPARATOR
    elif _has_header(rows, mark) or not any(re.fullmatch(_SPACED_NUMBERS, c) for c in rows[-1]):
        return mark
    return SPACES if _is_spaced(_head(sample, SPACES), expected) else mark


def _delimiter(sample: str, source: str) -> str:
    """CleverCSV's choice among the marks that could be the delimiter."""
    lines = sample.splitlines(keepends=True)[:HEAD_ROWS]
    marks = _marks_in(lines)
    if len(marks) < 2:  # nothing to choose, and the import takes longer than most files
        return "".join(marks) or NO_SEPARATOR
    if _has_even_tabs(lines):
        return "\t"
    import clevercsv

    dialect = clevercsv.Sniffer().sniff("".join(lines)[:10_000], delimiters=marks)
    if dialect is None:
        choices = " or ".join(f"--separator {SEPARATORS[mark]}" for mark in marks[::-1])
        raise InputError(f"{source} splits into columns in more than one way. Give {choices}.")
    return dialect.delimiter or NO_SEPARATOR


def _has_even_tabs(lines: list[str]) -> bool:
    """No cell holds a tab in every line, as Eurostat's first holds commas. But a tab beside
    another mark may be there to keep a spreadsheet from changing a cell."""
    counts = {re.sub(r'"[^"]*"', "", line).count("\t") for line in lines if line.strip()}
    is_beside = re.search(r'(?:^|[,;|])[ "]*\t|\t[ "]*(?:[,;|]|\r?$)', lines[0])
    return len(counts) == 1 and 0 not in counts and not is_beside


def _marks_in(lines: list[str]) -> list[str]:
    """The marks that are in every line of the table, or failing that in any. One that the header
    lacks belongs to the cells, as in Drama|War, however evenly it comes."""
    marks = [mark for mark in "\t;|," if any(mark in line for line in lines)]
    table = [line for line, below in pairwise(lines) if below.strip()]  # not a title above a gap
    table = [line for line in table if any(mark in line for mark in marks)]
    return [mark for mark in marks if all(mark in line for line in table)] or marks


def _head(sample: str, separator: str) -> list[Row]:
    rows = (row for row, _ in islice(split_rows(sample, separator), HEAD_ROWS))
    return [row for row in rows if not is_empty(row)]


def _evenness(rows: list[Row]) -> float:
    """The share of rows with the usual number of cells; 0 if the mark hardly splits them."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    below_title = len(rows) - next(i for i, row in enumerate(rows) if len(row) > 1)
    if widths.total() < 0.6 * below_title or (widths.total() == 1 and len(rows) > 1):
        return 0
    return max(widths.values()) / len(rows)


def _has_header(rows: list[Row], mark: str) -> bool:
    """Whether the mark splits a row of names as it does the last row. Then 020 7946 is a phone."""
    top = next(row for row in rows if len(row) == len(rows[-1]))
    return (len(top) > 2 or mark == ";") and all(shape_of(cell) in ("word", "") for cell in top)


def _is_spaced(rows: list[Row], expected: Collection[str]) -> bool:
    """Whether spaces split the lines evenly into values, not a few sentences into words."""
    if _evenness(rows) < 0.7 or _is_one_column(rows, SPACES, expected):
        return False
    [(usual, _)] = Counter(map(len, rows)).most_common(1)
    last = next(row for row in reversed(rows) if len(row) == usual)  # and not a footer
    numbers = sum(shape_of(cell) == "number" for cell in last)
    return numbers >= (1 if len(rows) > 3 else len(last) / 2)


def _is_one_column(rows: list[Row], separator: str, expected: Collection[str]) -> bool:
    """Whether the mark is a part of the cells, as in a column of `1,5` or of sentences."""
    top, known = rows[0], set(map(name_key, expected))
    if name_key(separator.join(top)) in known:
        return True
    if separator not in (",", SPACES) or name_key(top[0]) in known:
        return False
    number = rf"[-(]?(?:{UNIT})?\d{{1,3}}(?:[,. ]\d{{3}})*(?:[.,]\d+)? ?(?:{UNIT}|\))?|-?\d+,\d+"
    split = (separator.join(row) for row in rows if len(row) > 1)
    if len(top) == 1 and all(re.fullmatch(number, cell) for cell in split):
        return True
    # Prose has a space after each comma, and no fixed number of them.
    prose = all(cell[:1] == " " for row in rows for cell in row[1:])
    uneven = _evenness(rows) < 0.7 or (len(top) == 1 and " " not in top[0]) or 0 < len(known) <= 2
    return prose and uneven and not any(shape_of(cell.strip()) == "number" for cell in rows[-1])
