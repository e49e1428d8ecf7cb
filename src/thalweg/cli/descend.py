"""thalweg descend: gradient descent, step by step."""

import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from click import option

from thalweg.cli import options
from thalweg.cli.examples import DEGREE, FEATURE, L2, LOSS, read_examples, weights
from thalweg.cli.terminal import note, print_json, print_table, say
from thalweg.files import check_not_a_table, check_output
from thalweg.models.linear.polynomial import Polynomial
from thalweg.plain import plain
from thalweg.tables.options import ReadOptions
from thalweg.workflow.descent import descend as descent
from thalweg.workflow.descent.run import Descent
from thalweg.workflow.descent.verdict import brief

MOST_WEIGHTS = 3  # in the table of steps


@options.command
@options.DATA
@options.TARGET
@FEATURE
@options.DROP
@option("--alpha", type=float, help="The learning rate α. By default, a safe one.")
@option("--steps", type=int, help="By default, until it converges, up to a cap.")
@option("--scale", is_flag=True, help="Standardise the columns.")
@option("--method", default="batch", help="batch, stochastic, mini-batch, momentum or adam.")
@option("--batch-size", type=int, help="Rows in a mini-batch.")
@LOSS
@L2
@DEGREE
@option("--intercept/--no-intercept", "fit_intercept", default=True, help="Without one, b stays 0.")
@option("--w", help="Where w starts, if not at 0: 0.2, or 0.1,-8.")
@option("--b", default=0.0, help="Where b starts.")
@options.SEED
@options.output("Write the explorer.", "PAGE")
def descend(
    data: Sequence[str],
    reading: ReadOptions,
    target: str | None,
    feature: Sequence[str],
    drop: Sequence[str],
    loss: str | None,
    w: str | None,
    b: float,
    output: Path | None,
    json: bool,
    **settings: Any,
) -> None:
    """Run gradient descent, say how it went, and draw it."""
    found = read_examples(data, reading, target, feature, drop, loss)
    if output:
        check_output(output, found.table.paths)
        check_not_a_table(output, "a web page", ".html")
    names = Polynomial(found.X.width, settings["degree"]).names(found.X.columns)
    start = weights(w, names) if w else np.zeros(len(names)), b
    run = descent.descend(found.X, found.y, start=start, loss=found.loss, **settings)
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
