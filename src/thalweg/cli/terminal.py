"""Printing. Results go to standard output and notes to standard error; users' text stays text."""

import json
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Real
from typing import Any

from thalweg.phrases import number
from thalweg.plain import jsonable, plain
from thalweg.progress import COMPILING, Advance

WIDEST_CELL = 40  # characters
PATIENCE = 0.5  # seconds that a task may take before it gets a bar


def say(*lines: str) -> None:
    """Print lines of the result."""
    print(*map(plain, lines), sep="\n")


def note(*lines: str) -> None:
    for line in lines:
        print(plain(line), file=sys.stderr)


def print_notes(notes: Iterable[str]) -> None:
    note(*(f"Note: {each}" for each in notes))


def print_json(document: Any) -> None:
    print(json.dumps(jsonable(document), indent=2))


def print_records(frames: Iterable[Any]) -> None:
    """Polars frames as one JSON array, with an object for each row."""
    opening = "["
    for frame in frames:
        for row in frame.iter_rows(named=True):
            print(opening, json.dumps(jsonable(row)), sep="\n", end="")
            opening = ","
    print("\n]")


def print_table(
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    digits: int = 4,
    figures: Sequence[bool] = (),
) -> None:
    """Aligned columns, with numbers to the right, and any columns of text that are `figures`.
    Long cells are cut, except in the last column."""
    from rich.cells import cell_len

    def shown(cell: Any, last: bool) -> str:
        text = "" if cell is None else number(cell, digits) if _is_number(cell) else plain(cell)
        return text if last or len(text) <= WIDEST_CELL else text[: WIDEST_CELL - 1] + "…"

    rows = list(rows)
    columns = range(len(header))
    numeric = figures or [any(_is_number(row[j]) for row in rows) for j in columns]
    lines = [[shown(row[j], j == columns[-1]) for j in columns] for row in (header, *rows)]
    widths = [max(cell_len(line[j]) for line in lines) for j in columns]
    for line in lines:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = zip(line, gaps, numeric, strict=True)
        print("  " + "  ".join(g + c if right else c + g for c, g, right in cells).rstrip())


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Real) and not isinstance(cell, bool)


class Bars:
    """Shows each task that outlasts our patience: as a bar on a terminal, else as one line."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.display: Any = None
        self.said: set[str] = set()

    @contextmanager
    def __call__(self, title: str, total: float | None) -> Iterator[Advance]:
        done, bar = 0.0, None

        def advance(steps: float = 1, status: str = "") -> None:
            nonlocal done
            with self.lock:
                done += steps
                if bar is not None:
                    self.display.update(bar, completed=done, status=plain(status))

        def show() -> None:
            nonlocal bar
            with self.lock:
                bar = self._add(plain(title), total, done)

        # Each kernel is quick to compile, but they add up.
        timer = threading.Timer(0 if title == COMPILING else PATIENCE, show)
        timer.start()
        try:
            yield advance
        finally:
            timer.cancel()
            timer.join()
            with self.lock:
                if bar is not None:
                    self._remove(bar)

    def _add(self, title: str, total: float | None, done: float) -> Any:
        if not sys.stderr.isatty():
            if title not in self.said:
                self.said.add(title)
                note(f"{title}...")
            return None
        if self.display is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

            self.display = Progress(
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TimeElapsedColumn(),
                TextColumn("{task.fields[status]}", markup=False),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self.display.start()
        return self.display.add_task(title, total=total, completed=done, status="")

    def _remove(self, bar: Any) -> None:
        self.display.remove_task(bar)
        if not self.display.tasks:
            self.display.stop()
            self.display = None
