"""The two halves of a k-means step on a dense tile: find each row's centre, and keep the sums.

With z the centred row and q a centred centre, the nearest centre has the least ‖q‖² − 2 z·q. In
float32 that is off by at most e = ε·(‖q‖² + 2‖z‖‖q‖), and one product gives it less e. A winner
that leads by 2e is therefore right. Any other row is measured by direct differences.
"""

from typing import Any

import numpy as np

from thalweg.kernels.compiler import exact_kernel, inner_kernel, kernel
from thalweg.kernels.distances import aligned, plain
from thalweg.kernels.lanes import SIDE, WIDTH, turn_square, two_least
from thalweg.kernels.product import PATCH_ROWS, product

TINY, HUGE = 1e-30, 1e17  # float32 may underflow below this square, or overflow above this length
CANCELLED = 1e-6  # a sum that shrinks by this factor in one subtraction has lost too many digits


def room_for_panels(rows: int, d: int) -> Any:
    """A panel holds WIDTH rows as the columns [−2z, 1, ‖z‖]."""
    return aligned((-(-rows // WIDTH), d + 2, WIDTH), np.float32)


@inner_kernel
def _fill_panel(rows: Any, origin: Any, factor: float, panel: Any) -> None:
    d = rows.shape[1]
    if len(rows) == WIDTH and d >= SIDE and rows.strides[1] == rows.itemsize:
        for i in range(0, WIDTH, SIDE):
            for j in range(0, d, SIDE):
                turn_square(rows, origin, factor, panel, i, min(j, d - SIDE))
    else:
        for j in range(d):
            level = origin[j]
            for i in range(len(rows)):
                panel[j, i] = (rows[i, j] - level) * factor
            for i in range(len(rows), WIDTH):  # spare columns repeat the first
                panel[j, i] = panel[j, 0]
    lengths = panel[d + 1]
    for i in range(WIDTH):
        panel[d, i], lengths[i] = 1, 0
    for j in range(d):
        for i in range(WIDTH):
            lengths[i] += panel[j, i] * panel[j, i]
    for i in range(WIDTH):
        lengths[i] = np.sqrt(lengths[i]) / 2


def pack_centres(centres: Any, origin: Any, scale: float, rounding: float) -> tuple[Any, Any]:
    """The rows [q, (1 − ε)‖q‖², −2ε‖q‖]; and 2e for each, as a constant and a multiple of ‖z‖."""
    k, d = centres.shape
    packed, margins = np.empty((k, d + 2), np.float32), np.empty((k, 2), np.float32)
    if not _fill_centres(centres, origin, scale, rounding, packed, margins):
        packed[:] = 0  # so that every row is left undecided
    return packed, margins


@kernel
def _fill_centres(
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


def nearest(
    X: Any, origin: Any, scale: float, panels: Any, filled: bool, centres: tuple[Any, Any, Any]
) -> tuple[Any, bool]:
    """The number of each row's nearest centre, the first of several equally near; and whether all
    their distances are finite.

    The `panels` are filled on the way, unless they are `filled`. A single one is used for all rows.
    """
    points, packed, margins = centres
    labels, room = np.empty(len(X) + WIDTH, np.int32), aligned((len(packed) + 2, WIDTH), "f4")
    rows = X if X.dtype.char in "fd" else plain(X[: 0 if filled else None])
    undecided = _screen(rows, origin, -2 * scale, panels, filled, packed, margins, room, labels)
    return labels[: len(X)], not undecided or _settle(X, points, labels)


@exact_kernel
def _screen(
    X: Any, origin: Any, factor: float, panels: Any, filled: bool, packed: Any, margins: Any,
    room: Any, labels: Any,
) -> int:  # fmt: skip
    """Label each row, with −1 where float32 cannot decide. Returns how many those are."""
    least, tile = room[:2], room[2:]
    undecided, constant, multiple = 0, margins[0, 0], margins[0, 1]
    for i in range(len(margins)):
        constant, multiple = max(constant, margins[i, 0]), max(multiple, margins[i, 1])
    for b in range((len(labels) - 1) // WIDTH):
        panel, found = panels[min(b, len(panels) - 1)], labels[b * WIDTH : (b + 1) * WIDTH]
        if not filled:
            _fill_panel(X[b * WIDTH : (b + 1) * WIDTH], origin, factor, panel)
        product(packed, panel, tile, False)
        two_least(tile, least, found)
        lengths, clear = panel[len(panel) - 1], True
        for j in range(WIDTH):  # most panels clear even the widest margin, and this vectorises
            clear &= least[1, j] - least[0, j] > constant + multiple * lengths[j]
        for j in range(0 if clear else WIDTH):
            c = np.uint32(found[j])
            if not least[1, j] - least[0, j] > margins[c, 0] + margins[c, 1] * lengths[j]:
                found[j], undecided = -1, undecided + 1
    return undecided


@kernel
def _settle(X: Any, centres: Any, labels: Any) -> bool:
    finite = True
    for i in range(len(X)):
        if labels[i] < 0:
            labels[i], best = 0, np.inf
            for c in range(len(centres)):
                total = 0.0
                for j in range(X.shape[1]):
                    total += (X[i, j] - centres[c, j]) ** 2
                if total < best:
                    labels[i], best = c, total
            finite &= best < np.inf
    return finite


@exact_kernel
def least(products: Any, offsets: Any) -> tuple[Any, Any]:
    """The first place where each row of products + offsets is least, and that least."""
    labels, scores = np.empty(len(products), np.intp), np.empty(len(products))
    for i in range(len(products)):
        label, best = 0, np.inf
        for c in range(len(offsets)):
            score = products[i, c] + offsets[c]
            label, best = c if score < best else label, min(best, score)
        labels[i], scores[i] = label, best
    return labels, scores


@kernel
def costs(X: Any, centres: Any, labels: Any, squares: Any) -> None:
    """squares[i] = ‖X[i] − its centre‖²."""
    for i in range(len(X)):
        c, total = np.uint32(labels[i]), 0.0
        for j in range(X.shape[1]):
            total += (X[i, j] - centres[c, j]) ** 2
        squares[i] = total


@kernel
def distances(X: Any, origin: Any, right: Any) -> Any:
    """‖z − q‖ for each row and centre, where `right` has the columns [−2q, ‖q‖², 1]."""
    (n, d), k = X.shape, right.shape[1]
    out, Z = np.empty((n, k)), np.empty((2 * PATCH_ROWS, d + 2))
    for start in range(0, n, len(Z)):
        strip = out[start : start + len(Z)]
        for i in range(len(strip)):
            square = 0.0
            for j in range(d):
                Z[i, j] = z = X[start + i, j] - origin[j]
                square += z * z
            Z[i, d], Z[i, d + 1] = 1, square
        product(Z[: len(strip)], right, strip, False)
    flat = out.flat
    for i in range(n * k):
        flat[i] = np.sqrt(max(flat[i], 0.0))
    return out


@kernel
def along(X: Any, origin: Any, axes: Any, labels: Any, places: Any) -> None:
    """places[i] = (X[i] − origin)·its axis."""
    for i in range(len(X)):
        c, total = np.uint32(labels[i]), 0.0
        for j in range(X.shape[1]):
            total += (X[i, j] - origin[j]) * axes[c, j]
        places[i] = total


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
