"""Bayes' rule, for columns that are taken to be independent within a class:

    log P(class | x) = log P(class) + Σⱼ log P(xⱼ | class) − log P(x)

Each model takes P(x | class) from a small object that holds sums over the rows of its k classes.
The objects for separate rows merge with +, which serves blocks and `partial_fit` alike.
"""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import fitting
from thalweg.models.classifier import FEW_CLASSES, Classifier
from thalweg.optimize.losses import log_softmax, softmax
from thalweg.rows import Array, Block, Matrix, Rows
from thalweg.rows.arrays import beside, on_host
from thalweg.rows.base import tile_rows

MOST_COUNTS = 2**29  # classes × columns or levels; they take 4 GB
MOST_SCORES = 2**18  # rows × classes of one tile, so that its scores stay in the cache


class NaiveBayes(Classifier):
    """A subclass gives `_learn`."""

    likelihood_: Any  # the object that holds the sums
    class_count_: Array
    class_log_prior_: Array
    _reads_once: ClassVar[bool] = True

    def _learn(self, rows: Rows, resume: bool) -> None:
        """Take the sums, on top of the earlier ones if `resume`, and call `_set_prior`."""
        raise NotImplementedError

    def _log_likelihood(self, X: Matrix) -> Array:
        """(n, k): log P(x | class)."""
        return self.likelihood_.log_likelihood(X)

    def _log_prior(self) -> Array:
        return self.class_log_prior_

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._learn(self._numbered(self._training_rows(X, y, sample_weight)), resume=False)
        return self

    @fitting
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from more rows, as if all had come at once. The first call lists all `classes`."""
        resume, classes = self.__sklearn_is_fitted__(), self._lasting_classes(classes)
        rows = self._training_rows(X, y, sample_weight, resume=True)
        self._learn(self._numbered(rows, classes), resume)
        return self

    def _sum_by_class(self, rows: Rows, sums: Callable[[Block], Any], width: int = 0) -> Any:
        """Add up each block's `sums`: for each class, a number per column or `width` of them."""
        k, width = len(self.classes_), width or rows.width
        if k * width > MOST_COUNTS:
            raise InputError(
                f"{k:,} classes by {width:,} columns or levels are more than the "
                f"{MOST_COUNTS:,} counts that a model can hold."
            )
        tile = None
        if rows.on_device:  # a device sums by a product with the one-hot classes, k for each row
            tile = MOST_SCORES // (k + rows.width) + 1
        elif k * width > FEW_CLASSES * rows.width:  # a tile must outweigh the sums that it returns
            tile = max(tile_rows(rows.glimpse), int(16 * k * width / max(rows.row_entries, 1)))
        return rows.fold(sums, tile=tile)

    def _set_prior(self, total: Array, given: Any = None) -> Array:
        """P(class) is each class's share of the `total` weight, unless it is `given`."""
        prior = total / total.sum() if given is None else np.array(given, dtype=float)
        if prior.shape != total.shape:
            raise InputError(f"Number of priors must match number of classes ({len(total)}).")
        if not (np.isfinite(prior).all() and prior.min() >= 0 and prior.any()):
            raise InputError(f"Priors must be non-negative, and not all zero, not {given}.")
        with np.errstate(divide="ignore"):
            self.class_count_, self.class_log_prior_ = total, np.log(prior)
        return prior

    def _answer(self, X: Any, finish: Callable[[Array], Array]) -> Array:
        """`finish` of the (n, k) scores log P(x, class) = log P(x | class) + log P(class)."""
        self._require_fitted()
        k, tile = len(self.classes_), None
        if k > FEW_CLASSES and (X := self._rows(X)).count * k > MOST_SCORES:
            tile = min(tile_rows(X.glimpse), MOST_SCORES // k)

        def with_prior(scores: Array) -> Array:
            if on_host(scores) and k <= FEW_CLASSES:
                scores = np.asfortranarray(scores)
            scores += beside(scores, self._log_prior())
            return finish(scores)

        if self._linear:
            return self._map_product(X, self._log_likelihood, with_prior, tile, k)
        return self._map(X, lambda X: with_prior(self._log_likelihood(X)), tile)

    def predict(self, X: Any) -> Array:
        return self._answer(X, self._winners_of(X))

    def predict_joint_log_proba(self, X: Any) -> Array:
        """(n, classes): log P(x, class)."""
        return self._answer(X, lambda scores: scores)

    def predict_log_proba(self, X: Any) -> Array:
        return self._answer(X, self._probabilities_by(log_softmax, X))

    def predict_proba(self, X: Any) -> Array:
        """(n, classes): the probability of each of `classes_`."""
        return self._answer(X, self._probabilities_by(softmax, X))
