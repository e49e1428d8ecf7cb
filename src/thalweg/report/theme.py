"""The look of every figure. A figure is Plotly's JSON: {"data": [trace, ...], "layout": {...}}."""

from typing import Any

Figure = dict[str, Any]

# Okabe and Ito's colours, which stay apart under every common form of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW = "#CC79A7", "#56B4E9", "#F0E442"
INK, GREY, FAINT = "#1B2430", "#667080", "#E3E7EC"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, INK, YELLOW)
# Groups differ in shape as well, for those who print in grey.
SYMBOLS = ("circle", "x", "square", "diamond", "triangle-up", "cross", "star", "triangle-down")
SHADES = [[0, "#F7FBFF"], [0.5, "#A9CDE8"], [1, "#3C7FB5"]]  # low to high; dark marks show on all

FONT = {"family": "system-ui, sans-serif", "size": 15, "color": INK}
_ENTITIES = str.maketrans({character: f"&#{ord(character)};" for character in "&<>%$"})


def label(text: object, longest: int = 40) -> str:
    """A user's text for a title, a legend, a tick or a hover label, shortened if need be.

    Plotly would read <tags> and &entities; in it as markup, %{...} as a template and $...$ as TeX.
    """
    shown = " ".join(str(text).split())
    if len(shown) > longest:
        shown = shown[: longest // 2] + "…" + shown[longest // 2 - longest + 1 :]
    return shown.translate(_ENTITIES)


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    """An axis. Pass any text of the user's through `label` first."""
    return {
        "title": {"text": title},
        "automargin": True,
        "gridcolor": FAINT,
        "linecolor": GREY,
        "zeroline": False,
        "exponentformat": "power",
        "minexponent": 6,
        **settings,
    }


def figure(traces: list[dict[str, Any]], **layout: Any) -> Figure:
    """A figure in the common style. `layout` overrides it, key by key."""
    style = {
        "font": FONT,
        "colorway": list(COLOURS),
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 16, "r": 16, "t": 16, "b": 16},
        "hovermode": "closest",
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
        "xaxis": axis(),
        "yaxis": axis(),
    }
    return {"data": traces, "layout": style | layout}
