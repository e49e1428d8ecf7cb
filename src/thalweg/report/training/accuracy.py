"""How good the predictions were on the test rows, and how the other models did."""

import numpy as np

from thalweg.phrases import number
from thalweg.report import theme
from thalweg.report.traces import dots, padded, reference, rounded
from thalweg.report.training.classes import classified
from thalweg.report.training.exhibit import MOST_DOTS, BarTable, Exhibit, Line, brief, error_name
from thalweg.rows import Array
from thalweg.workflow.supervised.influence import sample
from thalweg.workflow.supervised.model import Model
from thalweg.workflow.supervised.scores import NAMES

MEANINGS = {
    "rmse": "a typical miss; large ones count for more",
    "mae": "the average miss",
    "r2": "the share of the variation that is explained; 1 is perfect",
    "accuracy": "the share of rows that are right",
    "balanced_accuracy": "with every class counting equally",
    "log_loss": "the error of the probabilities; 0 is perfect",
    "roc_auc": "how well it ranks rows; 1 is perfect",
    "precision": "how often it is right when it says {}",
    "recall": "the share of the rows of {} that it finds",
    "f1": "precision and recall in one number",
}


def scores(model: Model) -> list[tuple[str, str, str, str]]:
    """The name and meaning of each, then the model's and a guess's."""
    found = model.findings
    which = "a class" if found.positive is None else repr(model.target.classes[found.positive])
    return [
        (NAMES[k], MEANINGS[k].format(which), _score(k, value), _score(k, found.baseline[k]))
        for k, value in found.test.items()
    ]


def _score(name: str, value: float) -> str:
    return brief(value) if name in ("rmse", "mae") else f"{round(value, 3) + 0.0:.3f}"


def comparison(model: Model) -> list[Exhibit]:
    tried, error = sorted(model.findings.comparison, key=lambda t: t["error"]), error_name(model)
    if len(tried) < 2:
        return []
    blended = model.name == "blend"
    chosen = next(t for t in tried if (t["model"] == "blend" if blended else t["weight"]))
    lines = [
        Line(
            t["label"] + (f" ({t['weight']:.0%} of the blend)" if blended and t["weight"] else ""),
            [number(t["error"])],
            t["error"],
            tone="chosen" if t is chosen else "" if t["weight"] else "muted",
        )
        for t in tried
    ]
    why = "had the least error" if chosen is tried[0] else "is the simplest of those tied for best"
    caption = "Shorter is better. These errors are on validation rows, not on the test rows."
    takeaway = f"The choice is {'a blend' if blended else chosen['label']}, which {why}."
    table = BarTable(["model", error], lines)
    return [Exhibit("comparison", "The models compared", takeaway, table=table, caption=caption)]


def on_test_rows(model: Model) -> list[Exhibit]:
    confusion, study = model.findings.confusion, model.study
    if confusion is not None:
        return classified(model, confusion)
    return _of_quantity(model, study.tested.y, study.predicted) if study else []


def _of_quantity(model: Model, y: Array, predicted: Array) -> list[Exhibit]:
    name, rows = theme.label(model.target.name, 26), sample(np.arange(len(y)), MOST_DOTS)
    residual, x = y - predicted, rounded(predicted[rows])
    caption = "A dot is a test row"
    if len(y) > MOST_DOTS:
        caption += f" ({MOST_DOTS:,} of {len(y):,} are drawn)"
    span, across = padded(np.append(y[rows], predicted[rows]), 0.04), padded(predicted[rows], 0.04)
    against = theme.figure(
        [dots(x, rounded(y[rows])), reference(span, span, "a perfect prediction")],
        xaxis=theme.axis(f"predicted {name}", range=span),
        yaxis=theme.axis(f"actual {name}", range=span),
    )
    left = theme.figure(
        [dots(x, rounded(residual[rows])), reference(across, [0, 0], "no error")],
        xaxis=theme.axis(f"predicted {name}", range=across),
        yaxis=theme.axis("actual − predicted"),
    )
    half, most = np.quantile(abs(residual), [0.5, 0.9])
    near = f"Half of the predictions are within {brief(half)} of the truth"
    near += f", and nine in ten are within {brief(most)}." if len(y) >= 20 else "."
    above = "Above the line, the prediction was too low."
    return [
        Exhibit("predicted", "Predicted against actual", near, against, caption=f"{caption}."),
        Exhibit("residuals", "The misses", _pattern(predicted, residual), left, caption=above),
    ]


def _pattern(predicted: Array, residual: Array) -> str:
    """What the misses have in common, in a sentence."""
    if len(residual) < 30 or np.ptp(predicted) <= residual.std() / 2:
        return f"The largest miss is {brief(abs(residual).max())}."
    mean, spread = residual.mean(), residual.std()
    if abs(mean) > spread * max(3 / np.sqrt(len(residual)), 0.2):
        side = "low" if mean > 0 else "high"
        return f"Predictions run too {side}, by {brief(abs(mean))} on average."
    low, _, high = (
        abs(third).mean() for third in np.array_split(residual[predicted.argsort(kind="stable")], 3)
    )
    trend = "vary little with"
    if max(low, high) > 1.5 * min(low, high):
        trend = "grow with" if high > low else "shrink with"
    return (
        f"Misses {trend} the prediction: they average {brief(low)} in its lowest third and "
        f"{brief(high)} in its highest."
    )
