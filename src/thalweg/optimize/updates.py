"""Update rules: how a parameter w moves, given its gradient g.

Each is `rule(w, g, m, v, h, xp) -> (w, m, v)`: m and v are its memory (zero at first) and h holds
the step's constants. They are plain arithmetic, entry by entry, so the same lines serve whole
arrays on any device and single numbers in a compiled loop.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from thalweg.rows import Array


class Constants(NamedTuple):
    alpha: float  # the learning rate
    beta1: float  # how much of m is kept
    rest1: float  # 1 − β₁
    beta2: float  # how much of v is kept
    rest2: float  # 1 − β₂
    unbias1: float  # 1 / (1 − β₁ᵗ), since m starts at zero
    unbias2: float  # 1 / (1 − β₂ᵗ)
    epsilon: float


def constants(
    alpha: Array, t: Array, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-8
) -> Constants:
    """The constants of step t, counting from 1; or of an array of steps."""
    unbias1, unbias2 = 1 / (1 - beta1**t), 1 / (1 - beta2**t)
    return Constants(alpha, beta1, 1 - beta1, beta2, 1 - beta2, unbias1, unbias2, epsilon)


Moved = tuple[Array, Array, Array]
Rule = Callable[[Array, Array, Array, Array, Constants, Any], Moved]


def plain(w: Array, g: Array, m: Array, v: Array, h: Constants, xp: Any) -> Moved:
    return w - h.alpha * g, m, v


def momentum(w: Array, g: Array, m: Array, v: Array, h: Constants, xp: Any) -> Moved:
    """The heavy ball (Polyak, 1964)."""
    m = h.beta1 * m + g
    return w - h.alpha * m, m, v


def nesterov(w: Array, g: Array, m: Array, v: Array, h: Constants, xp: Any) -> Moved:
    """Momentum that looks a step ahead (in the form of Sutskever and others, 2013)."""
    m = h.beta1 * m + g
    return w - h.alpha * (g + h.beta1 * m), m, v


def adam(w: Array, g: Array, m: Array, v: Array, h: Constants, xp: Any) -> Moved:
    """The running mean of g over its running root mean square (Kingma and Ba, 2015)."""
    m = h.beta1 * m + h.rest1 * g
    v = h.beta2 * v + h.rest2 * g * g
    return w - h.alpha * h.unbias1 * m / (xp.sqrt(h.unbias2 * v) + h.epsilon), m, v


def shrink(w: Array, g: Array, alpha: float, l2: Array, decay: Array) -> tuple[Array, Array]:
    """w and g for a rule to go on from, under two ways of keeping w small.

    The penalty l2·w² / 2 joins the gradient. Weight decay goes round it, so that Adam does not
    rescale it (Loshchilov and Hutter, 2019).
    """
    return w - alpha * decay * w, g + l2 * w


def blend(average: Array, w: Array, share: float) -> Array:
    """A moving average of w, which smooths out the noise of the last steps."""
    return average + share * (w - average)
