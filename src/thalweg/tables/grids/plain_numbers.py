"""Columns of plain numbers, which Polars can parse as it splits the rows.

That is far quicker than reading strings, but Polars takes 01234 and +1234 for 1234, and 1.234 among
decimal commas for a decimal. So each block is checked, and a column that fails comes as strings.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Self

import numpy as np
import polars as pl

from thalweg.tables.column import BLANKS
from thalweg.tables.grids.shapes import Row
from thalweg.tables.grids.text import occurrences, windows
from thalweg.tables.values.months import DOTTED
from thalweg.tables.values.numbers import MARKERS, ZERO_DASH

_WHOLES = re.compile(r"(?: *(?:0|-?[1-9][0-9]{0,17})\n)++")
_DECIMALS = re.compile(r"(?: *-?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?\n)++")
_SURE_POINT = re.compile(r"(?m)^(?! *-?[1-9][0-9]{0,2}\.[0-9]{3}$).*\.")  # 1.234 may be 1234
_MONTHS = re.compile(rf"(?: *{DOTTED}\n)++")  # whose zeros, as in 01.2020, a parse would lose
_SWAPPED = {",": ".", ".": ","}


@dataclass(frozen=True)
class PlainNumbers:
    types: Mapping[str, type[pl.DataType]]  # by the column's position, which is its name so far
    mark: str = "."  # the decimal one
    marker: str = ""  # what stands for a missing number, such as NA

    @classmethod
    def among(cls, rows: Sequence[Row], marks: str) -> Self:
        """Judged from the first rows, by whichever of the decimal `marks` reads most columns."""
        columns = list(map(set, zip_longest(*rows, fillvalue="")))
        return max((cls._by(mark, columns) for mark in marks), key=lambda found: len(found.types))

    @classmethod
    def _by(cls, mark: str, columns: Sequence[set[str]]) -> Self:
        """The columns whose cells are numbers that, with this mark, read in one way only."""
        types: dict[str, type[pl.DataType]] = {}
        marker, swap = "", str.maketrans(_SWAPPED if mark == "," else {})
        for j, cells in enumerate(columns):
            markers = {cell for cell in cells if cell.strip().lower() in MARKERS} - {ZERO_DASH}
            text = "\n".join(cells - {"", " ", *markers}).translate(swap) + "\n"
            if mark == "." and _MONTHS.fullmatch(text):
                continue
            whole = _WHOLES.fullmatch(text)
            if whole or (_DECIMALS.fullmatch(text) and _SURE_POINT.search(text)):
                types[str(j)] = pl.Int64 if whole else pl.Float64
                marker = marker or min(markers, default="")
        return cls(types, mark, marker)

    def without(self, positions: Collection[int]) -> Self:
        return replace(self, types={j: t for j, t in self.types.items() if int(j) not in positions})

    def are_exact(self, frame: pl.DataFrame, block: bytes, separator: str) -> bool:
        """Whether the parse lost nothing: each leading zero or plus in the block, and among decimal
        commas each point, must be found again in the columns that stayed strings."""
        strings = [cells for cells in frame if cells.name not in self.types]
        if pl.Int64 in self.types.values() and (codes := _code_starts(block, separator)):
            opening = rf'(?:^|["\x00-\x20]|{re.escape(separator)})[0+][0-9]'
            if codes > sum(int(cells.str.count_matches(opening).sum()) for cells in strings):
                return False
        if self.mark == "," and outside(".", block, strings):
            return False
        return not (self.marker and _has_empty_row(frame))

    def parsed(self, strings: pl.DataFrame) -> pl.DataFrame:
        """The slower, exact way: cast each column in which only markers fail to be numbers."""

        def number(cell: pl.Expr, dtype: type[pl.DataType]) -> pl.Expr:
            cell = cell.str.strip_chars_start(" ")
            if dtype is pl.Int64:
                cell = pl.when(~cell.str.contains("^[0+].")).then(cell)
            elif self.mark == ",":
                cell = cell.str.replace_many(_SWAPPED)
            return cell.cast(dtype, strict=False)

        def fit(numbers: pl.Series) -> bool:
            misfits = strings[numbers.name].filter(numbers.is_null()).drop_nulls().unique()
            keys = {cell.strip().lower() for cell in misfits}
            return keys <= {"", *MARKERS} and ZERO_DASH not in misfits

        tried = strings.select(number(pl.col(j), dtype) for j, dtype in self.types.items())
        frame = strings.with_columns(numbers for numbers in tried if fit(numbers))
        return strings if _has_empty_row(frame) else frame


def outside(mark: str, block: bytes, strings: Sequence[pl.Series]) -> int:
    """How often the mark occurs in the block, other than in these of its cells."""
    if not (total := occurrences(mark, block)):
        return 0
    return total - sum(int(cells.str.count_matches(mark, literal=True).sum()) for cells in strings)


def _has_empty_row(frame: pl.DataFrame) -> bool:
    """Whether a row has no number and at most one string. If that is because its markers were
    parsed as nulls, it would later be dropped as a blank row or a remark."""
    numbers = [cells for cells in frame if cells.dtype != pl.String]
    if not numbers or not all(cells.has_nulls() for cells in numbers):
        return False
    bare = frame.filter(pl.all_horizontal(pl.exclude(pl.String).is_null()))
    filled = pl.sum_horizontal(0, pl.col(pl.String).str.strip_chars(BLANKS) != "")
    return not bare.filter(filled <= 1).is_empty()


def _code_starts(block: bytes, separator: str) -> int:
    """How many cells may start as 01234 or +1234 does, perhaps after blanks."""
    found = int(re.match(b"[0+][0-9]", block) is not None)
    for text in windows(block, overlap=2):
        before, first, second = text[:-2], text[1:-1], text[2:]
        opens = (before == ord(separator)) | (before <= ord(" ")) | (before == ord('"'))
        leads = (first == ord("0")) | (first == ord("+"))
        found += int(np.count_nonzero(opens & leads & (second - ord("0") < 10)))
    return found
