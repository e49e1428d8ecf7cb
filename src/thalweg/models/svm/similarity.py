"""Kernels: how alike two rows are.

    linear  K(x, z) = x·z
    rbf     K(x, z) = exp(−γ·‖x − z‖²)
    poly    K(x, z) = (γ·x·z + coef0)^degree

Values are float64, and are made in tiles: by array code here, which runs on any device, or by the
compiled loops of `kernel_tiles` when there are many on the host.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from thalweg.errors import InputError
from thalweg.models.parameters import check_choice, check_number
from thalweg.rows import Array, Dense, Matrix, Rows
from thalweg.rows.arrays import to_host
from thalweg.rows.brute_force import pair_costs
from thalweg.rows.distances import Points, rounding, squared_norms, typical_row
from thalweg.rows.threads import even_share, side_by_side
from thalweg.rows.wild import tame_variance

if TYPE_CHECKING:
    from thalweg.models.svm.kernel_tiles import Packed

COMPILED = 2**16  # kernel values; fewer are not worth packing rows and loading the compiler for
PACKED = 2**14  # the same for a solver's matrix, which has the compiler loaded already
TILE, DEVICE_TILE = 2**18, 2**26  # kernel values at a time in array code
SHARED = 2**26  # multiplications that are worth a second thread, however few the values
FAR = 1e5  # γ·‖x − origin‖², past which distances by products lose digits that matter


def choose_gamma(gamma: Any, rows: Rows) -> float:
    """A number as given; 1/d for "auto"; 1/Σ(variance of each column, less its wild values) for
    "scale"."""
    if not isinstance(gamma, str):
        check_number("gamma", gamma, at_least=0)
        return float(gamma)
    check_choice("gamma", gamma, ("scale", "auto"))
    if gamma == "auto":
        return 1 / rows.width
    return 1 / (tame_variance(rows) or 1.0)


def kept(X: Matrix, rows: Array) -> Any:
    """A copy of some `rows` for a model to keep: a float64 array on the host, or a CSR array."""
    if isinstance(X, Dense):
        return np.ascontiguousarray(to_host(X[rows].values), float)
    return X[rows].to_csr().astype(float)


class Kernel(NamedTuple):
    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def on(self, X: Matrix, origin: Array = None) -> "Mapped":
        """The rows X. The linear kernel too is taken about a typical row, which moves only b."""
        if self.name == "poly":
            origin = np.zeros(X.shape[1])
        origin = typical_row(X) if origin is None else origin
        if not isinstance(X, Dense) and X.shape[0] * X.shape[1] <= COMPILED:
            X = Dense(X.to_dense())  # so few entries take less time than SciPy's checks
        return Mapped(self, X, origin)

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

    def matrix(self) -> Array:
        """(m, m): K among these rows, on the host."""
        values = len(self) ** 2
        if (values >= PACKED or values * self.cost >= SHARED) and self.packed is not None:
            return self.packed.matrix()
        return np.ascontiguousarray(to_host(self._in_tiles(self._against, len(self))))

    def values(self, other: "Mapped", out: Array) -> Array:
        """(m, n): K(z, x) for the n other rows x, written in `out` on the host."""
        out[...] = to_host(other._in_tiles(self._against, len(self))).T
        return out

    def sums(self, other: "Mapped", weights: Array, groups: Sequence[slice] = ()) -> Array:
        """(n, k): Σⱼ K(zⱼ, x)·weights[j] for each other row x, beside it. `weights` is (m, k).

        With `groups` of the rows z, each group's k sums, side by side.
        """
        if len(weights) != len(self) or other.X.shape[1] != self.X.shape[1]:
            raise InputError("This model's arrays do not belong together.")  # an altered file
        xp = other.X.xp
        if self.kernel.name == "linear" and not groups:
            return other._centred @ self._centred.tdot(self.X.beside(weights))
        many = len(self) * len(other) >= COMPILED and len(other) >= 8
        if many and xp is np and self.packed is not None:
            return self.packed.sums(self.packed.packing(other.X), weights, groups)
        there, groups = other.X.beside(weights), groups or [slice(0, len(self))]

        def grouped(X: Matrix) -> Array:
            K = self._against(X)
            return xp.concat([K[:, group] @ there[group, :] for group in groups], axis=1)

        return other._in_tiles(grouped, len(self))

    @property
    def cost(self) -> int:
        """About how many multiplications on the host a kernel value is worth."""
        if self.X.xp is not np:
            return 0
        width = self.X.entries // len(self)
        return width // 8 if self.kernel.name == "linear" else width + 200

    @cached_property
    def packed(self) -> "Packed | None":
        """These rows for compiled loops, unless they are on a device or too far apart."""
        if self.X.xp is not np:
            return None
        from thalweg.models.svm.kernel_tiles import Packing, common_columns

        name, gamma, degree, coef0 = self.kernel
        if name == "linear":
            gamma, degree, coef0 = 1, 1, 0
        degree, common = (
            -1 if name == "rbf" else abs(int(degree)),
            common_columns(self.X, self.origin),
        )
        packed = Packing(self.origin, np.sqrt(gamma), degree, coef0, common)(self.X)
        return packed if name != "rbf" or packed.rows[:, -2].max() <= FAR else None

    @cached_property
    def _centred(self) -> Matrix:
        return self.X.minus(self.origin)

    @cached_property
    def _points(self) -> Points:
        return Points(self.X, self.origin)

    def _in_tiles(self, function: Callable[[Matrix], Array], partners: int) -> Array:
        X, n = self.X, len(self)
        step = max((TILE if X.xp is np else DEVICE_TILE) // max(partners, 1), 16)
        if X.xp is np:
            step = even_share(n, min(step, max(SHARED // (max(partners, 1) * self.cost + 1), 64)))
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
        squares[i, j] = pair_costs(X, i, self.X.to_host(), j, 2)
        return squares
