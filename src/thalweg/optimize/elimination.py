"""The normal equations of a table with a large category, whose columns can be eliminated at once.

No row has two labels. So the category's block of the centred Gram matrix is a diagonal of counts
less one outer product, and its inverse can be written down (Sherman and Morrison, 1950). That
leaves equations for the other columns alone, as with the fixed effects of econometrics.
"""

import numpy as np

from thalweg.optimize.inverse import solve_positive
from thalweg.rows import Array


class Elimination:
    """G[labels, labels] is diag(weight·mean) − weight·mean·meanᵀ, for the labels' shares `mean`."""

    def __init__(self, G: Array, labels: slice, mean: Array, weight: float) -> None:
        self.labels, self.others = labels, np.r_[: labels.start, labels.stop : len(G)]
        self.counts, self.weight = weight * mean[labels], weight
        self.between = G[labels].take(self.others, axis=1)
        self.within = G[np.ix_(self.others, self.others)]

    def solve(self, alpha: float, B: Array) -> Array:
        """(G + alpha·I)⁻¹B, where alpha is known to make the matrix well conditioned."""
        counts, root = self.counts, (self.counts + alpha)[:, None] ** -0.5
        # The block's inverse is diag(root²) + v·vᵀ. These sums have no terms that cancel.
        unlabelled = max(self.weight - counts.sum(), 0)
        v = counts / (counts + alpha)
        v /= np.sqrt(unlabelled + alpha * v.sum())
        scaled, along = self.between * root, v @ self.between

        def by_labels(R: Array) -> Array:
            return R * root**2 + np.outer(v, v @ R)

        complement = self.within - scaled.T @ scaled - np.outer(along, along)
        pull = B[self.others] - self.between.T @ by_labels(B[self.labels])
        W = np.empty(B.shape)
        W[self.others] = solve_positive(complement, alpha, pull)
        W[self.labels] = by_labels(B[self.labels] - self.between @ W[self.others])
        return W
