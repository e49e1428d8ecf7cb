"""Kernels: how alike two rows are.

    linear  K(x, z) = x·z
    rbf     K(x, z) = exp(−γ·‖x − z‖²)
    poly    K(x, z) = (γ·x·z + coef0)^degree

Every value is float64. They are made in tiles, so memory never grows as rows × rows unless asked to.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.models.parameters import check_choice, check_number
from thalweg.rows import Array, Dense, Matrix, Rows
from thalweg.rows.arrays import to_host
from thalweg.rows.distances import SPARSEST_DENSE, Points, rounding, squared_norms, typical_row
from thalweg.rows.moments import moments
from thalweg.rows.threads import side_by_side, thread_count

COMPILED = 2**16  # kernel values; fewer are not worth packing rows and loading the compiler for
SHARED = 2**23  # multiplications; fewer are done before another thread has woken
TILE, DEVICE_TILE = 2**18, 2**26  # kernel values at a time in array code
FAR = 1e5  # γ·‖x − origin‖², past which distances by products lose digits that matter


def choose_gamma(gamma: Any, rows: Rows) -> float:
    """A number as given; 1/d for "auto"; 1/Σ(variance of each column) for "scale"."""
    if not isinstance(gamma, str):
        check_number("gamma", gamma, at_least=0)
        return float(gamma)
    check_choice("gamma", gamma, ("scale", "auto"))
    if gamma == "auto":
        return 1 / rows.width
    return 1 / (float(moments(rows, diagonal=True).variance.sum()) or 1.0)


def kept(X: Matrix) -> Any:
    """A copy of some rows for a model to keep: a float64 array on the host, or a CSR array."""
    if isinstance(X, Dense):
        return np.array(to_host(X.values), dtype=float, order="C")
    return X.to_csr().astype(float)


@dataclass(frozen=True)
class Kernel:
    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def on(self, X: Matrix, origin: Array = None) -> "Mapped":
        """The rows X. The linear kernel too is taken about a typical row, which moves only b."""
        if self.name == "poly":
            origin = np.zeros(X.shape[1])
        return Mapped(self, X, typical_row(X) if origin is None else origin)

    def of_products(self, products: Array) -> Array:
        if self.name == "linear":
            return products
        return (self.gamma * products + self.coef0) ** self.degree


class Mapped:
    """m rows z of any storage, on any device, ready to be compared with others by a kernel."""

    def __init__(self, kernel: Kernel, X: Matrix, origin: Array) -> None:
        self.kernel, self.X, self.origin = kernel, X, origin

    def __len__(self) -> int:
        return self.X.shape[0]

    def __getitem__(self, rows: slice | Array) -> "Mapped":
        return self.like(self.X[rows])

    def like(self, X: Matrix) -> "Mapped":
        """Other rows, to compare with these."""
        return Mapped(self.kernel, X, self.origin)

    def diagonal(self) -> Array:
        """K(z, z), on the host."""
        if self.kernel.name == "rbf":
            return np.ones(len(self))
        with np.errstate(over="ignore"):
            diagonal = self.kernel.of_products(to_host(squared_norms(self._centred)))
        if not diagonal.max() < 1e150:
            raise InputError("The kernel's values are too large to square. Standardise X.")
        return diagonal

    def values(self, other: "Mapped", out: Array = None) -> Array:
        """(m, n): K(z, x) for the n other rows x; beside them, or in `out` on the host."""
        if not self._compiles(other):
            if out is None:
                return other._in_tiles(self._against, len(self)).T
            out[...] = to_host(other._in_tiles(self._against, len(self))).T
            return out
        from thalweg.kernels.similarity import fill

        K = np.empty((len(self), len(other))) if out is None else out
        rows, panels = self._rows, other._panels
        self._share(len(rows), other, lambda s, *rest: fill(rows[s], panels, *rest, K[s]))
        return K

    def sums(self, other: "Mapped", weights: Array, groups: Sequence[slice] = ()) -> Array:
        """(n, k): Σⱼ K(zⱼ, x)·weights[j] for each other row x, beside it. `weights` is (m, k).

        With `groups` of the rows z, each group's k sums, side by side.
        """
        if len(weights) != len(self) or other.X.shape[1] != self.X.shape[1]:
            raise InputError("This model's arrays do not belong together.")  # only a forged file
        groups, xp = groups or [slice(0, len(self))], other.X.xp
        if not self._compiles(other):
            there = other.X.beside(weights)

            def grouped(X: Matrix) -> Array:
                K = self._against(X)
                return xp.concat([K[:, group] @ there[group, :] for group in groups], axis=1)

            return other._in_tiles(grouped, len(self))
        from thalweg.kernels.similarity import add_sums

        rows, panels, w = self._rows, other._panels, np.array(weights, float, order="C")
        sums = np.zeros((len(groups), len(panels), w.shape[1], panels.shape[2]))

        def add(part: slice, degree: int, room: Array) -> None:
            for group, total in zip(groups, sums, strict=True):
                add_sums(rows[group], panels[part], degree, room, w[group], total[part])

        self._share(len(panels), other, add)
        return sums.transpose(1, 3, 0, 2).reshape(-1, len(groups) * w.shape[1])[: len(other)]

    def slopes_times(self, other: "Mapped", weights: Array) -> Array:
        """`sums` for a linear kernel, which needs no kernel values."""
        return other._centred @ self._centred.tdot(self.X.beside(weights))

    # In array code.

    @cached_property
    def _centred(self) -> Matrix:
        return self.X.minus(self.origin)

    @cached_property
    def _points(self) -> Points:
        return Points(self.X, self.origin)

    def _in_tiles(self, function: Callable[[Matrix], Array], partners: int) -> Array:
        X, n = self.X, len(self)
        step = max((TILE if X.xp is np else DEVICE_TILE) // max(partners, 1), 16)
        if n <= step:
            return function(X)
        tiles = [X[first : min(first + step, n)] for first in range(0, n, step)]
        return X.xp.concat(side_by_side(function, tiles))

    def _against(self, X: Matrix) -> Array:
        """(n, m): K(x, z)."""
        kernel, points = self.kernel, self._points
        if kernel.name != "rbf":
            return kernel.of_products(points.products(X.minus(self.origin)))
        squares, norms = points.measure(X)
        if kernel.gamma * points.norms.max(initial=0) > FAR:
            squares = X.beside(self._mended(to_host(squares), to_host(norms), X.to_host()))
        squares *= -kernel.gamma
        return X.xp.exp(squares)

    def _mended(self, squares: Array, norms: Array, X: Matrix) -> Array:
        """`squares`, taken by direct differences where rows far out may be near each other."""
        reach = self.kernel.gamma * (norms[:, None] + self._points.norms)
        least = self.kernel.gamma * squares - rounding(X.shape[1]) * reach
        i, j = np.nonzero((reach > FAR) & (least < 40))  # e⁻⁴⁰ is lost in any sum
        A, B = X.to_csr().astype(float), self.X.to_csr().astype(float)
        step = max(TILE * len(norms) // max(X.entries, 1), 1)
        for first in range(0, len(i), step):
            pairs = i[first : first + step], j[first : first + step]
            squares[pairs] = (A[pairs[0]] - B[pairs[1]]).power(2).sum(axis=1)
        return squares

    # In compiled loops.

    def _compiles(self, other: "Mapped") -> bool:
        if len(self) * len(other) < COMPILED or not (self._packs and other._packs):
            return False
        return self.kernel.name != "rbf" or self._rows[:, -2].max() <= FAR

    @property
    def _packs(self) -> bool:
        X = self.X
        return X.xp is np and X.shape[0] * X.shape[1] <= SPARSEST_DENSE * X.entries

    def _packed(self, pack: Callable[..., Array]) -> Array:
        scale = 1.0 if self.kernel.name == "linear" else np.sqrt(self.kernel.gamma)
        return pack(self.X.to_dense(), self.origin, scale, np.float64)

    @cached_property
    def _rows(self) -> Array:
        from thalweg.kernels.distances import pack_rows

        rows = self._packed(pack_rows)
        if self.kernel.name != "rbf":  # against a panel, these give γ·z·x + coef0
            rows *= -0.5
            rows[:, -2:] = self.kernel.coef0 * (self.kernel.name == "poly"), 0
        return rows

    @cached_property
    def _panels(self) -> Array:
        from thalweg.kernels.distances import pack_panels

        return self._packed(pack_panels)

    def _share(self, count: int, other: "Mapped", work: Callable[..., None]) -> None:
        """Call `work(part, degree, room)` on parts of range(count). No value depends on the cut."""
        from thalweg.kernels.distances import aligned
        from thalweg.kernels.similarity import TILE_ROWS

        degree = {"rbf": -1, "linear": 1}.get(self.kernel.name, int(self.kernel.degree))
        shape = TILE_ROWS, other._panels.shape[2]
        worth = len(self) * len(other) * (self.X.shape[1] + 20) // SHARED
        step = -(-count // (min(thread_count(), worth) if worth > 1 else 1))
        parts = [slice(first, first + step) for first in range(0, count, step)]
        side_by_side(lambda part: work(part, degree, aligned(shape, np.float64)), parts)
