"""From a block of text to cells. Polars parses a tidy block; any other is split row by row."""

import re
from dataclasses import dataclass

import polars as pl

from thalweg.errors import InputError
from thalweg.phrases import count
from thalweg.tables.findings import Findings
from thalweg.tables.grids.decoding import occurrences
from thalweg.tables.grids.plain import Plain, outside
from thalweg.tables.grids.splitting import SPACES, split_rows
from thalweg.tables.series import blanked


@dataclass(frozen=True)
class Parser:
    source: str
    separator: str
    width: int
    tidy_quotes: bool  # whether the quotes of the first rows follow the standard
    escapes: bool  # whether a quote inside quotes is \" rather than ""
    plain: Plain

    def tidy(self, block: bytes) -> pl.DataFrame | None:
        """One row for each of the block's, blank ones included; None if Polars would misread it."""
        block = self._standard(block)
        quote = '"' if b'"' in block else None
        if quote and (self.separator == SPACES or not self.tidy_quotes):
            return None
        if self.separator == SPACES:
            block = b"".join(b" ".join(line.split()) + b"\n" for line in block.splitlines())
        plain = self.plain
        frame = self._read(block, quote, plain)
        if plain.types and (frame is None or not plain.are_exact(frame, block, self.separator)):
            strings = self._read(block, quote, Plain({}))
            frame = None if strings is None else plain.parsed(strings)
        return frame if frame is not None and self._rows_are_whole(frame, block, quote) else None

    def _standard(self, block: bytes) -> bytes:
        return block.replace(b'\\"', b'""') if self.escapes else block

    def _read(self, block: bytes, quote: str | None, plain: Plain) -> pl.DataFrame | None:
        try:
            return pl.read_csv(
                block,
                has_header=False,
                separator=self.separator,
                quote_char=quote,
                decimal_comma=plain.mark == ",",
                null_values={j: plain.marker for j in plain.types if plain.marker} or None,
                schema={j: plain.types.get(j, pl.String) for j in map(str, range(self.width))},
            )
        except pl.exceptions.PolarsError:
            return None

    def _rows_are_whole(self, frame: pl.DataFrame, block: bytes, quote: str | None) -> bool:
        """Whether Polars has neither padded short rows nor let stray quotes join rows."""
        gaps = self.width - 1
        strings = [cells for cells in frame if cells.dtype == pl.String] if quote else []
        if frame[:, -1].null_count():
            marks = outside(self.separator, block, strings)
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
