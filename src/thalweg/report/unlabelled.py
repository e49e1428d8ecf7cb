"""The pages of `cluster`, `reduce` and `anomalies`: two pictures, and tables under them."""

from collections import Counter
from dataclasses import astuple
from typing import Any

import numpy as np
import polars as pl

from thalweg.report import theme
from thalweg.report.page import Page, render
from thalweg.report.traces import Trace, curve, dots
from thalweg.rows import Array
from thalweg.tables.features import BLANK, on_a_clock, quantity
from thalweg.tables.series import as_hours, as_text
from thalweg.workflow.unlabelled.anomalies import Anomalies
from thalweg.workflow.unlabelled.basis import Listing, Map, Unlabelled
from thalweg.workflow.unlabelled.components import Components
from thalweg.workflow.unlabelled.groups import Groups
from thalweg.workflow.unlabelled.material import Material
from thalweg.workflow.unlabelled.ranking import Ranking

MOST_LINES = 100  # of a table
MOST_COLOURS = 30

Panel = tuple[theme.Figure, str, str]  # with its heading and caption


def groups_page(model: Groups, map_: Map) -> Page:
    panels = [_map(map_, model.basis.rows), *([_divisions(model)] if model.divisions else [])]
    return _page("Groups in", model, model.verdict(), panels, model.listings(MOST_LINES, 30))


def components_page(model: Components, map_: Map) -> Page:
    panels = [_map(map_, model.basis.rows), _scree(model)]
    listings = [model.loadings(10, MOST_LINES), model.variances(MOST_LINES)]
    return _page("Principal components of", model, model.describe(), panels, listings)


def anomalies_page(model: Anomalies, ranking: Ranking, material: Material) -> Page:
    panels = [_scores(ranking), *_culprits(ranking, material)]
    lines = [ranking.verdict, *model.describe()]
    return _page("Anomalies in", model, lines, panels, [ranking.listing(model, MOST_LINES)])


def _page(
    title: str, model: Unlabelled, lines: list[str], panels: list[Panel], listings: list[Listing]
) -> Page:
    context = {"lines": lines, "basis": model.basis, "figures": panels, "listings": listings}
    return render("unlabelled.html", f"{title} {model.basis.source}", **context)


def _dots(x: Any, y: Any, name: str, places: Any = None, **marker: Any) -> Trace:
    """With `places`, pointing at a dot names its row."""
    trace = dots(x, y, name, **{"size": 7 if len(x) < 500 else 4, "opacity": 0.75} | marker)
    if places is None:
        return trace | {"hoverinfo": "x+y"}
    return trace | {"hoverinfo": "text+name", "text": list(map(theme.label, places))}


def _map(map_: Map, rows: int) -> Panel:
    """The rows on two components, shaded by a quantity or with a mark for each common label."""
    (n, d), colours, places = map_.points.shape, map_.colours, np.array(map_.places)
    x, y = map_.points[:, 0], map_.points[:, 1] if d > 1 else np.arange(n)
    if colours is None or (colours.dtype in (pl.Float64, pl.Datetime) and colours.n_unique() > 8):
        traces = [_dots(x, y, "", places, **({} if colours is None else _shading(colours)))]
    else:
        if colours.dtype == pl.Datetime:
            colours = as_hours(colours) if _is_clock(colours) else as_text(colours)
        ranked = colours.value_counts(name=f"{colours.name} ").rows()
        commonest = [level for level, _ in sorted(ranked, key=lambda r: (-r[1], str(r[0])))]
        levels = sorted(commonest[:MOST_COLOURS], key=lambda level: (level is None, level))
        rest, traces, size = np.ones(n, bool), [], 7 if n < 500 else 4
        for j, level in enumerate(levels):
            own, lap = colours.eq_missing(level).to_numpy(), j + j // len(theme.COLOURS)
            look = {"color": theme.COLOURS[j % 8], "symbol": theme.SYMBOLS[lap % 8], "size": size}
            name = BLANK if level is None else theme.label(str(level).removesuffix(".0"), 24)
            traces.append(_dots(x[own], y[own], name, places[own], **look))
            rest &= ~own
        if rest.any():
            traces.insert(0, _dots(x[rest], y[rest], "others", places[rest], color=theme.GREY))
    titles = [f"pc{j + 1} ({share:.0%} of the variance)" for j, share in enumerate(map_.shares)]
    legend = {"title": {"text": "" if colours is None else theme.label(colours.name, 24)}}
    figure = theme.figure(
        traces,
        xaxis=theme.axis(titles[0]),
        yaxis=theme.axis(titles[1] if d > 1 else "in the table's order"),
        legend=legend | {"itemsizing": "constant"},
    )
    caption = "Rows that are alike lie close together, but some that differ may overlap here."
    return figure, "The map", caption + f" It shows {n:,} rows drawn at random." * (n < rows)


