"""thalweg descend: gradient descent, step by step."""

import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from thalweg.cli.examples import L2, Degree, Features, LossName, read_examples, weights
from thalweg.cli.options import Data, Drop, Json, Seed, Target
from thalweg.cli.terminal import note, print_json, print_table, say
from thalweg.files import check_not_a_table, check_output
from thalweg.models.linear.polynomial import Polynomial
from thalweg.plain import plain
from thalweg.tables.options import ReadOptions
from thalweg.workflow.descent import descend as descent
from thalweg.workflow.descent.run import Descent
from thalweg.workflow.descent.verdict import brief

MOST_WEIGHTS = 3  # in the table of steps


def descend(
    data: Data,
    reading: ReadOptions,
    target: Target = None,
    feature: Features = None,
    drop: Drop = None,
    alpha: Annotated[
        float | None, typer.Option(help="The learning rate α. By default, a safe one.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(help="By default, until it converges, up to a cap.")
    ] = None,
    scale: Annotated[bool, typer.Option("--scale", help="Standardise the columns.")] = False,
    method: Annotated[
        str, typer.Option(help="batch, stochastic, mini-batch, momentum or adam.")
    ] = "batch",
    batch_size: Annotated[int | None, typer.Option(help="Rows in a mini-batch.")] = None,
    loss: LossName = None,
    l2: L2 = 0.0,
    degree: Degree = 1,
    intercept: Annotated[bool, typer.Option(help="Without one, b stays at 0.")] = True,
    w: Annotated[
        str | None, typer.Option("--w", help="Where w starts, if not at 0: 0.2, or 0.1,-8.")
    ] = None,
    b: Annotated[float, typer.Option("--b", help="Where b starts.")] = 0.0,
    seed: Seed = 0,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="PAGE", help="Write the explorer.")
    ] = None,
    json: Json = False,
) -> None:
    """Run gradient descent, say how it went, and draw it."""
    found = read_examples(data, reading, target, feature, drop, loss)
    if output:
        check_output(output, found.table.paths)
        check_not_a_table(output, "a web page", ".html")
    names = Polynomial(found.X.width, degree).names(found.X.columns)
    run = descent.descend(
        found.X,
        found.y,
        alpha,
        steps,
        method=method,
        scale=scale,
        start=(weights(w, names) if w else np.zeros(len(names)), b),
        fit_intercept=intercept,
        loss=found.loss,
        l2=l2,
        degree=degree,
        batch_size=batch_size,
        seed=seed,
    )
    if json:
        print_json(_document(run))
    else:
        _print(run)
    if output:
        run.plot().save(output)
        note(f"Wrote {output}. Open it in a browser to watch the descent.")


def _document(run: Descent) -> dict[str, Any]:
    own = ("target", "alpha", "steps", "w", "b", "cost", "converged", "diverged", "message")
    shown = _milestones(run)
    return {
        "rows": run.rows.count,
        "columns": run.names,
        "method": run.method.name,
        "loss": run.surface.cost.loss,
        **{name: getattr(run, name) for name in own},
        "optimum": run.optimum and run.optimum._asdict(),
        "history": {name: values[shown] for name, values in asdict(run.history).items()},
    }


def _milestones(run: Descent) -> list[int]:
    """The records of steps 0, 1, 2, 3, 10, 30, 100 and so on, and of the last."""
    steps = run.history.step
    wanted = [0, 2, *(first * 10**power for power in range(12) for first in (1, 3)), run.steps]
    wanted = [step for step in (wanted if run.steps > 10 else range(11)) if step <= run.steps]
    return sorted(set(np.searchsorted(steps, wanted).tolist()))


def _cell(value: float) -> float | str:
    return value if 1e-4 <= abs(value) < 1e12 or not value else brief(value)


def _print(run: Descent) -> None:
    history, names, best = run.history, run.names, run.optimum
    few = len(names) if len(names) <= MOST_WEIGHTS else 0
    rows: list[list[Any]] = [
        [history.step[k], history.cost[k], *history.w[k, :few], history.b[k]]
        for k in _milestones(run)
    ]
    if best:
        rows.append(["optimum", best.cost, *best.w[:few], best.b])
    header = ["step", "J", *(f"w ({name})" for name in names[:few]), "b"]
    print_table(header, [[step, *map(_cell, rest)] for step, *rest in rows], digits=7)
    if not few:
        say("")
        optimal = best.w if best else [None] * len(names)
        print_table(["", "w", "optimum"], zip(names, run.w, optimal, strict=True), digits=7)
    say("", *textwrap.wrap(plain(run.message), 100, break_on_hyphens=False))
