"""Tiles of an RBF or polynomial kernel, made and used up while they are in the nearest cache.

The `rows` and `panels` are packed as in `kernels.distances`, in float64. A negative `degree` turns
each of their products t into e⁻ᵗ; any other, into t to that power.
"""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import inner_kernel, kernel
from thalweg.kernels.exponential import LOG2_E, two_to
from thalweg.kernels.product import PATCH_ROWS, product

TILE_ROWS = 16 * PATCH_ROWS
FARTHEST = 400.0  # t; smaller values of e⁻ᵗ would soon be slow subnormals


@inner_kernel
def _tile(rows: Any, panel: Any, degree: int, room: Any, begun: bool) -> None:
    """The kernel between some rows and one panel, in `room`, where the product may have `begun`."""
    tile, flat = room[: len(rows)], room.flat
    product(rows, panel, tile, begun)
    if degree < 0:
        for i in range(tile.size):
            flat[i] = two_to(-LOG2_E * (flat[i] if flat[i] < FARTHEST else FARTHEST))
    elif degree == 2:
        for i in range(tile.size):
            flat[i] *= flat[i]
    elif degree == 3:
        for i in range(tile.size):
            flat[i] *= flat[i] * flat[i]
    elif degree != 1:
        for i in range(tile.size):
            flat[i] **= degree


@kernel
def fill(rows: Any, panels: Any, degree: int, room: Any, begun: bool, K: Any) -> None:
    """K[i, j] = the kernel between row i and point j. If `begun`, K holds part of the products."""
    width = panels.shape[2]
    for first in range(0, len(rows), TILE_ROWS):
        strip = rows[first : first + TILE_ROWS]
        for b in range(len(panels)):
            for i in range(len(strip) if begun else 0):
                place = K[first + i, b * width : (b + 1) * width]
                for j in range(len(place)):
                    room[i, j] = place[j]
            _tile(strip, panels[b], degree, room, begun)
            for i in range(len(strip)):
                place = K[first + i, b * width : (b + 1) * width]
                for j in range(len(place)):
                    place[j] = room[i, j]


@kernel
def add_sums(rows: Any, panels: Any, degree: int, room: Any, weights: Any, sums: Any) -> None:
    """sums[b] += weightsᵀ·K for the points of each panel b, with K never stored."""
    some = np.empty((weights.shape[1], TILE_ROWS))
    always = len(rows) > 0  # for a literal True, `product` would be compiled anew
    for first in range(0, len(rows), TILE_ROWS):
        strip = rows[first : first + TILE_ROWS]
        for i in range(len(strip)):
            for c in range(len(some)):
                some[c, i] = weights[first + i, c]
        for b in range(len(panels)):
            _tile(strip, panels[b], degree, room, not always)
            product(some, room[: len(strip)], sums[b], always)


@kernel
def mirror(K: Any, first: int, last: int) -> None:
    """K[:first, first:last] = K[first:last, :first]ᵀ, a cache line at a time."""
    for start in range(first, last, 8):
        for j in range(first):
            for i in range(np.uint64(start), np.uint64(min(start + 8, last))):
                K[j, i] = K[i, j]


@kernel
def add_rare(
    starts: Any,
    ends: Any,
    columns: Any,
    values: Any,
    column_starts: Any,
    points: Any,
    point_values: Any,
    count: int,
    K: Any,
) -> None:
    """K += A·Bᵀ for the first `count` points of B. A is stored by rows, and B by columns."""
    for i in range(len(starts)):
        row = K[i]
        for a in range(starts[i], ends[i]):
            column, value = columns[a], values[a]
            for b in range(np.uint64(column_starts[column]), np.uint64(column_starts[column + 1])):
                if points[b] >= count:
                    break
                row[points[b]] += value * point_values[b]
