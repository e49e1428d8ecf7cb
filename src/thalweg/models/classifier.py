"""What all classifiers share: labels, their indices and their weights."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.models import metrics
from thalweg.models.base import Estimator
from thalweg.models.parameters import check_choice
from thalweg.rows import Array, Matrix, Rows
from thalweg.rows.arrays import (
    MANY_SCORES,
    beside,
    namespace,
    on_device,
    on_host,
    take_rows,
    to_host,
    with_quick_exp,
)

MOST_CLASSES = 10_000
FEW_CLASSES = 16  # NumPy is slow along so short a row, so such scores are handled class by class

Finish = Callable[[Array], Array]


class Classifier(Estimator):
    """Predicts one of `classes_`. A subclass gives `fit` and `_scores`."""

    _kind = "classifier"
    _target = "label"

    def _scores(self, X: Matrix) -> Array:
        """(n, classes), largest for the predicted class; or (n,), positive for the second one."""
        raise NotImplementedError

    def _numbered(self, rows: Rows, classes: Any = None) -> Rows:
        """Set `classes_`, from the rows unless given, and replace each label by its index there."""
        present = rows.labels()
        known = present if classes is None else np.unique(classes)
        if len(known) > MOST_CLASSES:
            raise InputError(f"y has {len(known):,} classes; the limit is {MOST_CLASSES:,}.")
        if classes is not None and len(strays := np.setdiff1d(present, known)):
            raise InputError(f"y has labels {strays.tolist()} that are not in {known.tolist()}.")
        self.classes_ = known
        return rows.retarget(lambda y, weight: (_indices(y, known, present), weight))

    def _lasting_classes(self, classes: Any) -> Any:
        """The classes for `partial_fit`: its first call lists them, and none may change them."""
        if not self.__sklearn_is_fitted__():
            if classes is None:
                raise InputError("classes must be passed on the first call to partial_fit.")
            return classes
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes must stay as they were: {self.classes_.tolist()}.")
        return self.classes_

    def _class_weights(self, rows: Rows, class_weight: Any) -> Array:
        """The factor that `class_weight` (None, "balanced" or a dict) gives each class."""
        labels = self.classes_.tolist()
        if isinstance(class_weight, dict):
            strays = [label for label in class_weight if label not in labels]
            if strays and any(label not in class_weight for label in labels):
                raise InputError(f"class_weight names {strays}, but the classes are {labels}.")
            factors = np.array([class_weight.get(label, 1.0) for label in labels], dtype=float)
            if not (np.isfinite(factors).all() and factors.min() >= 0):
                raise InputError(f"class_weight must be finite and ≥ 0, not {class_weight}.")
            return factors
        check_choice("class_weight", class_weight, (None, "balanced"))
        if class_weight is None:
            return np.ones(len(labels))
        totals = rows.class_totals(len(labels))
        return totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, np.inf))

    def _reweighted(self, rows: Rows, class_weight: Any) -> Rows:
        """Numbered rows, with `class_weight` multiplied into their weights."""
        if class_weight is None:
            return rows
        factors = self._class_weights(rows, class_weight)

        def reweigh(y: Array, weight: Array) -> tuple[Array, Array]:
            factor = take_rows(beside(y, factors), y)
            return y, factor if weight is None else factor * weight

        return rows.retarget(reweigh)

    def _labels(self, index: Array) -> Array:
        """The classes at these indices. Text cannot live on a device, so it comes to the host."""
        if on_host(index) or self.classes_.dtype.kind not in "biuf":
            return self.classes_.take(to_host(index))
        return take_rows(beside(index, self.classes_), index)

    def _probabilities_by(self, formula: Callable[[Array, Any], Array], X: Any) -> Finish:
        """`formula(scores, xp)` for one tile, with an xp that suits the size of the whole X."""
        count = self._score_count(X)
        return lambda scores: formula(scores, with_quick_exp(namespace(scores), count))

    def _score_count(self, X: Any) -> int:
        self._require_fitted()
        k, (n, *_) = len(self.classes_), getattr(X, "shape", None) or [0]
        return n * (k if k > 2 else 1) if isinstance(n, int) else 0  # Dask may not know n yet

    def _winners_of(self, X: Any) -> Finish:
        """The class with the highest score, for one tile of X."""
        return partial(self._winners, compiled=self._score_count(X) >= MANY_SCORES)

    def _winners(self, scores: Array, compiled: bool) -> Array:
        xp = namespace(scores)
        if scores.ndim == 1:
            return self._labels(xp.astype(scores > 0, xp.int64))
        n, k = scores.shape
        if compiled and xp is np and (scores.flags.fnc or k <= 2 * FEW_CLASSES):
            from thalweg.kernels.classes import first_largest

            return self._labels(first_largest(scores))
        if xp is not np or n < 256 or k > FEW_CLASSES:
            return self._labels(xp.argmax(scores, axis=1))
        # The same argmax, a class at a time. Of level classes, the first has the highest priority.
        by_class, priority = np.ascontiguousarray(scores.T), np.arange(k, 0, -1, dtype=np.uint8)
        is_best = ~(by_class < by_class.max(axis=0))
        return self._labels(k - (is_best * priority[:, None]).max(axis=0))

    def predict(self, X: Any) -> Array:
        winners = self._winners_of(X)
        return self._map(X, lambda X: winners(self._scores(X)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy of the predictions."""
        y, predicted, weight = self._scored(X, y, sample_weight, "label")
        if isinstance(y[0], str) != isinstance(predicted[0], str):
            raise InputError(f"y has labels like {y[:1]}, but the classes are {self.classes_}.")
        return metrics.accuracy(y, predicted, weight)


def _indices(y: Array, known: Array, present: Array) -> Array:
    """The place of each label among the `known` ones. Those `present` in y are of its own type."""
    if on_device(y):
        among_present = namespace(y).searchsorted(beside(y, present), y)
        return take_rows(beside(y, np.searchsorted(known, present)), among_present)
    if known.dtype.kind in "iu" and known[0] == 0 and known[-1] == len(known) - 1:
        return y.astype(np.intp)  # they are their own indices already
    if y.dtype == object:
        places = {label: place for place, label in enumerate(known.tolist())}
        return np.fromiter(map(places.__getitem__, y.tolist()), np.intp, len(y))
    return known.searchsorted(y)
