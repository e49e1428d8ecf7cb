"""Least squares on many dense columns, whose Gram matrix costs half as much in float32.

That matrix serves only to aim the steps of refinement. The residuals decide where they end, and
those are taken in float64, so the coefficients lose nothing.
"""

from collections.abc import Sequence

import numpy as np

from thalweg.models.linear.squares import Fit, Squares
from thalweg.optimize.inverse import Inverse
from thalweg.rows import Array, Block, Dense, Rows
from thalweg.rows.gram import wide_gram
from thalweg.rows.moments import Moments, moments

NARROWEST = 350  # columns; below this, refinement costs about what float32 saves
MOST_TARGETS = 16  # likewise
ROUNDING = 2.0**-24
# Within these variance inflation factors, standard errors keep the digits that a table shows.
MOST_INFLATION, MOST_TOTAL_INFLATION = 300, 3e5


class _Single(Dense):
    def gram(
        self, weight: Array = None, origin: Array = None, extra: Sequence[Array] = ()
    ) -> Array:
        d, gram = self.shape[1], wide_gram(self.values, weight, origin, extra, np.float32)
        if not 1e-20 < gram.diagonal().min() <= gram.diagonal().max() < 1e36:
            return super().gram(weight, origin, extra)  # beyond float32's range
        gram[d:, d:] = Dense(np.column_stack(extra)).gram(weight)
        return gram


class RoughSquares(Squares):
    @staticmethod
    def suits(rows: Rows) -> bool:
        """Columns that hardly vary are apt to be one-hot, and so collinear."""
        X = rows.glimpse.X
        wide = isinstance(X, Dense) and X.large and NARROWEST <= rows.width <= rows.count / 3
        few = rows.target_count <= MOST_TARGETS
        return wide and few and bool((X.to_dense() != rows.origin).any(axis=0).all())

    def _moments(self) -> tuple[Moments, Moments, Array]:
        single = self.rows.through(lambda b: Block(_Single(b.X.to_dense(), True), b.y, b.weight))
        return self._split(moments(single, target=True))

    def solve(self, alpha: float) -> Fit:
        length = np.sqrt(self.squares + alpha) * (self.squares > 0)
        inverse = Inverse.of_gram(self.G, length)
        if (
            inverse.null.size
            or inverse.inflation > MOST_TOTAL_INFLATION
            or np.max(np.einsum("jk,jk->j", inverse.root, inverse.root) * length**2)
            > MOST_INFLATION
        ):
            return self._plain.solve(alpha)
        start = self.with_intercept(inverse @ self.cross)
        theta, left = self._refined(start, inverse, alpha, ROUNDING * inverse.inflation, False)
        return Fit(theta.high, self.origin, None, inverse, left, inverse.root.shape[1])
