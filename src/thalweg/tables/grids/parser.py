"""From a block of text to cells. Polars parses a tidy block; any other is split row by row."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Self

import numpy as np
import polars as pl

from thalweg.errors import InputError
from thalweg.phrases import count
from thalweg.tables.findings import Findings
from thalweg.tables.grids.decoding import occurrences, stretches
from thalweg.tables.grids.layout import Row
from thalweg.tables.grids.splitting import SPACES, split_rows
from thalweg.tables.series import blanked
from thalweg.tables.values.numbers import MARKERS

Types = Mapping[int, type[pl.DataType]]  # by position

_WHOLES = re.compile(r"(?:(?:0|-?[1-9][0-9]{0,17})\n)++")
_DECIMALS = re.compile(r"(?:-?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?\n)++")
_SURE_POINT = re.compile(r"(?m)^(?!-?[1-9][0-9]{0,2}\.[0-9]{3}$).*\.")  # 1.234 may be 1234
_SWAPPED = {",": ".", ".": ","}


@dataclass(frozen=True)
class Plain:
    """The columns whose first cells are numbers that Polars can parse as it splits the rows."""

    types: Types
    mark: str  # the decimal one
    marker: str  # such as NA, if there is one among them

    @classmethod
    def among(cls, rows: Sequence[Row], mark: str) -> Self:
        types: dict[int, type[pl.DataType]] = {}
        marker, swap = "", str.maketrans(_SWAPPED if mark == "," else {})
        for j, cells in enumerate(map(set, zip_longest(*rows, fillvalue=""))):
            markers = [
                cell for cell in cells if not cell[-1:].isdigit() and cell.lower() in MARKERS
            ]
            text = "\n".join(cells - {"", *markers}).translate(swap) + "\n"
            if _WHOLES.fullmatch(text):
                types[j] = pl.Int64
            elif _DECIMALS.fullmatch(text) and _SURE_POINT.search(text):
                types[j] = pl.Float64
            if markers and j in types:
                marker = marker or min(markers)
        return cls(types, mark, marker)

    def without(self, columns: Collection[int]) -> Self:
        return replace(self, types={j: t for j, t in self.types.items() if j not in columns})


@dataclass(frozen=True)
class Parser:
    source: str
    separator: str
    width: int
    tidy_quotes: bool  # whether the quotes of the first rows follow the standard
    escapes: bool  # whether a quote inside quotes is \" rather than ""
    plain: Plain  # worth trying; in a block where one is not, that column comes as strings

    def parse(self, block: bytes, row: int) -> pl.DataFrame:
        """One row for each row of the block, blank ones included. `row` is the first's number."""
        frame = self.tidy(block)
        return self.untidy(block, row, Findings()) if frame is None else frame

    def tidy(self, block: bytes) -> pl.DataFrame | None:
        """The rows as Polars parses them, unless it would misread them."""
        block = self._standard(block)
        quote = '"' if b'"' in block else None
        if quote and (self.separator == SPACES or not self.tidy_quotes):
            return None
        if self.separator == SPACES:
            block = b"".join(b" ".join(line.split()) + b"\n" for line in block.splitlines())
        frame = self._read(block, quote, self.plain.types)
        if self.plain.types and (frame is None or not self._numbers_are_exact(frame, block)):
            strings = self._read(block, quote, {})
            frame = None if strings is None else self._typed(strings)
        return frame if frame is not None and self._rows_are_whole(frame, block, quote) else None

    def _standard(self, block: bytes) -> bytes:
        return block.replace(b'\\"', b'""') if self.escapes else block

    def _read(self, block: bytes, quote: str | None, types: Types) -> pl.DataFrame | None:
        try:
            return pl.read_csv(
                block,
                has_header=False,
                separator=self.separator,
                quote_char=quote,
                decimal_comma=self.plain.mark == ",",
                null_values={str(j): self.plain.marker for j in types if self.plain.marker} or None,
                schema={str(j): types.get(j, pl.String) for j in range(self.width)},
            )
        except pl.exceptions.PolarsError:
            return None

    def _numbers_are_exact(self, frame: pl.DataFrame, block: bytes) -> bool:
        """Whether the strings account for every 01234, and every point among decimal commas.
        Polars would have read those as 1234, and as decimal points."""
        if self.plain.marker and _has_empty_row(frame):
            return False
        strings = [frame.to_series(j) for j in range(self.width) if j not in self.plain.types]
        if pl.Int64 in self.plain.types.values() and (
            zeros := _leading_zeros(block, self.separator)
        ):
            opening = f'(?:^|["\n]|{re.escape(self.separator)})0[0-9]'
            if zeros > sum(int(cells.str.count_matches(opening).sum()) for cells in strings):
                return False
        return self.plain.mark == "." or b"." not in block or not _outside(".", block, strings)

    def _typed(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The strings as numbers, in each column where all that do not fit are markers like NA."""

        def number(j: int, dtype: type[pl.DataType]) -> pl.Expr:
            cell = pl.col(str(j))
            if dtype is pl.Int64:
                code = cell.str.starts_with("0") & (cell.str.len_bytes() > 1)
                return pl.when(~code).then(cell.cast(dtype, strict=False))
            cell = cell.str.replace_many(_SWAPPED) if self.plain.mark == "," else cell
            return cell.cast(dtype, strict=False)

        def fits(numbers: pl.Series) -> bool:
            cells = frame[numbers.name]
            if numbers.null_count() == cells.null_count():
                return True
            misfits = cells.filter(numbers.is_null()).unique()
            return all(cell is None or cell.lower() in MARKERS for cell in misfits)

        typed = frame.select(number(*each) for each in self.plain.types.items())
        typed = frame.with_columns(filter(fits, typed))
        return frame if _has_empty_row(typed) else typed

    def _rows_are_whole(self, frame: pl.DataFrame, block: bytes, quote: str | None) -> bool:
        """Whether Polars has neither padded short rows nor let stray quotes join rows."""
        gaps = self.width - 1
        strings = [cells for cells in frame if cells.dtype == pl.String] if quote else []
        if frame[:, -1].null_count():
            marks = _outside(self.separator, block, strings)
            if marks < frame.height * gaps:  # which blank lines may account for
                blank = len(re.findall(rb"\n(?=\r?\n)", b"\n" + block))
                if marks < (frame.height - blank) * gaps:
                    return False
        joined = occurrences("\n", block) - frame.height if quote else 0
        for cells in strings if joined else []:
            breaks = cells.str.count_matches("\n", literal=True)
            held = cells.str.count_matches(self.separator, literal=True)
            if gaps and ((breaks > 0) & (held == breaks * gaps)).any():
                return False
            joined -= int(breaks.sum())
        return joined == 0

    def untidy(self, block: bytes, first_row: int, short: Findings) -> pl.DataFrame:
        """The rows as strings, however they are quoted. Those that lack cells go into `short`."""
        text = self._standard(block).decode()
        rows = [row for row, _ in split_rows(text, self.separator, self.width)]
        for number, row in enumerate(rows, first_row):
            if len(row) == self.width:
                continue
            if any(cell.strip() for cell in row[self.width :]):
                raise InputError(
                    f"{self.source}, row {number}: {len(row)} cells, where the table has "
                    f"{count(self.width, 'column')}. Put quotes around any cell that holds "
                    f"{self.separator!r}, or give --separator."
                )
            if 1 < len(row) < self.width and any(row):
                short.add(1, [number])
            row[:] = row[: self.width] + [""] * (self.width - len(row))
        columns = (pl.Series(str(j), cells) for j, cells in enumerate(zip(*rows, strict=True)))
        return pl.DataFrame([blanked(cells, cells == "") for cells in columns])


def _has_empty_row(frame: pl.DataFrame) -> bool:
    """Whether some row has at most one cell. A row of NAs must not pass for a blank or a remark."""
    if sum(not cells.has_nulls() for cells in frame) > 1:
        return False
    return frame.select((pl.sum_horizontal(pl.all().is_not_null()) <= 1).any()).item()


def _outside(mark: str, block: bytes, strings: Sequence[pl.Series]) -> int:
    """How often the mark occurs in the block, other than in these of its cells."""
    inside = sum(int(cells.str.count_matches(mark, literal=True).sum()) for cells in strings)
    return occurrences(mark, block) - inside


def _leading_zeros(block: bytes, separator: str) -> int:
    """How many cells may start as 01234 does."""
    found = int(re.match(b"0[0-9]", block) is not None)
    for stretch in stretches(block, overlap=2):
        before, first, second = stretch[:-2], stretch[1:-1], stretch[2:]
        opens = (before == ord(separator)) | (before == ord("\n")) | (before == ord('"'))
        found += np.count_nonzero(opens & (first == ord("0")) & (second - ord("0") < 10))
    return found
