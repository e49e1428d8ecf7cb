"""Naive Bayes for a whole table: its numbers, categories and words are independent evidence."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import estimator
from thalweg.models.bayes.categories import Categories
from thalweg.models.bayes.counts import LEAST_ALPHA
from thalweg.models.bayes.generative import NaiveBayes
from thalweg.models.bayes.likelihoods import Multinomials
from thalweg.models.bayes.numbers import Numbers
from thalweg.models.parameters import check_number
from thalweg.rows import Array, Block, Coded, Dense, Matrix, Rows, Sparse
from thalweg.rows.classes import class_sums, class_totals
from thalweg.rows.magnitudes import check_magnitudes


@estimator
class TableNB(NaiveBayes):
    """Naive Bayes for a table: normal numbers, categories and counts of words, in one model.

    A number with only two values counts as a category, and a category's code −1 as no evidence.
    Every class gets `alpha` imagined rows: one for each level and word, and for each number one
    that is as spread out as its whole column. A dense X is all numbers.
    """

    alpha: float = 1.0

    _tags: ClassVar[dict[str, Any]] = {"input_tags.sparse": False}

    def _learn(self, rows: Rows, resume: bool) -> None:
        check_number("alpha", self.alpha, at_least=0)
        check_magnitudes(rows)
        k, alpha = len(self.classes_), max(self.alpha, LEAST_ALPHA)

        def parts(block: Block) -> tuple[Any, ...]:
            found: list[Any] = []
            for kind, X in _kinds(block.X).items():
                some = replace(block, X=X)
                if kind == "numbers":
                    found.append(Numbers.of(some, k, alpha))
                elif kind == "words":
                    found.append(Multinomials(class_totals(some, k), class_sums(some, k), alpha))
                else:
                    found.append(Categories.of(some, k, _levels(block.X), alpha))
            return tuple(found)

        with np.errstate(over="ignore", invalid="ignore"):
            found = dict(zip(_kinds(rows.glimpse.X), self._fold(rows, parts), strict=True))
            if resume:
                self._require_kinds(found)
                found = {kind: self.parts_[kind] + part for kind, part in found.items()}
            if "numbers" in found:
                found["numbers"].gaussians.require_finite()
        self.parts_: dict[str, Any] = found
        self._set_prior(next(iter(found.values())).total)

    def _reads_storage(self) -> bool:
        return True

    def _require_kinds(self, kinds: dict[str, Any]) -> None:
        if kinds.keys() != self.parts_.keys():
            raise InputError(f"X holds {list(kinds)}, but the model has {list(self.parts_)}.")

    def _log_likelihood(self, X: Matrix) -> Array:
        self._require_kinds(kinds := _kinds(X))
        first, *rest = (self.parts_[kind].log_likelihood(part) for kind, part in kinds.items())
        return sum(rest, first)


def _kinds(X: Matrix) -> dict[str, Matrix]:
    """The kinds of column that X has."""
    if isinstance(X, Sparse):
        raise InputError("TableNB does not support sparse X alone. Use MultinomialNB for words.")
    if not isinstance(X, Coded):
        return {"numbers": X}
    kinds = {"numbers": X.numbers, "categories": Dense(X.codes), "words": X.words}
    return {kind: part for kind, part in kinds.items() if part and part.shape[1]}


def _levels(X: Matrix) -> Array:
    assert isinstance(X, Coded)
    return np.maximum(X.levels, 1)
