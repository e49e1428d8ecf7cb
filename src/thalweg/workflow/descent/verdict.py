"""What became of a descent, why, and what to try next."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thalweg.optimize.descent import Path
from thalweg.phrases import count, number
from thalweg.rows import Array
from thalweg.workflow.descent.methods import Method
from thalweg.workflow.descent.surface import CostSurface

NARROW = 100  # a condition number from which the valley is to blame
SCALE = "(--scale, or scale=True)"


class Verdict(NamedTuple):
    status: str  # "converged", "not converged" or "diverged"
    cause: str = ""  # and its remedy


def brief(value: float, digits: int = 4) -> str:
    """As `number`, but with powers of ten as a person types them: 4.21e-7, 6.9e7."""
    text = number(value, digits) if abs(value) < 10 ** (digits + 5) else f"{value:.{digits}g}"
    return re.sub(r"e\+?(-?)0*", r"e\1", text)


def equation(w: Array, b: float, names: Sequence[str], loss: str, digits: int = 4) -> str:
    """The model, such as 0.2·area − 5."""
    terms = [f"{brief(each, digits)}·{name}" for each, name in zip(w[:4], names, strict=False)]
    terms += ["…"] * (len(w) > 4) + [brief(b, digits)] * bool(b)
    line = terms[0] + "".join(f" − {t[1:]}" if t[0] == "-" else f" + {t}" for t in terms[1:])
    return f"sigmoid({line})" if loss == "log" else line


def verdict_on(path: Path, method: Method, alpha: float) -> Verdict:
    """Convergence is measured against the exact minimum. A flat curve proves nothing."""
    surface, costs, limit = method.surface, path.cost, method.limit
    unstable = limit is not None and alpha > limit
    if method.predictable:
        grew = unstable and costs[-1] > costs.min() + method.tolerance(costs.min())
    else:
        grew = costs[-1] > 2 * max(costs[0], surface.usual)
    if path.ran_away or grew:
        overshoot = "Each step overshoots the minimum and lands higher up the other side."
        if not (path.ran_away or (np.diff(costs[len(costs) // 2 :]) > 0).all()):
            overshoot = "The steps overshoot the minimum, and leave the cost above where it began."
        return Verdict("diverged", f"{overshoot} {_smaller(method, alpha)}")
    if surface.optimum is None:
        return Verdict(
            "not converged",
            "A boundary separates the classes, so larger weights always cost less and there is no "
            "finite optimum. Add a penalty (--l2 1, or l2=1).",
        )
    lowest = surface.optimum[1]
    if costs[-1] - lowest <= method.tolerance(lowest):
        return Verdict("converged")
    return Verdict("not converged", _why_short(path, method, alpha, lowest))


def _is_scaled(surface: CostSurface) -> bool:
    """Whether the columns are so near to standard that scaling them would change little."""
    variance, mean = surface.bowl.C.diagonal(), surface.bowl.x_mean
    return surface.scaled or bool(np.all((variance > 0.5) & (variance < 2) & (abs(mean) < 0.5)))


def _smaller(method: Method, alpha: float) -> str:
    """The advice for a rate that is too large."""
    limit, scaling = method.limit, "scale the data"
    if limit is None or alpha <= limit:
        advice = f"Try α = {brief(min(method.sound_rate(), alpha / 10), 2)}"
    else:
        unit = 10.0 ** (math.floor(math.log10(limit * (1 + 1e-9))) - 2)
        bound = brief(math.floor(limit / unit + 1e-6) * unit, 3)  # rounded down, to stay true
        advice = f"α is safe below {bound}"
        if method.predictable:
            advice, scaling = f"α must be below {bound}", "the data scaled"
    return f"{advice}." if _is_scaled(method.surface) else f"{advice}, or {scaling} {SCALE}."


def _why_short(path: Path, method: Method, alpha: float, lowest: float) -> str:
    surface, late = method.surface, path.cost[len(path.cost) // 2 :]
    rises = np.diff(late).max(initial=0)
    hopping = rises > 0.02 * (late.min() - lowest)
    at_limit = not method.jitters and alpha > 0.98 * (method.limit or math.inf)
    if at_limit and (method.predictable or hopping):
        return f"The steps swing from wall to wall of the valley. {_smaller(method, alpha)}"
    if method.jitters and hopping and not _is_narrow(path, method, lowest):
        why = "Its steps do not shrink as the ground levels out"
        if method.sampled:
            why = "Each step sees only some of the rows"
        return f"{why}, so it hops about the minimum. A smaller α, for more steps, ends nearer."
    if path.step[-1] and _is_narrow(path, method, lowest):
        remedy = "The columns are strongly correlated: try momentum, more steps or an L2 penalty."
        if not _is_scaled(surface):
            remedy = f"Scale the data {SCALE} to make the valley round."
        return (
            "The cause is a narrow valley: its walls curve "
            f"{brief(float(f'{surface.bowl.condition:.2g}'), 2)} times as sharply as its floor. A "
            "rate that is safe on the walls only creeps along the floor, so the cost curve can "
            f"look flat far from the minimum. {remedy}"
        )
    if alpha < method.sound_rate() / 2:
        return f"The steps are too short. Try α = {brief(method.sound_rate())}, or more steps."
    if path.cost[-1] >= path.cost[:-1].min(initial=math.inf):
        return "The steps overshoot, and the cost has not settled. Try a smaller α, or more steps."
    return f"It was still descending after {count(int(path.step[-1]), 'step')}. Take more."


def _is_narrow(path: Path, method: Method, lowest: float) -> bool:
    """Whether the height that is left lies along a gentle direction, and not up a steep wall."""
    bowl, late = method.surface.bowl, slice(len(path.cost) // 2, None)
    if bowl.condition < NARROW:
        return False
    heights = abs(path.cost[late] - lowest)
    if method.surface.cost.loss == "absolute":  # its slope does not vanish near the floor
        return bool(np.diff(heights).max(initial=0) < heights.min() / 2)
    # On a parabola, slope² / (2·height) is the curvature.
    gentle = np.sum(path.gradient[late] ** 2, axis=1) < 2 * heights * bowl.steepest / NARROW * 3
    return bool(gentle.any())
