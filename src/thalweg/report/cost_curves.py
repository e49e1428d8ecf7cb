"""The cost against the step, beside runs at rates that are too small and too large."""

from dataclasses import replace

import numpy as np

from thalweg.optimize.descent import Path
from thalweg.report import theme
from thalweg.report.panel import Panel, Trace, here
from thalweg.report.theme import BLUE, GREEN, INK, PURPLE, RED
from thalweg.rows import Array
from thalweg.workflow.descent import Descent
from thalweg.workflow.terrain import SAMPLE
from thalweg.workflow.verdict import brief

FEWEST_STEPS, LONG = 20, 200  # a run longer than LONG gets a logarithmic axis
MOST_POINTS = 400
STYLES = {"too small": (BLUE, "dot"), "too large": (PURPLE, "dashdot"), "sound": (GREEN, "dash")}


def cost_curves(run: Descent, moments: Array) -> Panel:
    steps = max(run.steps, FEWEST_STEPS)
    others, sampled = _other_runs(run, steps)
    paths = [run.path, *(path for _, path in others.values())]
    usual, first = run.terrain.usual, run.path.cost[0]
    lowest = run.optimum.cost if run.optimum else min(path.cost.min() for path in paths)
    top = 1e4 * max(first, usual) if run.diverged else 8 * max(first, run.path.cost.max())
    top = max(top, 1e-3 * usual)
    bottom = max(lowest, min(run.path.cost.min(), 1e-3 * top) / 10, 1e-10 * top) / 1.3
    start = 0.5 if steps > LONG else 0  # where step 0 goes, on an axis that has no zero

    def line(path: Path, name: str, **style: object) -> Trace:
        shown = np.unique(np.geomspace(1, len(path.step), MOST_POINTS).round().astype(int) - 1)
        shown = np.union1d(shown, moments) if path is run.path else shown
        x, y = np.maximum(path.step[shown], start), np.maximum(path.cost[shown], bottom)
        return {"x": x, "y": y, "mode": "lines", "name": name, "line": style}

    traces = [
        line(path, f"{brief(alpha, 2)}: {role}", color=STYLES[role][0], dash=STYLES[role][1])
        for role, (alpha, path) in others.items()
    ]
    traces.append(
        line(run.path, f"α = {brief(run.alpha)}", color=RED, width=3.5) | {"legendrank": 1}
    )
    if run.optimum and lowest > bottom:
        floor = {"color": INK, "width": 1, "dash": "dash"}
        traces.insert(0, {"x": [start, steps], "y": [lowest] * 2, "mode": "lines", "line": floor})
        traces[0] |= {"name": "minimum", "legendrank": 2000}
    x, y = np.maximum(run.path.step[moments], start), np.clip(run.path.cost[moments], bottom, top)
    traces.append(here(x=x, y=y) | {"showlegend": False, "cliponaxis": False})
    across = theme.axis("step", range=[-0.02 * steps, 1.02 * steps])
    if start:
        ticks = [10**power for power in range(len(str(steps)))]
        across |= {
            "type": "log",
            "range": np.log10([0.4, 1.2 * steps]),
            "tickvals": [start, *ticks],
        }
        across["ticktext"] = ["0", *map(brief, ticks)]
    up = theme.axis("cost J", type="log", range=np.log10([bottom, top]), minorloglabels="complete")
    caption = "Both axes are logarithmic." if start else "The cost axis is logarithmic."
    caption += f" The other rates ran on {SAMPLE:,} rows." * sampled
    return Panel(
        "costs", "The cost at each step", theme.figure(traces, xaxis=across, yaxis=up), caption
    )


def _other_runs(run: Descent, steps: int) -> tuple[dict[str, tuple[float, Path]], bool]:
    """The rate and path of each role that the run does not play itself; and whether on a sample."""
    method, start, sound = run.method, run.path.theta[0], run.method.sound_rate()
    if sampled := not run.terrain.quadratic and run.terrain.sample is not run.terrain:
        batch_size = min(method.batch_size, SAMPLE)
        method = replace(method, terrain=run.terrain.sample, batch_size=batch_size)
    steps = min(steps, method.cap)
    rates = {"too small": min(sound, run.alpha) / 30}
    if not sound / 2 <= run.alpha <= sound * 2 or run.diverged:
        rates["sound"] = sound
    others = {role: (alpha, method.run(start, alpha, steps)) for role, alpha in rates.items()}
    if run.diverged:
        return others, sampled
    # Where theory gives no exact limit, raise the rate until a short trial climbs.
    alpha = 1.15 * (method.limit or 0) if method.predictable else 10 * max(sound, run.alpha)
    for _ in range(0 if method.predictable else 6):
        trial = method.run(start, alpha, FEWEST_STEPS).cost
        if trial[len(trial) // 2 :].max() > trial[0]:
            break
        alpha *= 3
    alpha = float(f"{alpha:.2g}")
    return others | {"too large": (alpha, method.run(start, alpha, steps))}, sampled
