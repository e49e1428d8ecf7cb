"""What matters most to a model, and what each of those columns does."""

from dataclasses import replace

import numpy as np
import polars as pl

from thalweg.phrases import listing
from thalweg.report import theme
from thalweg.report.traces import curve, rounded
from thalweg.report.training.exhibit import (
    BarTable,
    Exhibit,
    Line,
    brief,
    chance_axis,
    chance_title,
    colours,
    column_axis,
    error_name,
    placed,
    share,
    spelt,
)
from thalweg.rows import Array
from thalweg.tables.features import BLANK, quantity
from thalweg.tables.profile import Profile
from thalweg.workflow.supervised.influence import Effect, Importance, effects, importances
from thalweg.workflow.supervised.model import Model
from thalweg.workflow.supervised.study import Study

MOST_EFFECTS, MOST_CURVES, WORDS = 5, 5, 12
ENDS = 5  # the levels of a category to show at each end
UNREAL = "That goes far past any true value: in real rows, this column does not change alone."


def reasons(model: Model, study: Study, drawn_already: bool) -> list[Exhibit]:
    """`drawn_already` says that the whole model is in a picture of its own."""
    names, shown = model.schema.inputs, []
    if len(names) > 1:
        ranked = importances(study, model.blend)
        shown = [_ranking(model, ranked)]
        names = [each.column for each in ranked if each.clear][:MOST_EFFECTS]
        names = names or [each.column for each in ranked[:1] if each.rise > 0]
    elif drawn_already:
        return []
    profiles = {profile.name: profile for profile in model.schema.profiles}
    may_cancel = len(profiles) > 1 and not model.target.classes
    for i, effect in enumerate(effects(study.examples.frame, model.blend, names)):
        profile = profiles[effect.values.name]
        draw = {"text": _words, "category": _levels}.get(profile.type, _curves)
        exhibit = draw(f"effect-{i}", model, profile, effect)
        if may_cancel and _is_unreal(effect.predicted, study.examples.y):
            exhibit = replace(exhibit, takeaway=f"{exhibit.takeaway} {UNREAL}")
        shown.append(exhibit)
    return shown


def _is_unreal(predicted: Array, y: Array) -> bool:
    """Whether an effect goes well past every true value, as when two columns cancel each other."""
    slack = np.ptp(y) / 10
    return bool(predicted.min() < y.min() - slack or predicted.max() > y.max() + slack)


def _ranking(model: Model, ranked: list[Importance]) -> Exhibit:
    clear = [each.column for each in ranked if each.clear]
    takeaway = "No column helps by clearly more than chance would."
    if clear:
        takeaway = "The model leans" if ranked[0].clear else "Beyond chance, the model leans"
        takeaway += f" most on {clear[0]}"
        takeaway += f", then on {listing(clear[1:3])}." if clear[1:] else "."
    places = max(2 - int(np.floor(np.log10(max(abs(each.rise) for each in ranked) or 1))), 0)
    lines = [
        Line(
            each.column,
            [f"{round(each.rise, places) + 0.0:,.{places}f}"],
            each.rise,
            tone="" if each.clear else "muted",
        )
        for each in ranked
    ]
    caption = (
        "How much the error on test rows rises when a column is shuffled. A grey bar could be "
        "chance. Columns that say the same thing share the credit."
    )
    table = BarTable(["column", f"rise in {error_name(model)}"], lines)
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


def which_classes(model: Model, shown: int) -> str:
    """To end a caption, where only the first of the `outcomes` are shown."""
    if (total := len(model.target.classes)) <= max(shown, 2):
        return ""
    which = f"the {shown} whose chances move" if shown > 1 else "the one whose chance moves"
    return f" Of {total:,} classes, this shows {which} most."


def _subject(model: Model, name: str) -> str:
    if not model.target.classes:
        return f"predicted {name}"
    label = repr(name) if isinstance(model.target.classes[0], str) else name
    return f"the chance that {model.target.name} is {label}"


def _answer(model: Model, value: float) -> str:
    return share(value) if model.target.classes else brief(value)


def trend(model: Model, profile: Profile, x: Array, predicted: Array) -> str:
    """What a curve of predictions along a column does, in a sentence."""
    name, y = outcomes(model, predicted)[0]
    subject, low, high = _subject(model, name), int(y.argmin()), int(y.argmax())
    if _answer(model, y[low]) == _answer(model, y[high]):
        return f"Whatever {profile.name} is, {subject} stays near {_answer(model, y[0])}."
    if abs(y[-1] - y[0]) < 0.85 * np.ptp(y):
        ends = ((spelt(profile, x[j]), y[j]) for j in (high, low))
        return _extremes(model, profile, subject, *ends)
    return (
        f"As {profile.name} goes from {spelt(profile, x[0])} to {spelt(profile, x[-1])}, "
        f"{subject} {'rises' if y[-1] > y[0] else 'falls'} from {_answer(model, y[0])} to "
        f"{_answer(model, y[-1])}."
    )


