"""Naive Bayes for yes and no: log P(x | class) = Σⱼ xⱼ·log pⱼ + (1 − xⱼ)·log(1 − pⱼ)."""

from dataclasses import KW_ONLY, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import estimator
from thalweg.models.bayes.counts import CountingNB, Counts, stored
from thalweg.models.parameters import check_number
from thalweg.rows import Array, Block, Dense, Matrix, Rows, Sparse
from thalweg.rows.arrays import as_float
from thalweg.rows.sparse import csr_view


@estimator
class BernoulliNB(CountingNB):
    """A column is 1 if above `binarize`. P(1 | class) is (its count + alpha) / (rows + 2·alpha)."""

    _: KW_ONLY
    binarize: float | None = 0.0

    _tags: ClassVar[dict[str, Any]] = {"classifier_tags.poor_score": True}

    def _learn(self, rows: Rows, resume: bool) -> None:
        k, alpha, threshold = len(self.classes_), self._alpha(), self.binarize
        if threshold is not None:
            check_number("binarize", threshold, at_least=0)

        def count(block: Block) -> Bernoullis:
            return Bernoullis.of(replace(block, X=_binary(block.X, threshold)), k, alpha)

        self._keep(self._sum_by_class(rows, count), resume)

    def _log_likelihood(self, X: Matrix) -> Array:
        return self.likelihood_.log_likelihood(_binary(X, self.binarize))


class Bernoullis(Counts):
    def _log_share(self, counts: Array) -> Array:
        smoothed = np.add(counts, self.alpha, order="F")  # a column's classes lie together
        smoothed /= self.total[:, None] + 2 * self.alpha
        return np.log(smoothed, out=smoothed)

    @cached_property
    def log_probability(self) -> Array:
        return self._log_share(self.counts)

    @cached_property
    def _line(self) -> tuple[Array, Array]:
        """w and b, for the log likelihood is x·w + b. So zeros need never be visited."""
        absent = self._log_share(np.maximum(self.total[:, None] - self.counts, 0))
        return (self.log_probability - absent).T, absent.sum(axis=1)

    def log_likelihood(self, X: Matrix) -> Array:
        return X.affine(*self._line)


def _binary(X: Matrix, threshold: float | None) -> Matrix:
    values, xp = stored(X), X.xp
    if threshold is None:
        if xp.any((values < 0) | (values > 1)):
            raise InputError("With binarize=None, X must lie between 0 and 1.")
        return X
    above = (values if xp is np else as_float(values)) > threshold
    if isinstance(X, Dense):
        return Dense(above if xp is np else as_float(above), X.large)
    csr = X.to_csr()
    return Sparse(csr_view(above, csr.indices, csr.indptr, X.shape), getattr(X, "large", None))
