"""CSV and its relatives: the first rows show the layout, and the rest is parsed block by block."""

import codecs
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice

import polars as pl

from thalweg.errors import InputError
from thalweg.phrases import count
from thalweg.tables.findings import Findings
from thalweg.tables.grids.decoding import SAMPLE_BYTES, Text
from thalweg.tables.grids.dialect import find_separator
from thalweg.tables.grids.grid import Grid, Piece
from thalweg.tables.grids.layout import HEAD_ROWS, find_layout
from thalweg.tables.grids.parser import Parser
from thalweg.tables.grids.plain import Plain
from thalweg.tables.grids.splitting import NO_SEPARATOR, has_tidy_quotes, split_rows
from thalweg.tables.grids.stretch import Stretch
from thalweg.tables.options import SEPARATORS, ReadOptions

AHEAD = 2  # blocks


def delimited_grid(text: Text, first: bytes, options: ReadOptions, expected: Sequence[str]) -> Grid:
    """`first` is the first block of the text."""
    sample = _sample(first)
    declared = re.match(r'(?i)"?sep=(.)"?[,;]*\r?\n', sample)
    sample = sample[declared.end() :] if declared else sample
    if not sample.strip(",;| \t\r\n") and text.is_exhausted:
        raise InputError(f"{text.name} is empty.")
    separator = options.separator or (declared and declared[1])
    separator = separator or find_separator(sample, text.name, expected)
    # Databases write a quote inside quotes as \" where the standard has "".
    escapes = '\\"' in sample and not has_tidy_quotes(sample, separator)
    if escapes := escapes and has_tidy_quotes(sample.replace('\\"', '""'), separator):
        sample = sample.replace('\\"', '""')
    head = list(islice(split_rows(sample, separator), HEAD_ROWS))
    if head and '"' in sample:  # the usual width tells which quotes are strays
        usual = Counter(len(row) for row, _ in head).most_common(1)[0][0]
        head = list(islice(split_rows(sample, separator, usual), HEAD_ROWS))
    layout = find_layout([row for row, _ in head], text.name, options, expected)
    above = sample[: head[layout.start - 1][1]] if layout.start else ""
    skipped = len(((declared[0] if declared else "") + above).encode())
    tidy = '"' not in sample or has_tidy_quotes(sample[len(above) : head[-1][1]], separator)
    is_whole, width = text.is_exhausted, len(layout.header)
    text.block_bytes = options.piece_bytes(width)
    marks = options.decimal or ("." if separator == "," else ".,")
    body = [row[:width] for row, _ in head[layout.start :]]
    plain = max((Plain.among(body, mark) for mark in marks), key=lambda plain: len(plain.types))

    def pieces(verbatim: Collection[int]) -> Iterator[Piece]:
        parser = Parser(text.name, separator, width, tidy, escapes, plain.without(verbatim))
        row, short = layout.start + 1 + bool(declared), Findings()
        start = len(codecs.BOM_UTF8) * text.has_bom + skipped
        whole = iter([first]) if is_whole else text.blocks()
        blocks = filter(None, chain([next(whole)[skipped:]], whole))
        parsed = ((b, parser.tidy(b)) for b in blocks) if is_whole else _ahead(parser, blocks)
        for block, frame in parsed:
            frame = parser.untidy(block, row, short) if frame is None else frame
            stretch = Stretch.holding(block, text.name, start) if options.scheduler else None
            again = partial(_again, parser, stretch, row) if stretch else None
            yield Piece.starting_at(row, frame, again)
            row, start = row + frame.height, start + len(block)
        if short.count:
            layout.notes["short"] = (
                f"{count(short.count, 'row')} had too few cells, and the last ones are "
                f"read as missing: {short}."
            )

    def describe() -> str:
        name = SEPARATORS.get(separator, repr(separator))
        dialect = "one column" if separator == NO_SEPARATOR else f"{name}-separated"
        parts = [text.packing] * bool(text.packing) + [(text.encoding or "utf-8").upper(), dialect]
        return ", ".join(parts + ["no header"] * (not layout.has_header))

    return Grid(
        text.name,
        describe,
        layout.header,
        pieces,
        layout.has_header,
        layout.blank,
        separator="" if separator == NO_SEPARATOR else separator,
        mark=plain.mark,
        wants_bom=text.has_bom or text.encoding not in (None, "utf-8"),
        notes=layout.notes,
    )


def _again(parser: Parser, stretch: Stretch, row: int) -> pl.DataFrame:
    frame = parser.tidy(block := stretch.read())
    return parser.untidy(block, row, Findings()) if frame is None else frame


def _sample(block: bytes) -> str:
    """The first lines: a bounded number of bytes, unless the rows are very long."""
    end = 0
    for _ in range(12):
        end = block.find(b"\n", end) + 1 or len(block)
    return block[: max(end, block.rfind(b"\n", 0, SAMPLE_BYTES) + 1)].decode()


def _ahead(parser: Parser, blocks: Iterator[bytes]) -> Iterator[tuple[bytes, pl.DataFrame | None]]:
    """Each block with its tidy parse, made while the caller works on those before. With two parses
    under way, Polars' threads go on with one while the other starts or ends."""
    with ThreadPoolExecutor(AHEAD, thread_name_prefix="thalweg-reader") as pool:
        begun = ((block, pool.submit(parser.tidy, block)) for block in blocks)
        pending = deque(islice(begun, AHEAD))
        while pending:
            pending.extend(islice(begun, 1))
            block, frame = pending.popleft()
            yield block, frame.result()
