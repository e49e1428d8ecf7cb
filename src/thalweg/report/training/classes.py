"""How a classifier did on the test rows: its mistakes, its ranking and its probabilities."""

import numpy as np

from thalweg.models.metrics import roc_auc, roc_curve
from thalweg.phrases import count
from thalweg.report import theme
from thalweg.report.traces import curve, dots, reference
from thalweg.report.training.exhibit import Exhibit, chance_axis, class_label, colours
from thalweg.rows import Array
from thalweg.workflow.supervised.model import Model

MOST_CLASSES, MOST_CURVES = 12, 6


def classified(model: Model, confusion: Array) -> list[Exhibit]:
    shown = [_confusion(model, confusion)]
    # A guess ranks no rows, and gives each class the very share that it would be checked against.
    if model.study and model.name != "baseline":
        y, P = model.study.tested.y, model.study.predicted
        shown += [*_roc(model, y, P), _calibration(model, y, P)]
    return shown


def _confusion(model: Model, confusion: Array) -> Exhibit:
    classes, mistakes = model.target.classes, confusion - np.diag(confusion.diagonal())
    true, said = np.unravel_index(mistakes.argmax(), mistakes.shape)
    takeaway = (
        f"The commonest mistake is to say {classes[said]!r} when it is {classes[true]!r}: "
        f"{mistakes.max():,.0f} of {count(int(confusion[true].sum()), 'time')}."
        if mistakes.any()
        else "Every test row was right."
    )
    # Of many classes, keep those of the commonest mistakes.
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
    if len(present) < 2:
        return []
    area = {k: roc_auc(y == k, P[:, k]) for k in (present if positive is None else [positive])}
    hardest = sorted(area, key=area.__getitem__)[:MOST_CURVES]
    traces = [reference([0, 1], [0, 1], "guessing")]
    for k, colour in zip(hardest, colours(model, [str(classes[k]) for k in hardest]), strict=True):
        false, true = roc_curve(y == k, P[:, k])
        even_steps = np.linspace(0, 2 - 1e-9, 400)  # along the curve, which may have many points
        drawn = np.unique(np.searchsorted(false + true, even_steps))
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
    """Group the rows by the probability that they were given, and see how often it came true."""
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
