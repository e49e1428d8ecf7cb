"""thalweg cost: the arithmetic of J, row by row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from click import IntRange, option

from thalweg.cli import options
from thalweg.cli.examples import DEGREE, FEATURE, L2, LOSS, Examples, read_examples, weights
from thalweg.cli.terminal import print_json, print_table, say
from thalweg.errors import InputError
from thalweg.models.linear.cost import LOSSES, Cost, examples, parameters
from thalweg.models.linear.polynomial import Polynomial
from thalweg.optimize.losses import sigmoid
from thalweg.phrases import count, number
from thalweg.rows import Array, Dense
from thalweg.workflow.descent.verdict import equation

MOST_COLUMNS = 5  # of x, in the table


# How the lectures add up each loss: its heading, and a factor that the table shows it with and
# that J divides by.
SUMS = {"squared": ("square", 2), "absolute": ("|error|", 1), "log": ("log loss", 1)}


@options.command
@options.DATA
@option(
    "--w", multiple=True, help="The slope, or one a column: 0.1,-8. Repeat it to compare lines."
)
@option("--b", type=float, multiple=True, help="The intercept: one, or one for each --w.")
@options.TARGET
@FEATURE
@options.DROP
@LOSS
@L2
@DEGREE
@option("--rows", type=IntRange(0), default=10, help="How many rows to show.")
def cost(
    w: Sequence[str],
    b: Sequence[float],
    l2: float,
    degree: int,
    rows: int,
    json: bool,
    **which: Any,
) -> None:
    """Work out the cost J of a line that you choose, row by row."""
    found = read_examples(**which)
    polynomial = Polynomial(found.X.width, degree)
    names = polynomial.names(found.X.columns)
    J = Cost(polynomial.rows(examples(found.X, found.y, found.loss)), found.loss, l2)
    with np.errstate(over="ignore", invalid="ignore"):
        lines = [_line(J, theta, found, polynomial, rows) for theta in _thetas(w, b, names)]
    lowest = min(line["cost"] for line in lines)
    if json:
        facts = {"rows": len(found.y), "columns": names, "target": found.y.name, "loss": found.loss}
        print_json(facts | {"cost": lowest, "lines": lines})
        return
    for line in lines:
        _print_arithmetic(line, J, found, names)
    if lines[1:]:
        ranking = [
            [_equation(line, names, J), line["cost"], "lowest" * (line["cost"] == lowest)]
            for line in lines
        ]
        print_table(["ŷ", "J", ""], ranking, digits=6)


def _thetas(w: Sequence[str], b: Sequence[float], names: list[str]) -> list[Array]:
    """The parameters of each line. A single --w or --b serves for all of them."""
    ws, bs = [weights(text, names) for text in w] or [[0.0] * len(names)], b or [0.0]
    if len(ws) != len(bs) and min(len(ws), len(bs)) > 1:
        raise InputError(f"There are {len(ws)} --w and {len(bs)} --b. Give one --b, or one each.")
    pairs = range(max(len(ws), len(bs)))
    return [parameters(ws[k % len(ws)], bs[k % len(bs)], len(names)) for k in pairs]


def _line(J: Cost, theta: Array, found: Examples, terms: Polynomial, shown: int) -> dict[str, Any]:
    """One line's cost and gradient, with the arithmetic of its first rows, as --json gives it."""
    x, y = found.X.head(shown).to_numpy(), found.y.head(shown).to_numpy()
    z = terms.expand(Dense(x)).affine(theta[:-1], theta[-1])
    predictions = sigmoid(z, np) if J.loss == "log" else z
    losses = SUMS[J.loss][1] * LOSSES[J.loss].value(z, y, np)
    lines = map(found.table.line, found.positions[:shown].tolist())
    keys = ("row", "x", "y", "prediction", "error", "loss")
    rows = zip(lines, x, y, predictions, predictions - y, losses, strict=True)
    value, slopes = J(theta)
    return {
        "w": theta[:-1],
        "b": theta[-1],
        "cost": value,
        "penalty": (J.penalty * theta) @ theta / 2,  # θ² alone may overflow
        "dj_dw": slopes[:-1],
        "dj_db": slopes[-1],
        "rows": [dict(zip(keys, row, strict=True)) for row in rows],
    }


def _equation(line: dict[str, Any], names: list[str], J: Cost) -> str:
    return equation(line["w"], line["b"], names, J.loss, digits=8)


def _print_arithmetic(line: dict[str, Any], J: Cost, found: Examples, names: list[str]) -> None:
    m, (heading, factor) = len(found.y), SUMS[J.loss]
    columns = found.X.columns[:MOST_COLUMNS]
    say(f"ŷ = {_equation(line, names, J)}", "")
    rows: list[list[Any]] = [
        [*row["x"][:MOST_COLUMNS], row["y"], row["prediction"], row["error"], row["loss"]]
        for row in line["rows"]
    ]
    blanks = [None] * (len(columns) + 2)
    total = (line["cost"] - line["penalty"]) * factor * m
    if rest := m - len(rows):
        rows.append([*blanks, count(rest, "more row"), total - sum(row[-1] for row in rows)])
    header = [*columns, f"{found.y.name} (y)", "ŷ", "error (ŷ − y)", heading]
    print_table(header, [*rows, [*blanks, "sum", total]], digits=6)
    divisor = f"(2 × {m:,})" if factor == 2 else f"{m:,}"
    penalty = f" + {number(line['penalty'], 6)} (penalty)" if J.l2 else ""
    slopes = ", ".join(number(each, 6) for each in line["dj_dw"][:8]) + ", …" * (len(names) > 8)
    say("", f"J = {number(total, 6)} / {divisor}{penalty} = {number(line['cost'], 6)}")
    say(f"∂J/∂w = {slopes}    ∂J/∂b = {number(line['dj_db'], 6)}", "")
