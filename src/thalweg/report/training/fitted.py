"""The whole model in one picture, which one or two columns allow."""

import numpy as np
import polars as pl

from thalweg.phrases import count
from thalweg.report import theme
from thalweg.report.traces import Trace, curve, dots, padded, rounded
from thalweg.report.training.exhibit import (
    MOST_DOTS,
    Exhibit,
    brief,
    chance_axis,
    chance_title,
    colours,
    column_axis,
    placed,
)
from thalweg.report.training.reasons import outcomes, trend, which_classes
from thalweg.rows import Array
from thalweg.tables.features import BLANK, quantity
from thalweg.tables.profile import Profile
from thalweg.workflow.supervised.influence import sample
from thalweg.workflow.supervised.model import Model
from thalweg.workflow.supervised.recipe import Examples

POINTS, MOST_DAYS, SIDE, MOST_LEVELS = 200, 1_200, 60, 6
EVEN: Trace = {"size": 6, "opacity": 0.7}  # for the dots of several groups
CAPTION = "Dots are rows that the model was fitted on."


def fitted(model: Model, examples: Examples) -> list[Exhibit]:
    profiles = model.schema.profiles
    axes = [profile for profile in profiles if profile.low < profile.high]
    others = [profile for profile in profiles if not profile.low < profile.high]
    if len(profiles) > 2 or not axes or any(profile.type != "category" for profile in others):
        return []
    known = np.all([examples.frame[axis.name].is_not_null() for axis in axes], axis=0)
    if np.count_nonzero(known) < 2:
        return []
    some = examples[sample(np.flatnonzero(known), MOST_DOTS)]
    if len(axes) == 2:
        return [_plane(model, some, *axes)]
    if not others:
        return [_curve(model, some, axes[0])]
    return [_by_level(model, some, axes[0], others[0])] if len(model.target.classes) <= 2 else []


def _column(like: pl.Series, x: Array) -> pl.Series:
    """The inverse of `quantity`."""
    if isinstance(like.dtype, pl.Datetime):
        x = (x * 86_400_000).astype("datetime64[ms]")
    return pl.Series(like.name, x).cast(like.dtype)


