"""One against one: several classes from a contest between each two.

Contests come in the order (0, 1), (0, 2), …, (1, 2), …, and a positive margin favours the first.
"""

from functools import cache
from itertools import combinations

import numpy as np

from thalweg.rows import Array
from thalweg.rows.arrays import as_float, beside, namespace, one_hot

EDGE = 1e-6  # by which a winner's probability leads, where its rivals' had to give way


@cache
def pairs(classes: int) -> tuple[Array, Array]:
    """The first and the second class of each contest."""
    return np.triu_indices(classes, 1)


def draw(y: Array, members: list[Array]) -> tuple[list[Array], list[Array]]:
    """The rows of each contest, sorted, and their sides ±1, from the rows of each class.

    As in scikit-learn, the positive side of a lone contest is the second class.
    """
    entrants, signs, k = [], [], len(members)
    for first, second in combinations(range(k), 2):
        rows, side = np.concatenate([members[first], members[second]]), np.empty(k)
        side[first], side[second] = (-1, 1) if k == 2 else (1, -1)
        rows.sort()
        entrants.append(rows)
        signs.append(side[y[rows]])
    return entrants, signs


def by_rival(y: Array, classes: int, entrants: list[Array], values: list[Array]) -> Array:
    """(k − 1, n): each row's value in its contest with each other class, in order."""
    table, rows = np.zeros((classes - 1, len(y))), np.concatenate(entrants)
    rival = np.repeat(np.add(*pairs(classes)), list(map(len, entrants))) - y[rows]
    table[rival - (rival > y[rows]), rows] = np.concatenate(values)
    return table


def joined(sides: Array, classes: int) -> Array:
    """(n, contests), adding both sides' shares. Each class gives one for each rival, in order."""
    xp, (first, second) = namespace(sides), pairs(classes)
    places = first * (classes - 1) + second - 1, second * (classes - 1) + first
    one, other = (xp.take(sides, beside(sides, place), axis=1) for place in places)
    return one + other


def _by_class(values: Array, classes: int, diagonal: float, mirrored: Array) -> Array:
    """(n, k, k): each contest's `values` at [first, second], and `mirrored` at [second, first]."""
    xp, (n, count), (first, second) = namespace(values), values.shape, pairs(classes)
    place = np.full((classes, classes), 2 * count)
    place[first, second], place[second, first] = np.arange(count), count + np.arange(count)
    every = xp.concat([values, mirrored, xp.full_like(values[:, :1], diagonal)], axis=1)
    return xp.reshape(xp.take(every, beside(values, place.ravel()), axis=1), (n, classes, classes))


def votes(margins: Array, classes: int) -> Array:
    """(n, k): each class's wins, plus its total margin squeezed within ±⅓, which breaks ties."""
    xp, won = namespace(margins), as_float(margins >= 0)
    total = xp.sum(_by_class(margins, classes, 0, -margins), axis=2)
    return xp.sum(_by_class(won, classes, 0, 1 - won), axis=2) + total / (3 * xp.abs(total) + 3)


def coupled(chances: Array, classes: int) -> Array:
    """(n, k) probabilities p, from the chance rᵢⱼ that the first class wins each contest.

    They minimise Σ (rⱼᵢ pᵢ − rᵢⱼ pⱼ)² = pᵀQp with Σp = 1 (Wu, Lin and Weng, Probability Estimates
    for Multi-class Classification by Pairwise Coupling, 2004).
    """
    xp = namespace(chances)
    chances = xp.clip(chances, 1e-7, 1 - 1e-7)
    if classes == 2:
        return xp.concat([chances, 1 - chances], axis=1)
    r = _by_class(chances, classes, 0, 1 - chances)
    Q = xp.sum(r**2, axis=1)[:, None, :] * beside(r, np.eye(classes)) - r * r.mT
    # Adding 11ᵀ changes nothing where Σp = 1, and makes Q invertible.
    p = xp.abs(xp.linalg.solve(Q + 1, xp.ones_like(r[:, :, :1]))[:, :, 0])
    return p / xp.sum(p, axis=1, keepdims=True)


def led_by(winner: Array, p: Array) -> Array:
    """The probabilities p, leaning towards each row's `winner` just enough for it to lead."""
    xp, chosen = namespace(p), one_hot(winner, p.shape[1])
    own = xp.sum(p * chosen, axis=1, keepdims=True)
    behind = xp.max(p * (1 - chosen), axis=1, keepdims=True) - own
    # The edge grows with the winner's own chance, which keeps such rows in their order.
    lean = xp.where(behind >= 0, behind + EDGE * (1 + own), 0.0)
    return (p + lean * chosen) / (1 + lean)
