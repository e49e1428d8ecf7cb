"""The explorer: a descent as linked figures under one slider.

Each panel is a figure, with what changes in it from one moment of the run to the next. The page's
script only puts these in place, so all the mathematics is here.
"""

import numpy as np

from thalweg.phrases import count, listing
from thalweg.report.explorer.cost_curves import cost_curves
from thalweg.report.explorer.fit_panel import fit_panel
from thalweg.report.explorer.landscape import landscape
from thalweg.report.page import Page, render
from thalweg.rows import Array
from thalweg.workflow.descent.run import Descent
from thalweg.workflow.descent.verdict import brief, equation

EVERY_STEP, MOMENTS = 30, 90  # the slider stops at each of the first steps, and then at ever fewer
METHODS = {"momentum": "momentum", "adam": "Adam"}
TONES = {"converged": "good", "not converged": "warning", "diverged": "bad"}


def explorer(run: Descent) -> Page:
    moments, history, loss = _moments(run), run.history, run.surface.cost.loss
    with np.errstate(all="ignore"):  # a diverging run overflows, and Plotly leaves that undrawn
        panels = [fit_panel(run, moments), *landscape(run, moments), cost_curves(run, moments)]
    names = run.names
    readings = [
        {
            "step": f"{history.step[k]:,}",
            "cost": brief(history.cost[k], 6),
            "model": equation(history.w[k], history.b[k], names, loss),
        }
        for k in moments
    ]
    settings = [
        count(run.rows.count, "row"),
        METHODS.get(run.method.name, f"{run.method.name} descent"),
        f"{loss} loss",
        *[f"L2 penalty {brief(run.surface.cost.l2)}"] * bool(run.surface.cost.l2),
        "scaled" if run.surface.scaled else "not scaled",
    ]
    return render(
        "explorer.html",
        f"Gradient descent: {run.target} from {listing(run.columns, 3)}",
        settings=" · ".join(settings),
        message=run.message,
        tone=TONES[run.verdict.status],
        panels=panels,
        readings=readings,
    )


def _moments(run: Descent) -> Array:
    """Which records of the history the slider stops at."""
    steps = run.history.step
    if len(steps) <= MOMENTS:
        return np.arange(len(steps))
    later = np.geomspace(EVERY_STEP, steps[-1], MOMENTS - EVERY_STEP).round()
    return np.union1d(np.arange(EVERY_STEP), np.searchsorted(steps, later))
