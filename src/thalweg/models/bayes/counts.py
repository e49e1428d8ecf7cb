"""Naive Bayes for counts, for yes and no, and for categories. Each smooths by adding `alpha`."""

import warnings
from dataclasses import KW_ONLY, replace
from typing import Any, ClassVar

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import estimator
from thalweg.models.bayes.categories import Categories
from thalweg.models.bayes.generative import MOST_COUNTS, NaiveBayes
from thalweg.models.bayes.likelihoods import Bernoullis, Multinomials
from thalweg.models.parameters import check_flags, check_number
from thalweg.rows import Array, Block, Dense, Matrix, Rows, Sparse
from thalweg.rows.arrays import as_float, to_host
from thalweg.rows.classes import class_sums, class_totals
from thalweg.rows.sparse import csr_view

LEAST_ALPHA = 1e-200  # stands in for 0, so that no score is 0 × log 0


@estimator
class _CountingNB(NaiveBayes):
    _: KW_ONLY
    alpha: Any = 1.0
    force_alpha: bool = True
    fit_prior: bool = True
    class_prior: Any = None

    def _alpha(self) -> Array:
        """A number, or one for each column."""
        check_flags(self, "force_alpha", "fit_prior")
        if np.shape(self.alpha) not in ((), (self.n_features_in_,)):
            raise InputError(f"alpha must be a number, or {self.n_features_in_} of them.")
        for extreme in np.sort(self.alpha)[[0, -1]] if np.ndim(self.alpha) else [self.alpha]:
            check_number("alpha", extreme, at_least=0)
        return np.maximum(np.asarray(self.alpha, float), LEAST_ALPHA if self.force_alpha else 1e-10)

    def _keep(self, found: Any, resume: bool) -> None:
        self.likelihood_: Any = self.likelihood_ + found if resume else found
        total, prior = self.likelihood_.total, self.class_prior
        if prior is None and not self.fit_prior:
            prior = np.full(len(total), 1 / len(total))
        self._set_prior(total, prior)

    def _log_likelihood(self, X: Matrix) -> Array:
        return self.likelihood_.log_likelihood(X)

    @property
    def feature_log_prob_(self) -> Any:
        return self.likelihood_.log_probability


@estimator
class MultinomialNB(_CountingNB):
    """A row counts words. P(word | class) is (its count + alpha) / (the sum of such)."""

    _linear: ClassVar[bool] = True
    _tags: ClassVar[dict[str, Any]] = {
        "input_tags.positive_only": True,
        "classifier_tags.poor_score": True,
    }

    def _learn(self, rows: Rows, resume: bool) -> None:
        k, alpha = len(self.classes_), self._alpha()

        def count(block: Block) -> Multinomials:
            _require_nonnegative(block.X)
            return Multinomials(class_totals(block, k), class_sums(block, k), alpha)

        self._keep(self._fold(rows, count), resume)

    @property
    def feature_count_(self) -> Array:
        return self.likelihood_.counts


@estimator
class BernoulliNB(_CountingNB):
    """A column is 1 if above `binarize`. P(1 | class) is (its count + alpha) / (rows + 2·alpha)."""

    _: KW_ONLY
    binarize: float | None = 0.0

    _tags: ClassVar[dict[str, Any]] = {"classifier_tags.poor_score": True}

    def _learn(self, rows: Rows, resume: bool) -> None:
        k, alpha, threshold = len(self.classes_), self._alpha(), self.binarize
        if threshold is not None:
            check_number("binarize", threshold, at_least=0)

        def count(block: Block) -> Bernoullis:
            block = replace(block, X=_binary(block.X, threshold))
            return Bernoullis(class_totals(block, k), class_sums(block, k), alpha)

        self._keep(self._fold(rows, count), resume)

    def _log_likelihood(self, X: Matrix) -> Array:
        return self.likelihood_.log_likelihood(_binary(X, self.binarize))

    @property
    def feature_count_(self) -> Array:
        return self.likelihood_.counts