def _is_clock(values: pl.Series) -> bool:
    days = quantity(values.drop_nulls())
    return on_a_clock(days.min(initial=np.inf), days.max(initial=-np.inf))


def _shading(values: pl.Series) -> dict[str, Any]:
    if values.dtype == pl.Datetime:
        hours = values.dt.epoch("s") / 3600
        years = 1970 + hours / (24 * 365.2425)
        values = hours.alias(f"{values.name} (hours)") if _is_clock(values) else years
    bar = {"title": {"text": theme.label(values.name, 24), "side": "right"}, "thickness": 14}
    ends = {"cmin": values.quantile(0.02), "cmax": values.quantile(0.98)}
    return {"color": values.to_numpy(), "colorscale": "Viridis", "colorbar": bar, **ends}


def _divisions(model: Groups) -> Panel:
    k, explained, depth = np.array([(1, 0, 0), *map(astuple, model.divisions)]).T
    line = {"mode": "lines+markers", "line": {"color": theme.GREY}, "name": "not clear"}
    good = _dots(k[depth > 0], explained[depth > 0], "clear", color=theme.GREEN, size=14, opacity=1)
    figure = theme.figure(
        [{"x": k, "y": explained, **line}, good],
        xaxis=theme.axis("groups", dtick=1 if len(k) < 12 else 5),
        yaxis=theme.axis("variance between groups", tickformat=".0%", rangemode="tozero"),
        showlegend=True,
    )
    caption = (
        "More groups always explain more. They are clear if the rows thin out between every two, "
        "and without --groups the largest such number is taken, unless a smaller is far clearer."
    )
    return figure, "How many groups?", caption


def _scree(model: Components) -> Panel:
    shares = model.shares
    j, kept = np.arange(1, len(shares) + 1), model.kept
    traces = [
        {"type": "bar", "x": j[part], "y": shares[part], "name": name, "marker": {"color": colour}}
        for part, name, colour in [
            (slice(kept), "kept", theme.BLUE),
            (slice(kept, None), "not kept", theme.SKY),
        ]
    ]
    traces.append({"x": j, "y": shares.cumsum(), "name": "so far", "line": {"color": theme.RED}})
    figure = theme.figure(
        traces,
        xaxis=theme.axis("component", **({"dtick": 1} if len(j) < 15 else {})),
        yaxis=theme.axis("share of the variance", tickformat=".0%", rangemode="tozero"),
        barmode="overlay",
    )
    return figure, "Explained variance", "--components takes a count, or a share such as 0.9."


def _flagged_among(x: Array, y: Array, backdrop: Any, ranking: Ranking) -> list[Trace]:
    """Dots for ordinary rows, and over them a cross for each of the oddest that is flagged."""
    odd = np.flatnonzero(ranking.scores > 1)
    places = map(ranking.table.place, ranking.index[odd].tolist())
    crosses = _dots(x[odd], y[odd], "flagged", places, color=theme.RED, symbol="x", size=8)
    return [_dots(backdrop[0], backdrop[1], "rows", color=theme.SKY), crosses]


def _scores(ranking: Ranking) -> Panel:
    index, scores = ranking.backdrop
    low, high = 0.05, 1000  # a broken rule or constant scores almost without bound
    backdrop = index + 1, scores.clip(low, high)
    traces = _flagged_among(ranking.index + 1, ranking.scores.clip(low, high), backdrop, ranking)
    threshold = [1, ranking.table.height], [1, 1]
    traces.append(curve(*threshold, "threshold", theme.INK, dash="dash", width=1))
    ticks = [0.1, 0.2, 0.5, 1, 2, 5, 10, 100, 1000]
    yaxis = theme.axis("score", type="log", tickvals=ticks)
    figure = theme.figure(traces, xaxis=theme.axis("place in the table"), yaxis=yaxis)
    caption = "A row just above the threshold may be ordinary. One far above it is not."
    return figure, "Each row's score", caption


def _culprits(ranking: Ranking, material: Material) -> list[Panel]:
    """The rows on the two numbers that are most often why a row is flagged, if there are two."""
    flagged = ranking.blamed[: max(ranking.flagged, 1)]
    blamed = Counter(name for names in flagged for name in names)
    numbers = [p.name for p in material.schema.profiles if p.type == "number"]
    if len(names := sorted(numbers, key=lambda name: -blamed[name])[:2]) < 2:
        return []
    backdrop, (x, y) = material.glimpse()[0][names].to_numpy().T, ranking.values[names].to_numpy().T
    xaxis, yaxis = (theme.axis(theme.label(name)) for name in names)
    figure = theme.figure(_flagged_among(x, y, backdrop, ranking), xaxis=xaxis, yaxis=yaxis)
    caption = "A flagged row inside the cloud is odd in other columns."
    return [(figure, "The numbers that are most often to blame", caption)]
