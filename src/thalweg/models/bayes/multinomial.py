"""Naive Bayes for counts of words: log P(x | class) = Σⱼ xⱼ·log P(word j | class)."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from thalweg.models.base import estimator
from thalweg.models.bayes.counts import CountingNB, Counts, require_nonnegative
from thalweg.rows import Array, Block, Matrix, Rows


@estimator
class MultinomialNB(CountingNB):
    """A row counts words. P(word | class) is (its count + alpha) / (the sum of such)."""

    _linear: ClassVar[bool] = True
    _tags: ClassVar[dict[str, Any]] = {
        "input_tags.positive_only": True,
        "classifier_tags.poor_score": True,
    }

    def _learn(self, rows: Rows, resume: bool) -> None:
        k, alpha = len(self.classes_), self._alpha()

        def count(block: Block) -> Multinomials:
            require_nonnegative(block.X)
            return Multinomials.of(block, k, alpha)

        self._keep(self._sum_by_class(rows, count), resume)


class Multinomials(Counts):
    @cached_property
    def log_probability(self) -> Array:
        smoothed = np.add(self.counts, self.alpha, order="F")  # a word's classes lie together
        smoothed /= smoothed.sum(axis=1, keepdims=True)
        return np.log(smoothed, out=smoothed)

    def log_likelihood(self, X: Matrix) -> Array:
        return X @ self.log_probability.T
