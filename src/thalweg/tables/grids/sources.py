"""From what the user named to grids. A file's first bytes tell its format, whatever its name."""

import glob
import io
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from thalweg.errors import InputError
from thalweg.progress import task
from thalweg.tables.grids.archives import chunks_of, packing_of, unpacked
from thalweg.tables.grids.delimited import delimited_grid
from thalweg.tables.grids.frames import columns_of, frame_grid
from thalweg.tables.grids.grid import Grid, Opener
from thalweg.tables.grids.margins import trimmed
from thalweg.tables.grids.nested import is_nested, table_in
from thalweg.tables.grids.text import Text
from thalweg.tables.grids.typed_files import json_grid, parquet_grid
from thalweg.tables.options import ReadOptions
from thalweg.tables.store import scratch_file, writing_scratch

BUNDLED = {"houses": "price", "ames": "price", "penguins": "species"}  # and their targets
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how xlsx and ods start, and how xls does
JSON_START = (
    r'(?:(?:#|//|```).*\n)*\s*(?:\[\s*)?\{\s*"'  # perhaps under remarks, which are faults
    r'|(?!.*\]\][,;|\t] *[^\s\[\]][^\]\n]*\n)\s*\[\s*\[\s*["\dn-]'  # unless more cells follow it
)


def is_bundled(source: Any) -> bool:
    return isinstance(source, str | Path) and str(source) in BUNDLED and not Path(source).is_file()


def open_grids(source: Any, options: ReadOptions, expected: Sequence[str]) -> list[Grid]:
    """`expected` are the names that a model knows, if the table is read for one."""
    if is_bundled(source):
        path = Path(__file__).parents[1] / "bundled" / f"{source}.csv"
        return [_grid(str(source), lambda: path.open("rb"), options, expected)]
    if paths := paths_in(source):
        return [_file_grid(name, options, expected) for each in paths for name in _expand(each)]
    if isinstance(source, Mapping) and is_nested(source):
        source = table_in("the data", source, expected)
    return [_without_totals(frame_grid("the data", "data frame", columns_of(source)), options)]


def _without_totals(grid: Grid, options: ReadOptions) -> Grid:
    return grid if options.all_rows else trimmed(grid, False, is_typed=True)


def paths_in(source: Any) -> list[str]:
    """None at all, if the source is a table in memory."""
    listed = source if isinstance(source, list | tuple) else [source]
    are_paths = all(isinstance(each, str | os.PathLike) for each in listed)
    return list(map(os.fspath, listed)) if are_paths else []


def _expand(pattern: str) -> list[str]:
    """A file's own name wins over its meaning as a glob. `part-2` comes before `part-10`."""
    pattern = os.path.expanduser(pattern)
    if os.path.isdir(pattern):
        example = os.path.join(pattern, "*.csv")
        raise InputError(f"{pattern} is a folder. Give a file, or a pattern such as '{example}'.")
    if pattern == "-" or os.path.exists(pattern):
        return [pattern]
    if found := list(filter(os.path.isfile, glob.glob(pattern, recursive=True))):
        return sorted(found, key=lambda name: re.sub(r"\d+", lambda m: m[0].zfill(20), name))
    if glob.has_magic(pattern):
        raise InputError(f"No file matches {pattern}.")
    raise InputError(f"There is no file {pattern}. The bundled tables are {', '.join(BUNDLED)}.")


def _file_grid(name: str, options: ReadOptions, expected: Sequence[str]) -> Grid:
    if name == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("- means standard input, but no table is piped in.")
        return _grid("standard input", _Copy(chunks_of(sys.stdin.buffer)), options, expected)

    def opener() -> IO[bytes]:
        try:
            return open(name, "rb")
        except OSError as error:
            raise InputError(f"Cannot read {name}: {error.strerror}.") from None

    if os.path.isfile(name):
        return replace(_grid(name, opener, options, expected), path=Path(name))
    with opener() as pipe:
        return _grid(name, _Copy(chunks_of(pipe)), options, expected)


class _Copy:
    """An `Opener` for what can be read only once, or only in order: a pipe, or an archive."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        with writing_scratch():
            self._file = scratch_file(self)
            self._file.writelines(chunks)
            self._file.flush()

    def __call__(self) -> "nullcontext[IO[bytes]]":
        self._file.seek(0)
        return nullcontext(self._file)


def _grid(name: str, opener: Opener, options: ReadOptions, expected: Sequence[str]) -> Grid:
    with opener() as file:
        if packing := packing_of(file):
            with task(f"Unpacking {name}"):
                opener = _Copy(unpacked(name, file, packing))
            options = replace(options, scheduler=None)  # no worker can see that copy
    grid = _by_format(name, opener, options, expected)
    return replace(grid, describe=lambda: f"{packing}, {grid.describe()}") if packing else grid


def _by_format(name: str, opener: Opener, options: ReadOptions, expected: Sequence[str]) -> Grid:
    with opener() as file:
        magic = file.read(4)
        workbook = magic + file.read() if magic in WORKBOOKS else None
    if magic == b"PAR1":
        return _without_totals(parquet_grid(name, opener, options), options)
    if workbook:
        from thalweg.tables.grids.workbook import workbook_grid

        grid = workbook_grid(name, workbook, options, expected)
    else:
        text = Text(name, opener, options.encoding)
        sample = text.sample(options.piece_bytes())
        if re.match(JSON_START, sample):
            whole = b"".join(text.blocks(options.piece_bytes()))
            return _without_totals(json_grid(name, whole, expected), options)
        if re.match(r"(?i)\s*(?:<(?:!doctype|html|\?xml|table|tr>)|%PDF|@relation)", sample):
            raise InputError(f"{name} is a page or a document, not a table. Save the table as CSV.")
        grid = delimited_grid(text, sample, options, expected)
    return trimmed(_unwrapped(grid, options, expected), options.all_rows)


def _unwrapped(grid: Grid, options: ReadOptions, expected: Sequence[str]) -> Grid:
    """A CSV that a spreadsheet has opened with the wrong separator has each line in one cell.
    Read the cells of such a grid as the text file that they were."""
    top = grid.header[0]
    marks = [mark for mark in ",;" if re.search(mark + r"\S", top)]
    if len(grid.header) > 1 or not marks or options.separator or top in expected:
        return grid
    lines = [top, *(cell or "" for piece in grid.pieces([0]) for cell in piece.columns[0])]
    if not any(all(mark in line for line in lines if line) for mark in marks):
        return grid
    data = "\n".join(lines).encode()
    text = Text(grid.name, lambda: io.BytesIO(data), "utf-8")
    return delimited_grid(text, text.sample(len(data)), options, expected)
