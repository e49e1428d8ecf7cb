"""How the cost was minimised or the penalty chosen, and whether more rows would help."""

import numpy as np

from thalweg.phrases import number
from thalweg.report import theme
from thalweg.report.traces import curve, dots, reference
from thalweg.report.training.exhibit import Exhibit, brief, error_name
from thalweg.rows import Array
from thalweg.workflow.supervised.learning import LearningCurve, descent
from thalweg.workflow.supervised.model import Model
from thalweg.workflow.supervised.predictor import Member
from thalweg.workflow.supervised.scores import error_of
from thalweg.workflow.supervised.study import Study
from thalweg.workflow.supervised.validation import Trial

MARKED = {"mode": "lines+markers"}
# What a search varies: its name, and which way is which. Of several, the first is drawn.
SETTINGS = {
    "reach": ("relative gamma", "more flexible →"),
    "alpha": ("alpha", "stiffer →"),
    "C": ("C", "more flexible →"),
    "K": ("K", "stiffer →"),
}


def costs(model: Model) -> list[Exhibit]:
    """Of the member that counts most, and of a network wherever it stands in the blend."""
    study, shown = model.study, []
    for i, member in enumerate(model.blend.members):
        trial = study.choice.chosen[i][1] if study else None
        if member.name == "neural":
            shown.append(_epochs(member, trial))
        elif study and trial and i == 0:
            shown += _descent(member, study) if member.name == "linear" else _path(model, trial)
    return shown


def _epochs(member: Member, trial: Trial | None) -> Exhibit:
    if trial:
        training, validation = map(np.array, trial.path[0][0]["curves"])
        best = int(validation.argmin())
        traces = [
            curve(1 + np.arange(len(training)), training, "training rows"),
            curve(1 + np.arange(len(validation)), validation, "validation rows", theme.ORANGE),
            _star(best + 1, validation[best], "least"),
        ]
        takeaway = f"The cost on validation rows was least after pass {best + 1:,}."
        caption = "One trial network. Such trials set how long the saved networks were trained."
    else:
        curves = [np.array(network.loss_curve_) for network in member.model]
        traces = [curve(1 + np.arange(len(own)), own, width=1.5) for own in curves]
        takeaway = (
            f"The first network's cost went from {brief(curves[0][0])} to {brief(curves[0][-1])}."
        )
        caption = "A line for each saved network, on its training rows."
    cost = "log loss" if member.classes else "cost J"
    figure = theme.figure(
        traces,
        xaxis=theme.axis("passes through the rows"),
        yaxis=theme.axis(cost, rangemode="tozero"),
    )
    return Exhibit("epochs", "The cost as a network learned", takeaway, figure, caption=caption)


def _descent(member: Member, study: Study) -> list[Exhibit]:
    if not (run := descent(member, study.examples)):
        return []
    J, least, rows = run
    steps = len(J) - 1
    figure = theme.figure(
        [
            reference([0, steps], [least, least], "the minimum"),
            curve(np.arange(len(J)), J) | MARKED,
        ],
        xaxis=theme.axis("step of gradient descent"),
        yaxis=theme.axis("cost J", rangemode="tozero"),
    )
    near = np.flatnonzero(least + 0.01 * (J[0] - least) >= J)
    takeaway = (
        f"Gradient descent gets 99% of the way to the least cost by step {near[0]}."
        if len(near)
        else f"Gradient descent is still short of the least cost after {steps} steps."
    )
    caption = (
        "J is half the mean squared error. The saved model went straight to its minimum, by "
        "algebra. This descent starts from guessing "
        f"the mean, on standardised columns of {rows:,} rows."
    )
    return [Exhibit("cost", "The cost curve", takeaway, figure, caption=caption)]


def _path(model: Model, trial: Trial) -> list[Exhibit]:
    path, chosen = trial.path, trial.recipe.setting
    if len(path) < 2:
        return []
    key = next(key for key in SETTINGS if key in chosen)
    tried = [(own[key], loss) for own, loss in path if own | {key: chosen[key]} == chosen]
    # A search that has stopped repeats its last answer.
    while len(tried) > 2 and tried[-1][1] == tried[-2][1]:
        tried.pop()
    (x, losses), (name, way) = np.array(tried).T, SETTINGS[key]
    error = error_of(losses, len(model.target.classes))
    best = int(error.argmin())
    figure = theme.figure(
        [curve(x, error) | MARKED, _star(x[best], error[best], "chosen")],
        xaxis=_log_axis(f"{name} ({way})", x[:: len(x) // 7 + 1]),
        yaxis=theme.axis(f"validation {error_name(model)}"),
    )
    takeaway = f"For {trial.recipe.label}, {name} = {number(x[best])} gave the least error."
    caption = "Too stiff a model misses the pattern, and too flexible a one learns the noise."
    return [Exhibit("cost", "The cost at each setting", takeaway, figure, caption=caption)]


def sizes(model: Model, study: Study) -> Exhibit:
    found, heading = LearningCurve.of(study), "Would more rows help?"
    n, training, test = found.sizes, found.training, found.test
    traces = [
        curve(n, training, "training rows") | MARKED,
        curve(n, test, "test rows", theme.ORANGE) | MARKED,
        reference(n[[0, -1]], [found.guessing] * 2, "guessing"),
    ]
    # A fit to a handful of rows can be so wild that it would flatten the rest.
    top = 1.1 * max(found.guessing, test[-1], min(test.max(), 2 * found.guessing)) or 1
    figure = theme.figure(
        traces,
        xaxis=_log_axis("rows fitted on", n),
        yaxis=theme.axis(error_name(model), range=[-0.02 * top, top]),
    )
    caption = "A wide gap between the curves means overfitting, which more rows cure."
    if [trial.recipe for _, trial in study.choice.chosen] != [found.recipe]:
        caption += f" Drawn for the best model that is quick to refit: {found.recipe.label}."
    return Exhibit("sizes", heading, _prospect(found, study), figure, caption=caption)


def _prospect(found: LearningCurve, study: Study) -> str:
    if len(study.examples) < 20:
        return "Very likely: these are too few rows to show a trend."
    (fewer, more), (before, after) = found.sizes[-2:], found.test[-2:]
    change = f"from {fewer:,} rows to {more:,} the test error"
    if after >= 0.98 * found.guessing:
        return (
            f"There is no sign of it: on {more:,} rows the test error is no better than a guess's."
        )
    if after < 0.98 * before and after > 1e-9 * found.guessing:
        verdict = "Probably" if study.problem.rows < 2 * more else "They did at first"
        return f"{verdict}: {change} fell by {1 - after / before:.0%}."
    return f"Probably little: {change} went from {brief(before)} to {brief(after)}."


def _star(x: float, y: float, name: str) -> dict[str, object]:
    return dots([x], [y], name, theme.INK, symbol="star", size=14, opacity=1)


def _log_axis(title: str, ticks: Array) -> dict[str, object]:
    return theme.axis(title, type="log", tickvals=ticks, ticktext=list(map(number, ticks)))
