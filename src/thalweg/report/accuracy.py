"""How good the predictions were on the test rows, and how the other models did."""

import numpy as np

from thalweg.models.metrics import roc_auc, roc_curve
from thalweg.phrases import count, number
from thalweg.report import theme
from thalweg.report.exhibit import (
    MOST_DOTS,
    Exhibit,
    Line,
    Table,
    brief,
    chance_axis,
    class_label,
    colours,
    curve,
    dots,
    error_name,
    reference,
    rounded,
)
from thalweg.report.panel import padded
from thalweg.rows import Array
from thalweg.workflow.supervised.influence import sample
from thalweg.workflow.supervised.model import Model
from thalweg.workflow.supervised.scores import NAMES

MOST_CLASSES, MOST_CURVES = 12, 6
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
    table = Table(["model", error], lines)
    return [Exhibit("comparison", "The models compared", takeaway, table=table, caption=caption)]


def on_test_rows(model: Model) -> list[Exhibit]:
    confusion, study = model.findings.confusion, model.study
    shown = [] if confusion is None else [_confusion(model, confusion)]
    if study is None:
        return shown
    y = study.tested.y
    if confusion is None:
        return _of_quantity(model, y, study.predicted)
    return [*shown, *_roc(model, y, study.predicted), _calibration(model, y, study.predicted)]


def _of_quantity(model: Model, y: Array, predicted: Array) -> list[Exhibit]:
    name, rows = theme.label(model.target.name, 26), sample(np.arange(len(y)), MOST_DOTS)
    residual, x = y - predicted, rounded(predicted[rows])
    caption = "A dot is a test row" + f" ({MOST_DOTS:,} of {len(y):,} are drawn)" * (
        len(y) > MOST_DOTS
    )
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
    if len(residual) < 30 or np.ptp(predicted) <= residual.std() / 2:
        return f"The largest miss is {brief(abs(residual).max())}."
    mean, spread = residual.mean(), residual.std()
    if abs(mean) > spread * max(3 / np.sqrt(len(residual)), 0.2):
        side = "low" if mean > 0 else "high"
        return f"Predictions run too {side}, by {brief(abs(mean))} on average."
    low, _, high = (
        abs(third).mean() for third in np.array_split(residual[predicted.argsort(kind="stable")], 3)
    )
    trend = (
        "grow with"
        if high > 1.5 * low
        else "shrink with"
        if low > 1.5 * high
        else "vary little with"
    )
    return (
        f"Misses {trend} the prediction: they average {brief(low)} in its lowest third and "
        f"{brief(high)} in its highest."
    )


