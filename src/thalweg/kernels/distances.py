"""Rows packed so that one `product` gives a tile of squared distances inside a kernel.

With z = scale·(x − origin) and q = scale·(p − origin),

    [z, ‖z‖², 1] · [−2q, 1, ‖q‖²] = scale²·‖x − p‖²

so `product(rows[i : i + r], panels[b], tile, False)` measures r rows against the points of panel b.
`rows.distances.rounding` bounds the error of each entry.
"""

import math
from typing import Any

import numpy as np

from thalweg.kernels.compiler import kernel
from thalweg.kernels.product import PATCH_VECTORS, VECTOR_BYTES

ALIGNMENT = 64  # bytes; a vector that straddles two cache lines takes two loads
CONVERTED = 2**18  # entries at a time, so that no float64 copy of the whole is made


def aligned(shape: tuple[int, ...], dtype: Any, make: Any = np.empty) -> Any:
    """An array that starts on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = make(size + ALIGNMENT, np.uint8)
    start = -room.__array_interface__["data"][0] % ALIGNMENT
    return room[start : start + size].view(dtype).reshape(shape)


def padded(width: int, dtype: Any) -> int:
    """The next width that is an odd number of cache lines. Rows that are a power of two apart
    would crowd the same few sets of the cache."""
    line = ALIGNMENT // np.dtype(dtype).itemsize
    return (-(-width // line) | 1) * line


def plain(X: Any, dtype: Any = np.float64) -> Any:
    """X in one type and order, and read-only: every other form would be compiled for anew."""
    view = np.ascontiguousarray(X, dtype).view()
    view.flags.writeable = False
    return view


def readable(X: Any) -> Any:
    """X as a read-only view in its own type and order, for a kernel that must not copy it."""
    view = X.view() if X.dtype.isnative else X.astype(np.float64)
    view.flags.writeable = False
    return view


def pack_rows(X: Any, origin: Any, scale: float) -> Any:
    """(n, d + 2): the rows [z, ‖z‖², 1]."""
    n, d = X.shape
    rows, step = aligned((n, d + 2), float), max(CONVERTED // d, 1)
    for i in range(0, n, step):
        _fill_rows(plain(X[i : i + step]), plain(origin), float(scale), rows[i : i + step])
    return rows


def pack_panels(rows: Any) -> Any:
    """(⌈n / width⌉, d + 2, width): packed rows as the columns [−2q, 1, ‖q‖²], point i in panel
    i // width.

    A panel has as many points as `product` takes in one sweep. The spare columns of the last panel
    are infinitely far from every row.
    """
    width = PATCH_VECTORS * VECTOR_BYTES // rows.itemsize
    panels = aligned((-(-len(rows) // width), rows.shape[1], width), float)
    panels[-1:] = 0
    panels[-1:, -1] = np.inf
    _fill_panels(plain(rows), panels)
    return panels


@kernel
def sparse_norms(starts: Any, values: Any) -> Any:
    """‖x‖² of each row of a CSR matrix."""
    norms = np.empty(len(starts) - 1)
    for i in range(len(norms)):
        row, total = values[starts[i] : starts[i + 1]], 0.0
        for entry in range(len(row)):
            total += np.float64(row[entry]) ** 2
        norms[i] = total
    return norms


@kernel
def _fill_rows(X: Any, origin: Any, scale: float, rows: Any) -> None:
    n, d = X.shape
    for i in range(n):
        norm = 0.0
        for j in range(d):
            z = (X[i, j] - origin[j]) * scale
            rows[i, j] = z
            norm += z * z
        rows[i, d], rows[i, d + 1] = norm, 1


@kernel
def _fill_panels(rows: Any, panels: Any) -> None:
    d, width = rows.shape[1] - 2, panels.shape[2]
    for b in range(len(panels)):
        points, panel = rows[b * width : (b + 1) * width], panels[b]
        for i in range(len(points)):
            for j in range(d):
                panel[j, i] = -2 * points[i, j]
            panel[d, i], panel[d + 1, i] = 1, points[i, d]
