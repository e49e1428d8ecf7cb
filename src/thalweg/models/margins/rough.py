"""Gram matrices in float32, for a Hessian that only aims the steps. They take a third as long."""

import numpy as np

from thalweg.rows import Array
from thalweg.rows.arrays import as_float
from thalweg.rows.gram import wide_gram

LONG = 2**26  # products that are worth a kernel and a second thread


class RoughGram:
    """Σᵢ weightᵢ·zᵢzᵢᵀ for z = [x, unit], to about six digits. `l2` is the penalty on x."""

    def __init__(self, X: Array, unit: float, l2: Array) -> None:
        n, d = X.shape
        size = abs(X[:: n // 64 + 1]).max(axis=0)
        self.scale = np.append(np.where(size > 0, size, 1.0), 1.0)  # into float32's range
        self.Z = np.empty((n, d + 1), np.float32)
        np.multiply(X, 1 / self.scale[:-1], out=self.Z[:, :-1])
        self.Z[:, -1] = unit
        # Rows with less weight than this curve J less than the penalty does, even all together.
        softest = np.min(l2 / self.scale[:-1] ** 2)
        self.negligible = softest / n / (as_float(np.vecdot(self.Z, self.Z)) + 1)

    def __call__(self, weight: Array) -> Array:
        heaviest, Z = weight.max() or 1.0, self.Z
        if len(rows := (weight > self.negligible).nonzero()[0]) < 0.8 * len(Z):
            Z, weight = Z.take(rows, axis=0), weight[rows]
        if Z.size * Z.shape[1] < LONG:
            A = Z * np.sqrt(weight / heaviest).astype(np.float32)[:, None]
            gram = A.T.dot(A)
        else:
            gram = wide_gram(Z, weight / heaviest, np.zeros(Z.shape[1]), [], np.float32)
        return gram * (heaviest * self.scale) * self.scale[:, None]
