"""The data, with the model as it stands at each moment, and its errors."""

import numpy as np

from thalweg.optimize.losses import sigmoid
from thalweg.report.explorer.panel import Panel, axis, figure
from thalweg.report.theme import BLUE, GREEN, GREY, INK, RED, Figure, label
from thalweg.report.traces import Trace, compact, padded
from thalweg.rows import Array, Dense
from thalweg.rows.arrays import as_float
from thalweg.workflow.descent.run import Descent

MOST_POINTS, CURVE, GRID = 200, 81, 36
MODEL = {"color": RED, "width": 3.5}
OPTIMUM = {"color": INK, "width": 1.5, "dash": "dash"}


def fit_panel(run: Descent, moments: Array) -> Panel:
    sample = run.rows.sample(MOST_POINTS)
    x, y = as_float(sample.X.to_dense()), sample.y
    models = _Models(run, moments)
    if x.shape[1] == 1:
        heading, plot = "The data and the model", _curve(run, models, x, y)
    elif x.shape[1] == 2 and models.logistic:
        heading, plot = "The data and the decision boundary", _boundary(run, models, x, y)
    else:
        heading, plot = "The data and the predictions", _against_predictions(run, models, x, y)
    partial = f"{len(y)} of {run.rows.count:,} rows, drawn at random."
    return Panel("fit", heading, plot, partial if len(y) < run.rows.count else "")


class _Models:
    """The model at each moment, and last the optimum (NaN if there is none)."""

    def __init__(self, run: Descent, moments: Array) -> None:
        w, b, _ = run.optimum or (np.nan * run.w, np.nan, None)
        self.W, self.b = (
            np.vstack([run.history.w[moments], w]),
            np.append(run.history.b[moments], b),
        )
        self.polynomial, self.logistic = run.polynomial, run.surface.cost.loss == "log"

    def scores(self, x: Array) -> Array:
        return self.polynomial.expand(Dense(x)).affine(self.W.T, self.b).T

    def predictions(self, x: Array) -> Array:
        return sigmoid(self.scores(x), np) if self.logistic else self.scores(x)


def _dots(count: int, **style: object) -> Trace:
    marker = {"color": BLUE, "size": 12 if count <= 30 else 7} | style
    return {"mode": "markers", "marker": marker, "name": "data"}


def _errors(count: int) -> Trace:
    line = {"color": GREY, "width": 2 if count <= 30 else 0.7}
    return {
        "mode": "lines",
        "line": line,
        "name": "errors",
        "legendrank": 2000,
        "hoverinfo": "skip",
    }


def _strokes(first: Array, second: Array) -> Array:
    """One coordinate of separate strokes, each from a `first` to a `second`."""
    ends = np.stack(np.broadcast_arrays(first, second, np.nan), axis=-1)
    return ends.reshape(*ends.shape[:-2], -1)


def _curve(run: Descent, models: _Models, x: Array, y: Array) -> Figure:
    across = padded(x)
    grid = np.linspace(*across, CURVE)
    curves, predictions = models.predictions(grid[:, None]), models.predictions(x)[:-1]
    # Leave room for the first line, unless the data would then be squashed flat.
    up = padded(np.append(y, np.clip(predictions[0], *padded(y, 2))))
    traces = [
        _errors(len(y))
        | {"x": _strokes(x[:, 0], x[:, 0]), "moves": {"y": _strokes(y, compact(predictions, up))}},
        _dots(len(y)) | {"x": x[:, 0], "y": y},
        {"mode": "lines", "line": MODEL, "name": "model", "x": grid}
        | {"moves": {"y": compact(curves[:-1], up)}},
        {"mode": "lines", "line": OPTIMUM, "name": "optimum", "x": grid, "y": curves[-1]},
    ]
    return figure(
        traces,
        xaxis=axis(label(run.columns[0]), range=across),
        yaxis=axis(label(run.target), range=up),
    )


def _boundary(run: Descent, models: _Models, x: Array, y: Array) -> Figure:
    across, up = padded(x[:, 0]), padded(x[:, 1])
    size = GRID if run.polynomial.degree > 1 else 2  # a plane is known by its corners
    grid = np.linspace(*across, size), np.linspace(*up, size)
    scores = models.scores(np.stack(np.meshgrid(*grid), axis=-1).reshape(-1, 2))
    # Only where the score is zero matters, so each moment can have its own unit.
    unit = np.quantile(abs(scores), 0.25, axis=1, keepdims=True)
    scores = np.clip(scores / np.where(unit > 0, unit, 1), -999, 999).round(2)
    scores = scores.reshape(-1, size, size)
    zero = {"type": "constraint", "operation": "=", "value": 0}
    boundary = {
        "type": "contour",
        "x": grid[0],
        "y": grid[1],
        "contours": zero,
        "hoverinfo": "skip",
    }
    wrong = (models.scores(x)[:-1] >= 0) != y
    rings = {"symbol": "circle-open", "size": 15, "color": GREY, "line": {"width": 1.5}}
    traces = [
        _dots(len(y), color=colour, symbol=symbol)
        | {"x": x[y == k, 0], "y": x[y == k, 1], "name": f"{label(run.target, 14)} = {k}"}
        for k, colour, symbol in ((0, BLUE, "circle"), (1, GREEN, "x"))
    ] + [
        {"mode": "markers", "marker": rings, "name": "wrong"}
        | {"moves": {"x": [x[rows, 0] for rows in wrong], "y": [x[rows, 1] for rows in wrong]}},
        boundary | {"line": MODEL, "name": "model", "moves": {"z": scores[:-1]}},
    ]
    if run.optimum:
        traces.append(boundary | {"line": OPTIMUM, "name": "optimum", "z": scores[-1]})
    return figure(
        traces,
        xaxis=axis(label(run.columns[0]), range=across),
        yaxis=axis(label(run.columns[1]), range=up),
    )


def _against_predictions(run: Descent, models: _Models, x: Array, y: Array) -> Figure:
    """With no room to draw the columns, y goes against the score. Each step moves the points."""
    scores, target = models.scores(x)[:-1], label(run.target, 24)
    if models.logistic:
        reach = float(np.clip(np.quantile(abs(scores[-1]), 0.98), 5, 30))
        across, up, title = (-reach, reach), padded(y), "score w·x + b"
    else:
        across = padded(np.append(y, np.clip(scores[0], *padded(y, 2))))
        up, title = across, f"predicted {target}"
    grid, scores = np.linspace(*across, CURVE), compact(scores, across)
    curve, ends = (compact(sigmoid(z, np), up) if models.logistic else z for z in (grid, scores))
    errors = {"x": _strokes(scores, scores), "y": _strokes(compact(y, up), ends)}
    traces = [
        _errors(len(y)) | {"moves": errors},
        _dots(len(y)) | {"y": y, "moves": {"x": scores}},
        {"mode": "lines", "line": MODEL, "name": "model", "x": grid, "y": curve},
    ]
    return figure(traces, xaxis=axis(title, range=across), yaxis=axis(target, range=up))
