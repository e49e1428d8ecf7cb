"""Checking a student's gradient against finite differences of the cost."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.models.linear.cost import Cost, examples, parameters
from thalweg.phrases import count, number
from thalweg.rows import Array, Block


@dataclass(frozen=True, eq=False)
class GradientCheck:
    """True if every derivative agrees. The arrays hold ∂J/∂w and then ∂J/∂b."""

    given: Array
    numerical: Array
    agrees: Array

    def __bool__(self) -> bool:
        return bool(self.agrees.all())

    def __repr__(self) -> str:
        if self:
            return "The gradient agrees with finite differences."
        names = [*(f"∂J/∂w[{j}]" for j in range(len(self.given) - 1)), "∂J/∂b"]
        wrong = np.flatnonzero(~self.agrees)
        lines = [f"The gradient is wrong in {len(wrong)} of {count(len(names), 'derivative')}."]
        for j in wrong[:10]:
            given, right = number(self.given[j], 6), number(self.numerical[j], 6)
            lines.append(f"  {names[j]} is {given}, but finite differences give {right}.")
        ratios = self.given[wrong] / np.where(self.numerical[wrong], self.numerical[wrong], np.nan)
        if len(wrong) > 1 and ratios[0] and np.allclose(ratios, ratios[0], rtol=1e-4, atol=0):
            lines.append(
                f"Each is {number(ratios[0])} times the right value: check m, ½ and signs."
            )
        return "\n".join(lines)


def check_gradient(
    function: Callable[..., Any],
    X: Any,
    y: Any,
    w: Any,
    b: float = 0.0,
    loss: str = "squared",
    l2: float = 0,
    *,
    cost: Callable[..., float] | None = None,
) -> GradientCheck:
    """Compare your `function(X, y, w, b) -> (dj_dw, dj_db)` with (J(θ + ε) − J(θ − ε)) / 2ε.

    J is Thalweg's for `loss` and `l2`, unless you give your own `cost(X, y, w, b)`.
    """
    rows = examples(X, y, loss)
    theta, ours = parameters(w, b, rows.width), Cost(rows, loss, l2)

    def call(theirs: Callable[..., Any], theta: Array) -> Any:
        return theirs(X, y, theta[:-1].reshape(np.shape(w)).copy()[()], theta[-1])

    def J(theta: Array) -> float:
        return float(np.squeeze(call(cost, theta))) if cost else ours(theta)[0]

    returned = call(function, theta)
    parts = returned if isinstance(returned, tuple | list) else [returned]
    given = np.concatenate([np.ravel(part) for part in parts or [None]])
    if given.shape != theta.shape or given.dtype.kind not in "iuf":
        raise InputError(f"Your function must return (dj_dw, dj_db): {len(theta)} numbers in all.")

    # Each ε moves the scores by the same small share of the errors, whatever the column's units.
    size = np.sqrt(np.append(rows.fold(_squares) / rows.count, 1.0))
    error = 1.0 if loss == "log" else np.sqrt(2 * Cost(rows)(theta)[0])
    epsilon = (1e-6 * error + 1e-9 * (size @ abs(theta)) or 1e-6) / np.where(size > 0, size, 1)
    ends = np.array([(J(theta + step), J(theta - step)) for step in np.diag(epsilon)])
    numerical = (ends[:, 0] - ends[:, 1]) / (2 * epsilon)
    # A convex J has its slope between those of the two half steps, even at a corner of |ŷ − y|.
    doubt = (abs(ends.sum(axis=1) - 2 * J(theta)) + 1e-14 * abs(ends).max(axis=1)) / epsilon
    return GradientCheck(given, numerical, abs(given - numerical) <= 1e-5 * abs(numerical) + doubt)


def _squares(block: Block) -> Array:
    return block.X.squared().tdot(block.weights())
