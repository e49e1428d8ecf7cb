"""The cost against the step, beside runs at rates that are too small and too large."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from thalweg.optimize.descent import RUNAWAY, Path
from thalweg.report.explorer.panel import Panel, axis, figure, here
from thalweg.report.theme import BLUE, GREEN, GREY, PURPLE, RED
from thalweg.report.traces import Trace, padded
from thalweg.rows import Array
from thalweg.workflow.descent.run import Descent
from thalweg.workflow.descent.surface import SAMPLE
from thalweg.workflow.descent.verdict import brief

FEWEST_STEPS, MOST_POINTS = 20, 300
LONG, STEEP = 200, 30  # more steps, or a greater ratio of costs, get a logarithmic axis
STYLES = {"too small": (BLUE, "dot"), "too large": (PURPLE, "dashdot"), "sound": (GREEN, "dash")}


def cost_curves(run: Descent, moments: Array) -> Panel:
    steps = max(run.steps, FEWEST_STEPS)
    others, sampled = _other_runs(run, steps)
    own, usual = run.path.cost, run.surface.usual
    least = min(own.min(), *(path.cost.min() for _, path in others.values()))
    lowest = run.optimum.cost if run.optimum else 0.0
    top = max(min(2.5 * own.max(), 10 * RUNAWAY * max(own[0], usual)), 1e-3 * usual)
    bottom = max(lowest, least / 10, 1e-9 * min(top, usual))
    start = 0.5 if steps > LONG else 0  # where step 0 goes, on an axis that has no zero

    def line(path: Path, name: str, **style: object) -> Trace:
        shown = np.geomspace(1, len(path.step), MOST_POINTS).round().astype(int) - 1
        shown = np.union1d(shown, moments if path is run.path else shown)
        x, y = np.maximum(path.step[shown], start), np.maximum(path.cost[shown], bottom)
        return {"x": x, "y": y, "mode": "lines", "name": name, "line": style}

    traces = [
        line(path, f"{brief(alpha, 2)}, {role}", color=STYLES[role][0], dash=STYLES[role][1])
        for role, (alpha, path) in others.items()
    ]
    x, y = np.maximum(run.path.step[moments], start), np.clip(own[moments], bottom, top)
    traces += [
        line(run.path, f"α = {brief(run.alpha)}", color=RED, width=3.5) | {"legendrank": 1},
        here(x=x, y=y) | {"showlegend": False},
    ]
    floor = {"xref": "paper", "x0": 0, "x1": 1, "y0": lowest, "y1": lowest}
    floor |= {"type": "line", "line": {"color": GREY, "width": 1.5, "dash": "dash"}}
    floor["label"] = {"text": "minimum", "textposition": "start", "yanchor": "top", "padding": 2}
    plot = figure(
        traces,
        xaxis=_steps_axis(steps, start),
        yaxis=_cost_axis(bottom, top),
        shapes=[floor] if lowest == bottom else [],
    )
    caption = f"The other rates ran on {SAMPLE:,} of the rows. " * sampled
    caption += "Costs above the picture are marked at its edge." * bool(own.max() > top)
    return Panel("costs", "The cost at each step", plot, caption)


def _steps_axis(steps: int, start: float) -> dict[str, Any]:
    if not start:
        return axis("step", range=[-0.02 * steps, 1.03 * steps])
    ticks = [10**power for power in range(len(str(steps)))]
    marks = {"tickvals": [start, *ticks], "ticktext": ["0", *map(brief, ticks)]}
    return axis("step (log scale)", type="log", range=np.log10([0.4, 1.3 * steps]), **marks)


def _cost_axis(bottom: float, top: float) -> dict[str, Any]:
    linear = top < STEEP * bottom
    ends = np.array([bottom, top]) if linear else np.log10([bottom, top])
    span = [padded(ends, 0.16)[0], padded(ends, 0.06)[1]]  # with room to name the minimum
    if linear:
        return axis("cost J", range=span)
    low, high = math.ceil(span[0]), math.floor(span[1])
    ticks = [10.0**power for power in range(low, high + 1, (high - low) // 5 + 1)]
    marks = {"tickvals": ticks, "ticktext": [brief(tick, 1) for tick in ticks]}
    return axis("J (log scale)", type="log", range=span, **marks)


def _other_runs(run: Descent, steps: int) -> tuple[dict[str, tuple[float, Path]], bool]:
    """The rate and path of each role that the run does not play itself; and whether on a sample."""
    method, start, sound = run.method, run.path.theta[0], run.method.sound_rate()
    shrink = 100 if method.name == "momentum" else 30
    rates = {"too small": float(f"{min(sound, run.alpha) / shrink:.1g}")}
    if not sound / 4 <= run.alpha <= sound * 4 or run.diverged:
        rates["sound"] = sound
    if sampled := not run.surface.quadratic and run.surface.sample is not run.surface:
        batch_size = min(method.batch_size, SAMPLE)
        method = replace(method, surface=run.surface.sample, batch_size=batch_size)
    if not run.diverged:
        # Where theory gives no exact limit, raise the rate until a short trial climbs.
        alpha = 1.15 * (method.limit or 0) if method.predictable else 10 * max(sound, run.alpha)
        for _ in range(0 if method.predictable else 6):
            trial = method.run(start, alpha, FEWEST_STEPS).cost
            if trial[len(trial) // 2 :].max() > trial[0]:
                break
            alpha *= 3
        rates["too large"] = float(f"{alpha:.2g}")
    lengths = {"too large": min(steps, 2 * FEWEST_STEPS)}  # more would scribble over the rest
    return {
        role: (alpha, method.run(start, alpha, lengths.get(role, min(steps, method.cap))))
        for role, alpha in rates.items()
    }, sampled
