"""CSV and its relatives: the first rows show the layout, and the rest is parsed block by block."""

import codecs
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import polars as pl

from thalweg.errors import InputError
from thalweg.phrases import count
from thalweg.tables.findings import Findings
from thalweg.tables.grids.dialect import find_dialect
from thalweg.tables.grids.extent import Extent
from thalweg.tables.grids.grid import Grid, Piece
from thalweg.tables.grids.layout import find_layout
from thalweg.tables.grids.parser import Parsed, Parser
from thalweg.tables.grids.plain_numbers import PlainNumbers
from thalweg.tables.grids.shapes import shape_of
from thalweg.tables.grids.splitting import (
    NO_SEPARATOR,
    SPACES,
    first_rows,
    has_bare_na,
    has_escapes,
    has_row_names,
    has_tidy_quotes,
)
from thalweg.tables.grids.text import Text
from thalweg.tables.options import ReadOptions

AHEAD = 2  # blocks


def delimited_grid(text: Text, sample: str, options: ReadOptions, expected: Sequence[str]) -> Grid:
    """`sample` is the first lines of the text."""
    declared = re.match(r'(?i)"?sep=(.)"?[,;]*\r?\n', sample)  # Excel's line above the table
    sep_line, separator = declared.group(0, 1) if declared else ("", "")
    sample = sample.removeprefix(sep_line)
    if not sample.strip(",;| \t\r\n"):
        raise InputError(f"{text.name} is empty.")
    given = options.separator or separator
    separator, quote, dialect = find_dialect(sample, given, text.name, expected)
    if quote:
        sample, options = quote(sample), replace(options, scheduler=None)  # workers see no quotes
    if escapes := has_escapes(sample, separator):
        sample = sample.replace('\\"', '""')
    rows, starts = first_rows(sample, separator)
    if has_row_names(sample, rows, starts):
        rows[0].insert(0, "")
    layout = find_layout(rows, text.name, options, expected)

    above, body = sample[: starts[layout.start]], sample[starts[layout.start] : starts[-1]]
    width, skipped = len(layout.header), len((sep_line + above).encode())
    marks = options.decimal or ("." if separator == "," else ".,")
    numbers = PlainNumbers.among([row[:width] for row in rows[layout.start :]], marks)
    usual_parser = Parser(separator, width, has_tidy_quotes(body, separator), escapes, numbers)
    nulls = {"NA"} if has_bare_na(sample, separator) else set()

    def pieces(verbatim: Collection[int]) -> Iterator[Piece]:
        parser = replace(usual_parser, numbers=numbers.without(verbatim))
        blocks = text.blocks(options.piece_bytes(width))
        if quote:
            blocks = (quote(block.decode()).encode() for block in blocks)
        blocks = filter(None, chain([next(blocks)[skipped:]], blocks))
        row, short = layout.start + 1 + bool(sep_line), Findings()
        offset = skipped + len(codecs.BOM_UTF8) * (text.encoding == "utf-8-sig")
        for block, parsed in _parsed_ahead(parser, blocks):
            _refuse_misfits(parsed, row, parser, text.name)
            frame, uneven = parsed
            if nulls and _has_quoted_na(block, frame):
                nulls.clear()  # Namibia's cells cannot be told from the bare ones, once parsed
            short.add(len(uneven), (row + index for index in uneven))
            extent = Extent.holding(block, text.name, offset) if options.scheduler else None
            yield Piece.starting_at(row, frame, partial(parser.reread, extent) if extent else None)
            row, offset = row + frame.height, offset + len(block)
        if short.count:
            layout.notes["short"] = (
                f"{count(short.count, 'row')} had too few cells, and the last ones are "
                f"read as missing: {short}."
            )

    def describe() -> str:
        return f"{(text.encoding or 'utf-8').upper()}, {dialect}"

    return Grid(
        text.name,
        describe,
        layout.header,
        pieces,
        layout.has_header,
        layout.blank,
        separator="" if separator == NO_SEPARATOR else separator,
        mark=numbers.mark,
        wants_bom=text.encoding not in (None, "utf-8"),
        nulls=nulls,
        notes=layout.notes,
    )


def _parsed_ahead(parser: Parser, blocks: Iterator[bytes]) -> Iterator[tuple[bytes, Parsed]]:
    """Each block with its parse, made while the caller works on those before. With two parses
    under way, Polars' threads go on with one while the other starts or ends."""
    with ThreadPoolExecutor(AHEAD, thread_name_prefix="thalweg-reader") as pool:
        begun = ((block, pool.submit(parser.parse, block)) for block in blocks)
        pending = deque(islice(begun, AHEAD))
        while pending:
            pending.extend(islice(begun, 1))
            block, parsed = pending.popleft()
            yield block, parsed.result()


def _has_quoted_na(block: bytes, frame: pl.DataFrame) -> bool:
    """The parsed cells clear most blocks, far sooner than a search of the text would."""
    strings = (cells for cells in frame if cells.dtype == pl.String)
    return any((cells == "NA").any() for cells in strings) and b'"NA"' in block


def _refuse_misfits(parsed: Parsed, first_row: int, parser: Parser, source: str) -> None:
    """Refuse a row whose cells may be in the wrong columns."""
    for index, cells in parsed.uneven.items():
        if cells > parser.width:
            remedy = f"Put quotes around any cell that holds {parser.separator!r}"
            remedy += ", or give --separator."
        elif parser.separator == SPACES and not (index and _is_footer(parsed.frame[index:])):
            remedy = "Spaces do not show which cells are blank. Type NA in those, and put quotes"
            remedy += " around any name that holds a space; or save the table as CSV."
        else:
            continue
        raise InputError(
            f"{source}, row {first_row + index}: {count(cells, 'cell')}, where the table has "
            f"{count(parser.width, 'column')}. {remedy}"
        )


def _is_footer(rows: pl.DataFrame) -> bool:
    """Whether they start with a word, and none is full."""
    return shape_of(str(rows[0, 0])) not in ("number", "date") and not rows[:, -1].count()
