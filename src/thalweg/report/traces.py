"""The lines and dots that figures are made of. A name must have been through `theme.label`."""

from typing import Any

import numpy as np

from thalweg.report import theme
from thalweg.rows import Array

Trace = dict[str, Any]
Span = tuple[float, float]


def curve(x: Any, y: Any, name: str = "", colour: str = theme.BLUE, **line: Any) -> Trace:
    style = {"color": colour, "width": 2.5} | line
    return {"x": x, "y": y, "mode": "lines", "line": style} | _named(name)


def reference(x: Any, y: Any, name: str) -> Trace:
    """A dashed line to compare with."""
    return curve(x, y, name, theme.GREY, dash="dash", width=1.5) | {"hoverinfo": "skip"}


def dots(x: Any, y: Any, name: str = "", colour: Any = theme.BLUE, **marker: Any) -> Trace:
    crowded = len(x) > 150
    style = {"color": colour, "size": 5 if crowded else 8, "opacity": 0.55 if crowded else 0.85}
    return {"x": x, "y": y, "mode": "markers", "marker": style | marker} | _named(name)


def _named(name: str) -> Trace:
    return {"name": name, "showlegend": True} if name else {"name": "", "showlegend": False}


def padded(values: Array, share: float = 0.08) -> Span:
    """An axis range that holds `values` with some room."""
    low, high = float(np.min(values)), float(np.max(values))
    room = share * (high - low) or share * abs(high) or 1.0
    return low - room, high + room


def compact(values: Array, span: Span) -> Array:
    """`values` to a fraction of a pixel on an axis that shows `span`, to keep the page small."""
    size = span[1] - span[0]
    within = np.clip(values, span[0] - 100 * size, span[1] + 100 * size)
    return np.round(within, 3 - int(np.floor(np.log10(size))))


def rounded(values: Array) -> Array:
    """`compact`, for an axis that shows them all."""
    return compact(values, padded(values))