def _extremes(model: Model, profile: Profile, subject: str, *ends: tuple[str, float]) -> str:
    (best, most), (worst, least) = ends
    return (
        f"Where {profile.name} is {best}, {subject} is highest ({_answer(model, most)}); "
        f"where it is {worst}, lowest ({_answer(model, least)})."
    )


def _curves(id: str, model: Model, profile: Profile, effect: Effect) -> Exhibit:
    """The effect of a number or a date."""
    x, each = quantity(effect.values), outcomes(model, effect.predicted)
    traces = [
        curve(placed(profile, x), rounded(y), theme.label(name, 16) * (len(each) > 1), colour)
        | {"mode": "lines+markers"}
        for (name, y), colour in zip(each, colours(model, list(dict(each))), strict=True)
    ]
    yaxis = theme.axis(f"predicted {theme.label(model.target.name, 22)}")
    if model.target.classes:
        title = chance_title(model, list(dict(each)))
        yaxis = chance_axis(title, range=None, rangemode="tozero", tickformat=".1~%")
    caption = "The mean prediction if every row had that value."
    if profile.type == "date" and not profile.is_clock:
        caption += " A date's month, weekday and hour may count too."
    caption += which_classes(model, len(each))
    figure = theme.figure(traces, xaxis=column_axis(profile), yaxis=yaxis)
    return Exhibit(
        id, profile.name, trend(model, profile, x, effect.predicted), figure, caption=caption
    )


def _levels(id: str, model: Model, profile: Profile, effect: Effect) -> Exhibit:
    """The effect of a category."""
    name, y = outcomes(model, effect.predicted)[0]
    levels, order = effect.values.cast(pl.String).fill_null(BLANK), np.argsort(-y, kind="stable")
    shown = np.r_[order[:ENDS], order[ENDS:][-ENDS:]].tolist()
    lines = [Line(levels[j], [_answer(model, y[j])], y[j] - y.mean()) for j in shown]
    ends = ((repr(levels[j]), y[j]) for j in order[[0, -1]].tolist())
    takeaway = _extremes(model, profile, _subject(model, name), *ends)
    caption = "The mean prediction if every row had that value, against the mean over values."
    if len(profile.levels) > len(y):
        takeaway = f"Of its {len(y)} commonest values: {takeaway[0].lower()}{takeaway[1:]}"
    if len(y) > len(lines):
        caption += f" These are the {ENDS} highest and the {ENDS} lowest of {len(y)}."
    caption += which_classes(model, 1)
    table = BarTable(["value", "chance" if model.target.classes else "prediction"], lines)
    return Exhibit(id, profile.name, takeaway, table=table, caption=caption)


def _words(id: str, model: Model, profile: Profile, effect: Effect) -> Exhibit:
    """The effect of a text, word by word. The first of `effect.values` is an empty text."""
    words, each = effect.values.to_list(), outcomes(model, effect.predicted)
    name, y = each[0]
    most = WORDS // max(len(each), 2)

    def pull(predicted: Array) -> Array:
        """Of each word, against no words. Chances crowd at their ends, so they go by log-odds."""
        if model.target.classes:
            predicted = np.log((predicted + 1e-12) / (1 + 1e-12 - predicted))
        return predicted - predicted[0]

    def telling(shift: Array) -> list[int]:
        return [j for j in np.argsort(-shift, kind="stable")[:most].tolist() if shift[j] > 1e-9]

    def quoted(some: list[int]) -> str:
        clear = (j for j in some[:3] if abs(shift[j]) >= abs(shift[some[0]]) / 10)
        return listing(f'"{words[j]}"' for j in clear) or "no word"

    shift = pull(y)
    up, down = telling(shift), telling(-shift)
    takeaway = f"In {profile.name}, {_subject(model, name)} is raised most by {quoted(up)}"
    if len(each) > 1:
        headings, takeaway = ["word", "class", "chance"], f"{takeaway}."
        lines = [
            Line(words[j], [label, share(p[j])], pull(p)[j])
            for label, p in each
            for j in telling(pull(p))
        ]
    else:
        headings = ["word", "chance" if model.target.classes else "prediction"]
        takeaway += f", and lowered most by {quoted(down)}."
        lines = [
            Line(words[j] or "(no words)", [_answer(model, y[j])], shift[j])
            for j in (*up, 0, *down[::-1])
        ]
    caption = f"For a row whose text is that word alone, of the {len(words) - 1:,} commonest."
    caption += which_classes(model, len(each))
    heading = f"The telling words of {profile.name}"
    return Exhibit(id, heading, takeaway, table=BarTable(headings, lines), caption=caption)
