"""From a block of text to cells. Polars parses a tidy block; any other is split row by row."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from thalweg.tables.grids.extent import Extent
from thalweg.tables.grids.plain_numbers import PlainNumbers, outside
from thalweg.tables.grids.shapes import shape_of
from thalweg.tables.grids.splitting import SPACES, split_rows
from thalweg.tables.grids.text import occurrences
from thalweg.tables.series import blanked


class Parsed(NamedTuple):
    frame: pl.DataFrame  # a row for each of the block's, blank ones included
    uneven: dict[int, int]  # how many cells a row had, by its index, if too few or too many


@dataclass(frozen=True)
class Parser:
    separator: str
    width: int
    tidy_quotes: bool  # whether the quotes of the first rows follow the standard
    escapes: bool  # whether a quote inside quotes is \" rather than ""
    numbers: PlainNumbers

    def parse(self, block: bytes) -> Parsed:
        block = block.replace(b'\\"', b'""') if self.escapes else block
        frame = self._by_polars(block)
        return self._row_by_row(block) if frame is None else Parsed(frame, {})

    def reread(self, extent: Extent) -> pl.DataFrame:
        return self.parse(extent.read()).frame

    def _by_polars(self, block: bytes) -> pl.DataFrame | None:
        """None if Polars cannot read the block, or would misread it."""
        quote = '"' if b'"' in block else None
        if quote and (self.separator == SPACES or not self.tidy_quotes):
            return None
        if self.separator == SPACES:
            block = b"".join(b" ".join(line.split()) + b"\n" for line in block.splitlines())
        numbers = self.numbers
        frame = self._read(block, quote, numbers)
        if numbers.types and (frame is None or not numbers.are_exact(frame, block, self.separator)):
            strings = self._read(block, quote, PlainNumbers({}))
            frame = None if strings is None else numbers.parsed(strings)
        if frame is None:
            return None
        strings_in_quotes = [cells for cells in frame if cells.dtype == pl.String] if quote else []
        if frame[:, -1].has_nulls() and self._has_short_rows(block, frame, strings_in_quotes):
            return None
        return None if quote and self._has_joined_rows(block, frame, strings_in_quotes) else frame

    def _read(self, block: bytes, quote: str | None, numbers: PlainNumbers) -> pl.DataFrame | None:
        try:
            return pl.read_csv(
                block,
                has_header=False,
                separator=self.separator,
                quote_char=quote,
                decimal_comma=numbers.mark == ",",
                null_values={j: numbers.marker for j in numbers.types if numbers.marker} or None,
                schema={j: numbers.types.get(j, pl.String) for j in map(str, range(self.width))},
            )
        except pl.exceptions.PolarsError:
            return None

    def _has_short_rows(self, block: bytes, frame: pl.DataFrame, strings: list[pl.Series]) -> bool:
        """Polars pads a short row without a word, so count the separators between cells."""
        gaps, found = self.width - 1, outside(self.separator, block, strings)
        if found >= frame.height * gaps:
            return False
        blank_lines = len(re.findall(rb"\n(?=\r?\n)", b"\n" + block))
        return found < (frame.height - blank_lines) * gaps

    def _has_joined_rows(self, block: bytes, frame: pl.DataFrame, strings: list[pl.Series]) -> bool:
        """Two stray quotes make one cell of all between them. Such a cell has as many separators
        as whole rows would, for each of its line breaks."""
        gaps, unexplained = self.width - 1, occurrences("\n", block) - frame.height
        for cells in strings if unexplained else []:
            breaks = cells.str.count_matches("\n", literal=True)
            separators = cells.str.count_matches(self.separator, literal=True)
            if gaps and ((breaks > 0) & (separators == breaks * gaps)).any():
                return True
            unexplained -= int(breaks.sum())
        return unexplained != 0

    def _row_by_row(self, block: bytes) -> Parsed:
        """The cells as strings, however they are quoted."""
        rows = [row for row, _ in split_rows(block.decode(), self.separator, self.width)]
        uneven = {}
        for index, row in enumerate(rows):
            if len(row) != self.width:
                is_value = len(row) > 1 or shape_of("".join(row).strip()) in ("number", "date")
                is_short = len(row) < self.width and any(row) and is_value  # so not a remark
                if is_short or any(cell.strip() for cell in row[self.width :]):
                    uneven[index] = len(row)
                row[:] = row[: self.width] + [""] * (self.width - len(row))
        columns = (pl.Series(str(j), cells) for j, cells in enumerate(zip(*rows, strict=True)))
        return Parsed(pl.DataFrame([blanked(cells, cells == "") for cells in columns]), uneven)
