"""One of the explorer's figures, and how it moves."""

from dataclasses import dataclass, field
from typing import Any

from thalweg.report import theme
from thalweg.report.theme import INK, ORANGE, RED, Figure
from thalweg.report.traces import Trace
from thalweg.rows import Array

PATH: Trace = {
    "mode": "lines+markers",
    "line": {"color": RED, "width": 2.5},
    "marker": {"color": RED, "size": 5},
    "name": "path",
}
HERE: Trace = {
    "mode": "markers",
    "marker": {"color": ORANGE, "size": 15, "line": {"color": INK, "width": 2}},
    "name": "this step",
}
BEST: Trace = {
    "mode": "markers",
    "marker": {"color": INK, "symbol": "star", "size": 14},
    "name": "optimum",
}


@dataclass(frozen=True)
class Panel:
    """A trace may hold `moves`: for some attributes, such as x, a value for each moment. Or it may
    be a `trail`, with a point for each moment, of which those up to the present are drawn."""

    id: str
    heading: str
    figure: Figure
    caption: str = ""
    close_up: dict[str, Any] = field(default_factory=dict)  # a change of layout, behind a button


def axis(title: str, **settings: Any) -> dict[str, Any]:
    """The common axis, drawn tight, since four figures share a screen."""
    return theme.axis(**settings) | {"title": {"text": title, "standoff": 6}}


def figure(traces: list[Trace], **layout: Any) -> Figure:
    return theme.figure(traces, margin={"l": 4, "r": 8, "t": 4, "b": 4}, **layout)


def here(**coordinates: Array) -> Trace:
    """The marker of the present moment, given a value of each coordinate for every moment."""
    return HERE | {"moves": {axis: values[:, None] for axis, values in coordinates.items()}}
