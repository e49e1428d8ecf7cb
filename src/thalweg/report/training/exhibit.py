"""One item of the training report: a finding in a sentence, over the figure or table behind it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from thalweg.phrases import number
from thalweg.report import theme
from thalweg.report.traces import rounded
from thalweg.rows import Array
from thalweg.tables.profile import Profile
from thalweg.workflow.supervised.model import Model

MOST_DOTS = 1_000


@dataclass(frozen=True)
class Line:
    """Of a table. Its bar runs from zero to `value`, and a whisker spans `interval`."""

    label: str
    cells: Sequence[str]
    value: float | None = None
    interval: tuple[float, float] | None = None
    tone: str = ""  # "muted" or "chosen"


@dataclass(frozen=True)
class BarTable:
    """Bars are drawn in HTML, where long names wrap and a phone has room for them."""

    headings: Sequence[str]  # of the labels, then of the cells
    lines: Sequence[Line]

    def bars(self) -> list[list[tuple[float, float]]]:
        """For each line, where its bar and its whisker start and how long they are, in percent."""
        spans = [
            []
            if line.value is None
            else [sorted(span) for span in ((0.0, line.value), line.interval) if span]
            for line in self.lines
        ]
        ends = [0, *(end for own in spans for span in own for end in span)]
        low, unit = min(ends), np.ptp(ends) / 100 or 1
        return [[((a - low) / unit, (b - a) / unit) for a, b in own] for own in spans]


@dataclass(frozen=True)
class Exhibit:
    id: str
    heading: str
    takeaway: str
    figure: theme.Figure | None = None
    table: BarTable | None = None
    caption: str = ""  # how to read it


def error_name(model: Model) -> str:
    return "log loss" if model.target.classes else "RMSE"


def brief(value: float) -> str:
    return number(value, 3)


def share(value: float) -> str:
    if 0 < min(value, 1 - value) < 0.0005:
        return "under 0.1%" if value < 0.5 else "over 99.9%"
    return f"{value:.0%}" if 0.095 <= value < 0.995 or value in (0, 1) else f"{value:.1%}"


def spelt(profile: Profile, x: float) -> str:
    """A value of a column, to a thousandth of its range."""
    if profile.type == "date" or profile.low == profile.high:
        return profile.spelt(x)
    return profile.spelt(
        round(x, max(3 - int(np.ceil(np.log10(profile.high - profile.low))), 0)), 12
    )


def class_label(model: Model, name: object) -> str:
    """For an axis. A short one, such as 1 or yes, says nothing without its column."""
    return theme.label(f"{model.target.name} = {name}" if len(str(name)) <= 5 else name, 22)


def colours(model: Model, names: Sequence[str]) -> list[str]:
    """For some classes. While there are enough, each keeps its own from figure to figure."""
    every = list(map(str, model.target.classes))
    order = every if len(names) > 1 and len(every) <= len(theme.COLOURS) else names
    return [theme.COLOURS[order.index(name)] for name in names]


def _in_hours(profile: Profile) -> bool:
    """Whether it holds durations that do not fit on a clock's face."""
    return profile.is_clock and not 0 <= profile.low <= profile.high < 1


def placed(profile: Profile, x: Array) -> Any:
    """Quantities as an axis takes them, which for dates is as text."""
    if profile.type != "date":
        return rounded(x)
    if _in_hours(profile):
        return rounded(24 * x)
    return np.datetime_as_string((x * 86_400_000).astype("datetime64[ms]"), "s")


def column_axis(profile: Profile, **settings: Any) -> dict[str, Any]:
    if _in_hours(profile):
        settings |= {"ticksuffix": " h"}
    elif profile.is_clock:
        settings |= {"tickformat": "%H:%M", "hoverformat": "%H:%M"}
    elif profile.type == "number" and profile.high - profile.low <= 6:
        whole = all(x % 1 == 0 for x in (profile.low, *profile.deciles, profile.high))
        settings |= {"dtick": 1} if whole else {}  # or two years would have 2,023.2 between them
    return theme.axis(theme.label(profile.name), **settings)


def chance_title(model: Model, names: Sequence[str]) -> str:
    """For an axis that shows the probability of these classes."""
    return f"chance of {class_label(model, names[0])}" if len(names) == 1 else "chance"


def chance_axis(title: str, **settings: Any) -> dict[str, Any]:
    return theme.axis(title, **{"tickformat": ".0%", "range": [-0.03, 1.03]} | settings)
