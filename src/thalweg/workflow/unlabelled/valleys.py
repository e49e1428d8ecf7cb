"""Two groups are clear of each other if a valley of thinly spread rows parts them.

k-means will cut any cloud into pieces, and most scores of those pieces reward a cloud for being
long or skewed. But along the line between two pieces of one cloud, the rows never thin out.
"""

from itertools import combinations

import numpy as np

from thalweg.rows import Array

SHALLOW = 0.35  # of the lower peak; two like normals have such a valley about 3.3 SD apart
DEEP = 0.7  # a valley that counts although it was the best of many that were tried
GAP = 0.9  # one that counts in a single column, where there are still more to try
SURE = 2.5  # standard errors, by which each peak must pass the floor
BLUR, STEP = 0.11, 0.55  # of the distance between two centres, and of a step
UNLIKELY = 0.02  # the chance of an empty stretch beside a few rows of one cloud
_ALONG = np.linspace(-0.25, 1.25, 31)


def neighbours(centres: Array) -> list[list[int]]:
    """Pairs with no third in the ball between them (Gabriel and Sokal, 1969), the nearest first."""
    squares = np.sum((centres[:, None] - centres) ** 2, axis=2)
    direct = np.triu(squares <= np.min(squares[:, None] + squares, axis=2), 1)
    return np.argwhere(direct)[np.argsort(squares[direct], kind="stable")].tolist()


def along(a: int, b: int, Z: Array, labels: Array, centres: Array) -> Array:
    """Where the rows about the line from centre a (at 0) to centre b (at 1) lie along it.

    The two groups' own rows would not do: a third centre beside the line takes rows from its
    middle, and so digs a valley. Against such centres, only distance from the line counts.
    """
    Z, centres = Z - centres[a], centres - centres[a]
    u = centres[b] / (centres[b] @ centres[b])
    t, ends = centres @ u, np.isin(np.arange(len(centres)), (a, b))
    beside = (t > 0) & (t < 1) & ~ends
    across, Z = (centres - t[:, None] * centres[b])[beside], Z[(beside | ends)[labels]]
    return Z[np.all(np.sum(across**2, axis=1) / 2 >= Z @ across.T, axis=1)] @ u


def valley_depth(t: Array, step: float) -> float:
    """How much points on a line thin out between centres at 0 and 1: 1 for wholly, 0 if in doubt.

    They are blurred by over half of the largest `step` that one column can take. So the gap between
    3 and 4 bedrooms, or between two labels of one category, is no valley.
    """
    sides = t[t < 0.5], t[t >= 0.5]
    if min(map(len, sides)) < 3:
        return 0.0
    # A few rows cannot show a density, but they can show a gap that is wider than they are.
    gap, spans = sides[1].min() - sides[0].max() - step, [np.ptp(side) + step for side in sides]
    if gap > max(spans) and all(
        (span / (span + gap)) ** (len(side) - 1) < UNLIKELY
        for span, side in zip(spans, sides, strict=True)
    ):
        return 1.0
    near = np.exp(-(((t - _ALONG[:, None]) / max(STEP * step, BLUR)) ** 2) / 2)
    density = near.sum(axis=1)
    left, right = np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]
    lower_peak = np.minimum(left, right)  # of the two that each point lies between
    depths = (lower_peak - density) / (lower_peak + 1e-300)
    if (depth := float(depths[floor := int(depths.argmax())])) < SHALLOW:
        return 0.0
    rises = near[[density[:floor].argmax(), floor + density[floor:].argmax()]] - near[floor]
    return depth * bool(np.all(rises.sum(axis=1) > SURE * np.linalg.norm(rises, axis=1)))


def has_humps(values: Array) -> bool:
    """Whether a deep valley parts the distinct, sorted values of a column."""
    if len(values) < 20:
        return False
    values = values[:: len(values) // 500 + 1]
    step, marks = np.median(np.diff(values)), np.quantile(values, [0.1, 0.3, 0.5, 0.7, 0.9])
    return any(
        valley_depth((values - a) / (b - a), step / (b - a)) >= GAP
        for a, b in combinations(marks, 2)
    )