def _confusion(model: Model, confusion: Array) -> Exhibit:
    classes, mistakes = model.target.classes, confusion - np.diag(confusion.diagonal())
    true, said = np.unravel_index(mistakes.argmax(), mistakes.shape)
    takeaway = (
        f"The commonest mistake is to say {classes[said]!r} when it is {classes[true]!r}: "
        f"{mistakes.max():,.0f} of {count(int(confusion[true].sum()), 'time')}."
        if mistakes.any()
        else "Every test row was right."
    )
    worst = np.argsort(-mistakes, axis=None, kind="stable")[: MOST_CLASSES**2]
    paired = dict.fromkeys(np.column_stack(np.unravel_index(worst, mistakes.shape)).ravel())
    kept = np.sort(list(paired)[:MOST_CLASSES])
    caption = "Counts of test rows. The diagonal is right."
    if len(kept) < len(classes):
        caption += f" These are the {len(kept)} most confused of {len(classes):,} classes."
    counts, labels = confusion[np.ix_(kept, kept)], [theme.label(classes[k], 16) for k in kept]
    cells = {
        "type": "heatmap",
        "z": np.round(counts / confusion[kept].sum(axis=1, keepdims=True).clip(1), 3),
        "text": [[f"{n:,.0f}" if n or len(kept) < 6 else "" for n in row] for row in counts],
        "hovertext": [[f"{a}, predicted as {b}" for b in labels] for a in labels],
        "texttemplate": "%{text}",
        "textfont": {"color": theme.INK},
        "hovertemplate": "%{hovertext}: %{z:.0%}<extra></extra>",
        "colorscale": theme.SHADES,
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    ticks = {"tickvals": list(range(len(kept))), "ticktext": labels, "showgrid": False}
    ticks |= {"showline": False, "ticks": ""}
    figure = theme.figure(
        [cells],
        xaxis=theme.axis("predicted", **ticks),
        yaxis=theme.axis("actual", autorange="reversed", **ticks),
    )
    return Exhibit("confusion", "Right and wrong", takeaway, figure, caption=caption)


def _roc(model: Model, y: Array, P: Array) -> list[Exhibit]:
    classes, positive = model.target.classes, model.findings.positive
    present = np.unique(y).tolist()
    if len(present) < 2 or model.name == "baseline":
        return []
    area = {k: roc_auc(y == k, P[:, k]) for k in (present if positive is None else [positive])}
    hardest = sorted(area, key=area.__getitem__)[:MOST_CURVES]
    traces = [reference([0, 1], [0, 1], "guessing")]
    for k, colour in zip(hardest, colours(model, [str(classes[k]) for k in hardest]), strict=True):
        false, true = roc_curve(y == k, P[:, k])
        drawn = np.unique(np.searchsorted(false + true, np.linspace(0, 2 - 1e-9, 400)))
        name = theme.label(classes[k], 16)
        traces.append(curve(false[drawn].round(4), true[drawn].round(4), name, colour))
    label = repr(classes[hardest[0]])
    takeaway = (
        f"In {area[hardest[0]]:.1%} of pairs, a row where {model.target.name} is {label}"
        f"{' (the hardest class)' * (len(area) > 1)} is ranked above one where it is not."
    )
    caption = "Each point is a threshold on the probability. Nearer the top left is better."
    caption += f" These are the {MOST_CURVES} hardest classes." * (len(area) > MOST_CURVES)
    figure = theme.figure(
        traces, xaxis=chance_axis("false alarms among other rows"), yaxis=chance_axis("rows found")
    )
    return [Exhibit("roc", "Finds against false alarms (ROC)", takeaway, figure, caption=caption)]


def _calibration(model: Model, y: Array, P: Array) -> Exhibit:
    if (k := model.findings.positive) is None:
        what, said, happened = "the predicted class", P.max(axis=1), P.argmax(axis=1) == y
    else:
        what, said, happened = class_label(model, model.target.classes[k]), P[:, k], y == k
    bins, top = int(np.clip(np.sqrt(len(y)) / 2, 2, 10)), min(1.1 * said.max(), 1)
    _, group, n = np.unique(
        np.minimum(said * bins // top, bins - 1), return_inverse=True, return_counts=True
    )
    mean, rate = np.bincount(group, said) / n, np.bincount(group, happened) / n
    points = dots(mean.round(4), rate.round(4), size=np.round(6 + 16 * np.sqrt(n / n.max()), 1))
    points |= {
        "text": n,
        "hovertemplate": "said %{x:.1%}, was %{y:.1%}; %{text} rows<extra></extra>",
    }
    top = max(top, rate.max())
    span = [-0.05 * top, 1.07 * top]
    figure = theme.figure(
        [reference([0, top], [0, top], "as often as it says"), points],
        xaxis=chance_axis(f"chance given to {what}", range=span),
        yaxis=chance_axis("how often it was so", range=span),
    )
    gap = 100 * n @ abs(mean - rate) / len(y)
    takeaway = f"Its probabilities are off by {gap:.1f} percentage points on average"
    takeaway += ", though so few rows say little." if len(y) < 100 else "."
    caption = "A dot is a group of test rows with like probabilities. Small groups stray by chance."
    return Exhibit(
        "calibration", "Can the probabilities be trusted?", takeaway, figure, caption=caption
    )
