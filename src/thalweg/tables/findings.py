"""Cells and rows, as the reader's notes and errors name them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

SHOWN = 5  # examples in one note
KEEPING = " (--all-rows keeps such rows)"


@dataclass
class Findings:
    """Rows or cells with something in common, to be told in one note."""

    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, count: int, examples: Iterable[object]) -> None:
        self.count += count
        self.examples += map(str, islice(examples, SHOWN - len(self.examples)))

    def __str__(self) -> str:
        more = self.count - len(self.examples)
        return ", ".join(self.examples) + (f" and {more:,} more" if more else "")


def quoted(cell: object) -> str:
    """A cell for a message: short, and with its control characters spelt out."""
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:39] + "…")
