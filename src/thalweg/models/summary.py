"""How sure a fit is of its coefficients, and the table that shows it."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from thalweg.models.parameters import check_number
from thalweg.plain import plain
from thalweg.rows import Array


def critical_value(level: float, dof: float = math.inf) -> float:
    """How many standard errors either way hold the share `level` of Student's t, or of a normal."""
    from scipy.special import stdtrit

    check_number("level", level, above=0, below=1)
    return -float(stdtrit(dof, (1 - level) / 2))


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """Coefficients with their uncertainty. Print it, show it in a notebook, or read its arrays."""

    title: str
    names: Sequence[str]
    coef: Array
    standard_error: Array  # NaN where the rows cannot tell
    dof: float = math.inf  # of Student's t; infinity makes it the normal z
    level: float = 0.95  # of the confidence intervals
    measures: dict[str, float] = field(default_factory=dict)  # of the whole fit, such as "r2"
    notes: Sequence[str] = ()
    odds: bool = False  # whether to show e^coef, the odds ratio

    def __post_init__(self) -> None:
        check_number("level", self.level, above=0, below=1)

    @property
    def statistic(self) -> Array:
        """t or z: how many standard errors each coefficient lies from zero."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.coef / self.standard_error

    @property
    def p_value(self) -> Array:
        """The chance of lying that far out, on either side, if the true coefficient were zero."""
        from scipy.special import stdtr

        return 2 * stdtr(self.dof, -abs(self.statistic))

    @property
    def low(self) -> Array:
        return self.coef - critical_value(self.level, self.dof) * self.standard_error

    @property
    def high(self) -> Array:
        return self.coef + critical_value(self.level, self.dof) * self.standard_error

    @property
    def odds_ratio(self) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(self.coef)

    def cells(self) -> list[list[str]]:
        """The table as text, headings first."""
        columns = [
            ("coefficient", self.coef, ".6g"),
            ("std. error", self.standard_error, ".4g"),
            ("z" if math.isinf(self.dof) else "t", self.statistic, ".3g"),
            ("p-value", self.p_value, ".3g"),
            (f"{100 * self.level:g}% low", self.low, ".6g"),
            (f"{100 * self.level:g}% high", self.high, ".6g"),
        ]
        if self.odds:
            columns.append(("odds ratio", self.odds_ratio, ".4g"))
        body = [
            [plain(name), *(_number(values[i], style) for _, values, style in columns)]
            for i, name in enumerate(self.names)
        ]
        return [["", *(heading for heading, _, _ in columns)], *body]

    def _footer(self) -> list[str]:
        measures = ", ".join(
            f"{name.replace('_', ' ').replace('r2', 'R²')} "
            + _number(value, "," if isinstance(value, int) else ".6g")
            for name, value in self.measures.items()
        )
        return [plain(line) for line in (measures, *self.notes) if line]

    def __repr__(self) -> str:
        cells = self.cells()
        first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        lines = [
            "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in cells
        ]
        return "\n".join([plain(self.title), *lines, *self._footer()])

    def _repr_html_(self) -> str:
        def wrap(tag: str, texts: Sequence[str]) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        headings, *cells = self.cells()
        body = "".join(f"<tr>{wrap('th', row[:1])}{wrap('td', row[1:])}</tr>" for row in cells)
        # These classes keep a notebook from reading the dollar signs in names as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table>{wrap("caption", [self.title])}'
            f"<thead><tr>{wrap('th', headings)}</tr></thead><tbody>{body}</tbody></table>"
            f"{wrap('p', self._footer())}</div>"
        )


def _number(value: float, style: str) -> str:
    return "-" if math.isnan(value) else format(value, style)