@estimator
class CategoricalNB(_CountingNB):
    """Each column holds a level, numbered from 0. One beyond those of the fit is no evidence.

    P(level | class) is (its count + alpha) / (rows + levels·alpha).
    """

    _: KW_ONLY
    min_categories: Any = None

    _tags: ClassVar[dict[str, Any]] = {
        "input_tags.positive_only": True,
        "input_tags.categorical": True,
        "classifier_tags.poor_score": True,
    }

    def _learn(self, rows: Rows, resume: bool) -> None:
        check_number("alpha", self.alpha, at_least=0)
        k, alpha = len(self.classes_), self._alpha()
        least = np.asarray(1 if self.min_categories is None else self.min_categories)
        if (
            least.dtype.kind not in "iu"
            or least.shape not in ((), (rows.width,))
            or least.min() < 1
        ):
            raise InputError(f"min_categories must be a whole number ≥ 1, or {rows.width} of them.")
        levels = np.maximum(rows.fold(_highest_codes, np.maximum) // 1 + 1, least)
        if k * levels.sum() > MOST_COUNTS:
            raise InputError(
                f"Column {levels.argmax()} has {levels.max():,.0f} levels, which is too many. "
                "Number each column's levels from 0, with no gaps."
            )
        levels = levels.astype(np.int64)
        if resume:
            levels = np.maximum(levels, self.n_categories_)
            self.likelihood_ = self.likelihood_.widened(levels)
        width = int(levels.sum())
        self._keep(self._fold(rows, lambda b: Categories.of(b, k, levels, alpha), width), resume)

    def _log_likelihood(self, X: Matrix) -> Array:
        _require_codes(X)
        return self.likelihood_.log_likelihood(X)

    @property
    def n_categories_(self) -> Array:
        return self.likelihood_.levels

    @property
    def category_count_(self) -> list[Array]:
        return self.likelihood_.by_column(self.likelihood_.counts)

    @property
    def feature_log_prob_(self) -> list[Array]:
        return self.likelihood_.by_column(self.likelihood_.log_probability)


def _stored(X: Matrix) -> Array:
    return X.values if isinstance(X, Dense) else X.to_csr().data


def _require_nonnegative(X: Matrix) -> None:
    if (values := _stored(X)).size and (least := float(X.xp.min(values))) < 0:
        raise InputError(f"Negative values in data, such as {least:g}. GaussianNB takes those.")


def _require_codes(X: Matrix) -> None:
    _require_nonnegative(X)
    values, xp = _stored(X), X.xp
    if xp.isdtype(values.dtype, "real floating") and xp.any(values != xp.floor(values)):
        # Not an error, because scikit-learn's checks fit fractions to every estimator.
        warnings.warn("X holds fractions; only their whole parts count as levels.", stacklevel=1)


def _highest_codes(block: Block) -> Array:
    _require_codes(block.X)
    if block.weight is not None:  # a row without weight brings no levels either
        block = block[np.flatnonzero(to_host(block.weight))]
    X, highest = block.X, np.zeros(block.X.shape[1])
    if isinstance(X, Dense):
        return as_float(X.xp.max(X.values, axis=0)) if len(block) else highest
    csr = X.to_csr()
    np.maximum.at(highest, csr.indices, as_float(csr.data))
    return highest


def _binary(X: Matrix, threshold: float | None) -> Matrix:
    values, xp = _stored(X), X.xp
    if threshold is None:
        if xp.any((values < 0) | (values > 1)):
            raise InputError("With binarize=None, X must lie between 0 and 1.")
        return X
    above = (values if xp is np else as_float(values)) > threshold
    if isinstance(X, Dense):
        return Dense(above if xp is np else as_float(above), X.large)
    csr = X.to_csr()
    return Sparse(csr_view(above, csr.indices, csr.indptr, X.shape), getattr(X, "large", None))
