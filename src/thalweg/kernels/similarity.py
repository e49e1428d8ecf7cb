"""Tiles of an RBF or polynomial kernel, made and used up while they are in the nearest cache.

The `rows` and `panels` are packed as in `kernels.distances`, in float64. A negative `degree` turns
each of their products t into e⁻ᵗ; any other, into t to that power.
"""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import kernel
from thalweg.kernels.product import PATCH_ROWS, product

TILE_ROWS = 12 * PATCH_ROWS
LOG2_E = float(np.log2(np.e))
# 2ᶠ for f within ±½, to the last digit or two: its Taylor series, highest power first.
SERIES = tuple(np.cumprod([1, *np.log(2) / np.arange(1, 13)])[::-1].tolist())


@kernel
def _exp_minus(t: float) -> float:
    """e⁻ᵗ for t ≥ 0, as 2ᵏ·2ᶠ with k whole. Unlike a call to the C library, this vectorises."""
    power = -LOG2_E * (t if t < 400.0 else 400.0)  # smaller values would soon be slow subnormals
    k = np.rint(power)
    f, total = power - k, 0.0
    for coefficient in SERIES:
        total = total * f + coefficient
    return total * np.int64((np.int32(k) + 1023) << 52).view(np.float64)


@kernel
def _tile(rows: Any, panel: Any, degree: int, room: Any) -> Any:
    """The kernel between some rows and one panel, written in `room`."""
    tile, flat = room[: len(rows)], room.reshape(-1)
    product(rows, panel, tile, False)
    if degree < 0:
        for i in range(tile.size):
            flat[i] = _exp_minus(flat[i])
    elif degree == 2:
        for i in range(tile.size):
            flat[i] *= flat[i]
    elif degree == 3:
        for i in range(tile.size):
            flat[i] *= flat[i] * flat[i]
    elif degree != 1:
        for i in range(tile.size):
            flat[i] **= degree
    return tile


@kernel
def fill(rows: Any, panels: Any, degree: int, room: Any, K: Any) -> None:
    """K[i, j] = the kernel between row i and point j."""
    width = panels.shape[2]
    for first in range(0, len(rows), TILE_ROWS):
        for b in range(len(panels)):
            tile = _tile(rows[first : first + TILE_ROWS], panels[b], degree, room)
            for i in range(len(tile)):
                place = K[first + i, b * width : (b + 1) * width]
                for j in range(len(place)):
                    place[j] = tile[i, j]


@kernel
def add_sums(rows: Any, panels: Any, degree: int, room: Any, weights: Any, sums: Any) -> None:
    """sums[b] += weightsᵀ·K for the points of each panel b, with K never stored."""
    some = np.empty((weights.shape[1], TILE_ROWS))
    for first in range(0, len(rows), TILE_ROWS):
        strip = rows[first : first + TILE_ROWS]
        for i in range(len(strip)):
            for c in range(len(some)):
                some[c, i] = weights[first + i, c]
        for b in range(len(panels)):
            product(some, _tile(strip, panels[b], degree, room), sums[b], True)


@kernel
def gather(K: Any, rows: Any, columns: Any) -> Any:
    """K[rows][:, columns], without the copy between."""
    part = np.empty((len(rows), len(columns)))
    for a, i in enumerate(rows):
        for b, j in enumerate(columns):
            part[a, b] = K[i, np.uint64(j)]
    return part
