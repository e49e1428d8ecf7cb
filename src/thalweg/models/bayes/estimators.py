"""Naive Bayes for numbers, and for whole tables: within a class, columns are independent."""

from dataclasses import KW_ONLY, replace
from typing import Any, ClassVar

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import estimator
from thalweg.models.bayes.categories import Categories
from thalweg.models.bayes.counts import LEAST_ALPHA, BernoulliNB, CategoricalNB, MultinomialNB
from thalweg.models.bayes.generative import NaiveBayes
from thalweg.models.bayes.likelihoods import Gaussians, Multinomials
from thalweg.models.bayes.numbers import Numbers
from thalweg.models.parameters import check_number
from thalweg.rows import Array, Block, Coded, Dense, Matrix, Rows, Sparse
from thalweg.rows.classes import class_moments, class_sums, class_totals
from thalweg.rows.magnitudes import check_magnitudes, out_of_range

__all__ = ["BernoulliNB", "CategoricalNB", "GaussianNB", "MultinomialNB", "TableNB"]


@estimator
class GaussianNB(NaiveBayes):
    """Each column is normal within each class.

    `var_smoothing` times a column's own variance is added to that of each class, so that units do
    not matter. `priors` are the classes' shares of the rows unless given.
    """

    _: KW_ONLY
    priors: Any = None
    var_smoothing: float = 1e-9

    def _learn(self, rows: Rows, resume: bool) -> None:
        check_number("var_smoothing", self.var_smoothing, at_least=0)
        check_magnitudes(rows)
        k, smoothing, origin = len(self.classes_), self.var_smoothing, _sparse_origin(rows)
        with np.errstate(over="ignore", invalid="ignore"):
            found = self._fold(rows, lambda b: Gaussians(*class_moments(b, k, origin), smoothing))
            self.likelihood_: Gaussians = self.likelihood_ + found if resume else found
            self.likelihood_.require_finite()
        self.class_prior_ = self._set_prior(self.likelihood_.total, self.priors)
        if abs(self.class_prior_.sum() - 1) > 1e-5:
            raise InputError(f"The sum of the priors should be 1, not {self.class_prior_.sum():g}.")

    def _log_likelihood(self, X: Matrix) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            scores = self.likelihood_.log_likelihood(X)
        if not X.xp.min(scores) > -np.inf:
            raise out_of_range("X", small=False)
        return scores

    @property
    def theta_(self) -> Array:
        """(classes, d): the means."""
        return self.likelihood_.mean

    @property
    def var_(self) -> Array:
        """(classes, d): the variances, smoothed."""
        return self.likelihood_.variance

    @property
    def epsilon_(self) -> Array:
        """(d,): what smoothing adds to each column's variances."""
        return self.likelihood_.smoothing * self.likelihood_.overall[1]


def _sparse_origin(rows: Rows) -> Array:
    """A typical value of each column among rows that have weight. Dense rows need none."""
    seen = rows.glimpse
    if isinstance(seen.X, Dense):
        return None
    counted = np.flatnonzero(seen.weights())
    return (seen[counted] if len(counted) else seen).X.median()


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
