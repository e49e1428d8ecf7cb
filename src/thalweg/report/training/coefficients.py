"""A linear model's coefficients, with their intervals where it has them."""

import numpy as np

from thalweg.phrases import count, number
from thalweg.report.training.exhibit import BarTable, Exhibit, Line, brief
from thalweg.rows import Array
from thalweg.workflow.supervised.model import Model
from thalweg.workflow.supervised.terms import Equation

MOST_TERMS, MOST_EQUATIONS = 15, 4
LEVEL = 0.95
PENALISED = (
    "There are no intervals: the penalty pulls every coefficient towards zero, so the usual ones "
    "would mislead."
)


def coefficients(model: Model) -> list[Exhibit]:
    equations = model.equations()
    shown = [_table(model, equation, i) for i, equation in enumerate(equations[:MOST_EQUATIONS])]
    if len(equations) > MOST_EQUATIONS:
        rest = f"There are {len(equations):,} equations. thalweg inspect --json gives them all."
        shown.append(Exhibit("equations", "The other classes", rest))
    return shown


def _table(model: Model, equation: Equation, index: int) -> Exhibit:
    reach, caption = _reach(model, equation)
    w, shown = equation.coefficients, equation.largest(MOST_TERMS)

    def cells(value: float, either_way: float) -> list[str]:
        interval = f"{number(value - either_way)} to {number(value + either_way)}"
        return [number(value), *["not known" if np.isnan(either_way) else interval] * known]

    def line(j: int) -> Line:
        spread, own = equation.influence[j] / abs(w[j]), reach[j + 1]
        interval = None if np.isnan(own) else ((w[j] - own) * spread, (w[j] + own) * spread)
        tone = "muted" if own > abs(w[j]) else ""
        return Line(equation.terms[j], cells(w[j], own), w[j] * spread, interval, tone)

    known = not np.isnan(reach).all()
    lines = [*map(line, shown), Line("(intercept)", cells(equation.intercept, reach[0]))]
    takeaway = "Every coefficient is zero."
    if shown:
        term, first = equation.terms[shown[0]], w[shown[0]]
        moves = f"{'raises' if first > 0 else 'lowers'} {equation.subject}"
        takeaway = f"Each unit more of {term} {moves} by {brief(abs(first))}"
        takeaway += ", other things equal." if len(w) > 1 else "."
        if term.startswith("["):
            takeaway = f"The term that counts most is {term}, which {moves}."
    takeaway = " ".join([takeaway, *equation.provisos])
    caption = f"A bar is how far its term moves the result from row to row. {caption}"
    if any(equation.terms[j].startswith("[") for j in shown):
        weighted = " (for a word, its tf-idf)" * bool(model.blend.members[0].encoder.texts)
        caption += f" A term in brackets is 1 when true{weighted}, and otherwise 0."
    if rest := np.count_nonzero(w) - len(shown):
        caption += f" Not shown: {count(int(rest), 'smaller term')}."
    table = BarTable(["term", "coefficient", *[f"{LEVEL:.0%} interval"] * known], lines)
    heading = f"The equation for {equation.subject}"
    return Exhibit(f"equation-{index}", heading, takeaway, table=table, caption=caption)


def _reach(model: Model, equation: Equation) -> tuple[Array, str]:
    """How far the interval of the intercept and of each term goes either way; and what to say."""
    member, unknown = model.blend.members[0], np.full(1 + len(equation.terms), np.nan)
    if member.name != "linear":
        return unknown, PENALISED + " --model linear gives them." * (not model.target.classes)
    summary = member.model.summary(equation.terms)
    if member.model.inference_.obstacle:
        return unknown, " ".join(summary.notes)
    reach = student(LEVEL, summary.dof) * summary.standard_error * member.scale.spread
    reach[1 + member.model.collinear_] = np.nan
    assumed = "Intervals assume independent rows of equal noise; a grey bar's includes zero."
    return reach, " ".join([assumed, *summary.notes])


def student(level: float, dof: float) -> float:
    """The t within ± which lies the share `level`. SciPy would take longer to load than the page.

    With t = √dof · tan θ, the density of θ is proportional to cos θ to the power dof − 1.
    """
    edges = np.linspace(0, min(np.pi / 2, 10 / np.sqrt(dof)), 4_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (dof - 1))
    return float(np.sqrt(dof) * np.tan(np.interp(level * mass[-1], mass, edges[1:])))
