"""The two halves of a k-means step on a dense tile: find each row's centre, and keep the sums.

With z the centred row and q a centred centre, the nearest centre has the least ‖q‖² − 2 z·q. In
float32 that is off by at most e = ε·(‖q‖² + 2‖z‖‖q‖), and one product gives it less e. A winner
that leads by 2e is therefore right. Any other row is measured by direct differences.
"""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import exact_kernel, kernel
from thalweg.kernels.distances import aligned, pack_panels
from thalweg.kernels.lanes import WIDTH, two_least
from thalweg.kernels.product import product

TINY, HUGE = 1e-30, 1e17  # float32 may underflow below this square, or overflow above this length
CANCELLED = 1e-6  # a sum that shrinks by this factor in one subtraction has lost too many digits


def pack(X: Any, origin: Any, scale: float) -> Any:
    """Panels of the columns [−2z, 1, ‖z‖]."""
    panels = pack_panels(X, origin, scale, width=WIDTH)
    np.sqrt(panels[:, -1], out=panels[:, -1])
    return panels


def pack_centres(centres: Any, origin: Any, scale: float, rounding: float) -> tuple[Any, Any]:
    """The rows [q, (1 − ε)‖q‖², −2ε‖q‖]; and 2e for each, as a constant and a multiple of ‖z‖."""
    k, d = centres.shape
    packed, margins = np.empty((k, d + 2), np.float32), np.empty((k, 2), np.float32)
    if not _fill(centres, origin, scale, rounding, packed, margins):
        packed[:] = 0  # so that every row is left undecided
    return packed, margins


@kernel
def _fill(
    centres: Any, origin: Any, scale: float, rounding: float, packed: Any, margins: Any
) -> bool:
    d, in_range = len(origin), True
    for c in range(len(centres)):
        square = 0.0
        for j in range(d):
            packed[c, j] = q = (centres[c, j] - origin[j]) * scale
            square += q * q
        length = np.sqrt(square)
        packed[c, d], packed[c, d + 1] = (1 - rounding) * square, -2 * rounding * length
        margins[c, 0], margins[c, 1] = 2 * rounding * square + TINY, 4 * rounding * length
        in_range &= length < HUGE
    return in_range


def nearest(X: Any, panels: Any, centres: Any, packed: Any, margins: Any) -> Any:
    """The number of each row's nearest centre; the first, of several equally near."""
    labels, room = np.empty(len(panels) * WIDTH, np.int32), aligned((len(packed) + 2, WIDTH), "f4")
    if _screen(panels, packed, margins, room[2:], room[:2], labels):
        _settle(X, centres, labels)
    return labels[: len(X)]


@exact_kernel
def _screen(panels: Any, packed: Any, margins: Any, tile: Any, least: Any, labels: Any) -> int:
    """Label each row, with −1 where float32 cannot decide. Returns how many those are."""
    undecided = 0
    for b in range(len(panels)):
        panel, found = panels[b], labels[b * WIDTH : (b + 1) * WIDTH]
        product(packed, panel, tile, False)
        two_least(tile, least, found)
        lengths = panel[len(panel) - 1]
        for j in range(WIDTH):
            c = np.uint32(found[j])
            if not least[1, j] - least[0, j] > margins[c, 0] + margins[c, 1] * lengths[j]:
                found[j], undecided = -1, undecided + 1
    return undecided


@kernel
def _settle(X: Any, centres: Any, labels: Any) -> None:
    for i in range(len(X)):
        if labels[i] < 0:
            labels[i], best = 0, np.inf
            for c in range(len(centres)):
                total = 0.0
                for j in range(X.shape[1]):
                    total += (X[i, j] - centres[c, j]) ** 2
                if total < best:
                    labels[i], best = c, total


@kernel
def costs(X: Any, centres: Any, labels: Any, squares: Any) -> None:
    """squares[i] = ‖X[i] − its centre‖²."""
    for i in range(len(X)):
        c, total = np.uint32(labels[i]), 0.0
        for j in range(X.shape[1]):
            total += (X[i, j] - centres[c, j]) ** 2
        squares[i] = total


@kernel
def move(X: Any, weight: Any, origin: Any, before: Any, after: Any, sums: Any) -> bool:
    """Bring each centre's [Σwz, Σw, Σw‖z‖²] up to date, reading only the rows that changed.

    A label of −1 `before` means a new row. Returns whether the sums are still accurate.
    """
    d, accurate = X.shape[1], True
    for i in range(len(X)):
        if before[i] != after[i] and weight[i] > 0:
            w, new, square = weight[i], np.uint32(after[i]), 0.0
            for j in range(d):
                z = X[i, j] - origin[j]
                sums[new, j] += w * z
                square += w * z * z
            sums[new, d] += w
            sums[new, d + 1] += square
            if before[i] >= 0:
                old = np.uint32(before[i])
                for j in range(d):
                    sums[old, j] -= w * (X[i, j] - origin[j])
                sums[old, d] -= w
                sums[old, d + 1] -= square
                if sums[old, d] < CANCELLED * w or sums[old, d + 1] < CANCELLED * square:
                    accurate = False
    return accurate
