"""The inverse of the correlations among many columns, as far as a few rows can tell it."""

from dataclasses import dataclass

import numpy as np

from thalweg.optimize.inverse import inverse_root
from thalweg.rows import Array, Dense
from thalweg.rows.centred import row_products
from thalweg.rows.moments import largest_by_chance


@dataclass(frozen=True, eq=False)
class Factors:
    """I − Zᵀ·root·rootᵀ·Z, which shortens a step along the few rows of Z."""

    Z: Array  # (k, d)
    root: Array  # (k, k)

    def __matmul__(self, z: Array) -> Array:
        return z - self.root @ (self.Z @ z @ self.root) @ self.Z if len(self.Z) else z

    def amends(self, z: Array, fixed: Array) -> Array:
        """The move of the other entries that best offsets a move z of the `fixed` ones."""
        Y = self.root.T @ self.Z
        return ~fixed * -(np.linalg.solve(np.eye(len(Y)) - (Y * fixed) @ Y.T, Y @ z) @ Y)

    @classmethod
    def every(cls, Z: Array) -> "Factors":
        """The inverse of I + ZᵀZ, by way of the smaller I + ZZᵀ (Woodbury's identity)."""
        return cls(Z, inverse_root(np.eye(len(Z)) + row_products(Dense(Z), np.zeros(Z.shape[1]))))

    @classmethod
    def strongest(cls, Z: Array) -> "Factors":
        """The directions that many columns share, in a sample Z of standardised rows."""
        m, d = Z.shape
        curvatures, mixes = np.linalg.eigh(Z @ Z.T / m)
        chance = largest_by_chance(m, d)
        steep = curvatures[curvatures > chance]
        directions = mixes[:, m - len(steep) :].T @ Z / np.sqrt(m * steep)[:, None]
        return cls(directions, np.diag(np.sqrt(1 - chance / steep)))
