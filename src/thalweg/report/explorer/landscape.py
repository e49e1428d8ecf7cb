"""The cost over the parameters, with the path across it: as a curve, contours and a surface."""

from textwrap import wrap

import numpy as np
from plotly.colors import sample_colorscale

from thalweg.report import theme
from thalweg.report.explorer.panel import BEST, HERE, PATH, Panel, axis, figure, here
from thalweg.report.explorer.slices import Slice
from thalweg.report.theme import BLUE, GREY, INK, label
from thalweg.report.traces import Trace, padded
from thalweg.rows import Array
from thalweg.workflow.descent.run import Descent
from thalweg.workflow.descent.verdict import brief

FARTHEST = 12  # times as far from the optimum as the start: what is farther goes off the picture
SPACING, MOST_RINGS = 1.35, 26  # each contour is about so many times as wide as the next


def landscape(run: Descent, moments: Array) -> list[Panel]:
    view = _View(run, moments)
    return [view.curve()] if view.slice.free == 1 else [view.contours(), view.surface()]


class _View:
    """The run's `path` in a slice, and how far out (`radius`) and up (`top`) the pictures reach."""

    def __init__(self, run: Descent, moments: Array) -> None:
        self.run, self.slice = run, Slice(run)
        self.path = self.slice.offsets(run.path.theta[moments])
        self.radii, self.heights = self.slice.radii(self.path), self.slice.heights(self.path)
        usual = run.surface.usual
        unit = {"squared": (2 * usual) ** 0.5, "absolute": usual}.get(run.surface.cost.loss, 1.0)
        first = max(self.radii[0], 0.1 * unit)
        self.near = self.radii <= FARTHEST * first
        self.radius = max(self.radii[self.near].max(), first)
        self.top = max(self.heights[self.near].max(), 0.005 * usual)
        suffix = " (scaled)" * run.surface.scaled
        # An upright axis has room for few letters, and a sheared one has two names to spell.
        lines = (
            wrap(title + suffix, 30, max_lines=3, placeholder="…") for title in self.slice.titles
        )
        self.titles = ["<br>".join(map(label, title)) for title in lines]

    def _best(self, **coordinates: float) -> list[Trace]:
        points = {axis: [value] for axis, value in coordinates.items()}
        return [BEST | points] if self.run.optimum else []

    def _pulled_in(self, limits: Array) -> Array:
        """The path's places, drawn towards the centre until within `limits` of it."""
        excess = np.maximum((abs(self.path) / limits).max(axis=1, keepdims=True), 1)
        return self.slice.middle + self.path / excess

    def _off_the_picture(self) -> str:
        return "" if self.near.all() else " Steps beyond the picture are marked at its edge."

    def curve(self) -> Panel:
        cut = self.slice
        half = 1.15 * self.radius * cut.rays()[1]
        offsets = np.linspace(-half, half, 201)
        w, costs = cut.middle + offsets[:, 0], cut.lowest + cut.heights(offsets)
        x = self._pulled_in(0.98 * half)[:, 0]
        y = cut.lowest + cut.heights((x - cut.middle)[:, None])
        traces = [
            {"x": w, "y": costs, "mode": "lines", "line": {"color": BLUE, "width": 3}, "name": "J"},
            PATH | {"x": x, "y": y, "trail": True},
            here(x=x, y=y),
            *self._best(x=cut.middle[0], y=cut.lowest),
        ]
        plot = figure(
            traces,
            xaxis=axis(self.titles[0], range=padded(w, 0.01)),
            yaxis=axis("cost J", range=padded(costs)),
        )
        return Panel("curve", "The cost J(w)", plot, self._off_the_picture())

    def contours(self) -> Panel:
        cut, rays = self.slice, self.slice.rays()
        power = 1 if self.run.surface.cost.loss == "absolute" else 2  # J grows as radius**power
        last = max(self.heights[-1], 1e-7 * self.top)
        # A run that stopped just short of the optimum gets a close-up, and contours down to it.
        short = bool(self.run.optimum) and not self.run.converged and last < self.top / 20**power
        highest, lowest = self.top * SPACING ** (3 * power), last / 20 if short else self.top / 200
        rings = min(round(np.log(highest / lowest) / np.log(SPACING**power)) + 1, MOST_RINGS)
        levels = np.geomspace(highest, lowest, rings)
        *outlines, wide, close = (
            cut.contours(np.append(levels, [self.top / 2**power, last]), self.radius)[..., None]
            * rays
        )
        extent = abs(self.path[self.near]).max(axis=0)
        half = np.maximum(abs(wide).max(axis=0), 1.15 * extent)
        if self.run.surface.quadratic or half.max() < 3 * half.min():
            half = np.maximum(half, 1.05 * self.radius * abs(rays).max(axis=0))
        if not self.run.optimum:  # then the contours never close
            half = np.minimum(half, 2 * self.radius * abs(rays).max(axis=0))
        shades = sample_colorscale(theme.SHADES, (levels / highest) ** (0.35 / power * 2) * 0.85)
        traces = [
            _ring(cut.middle + outline, cut.lowest + level, shade)
            for outline, level, shade in zip(outlines, levels, shades, strict=True)
        ]
        (x, y), (at_x, at_y) = self._pulled_in(100 * half).T, self._pulled_in(0.96 * half).T
        traces += [PATH | {"x": x, "y": y, "trail": True}, here(x=at_x, y=at_y)]
        traces += self._best(x=cut.middle[0], y=cut.middle[1])
        window = np.column_stack([cut.middle - half, cut.middle + half])
        axes = [
            axis(title, range=span, showgrid=False)
            for title, span in zip(self.titles, window, strict=True)
        ]
        if self.run.surface.scaled and half.max() < 3 * half.min():  # then circles look round
            axes[1]["scaleanchor"] = "x"
        plot = figure(traces, xaxis=axes[0], yaxis=axes[1], plot_bgcolor=shades[0])
        half = 1.3 * np.maximum(abs(close).max(axis=0), abs(self.path[-1]))
        window = np.column_stack([cut.middle - half, cut.middle + half])
        close_up = {"xaxis.range": window[0], "yaxis.range": window[1]} if short else {}
        heading = "Contours of the cost" + ": a slice" * (cut.free > 2)
        return Panel("contours", heading, plot, self._about_contours(), close_up)

    def _about_contours(self) -> str:
        cut, through = self.slice, "the optimum" if self.run.optimum else "the best step"
        text = "J is equal along each ring, and lower where it is paler."
        if cut.free > 2:
            text = (
                f"2 of {cut.free:,} parameters, with the rest held at {through}. "
                "The path is a shadow."
            )
        if cut.sheared:
            text += " The upright axis runs across the valley, which is otherwise too thin to see."
        return text + self._off_the_picture()

    def surface(self) -> Panel:
        cut, rays = self.slice, self.slice.rays()
        rim = np.minimum(cut.contours(np.array([1.1 * self.top]), self.radius)[0], 2 * self.radius)
        mesh = np.linspace(0, 1, 21)[:, None, None] * (rim[:, None] * rays)[::2]
        x, y = np.moveaxis(cut.middle + mesh, -1, 0)
        bowl = {
            "type": "surface",
            "x": x,
            "y": y,
            "z": cut.lowest + cut.heights(mesh),
            "colorscale": [[0, "#DCEBF7"], [1, BLUE]],
            "opacity": 0.4,
            "showscale": False,
            "hoverinfo": "skip",
            "contours": {axis: {"highlight": False} for axis in "xy"}
            | {"z": {"show": True, "color": GREY, "highlight": False}},
        }
        inside = self.path * np.where(self.near, 1, rim.min() / self.radii)[:, None]
        x, y = (cut.middle + inside).T
        z, solid = cut.lowest + cut.heights(inside), {"type": "scatter3d"}
        path = {"line": PATH["line"] | {"width": 7}, "marker": PATH["marker"] | {"size": 2.5}}
        star = {"marker": {"color": INK, "symbol": "diamond", "size": 4}}
        traces = [
            bowl,
            PATH | solid | path | {"x": x, "y": y, "z": z, "trail": True},
            here(x=x, y=y, z=z) | solid | {"marker": HERE["marker"] | {"size": 8}},
        ]
        traces += [
            best | solid | star
            for best in self._best(x=cut.middle[0], y=cut.middle[1], z=cut.lowest)
        ]
        scene: Trace = {
            f"{axis}axis": {
                "title": {"text": title, "font": {"size": 13}},
                "gridcolor": "#C5CCD6",
                "nticks": 5,
                "tickangle": 0,
            }
            | {"zeroline": False, "showspikes": False, "tickfont": {"size": 11}}
            for axis, title in zip(
                "xyz", [*(label(title, 26) for title in cut.titles), "J"], strict=True
            )
        }
        camera = {"eye": {"x": 0.55, "y": -1.8, "z": 0.58}, "center": {"z": -0.25}}
        scene |= {"camera": camera, "aspectmode": "manual", "dragmode": "turntable"}
        scene["aspectratio"] = {"x": 1.15, "y": 1.0, "z": 0.78}
        plot = figure(traces, scene=scene, showlegend=False)
        sliced = cut.free > 2
        heading = "The cost surface" + ": the same slice" * sliced
        caption = "Drag to turn it." + " Its heights are the slice's, not the run's J." * sliced
        caption += " The parameters are the scaled ones." * self.run.surface.scaled
        return Panel("surface", heading, plot, caption)


def _ring(outline: Array, cost: float, shade: str) -> Trace:
    return {
        "x": outline[:, 0],
        "y": outline[:, 1],
        "mode": "lines",
        "line": {"color": "rgba(0, 70, 120, 0.45)", "width": 1},
        "fill": "toself",
        "fillcolor": shade,
        "hoveron": "points",
        "hovertemplate": f"J = {brief(cost, 6)}<extra></extra>",
        "showlegend": False,
    }
