"""What matters most to a model, and what each of those columns does."""

import numpy as np
import polars as pl

from thalweg.phrases import listing
from thalweg.report import theme
from thalweg.report.exhibit import (
    Exhibit,
    Line,
    Table,
    brief,
    chance_axis,
    column_axis,
    curve,
    error_name,
    placed,
    rounded,
    share,
)
from thalweg.rows import Array
from thalweg.tables.features import BLANK, quantity
from thalweg.tables.profile import Profile
from thalweg.workflow.influence import Effect, Importance, effects, importances
from thalweg.workflow.model import Model
from thalweg.workflow.study import Study

MOST_EFFECTS, MOST_CURVES, WORDS = 5, 5, 12


def reasons(model: Model, study: Study, drawn_already: bool) -> list[Exhibit]:
    """`drawn_already` says that the whole model is in a picture of its own."""
    names, shown = model.schema.inputs, []
    if len(names) > 1:
        ranked = importances(study, model.blend)
        shown = [_ranking(model, ranked)]
        names = [each.column for each in ranked if each.rise > 0][:MOST_EFFECTS]
    elif drawn_already:
        return []
    profiles = {profile.name: profile for profile in model.schema.profiles}
    for i, effect in enumerate(effects(study.examples.frame, model.blend, names)):
        profile = profiles[effect.values.name]
        draw = {"text": _words, "category": _levels}.get(profile.type, _curves)
        shown.append(draw(f"effect-{i}", model, profile, effect))
    return shown


def _ranking(model: Model, ranked: list[Importance]) -> Exhibit:
    clear = [each.column for each in ranked if each.clear]
    takeaway = "No column helps by clearly more than chance would."
    if clear:
        takeaway = f"The model leans most on {clear[0]}"
        takeaway += f", then on {listing(clear[1:3])}." if clear[1:] else "."
    lines = [
        Line(each.column, [brief(each.rise)], each.rise, tone="" if each.clear else "muted")
        for each in ranked
    ]
    caption = (
        "How much the error on test rows rises when a column is shuffled. A grey bar could be "
        "chance. Columns that say the same thing share the credit."
    )
    table = Table(["column", f"rise in {error_name(model)}"], lines)
    return Exhibit("importance", "What matters most", takeaway, table=table, caption=caption)


def outcomes(model: Model, predicted: Array) -> list[tuple[str, Array]]:
    """What is predicted, by name: the quantity, the rarer class, or the classes that move most."""
    if not (classes := model.target.classes):
        return [(model.target.name, predicted)]
    moving = np.argsort(-np.ptp(predicted, axis=0), kind="stable")[:MOST_CURVES]
    positive = model.findings.positive
    return [
        (str(classes[k]), predicted[:, k]) for k in (moving if positive is None else [positive])
    ]


def _subject(model: Model, name: str) -> str:
    return f"the chance of {name!r}" if model.target.classes else f"predicted {name}"


def _spelt(model: Model, value: float) -> str:
    return share(value) if model.target.classes else brief(value)


def trend(model: Model, profile: Profile, x: Array, predicted: Array) -> str:
    """What a curve of predictions along a column does, in a sentence."""
    name, y = outcomes(model, predicted)[0]
    subject, low, high = _subject(model, name), int(y.argmin()), int(y.argmax())
    if _spelt(model, y[low]) == _spelt(model, y[high]):
        return f"Whatever {profile.name} is, {subject} stays near {_spelt(model, y[0])}."
    if abs(y[-1] - y[0]) >= 0.85 * np.ptp(y):
        return (
            f"As {profile.name} goes from {profile.spelt(x[0])} to {profile.spelt(x[-1])}, {subject} "
            f"{'rises' if y[-1] > y[0] else 'falls'} from {_spelt(model, y[0])} to {_spelt(model, y[-1])}."
        )
    return (
        f"Where {profile.name} is {profile.spelt(x[high])}, {subject} is highest "
        f"({_spelt(model, y[high])}); where it is {profile.spelt(x[low])}, lowest ({_spelt(model, y[low])})."
    )


def _curves(id: str, model: Model, profile: Profile, effect: Effect) -> Exhibit:
    x, each = quantity(effect.values), outcomes(model, effect.predicted)
    traces = [
        curve(placed(profile, x), rounded(y), theme.label(name, 16) * (len(each) > 1), colour)
        | {"mode": "lines+markers"}
        for (name, y), colour in zip(each, theme.COLOURS, strict=False)
    ]
    name = theme.label(each[0][0], 22)
    yaxis = theme.axis(f"predicted {name}")
    if model.target.classes:
        title = "chance" + f" of {name}" * (len(each) == 1)
        yaxis = chance_axis(title, range=None, rangemode="tozero", tickformat=".1~%")
    caption = "The mean prediction if every row had that value."
    if profile.type == "date":
        caption += " A date's month, weekday and hour may count too."
    figure = theme.figure(traces, xaxis=column_axis(profile), yaxis=yaxis)
    return Exhibit(
        id, profile.name, trend(model, profile, x, effect.predicted), figure, caption=caption
    )


def _levels(id: str, model: Model, profile: Profile, effect: Effect) -> Exhibit:
    name, y = outcomes(model, effect.predicted)[0]
    levels, order = effect.values.cast(pl.String).fill_null(BLANK), np.argsort(-y, kind="stable")
    lines = [Line(levels[j], [_spelt(model, y[j])], y[j]) for j in order.tolist()]
    takeaway = (
        f"Where {profile.name} is {lines[0].label!r}, {_subject(model, name)} is highest "
        f"({lines[0].cells[0]}); where it is {lines[-1].label!r}, lowest ({lines[-1].cells[0]})."
    )
    caption = "The mean prediction if every row had that value."
    if len(profile.levels) > len(lines):
        caption += f" These are the {len(lines)} commonest of {len(profile.levels):,} values."
    table = Table(["value", "chance" if model.target.classes else "prediction"], lines)
    return Exhibit(id, profile.name, takeaway, table=table, caption=caption)


def _words(id: str, model: Model, profile: Profile, effect: Effect) -> Exhibit:
    words, each = effect.values.to_list(), outcomes(model, effect.predicted)
    name, y = each[0]
    most = WORDS // max(len(each), 2)

    def telling(shift: Array) -> list[int]:
        return [j for j in np.argsort(-shift, kind="stable")[:most].tolist() if shift[j] > 0]

    def quoted(some: list[int]) -> str:
        return listing(f'"{words[j]}"' for j in some[:3]) or "no word"

    up, down = telling(y - y[0]), telling(y[0] - y)
    takeaway = f"In {profile.name}, {_subject(model, name)} is raised most by {quoted(up)}"
    if len(each) > 1:
        headings, takeaway = ["word", "class", "chance"], f"{takeaway}."
        lines = [Line(words[j], [k, share(p[j])], p[j]) for k, p in each for j in telling(p - p[0])]
    else:
        headings = ["word", "chance" if model.target.classes else "prediction"]
        takeaway += f", and lowered most by {quoted(down)}."
        lines = [
            Line(
                words[j] or "(no words)",
                [_spelt(model, y[j])],
                y[j] - y[0],
                tone="down" * (j in down),
            )
            for j in (*up, 0, *down[::-1])
        ]
    caption = (
        f"For a row whose text is that word alone. The {len(words) - 1:,} commonest were tried."
    )
    heading = f"The telling words of {profile.name}"
    return Exhibit(id, heading, takeaway, table=Table(headings, lines), caption=caption)
