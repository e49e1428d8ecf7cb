"""Coordinate descent on the dual of a linear SVM, one row at a time (Hsieh et al., 2008).

Rows are (starts, columns, values, origin): a CSR matrix or, with no columns, dense rows of values
from which the origin is yet to be taken.
"""

from typing import Any

import numpy as np

from thalweg.kernels.addresses import prefetch
from thalweg.kernels.compiler import inner_kernel, kernel

AHEAD = 4  # rows
ALPHA, LABEL, CEILING, SOFTNESS, CURVATURE, LEAN = range(6)  # the columns of `duals`
INTERCEPT, BALANCE = range(2)  # the `sums`: b, and s = Σ α·y


@inner_kernel
def _fetch(array: Any, i: int) -> None:
    prefetch(np.int64(array.ctypes.data) + i * array.strides[0])


@kernel
def products(rows: tuple[Any, Any, Any, Any], mean: Any) -> Any:
    """(2, n): each row's x·x and x·mean."""
    starts, columns, values, origin = rows
    found = np.empty((2, len(starts) - 1))
    for i in range(len(starts) - 1):
        x, at = values[starts[i] : starts[i + 1]], columns[starts[i] : starts[i + 1]]
        square = lean = 0.0
        for j in range(len(x)):
            z, m = (x[j], mean[at[j]]) if len(columns) else (x[j] - origin[j], mean[j])
            square, lean = square + z * z, lean + z * m
        found[0, i], found[1, i] = square, lean
    return found


@kernel
def sweep(
    rows: tuple[Any, Any, Any, Any],
    duals: Any,
    order: Any,
    w: Any,
    sums: Any,
    give: float,
    patience: float,
) -> tuple[int, float, float]:
    """Set each α in `order` to its best value, keeping up w = Σ α·y·x and the `sums`.

    A row's score is w·x + b − s·lean, and b moves by (give − lean)·α·y. A row that is held at a
    bound by more than `patience` is dropped from `order`. Returns how many are left, the worst
    violation of optimality, and the duality gap that all of them add up to.
    """
    (starts, columns, values, origin), b, s = rows, sums[INTERCEPT], sums[BALANCE]
    kept, worst, gap = 0, 0.0, 0.0
    for place, i in enumerate(order):
        # Rows come in a random order, which the processor cannot foresee.
        if place + 2 * AHEAD < len(order):
            later, soon = order[place + 2 * AHEAD], order[place + AHEAD]
            _fetch(starts, later)
            _fetch(duals, later)
            for j in range(starts[soon], min(starts[soon + 1] + 7, starts[soon] + 128), 8):
                _fetch(values, j)
                _fetch(columns, j)
        x, at = values[starts[i] : starts[i + 1]], columns[starts[i] : starts[i + 1]]
        alpha, y = duals[i, ALPHA], duals[i, LABEL]
        ceiling, softness = duals[i, CEILING], duals[i, SOFTNESS]
        z = b - s * duals[i, LEAN]
        if len(columns):
            for j in range(len(x)):
                z += x[j] * w[at[j]]
        else:
            for j in range(len(x)):
                z += (x[j] - origin[j]) * w[j]
        pull = 1 - y * z - softness * alpha
        if (alpha == 0 and pull < 0) or (alpha == ceiling and pull > 0):
            if abs(pull) > patience:
                continue
        else:
            worst = max(worst, abs(pull))
            if softness:
                gap += pull * pull / (2 * softness)
            else:
                gap += pull * ((ceiling if pull > 0 else 0.0) - alpha)
            duals[i, ALPHA] = min(max(alpha + pull / duals[i, CURVATURE], 0.0), ceiling)
            move = (duals[i, ALPHA] - alpha) * y
            b, s = b + (give - duals[i, LEAN]) * move, s + move
            if len(columns):
                for j in range(len(x)):
                    w[at[j]] += move * x[j]
            else:
                for j in range(len(x)):
                    w[j] += move * (x[j] - origin[j])
        order[kept] = i
        kept += 1
    sums[INTERCEPT], sums[BALANCE] = b, s
    return kept, worst, gap
