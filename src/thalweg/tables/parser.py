"""From a block of text to cells. Polars parses a tidy block; any other is split row by row."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from thalweg.errors import InputError
from thalweg.phrases import count
from thalweg.tables.decoding import occurrences
from thalweg.tables.grid import Findings
from thalweg.tables.layout import Row, column_of
from thalweg.tables.splitting import SPACES, split_rows

Types = Mapping[int, type[pl.DataType]]  # by position

_WHOLES = re.compile(r"(?:(?:0|-?[1-9][0-9]{0,17})\n)++")
_DECIMALS = re.compile(r"(?:-?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?\n)++")
_SURE_POINT = re.compile(r"(?m)^(?!-?[1-9][0-9]{0,2}\.[0-9]{3}$).*\.")  # 1.234 may be 1234


def plain_types(rows: Sequence[Row], width: int) -> Types:
    """The columns whose first cells are numbers that can be read in one way only."""
    types: dict[int, type[pl.DataType]] = {}
    for j in range(width):
        cells = "\n".join(filter(None, column_of(rows, j))) + "\n"
        if _WHOLES.fullmatch(cells):
            types[j] = pl.Int64
        elif _DECIMALS.fullmatch(cells) and _SURE_POINT.search(cells):
            types[j] = pl.Float64
    return types


@dataclass
class Parser:
    source: str
    separator: str
    width: int
    tidy: bool  # whether the quotes of the first rows follow the standard
    types: Types  # worth trying; a block in which one fails comes as strings
    short: Findings = field(default_factory=Findings)

    def parse(self, block: bytes, row: int) -> pl.DataFrame:
        """One row for each row of the block, blank ones included. `row` is the first's number."""
        if b'"' not in block and self.separator == SPACES:
            even = b"".join(b" ".join(line.split()) + b"\n" for line in block.splitlines())
            frame = self._parse_tidy(even)
        else:
            is_tidy = b'"' not in block or (self.tidy and self.separator != SPACES)
            frame = self._parse_tidy(block) if is_tidy else None
        return self._parse_untidy(block, row) if frame is None else frame

    def _parse_tidy(self, block: bytes) -> pl.DataFrame | None:
        types = self.types
        if pl.Int64 in types.values() and _has_leading_zero(block, self.separator):
            types = {j: dtype for j, dtype in types.items() if dtype != pl.Int64}
        frame = self._read(block, types)
        if frame is None and types and (frame := self._read(block, {})) is not None:
            cells = frame.get_columns()
            self.types = {j: t for j, t in self.types.items() if _misfits(cells[j], t) <= 1}
        return frame if frame is not None and self._is_faithful(frame, block) else None

    def _read(self, block: bytes, types: Types) -> pl.DataFrame | None:
        schema = {str(j): types.get(j, pl.String) for j in range(self.width)}
        try:
            return pl.read_csv(
                block,
                has_header=False,
                separator=self.separator,
                quote_char='"' if b'"' in block else None,
                schema=schema,
            )
        except pl.exceptions.PolarsError:
            return None

    def _is_faithful(self, frame: pl.DataFrame, block: bytes) -> bool:
        """Whether Polars has neither padded short rows nor let stray quotes join rows."""
        has_quotes, gaps = b'"' in block, self.width - 1
        strings = [cells for cells in frame if cells.dtype == pl.String] if has_quotes else []
        if frame[:, -1].null_count():
            inside = sum(c.str.count_matches(self.separator, literal=True).sum() for c in strings)
            marks = occurrences(self.separator, block) - inside
            if marks < frame.height * gaps:  # which blank lines may account for
                blank = len(re.findall(rb"\n(?=\r?\n)", b"\n" + block))
                if marks < (frame.height - blank) * gaps:
                    return False
        joined = occurrences("\n", block) - frame.height if has_quotes else 0
        for cells in strings if joined else []:
            breaks = cells.str.count_matches("\n", literal=True)
            held = cells.str.count_matches(self.separator, literal=True)
            if gaps and ((breaks > 0) & (held == breaks * gaps)).any():
                return False
            joined -= int(breaks.sum())
        return joined == 0

    def _parse_untidy(self, block: bytes, first_row: int) -> pl.DataFrame:
        rows = [row for row, _ in split_rows(block.decode(), self.separator, self.width)]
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
                self.short.add(1, [number])
            row[:] = row[: self.width] + [""] * (self.width - len(row))
        columns = (pl.Series(str(j), cells) for j, cells in enumerate(zip(*rows, strict=True)))
        return pl.DataFrame([cells.set(cells == "", None) for cells in columns])


def _misfits(cells: pl.Series, dtype: type[pl.DataType]) -> int:
    return cells.cast(dtype, strict=False).null_count() - cells.null_count()


def _has_leading_zero(block: bytes, separator: str) -> bool:
    """Whether any cell starts as 01234 does, which would not survive as an integer."""
    for start in range(0, len(block), 1 << 18):  # in stretches that stay in the cache
        stretch = (
            block[start - 1 : start + (1 << 18) + 1] if start else b"\n" + block[: 2 + (1 << 18)]
        )
        text = np.frombuffer(stretch, np.uint8)
        before, first, second = text[:-2], text[1:-1], text[2:]
        opens = (before == ord(separator)) | (before == ord("\n")) | (before == ord('"'))
        if (opens & (first == ord("0")) & (second - ord("0") < 10)).any():
            return True
    return False
