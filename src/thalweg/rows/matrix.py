"""The features X of some rows, whose storage hides behind Xv, Xᵀv and XᵀDX.

Arguments with one entry per column (v, an origin) may come from the host. Arguments with one entry
per row live beside X. Results are float64, beside X.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from thalweg.rows.arrays import Array, each_row

MOST_APART = 48  # columns of a product


class Matrix(ABC):
    """An n × d matrix that is never written to."""

    shape: tuple[int, int]

    @property
    def xp(self) -> Any:
        """The namespace of its results."""
        return np

    @property
    @abstractmethod
    def entries(self) -> int:
        """How many numbers are stored."""

    @abstractmethod
    def __getitem__(self, rows: slice | Array) -> "Matrix":
        """The rows of a slice, without copying, or of an array of indices."""

    @abstractmethod
    def __matmul__(self, v: Array) -> Array:
        """Xv, for v of shape (d,) or (d, k)."""

    @abstractmethod
    def tdot(self, v: Array) -> Array:
        """Xᵀv, for v of shape (n,) or (n, k)."""

    @abstractmethod
    def gram(
        self, weight: Array = None, origin: Array = None, extra: Sequence[Array] = ()
    ) -> Array:
        """ZᵀDZ, for Z = [X − origin, *extra] and D = diag(weight) ≥ 0. Each extra is (n,)."""

    @abstractmethod
    def minus(self, origin: Array) -> "Matrix":
        """X − origin, in float64. Sparse columns stay sparse where their origin is zero."""

    @abstractmethod
    def squared(self) -> "Matrix":
        """Each entry squared, in float64."""

    @abstractmethod
    def median(self) -> Array:
        """The lower median of each column, on the host; zero for the columns of a category."""

    @abstractmethod
    def first_nonfinite(self) -> tuple[int, int, float] | None:
        """The row, column and value of the first NaN or infinity."""

    @abstractmethod
    def to_dense(self) -> Array:
        """The entries as an array, of any real type. For a few rows or columns only."""

    @abstractmethod
    def to_csr(self) -> Any:
        """The entries as a SciPy CSR array."""

    def times_apart(self, V: Array) -> Array:
        """XV. NumPy sums across a short row far sooner if each column has its own stretch of
        memory, so they are kept apart where that is cheap."""
        Z = self @ V
        return np.asfortranarray(Z) if self.xp is np and V.shape[1] <= MOST_APART else Z

    def origin(self) -> Array:
        """What to subtract from each column, so that no offset swamps its variation."""
        return self.median()

    def for_products(self, vectors: int) -> "Matrix":
        """These rows, converted once if each product with so many `vectors` would convert them."""
        return self

    def beside(self, array: Array) -> Array:
        """A host array, moved to where these rows live."""
        return array

    def ones(self) -> Array:
        """A 1 for each row."""
        return np.ones(self.shape[0])

    def to_host(self) -> "Matrix":
        return self

    def affine(self, w: Array, b: Array) -> Array:
        """Xw + b."""
        z = self @ w
        if z.ndim == 2 and isinstance(z, np.ndarray):
            return each_row(np.add, z, np.asarray(b), out=z)
        z += self.beside(b)
        return z