def _along(values: pl.Series) -> tuple[Array, Array, pl.DataFrame]:
    """The column's quantities; and even steps over their range, as an array and as a frame."""
    x = quantity(values)
    steps = np.linspace(x.min(), x.max(), POINTS)
    if isinstance(values.dtype, pl.Datetime) and not np.any(x % 1):
        steps = np.arange(x.min(), x.max() + 1, np.ptp(x) // MOST_DAYS + 1)
    return x, steps, _column(values, steps).to_frame()


def _curve(model: Model, some: Examples, profile: Profile) -> Exhibit:
    """A model of one number or date."""
    x, steps, grid = _along(some.frame[profile.name])
    predicted, at, caption = model.blend.predict(grid), placed(profile, steps), CAPTION
    traces: list[Trace] = []
    if model.ranges:
        low, high = map(rounded, model.ranges.around(grid, predicted, model.findings.level))
        band = {"fill": "tonexty", "fillcolor": "rgba(230, 159, 0, 0.18)"}
        traces += [
            curve(at, low, width=0),
            curve(at, high, f"{100 * model.findings.level:g}% range", width=0) | band,
            dots(placed(profile, x), rounded(some.y)),
            curve(at, rounded(predicted), "prediction", theme.RED),
        ]
        yaxis = theme.axis(theme.label(model.target.name, 30))
    else:
        labels, each = np.array(model.target.classes).astype(str), outcomes(model, predicted)
        for i, (name, chance) in enumerate(each):
            colour, own = colours(model, list(dict(each)))[i], labels[some.y] == name
            height = own.astype(int) if len(each) == 1 else np.full(len(x), 1.06 + 0.05 * i)
            rows = own | (len(each) == 1)
            traces.append(dots(placed(profile, x)[rows], height[rows], colour=colour, **EVEN))
            traces.append(
                curve(at, chance.round(4), theme.label(name, 16) * (len(each) > 1), colour)
            )
        title = chance_title(model, list(dict(each)))
        span = [-0.04, 1.06 + 0.05 * len(each)]
        yaxis = chance_axis(title, range=span, tickvals=[0, 0.25, 0.5, 0.75, 1])
        caption += " Those of the class are at the top." + which_classes(model, len(each))
    figure = theme.figure(traces, xaxis=column_axis(profile), yaxis=yaxis)
    takeaway = trend(model, profile, steps, predicted)
    return Exhibit("fitted", "The fitted curve", takeaway, figure, caption=caption)


def _by_level(model: Model, some: Examples, profile: Profile, category: Profile) -> Exhibit:
    """A model of one number or date, and one category."""
    x, steps, grid = _along(some.frame[profile.name])
    values, positive, traces = some.frame[category.name], model.findings.positive, []
    levels = category.commonest[:MOST_LEVELS]
    y, name = rounded(some.y) if positive is None else 1 * (some.y == positive), ""
    curves = [
        model.blend.predict(
            grid.with_columns(pl.lit(level, pl.Enum([level or ""])).alias(values.name))
        )
        for level in levels
    ]
    for level, predicted, colour in zip(levels, curves, theme.COLOURS, strict=False):
        own = values.is_null() if level is None else values.eq_missing(level)
        rows, [(name, heights)] = own.to_numpy(), outcomes(model, predicted)
        label = theme.label(BLANK if level is None else level, 16)
        traces.append(dots(placed(profile, x)[rows], y[rows], colour=colour, **EVEN))
        traces.append(curve(placed(profile, steps), rounded(heights), label, colour))
    yaxis = theme.axis(theme.label(name, 30))
    if positive is not None:
        yaxis = chance_axis(chance_title(model, [name]))
    figure = theme.figure(traces, xaxis=column_axis(profile), yaxis=yaxis)
    takeaway = trend(model, profile, steps, curves[0]).removesuffix(".")
    takeaway += f", for the commonest {category.name}, {levels[0] or BLANK!r}."
    caption = f"A curve for each common value of {category.name}. {CAPTION}"
    return Exhibit("fitted", "The fitted curves", takeaway, figure, caption=caption)


def _plane(model: Model, some: Examples, across: Profile, up: Profile) -> Exhibit:
    """A model of two numbers or dates."""
    columns = [some.frame[profile.name] for profile in (across, up)]
    u, v = (np.linspace(*padded(quantity(values), 0.04), SIDE) for values in columns)
    mesh = zip(columns, np.meshgrid(u, v), strict=True)
    Z = model.blend.predict(pl.DataFrame([_column(like, x.ravel()) for like, x in mesh]))
    x, y = placed(across, quantity(columns[0])), placed(up, quantity(columns[1]))
    ground = {"type": "contour", "x": placed(across, u), "y": placed(up, v), "hoverinfo": "skip"}
    if classes := model.target.classes:
        heading, traces = "The decision boundary", _regions(classes, ground, Z, x, y, some.y)
        won = len(np.unique(Z.argmax(axis=1)))
        takeaway = f"The lines part the regions of {count(won, 'class')}."
        takeaway = takeaway if won > 1 else f"It says {classes[Z[0].argmax()]!r} everywhere here."
        caption = f"{CAPTION} One in another class's colour is a mistake."
        if len(classes) > len(theme.COLOURS):
            caption += f" The {len(theme.COLOURS)} commonest classes are drawn."
    else:
        heading, caption = "The fitted surface", f"{CAPTION} One that stands out is a miss."
        span = f"{brief(Z.min())} to {brief(Z.max())}"
        takeaway = f"Over this area, predicted {model.target.name} runs from {span}."
        edge = {"color": theme.INK, "width": 0.7}
        traces = [
            ground
            | {"z": rounded(Z).reshape(SIDE, SIDE), "coloraxis": "coloraxis"}
            | {"contours": {"coloring": "heatmap"}, "line": {"color": "white"}},
            dots(x, y, colour=rounded(some.y), coloraxis="coloraxis", opacity=1, line=edge)
            | {"hovertemplate": "(%{x}, %{y}): %{marker.color:,}<extra></extra>"},
        ]
    bar = {"title": {"text": theme.label(model.target.name, 24), "side": "right"}, "thickness": 12}
    figure = theme.figure(
        traces,
        xaxis=column_axis(across, range=placed(across, u)[[0, -1]], showgrid=False),
        yaxis=column_axis(up, range=placed(up, v)[[0, -1]], showgrid=False),
        coloraxis={"colorscale": theme.SHADES, "colorbar": bar},
    )
    return Exhibit("fitted", heading, takeaway, figure, caption=caption)


def _regions(
    classes: tuple[object, ...], ground: Trace, P: Array, x: Array, y: Array, truth: Array
) -> list[Trace]:
    """A class's region is where its probability leads all the others'."""
    counts, regions, rows = np.bincount(truth, minlength=len(classes)), [], []
    common = np.sort(np.argsort(-counts, kind="stable")[: len(theme.COLOURS)])
    for k, colour, symbol in zip(common, theme.COLOURS, theme.SYMBOLS, strict=False):
        lead = np.log(P[:, k] + 1e-12) - np.log(np.delete(P, k, axis=1).max(axis=1) + 1e-12)
        region = {"z": lead.round(3).reshape(SIDE, SIDE), "fillcolor": f"{colour}30"}
        # Plotly shades the side that breaks a constraint.
        region |= {"contours": {"type": "constraint", "operation": "<", "value": 0}}
        region |= {"line": {"color": theme.INK, "width": 1}, "showlegend": False}
        regions += [ground | region] * bool(lead.max() > 0)
        own = truth == k
        rows.append(
            dots(x[own], y[own], theme.label(classes[k], 16), colour, symbol=symbol, **EVEN)
        )
    return regions + rows
