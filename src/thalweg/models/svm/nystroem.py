"""An RBF kernel as plain features, for more rows than the exact support vector machine can take."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from thalweg.models.base import estimator, fitting
from thalweg.models.inputs import as_matrix
from thalweg.models.parameters import check_number, generator
from thalweg.models.svm.similarity import Kernel, Mapped, choose_gamma, kept
from thalweg.models.transformer import Transformer
from thalweg.optimize.inverse import whitening
from thalweg.rows import Array, Block, Dense, Matrix, Rows

SMALLEST = 1e-10  # of the largest eigenvalue; below it a direction is mostly rounding


@estimator
class Nystroem(Transformer):
    """Features φ with φ(x)·φ(z) ≈ exp(−γ·‖x − z‖²), so a linear model on them is a kernel model.

    With Z some rows drawn at random and K(Z, Z) = UΛUᵀ, φ(x) = K(x, Z)·UΛ^(−½) (Williams and
    Seeger, Using the Nyström Method to Speed Up Kernel Machines, 2001). Rows that repeat or nearly
    do give fewer than `n_components` features.

    Fitted: `components_` Z, `normalization_` (UΛ^(−½))ᵀ and `gamma_`.
    """

    gamma: float | str = "scale"
    n_components: int = 500
    random_state: Any = 0

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        check_number("n_components", self.n_components, at_least=1, at_most=20_000, whole=True)
        rows = self._training_rows(X)
        self.gamma_ = choose_gamma(self.gamma, rows)
        seed = int(generator(self.random_state).integers(2**31))
        drawn = rows.sample(self.n_components, seed)
        self.components_ = kept(drawn.X, np.arange(len(drawn)))
        vars(self).pop("_landmarks", None)
        self.normalization_ = whitening(self._landmarks.matrix(), SMALLEST).T[::-1].copy()
        return self

    @cached_property
    def _landmarks(self) -> Mapped:
        return Kernel("rbf", self.gamma_).on(as_matrix(self.components_))

    def _transform(self, X: Matrix) -> Array:
        return self._landmarks.sums(self._landmarks.like(X), self.normalization_.T)

    def _n_outputs(self) -> int:
        return len(self.normalization_)

    def rewrite(self, block: Block) -> Block:
        """The block with φ(x) in place of x."""
        return Block(Dense(self._transform(block.X)), block.y, block.weight)

    def mapped(self, rows: Rows) -> Rows:
        """The rows with φ(x) in place of x, worked out anew on every pass."""
        return rows.through(self.rewrite, self._n_outputs())
