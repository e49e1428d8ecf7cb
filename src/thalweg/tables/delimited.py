"""CSV and its relatives. Polars parses every block that is tidy; the rest are split by hand."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

import polars as pl

from thalweg.errors import InputError
from thalweg.phrases import count
from thalweg.tables.decoding import SAMPLE_BYTES, Text
from thalweg.tables.dialect import NO_SEPARATOR, SPACES, find_separator, has_tidy_quotes, split_rows
from thalweg.tables.grid import Findings, Grid, Piece
from thalweg.tables.layout import HEAD_ROWS, find_layout
from thalweg.tables.options import SEPARATORS, ReadOptions


def delimited_grid(text: Text, first: bytes, options: ReadOptions, expected: Sequence[str]) -> Grid:
    """`first` is the first block of the text."""
    sample = _sample(first)
    declared = re.match(r'(?i)"?sep=(.)"?[,;]*\r?\n', sample)
    sample = sample[declared.end() :] if declared else sample
    if not sample.strip(",;| \t\r\n") and text.is_exhausted:
        raise InputError(f"{text.name} is empty.")
    separator = options.separator or (declared and declared[1])
    separator = separator or find_separator(sample, text.name, expected)
    head = list(islice(split_rows(sample, separator), HEAD_ROWS))
    usual = Counter(len(row) for row, _ in head).most_common(1)[0][0] if head else 0
    if '"' in sample:
        head = list(islice(split_rows(sample, separator, usual), HEAD_ROWS))
    layout = find_layout([row for row, _ in head], text.name, options.header, expected)
    above = sample[: head[layout.start - 1][1]] if layout.start else ""
    skipped = len(((declared[0] if declared else "") + above).encode())
    tidy = '"' not in sample or has_tidy_quotes(sample[len(above) : head[-1][1]], separator)
    is_whole = text.is_exhausted

    def pieces(floats: Collection[int]) -> Iterator[Piece]:
        parser = _Parser(text.name, separator, len(layout.header), tidy)
        row = layout.start + 1 + bool(declared)
        blocks = iter([first]) if is_whole else text.blocks()
        for block in filter(None, chain([next(blocks)[skipped:]], blocks)):
            frame = parser.parse(block, row, floats)
            yield Piece.starting_at(row, frame)
            row += frame.height
        if parser.short.count:
            layout.notes["short"] = (
                f"{count(parser.short.count, 'row')} had too few cells, and the last ones are "
                f"read as missing: {parser.short}."
            )

    def describe() -> str:
        name = SEPARATORS.get(separator, repr(separator))
        dialect = "one column" if separator == NO_SEPARATOR else f"{name}-separated"
        parts = ["gzip"] * text.is_packed + [(text.encoding or "utf-8").upper(), dialect]
        return ", ".join(parts + ["no header"] * (not layout.has_header))

    return Grid(
        text.name,
        describe,
        layout.header,
        pieces,
        layout.has_header,
        layout.blank,
        separator="" if separator == NO_SEPARATOR else separator,
        wants_bom=text.has_bom or text.encoding not in (None, "utf-8"),
        notes=layout.notes,
    )


def _sample(block: bytes) -> str:
    """The first lines: a bounded number of bytes, unless the rows are very long."""
    end = 0
    for _ in range(12):
        end = block.find(b"\n", end) + 1 or len(block)
    return block[: max(end, block.rfind(b"\n", 0, SAMPLE_BYTES) + 1)].decode()


@dataclass
class _Parser:
    source: str
    separator: str
    width: int
    tidy: bool
    short: Findings = field(default_factory=Findings)

    def parse(self, block: bytes, row: int, floats: Collection[int]) -> pl.DataFrame:
        """One row for each row of the block, blank ones included. `row` is the first's number."""
        has_quotes = b'"' in block
        if not has_quotes or (self.tidy and self.separator != SPACES):
            even = block
            if self.separator == SPACES:
                even = b"".join(b" ".join(line.split()) + b"\n" for line in block.splitlines())
            for typed in [frozenset(floats)] * bool(floats) + [frozenset()]:
                frame = self._parse_tidy(even, typed)
                if frame is not None and self._is_faithful(frame, even, has_quotes):
                    return frame
        return self._parse_untidy(block, row)

    def _parse_tidy(self, block: bytes, floats: Collection[int]) -> pl.DataFrame | None:
        schema = {str(j): pl.Float64 if j in floats else pl.String for j in range(self.width)}
        try:
            return pl.read_csv(block, has_header=False, separator=self.separator, schema=schema)
        except pl.exceptions.PolarsError:
            return None

    def _is_faithful(self, frame: pl.DataFrame, block: bytes, has_quotes: bool) -> bool:
        """Whether Polars has neither padded short rows nor let stray quotes join rows."""
        strings = [cells for cells in frame if cells.dtype == pl.String] if has_quotes else []
        gaps = self.width - 1
        if frame[:, -1].null_count():
            inside = sum(c.str.count_matches(self.separator, literal=True).sum() for c in strings)
            empty = frame.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
            if block.count(self.separator.encode()) - inside < (frame.height - empty) * gaps:
                return False
        joined = block.count(b"\n") - frame.height if has_quotes else 0
        for cells in strings if joined else []:
            breaks = cells.str.count_matches("\n", literal=True)
            marks = cells.str.count_matches(self.separator, literal=True)
            if gaps and ((breaks > 0) & (marks == breaks * gaps)).any():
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
