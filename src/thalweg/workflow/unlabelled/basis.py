"""What every model without a target can say of itself, and the forms in which it is shown."""

import re
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from thalweg.phrases import count, listing
from thalweg.rows import Array
from thalweg.workflow.guards import Use
from thalweg.workflow.table_model import TableModel

_FIGURE = re.compile(r"-?\d[\d.,]*%?")


@dataclass(frozen=True)
class Listing:
    """A small table, for the terminal and the page alike."""

    heading: str
    header: list[str]
    rows: list[list[str]]

    @property
    def figures(self) -> list[bool]:
        """Which columns hold numbers, and so are set to the right."""
        columns = zip(*self.rows, strict=True)
        return [2 * sum(map(bool, map(_FIGURE.fullmatch, c))) > len(c) for c in columns]


@dataclass(frozen=True)
class Basis:
    """What a model was learned from."""

    source: str
    rows: int
    columns: tuple[Use, ...]
    warnings: tuple[str, ...]

    def __str__(self) -> str:
        used = [use.name for use in self.columns if use.used]
        return f"{count(self.rows, 'row')} of {self.source}, by {listing(used, 6)}"


@dataclass(frozen=True)
class Map:
    """Some rows, on the first two principal components."""

    points: Array  # (n, 2), or (n, 1) if there is no second
    shares: Array  # of the variance, along each
    places: list[str]
    colours: pl.Series | None


@dataclass(eq=False, repr=False)
class Unlabelled(TableModel):
    """A subclass adds to `facts`, and gives `outputs` and `describe`."""

    basis: Basis

    def facts(self) -> dict[str, Any]:
        return asdict(self.basis)
