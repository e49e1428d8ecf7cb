"""Neural networks for classification and regression.

Both minimise the mean loss plus alpha·ΣW² / (2·batch_size), by mini-batch descent.
"""

from typing import Any, ClassVar, Self

import numpy as np

from thalweg.errors import InputError
from thalweg.models import metrics
from thalweg.models.base import Regressor, estimator, fitting
from thalweg.models.classifier import Classifier
from thalweg.models.inputs import as_numbers, is_dask, is_sparse
from thalweg.models.neural.fitting import MLP
from thalweg.models.neural.scaling import Scaling
from thalweg.optimize import losses
from thalweg.rows import Array, Rows
from thalweg.rows.arrays import beside, on_device, to_host


@estimator
class MLPClassifier(MLP, Classifier):
    """A network with log loss. It ends in a sigmoid for two classes, and a softmax for more.

    If y has several columns of 0 and 1, each is a label of its own, with a sigmoid of its own.
    """

    _tags: ClassVar[dict[str, Any]] = {"classifier_tags.multi_label": True}

    def _labelled(self, X: Any, y: Any, weight: Any, resume: bool, classes: Any = None) -> Rows:
        Y: Any = y if on_device(y) or is_sparse(y) or is_dask(y) else np.asarray(y)
        labels = Y.shape[1] if Y.ndim == 2 and Y.shape[1] > 1 else 0
        if resume and labels != self._multilabel * self.sizes_[-1]:
            raise InputError("y must have as many columns as the network has been given before.")
        if not labels:  # one class for each row
            rows = self._training_rows(X, y, weight, resume=resume)
            return self._numbered(rows, self.classes_ if resume else classes)
        if is_dask(X):
            raise InputError("A network with several labels for each row cannot be distributed.")
        Y = as_numbers(Y.toarray() if is_sparse(Y) else to_host(Y), "y")
        if not np.isin(Y, (0, 1)).all():
            raise InputError("A y of several columns must hold only 0 and 1.")
        self.classes_ = np.arange(labels)
        rows = self._training_rows(X, Y[:, 0], weight, resume=resume)
        return rows.retarget(lambda _, weight: (Y, weight))

    def _outputs(self, rows: Rows, resume: bool) -> tuple[int, str]:
        count = len(self.classes_)
        if rows.glimpse.y.ndim == 2:
            return count, "logistic"
        return (1, "logistic") if count == 2 else (count, "softmax")

    @property
    def _multilabel(self) -> bool:
        return self.out_activation_ == "logistic" and self.sizes_[-1] > 1

    @fitting
    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, classes: Any = None
    ) -> Self:
        """One more epoch, over these rows. The first call must list all the `classes`."""
        return self._continue(X, y, sample_weight, self._lasting_classes(classes))

    def _per_class(self, z: Array, xp: Any) -> Array:
        """A column for each class: of two, the first has 1 − sigmoid(z) = sigmoid(−z)."""
        return xp.concat([-z, z], axis=1) if z.shape[1] < len(self.classes_) else z

    def predict(self, X: Any) -> Array:
        winners = self._winners_of(X)

        def choose(z: Array, xp: Any) -> Array:
            if self._multilabel:
                return xp.astype(z > 0, xp.int64)
            return winners(z[:, 0] if z.shape[1] < len(self.classes_) else z)

        return self._answer(X, choose)

    def predict_proba(self, X: Any) -> Array:
        def activate(z: Array, xp: Any) -> Array:
            f = losses.softmax if self.out_activation_ == "softmax" else losses.sigmoid
            return f(self._per_class(z, xp), xp)

        return self._answer(X, activate)

    def predict_log_proba(self, X: Any) -> Array:
        def activate(z: Array, xp: Any) -> Array:
            if self.out_activation_ == "softmax":
                return losses.log_softmax(z, xp)
            return -losses.LOG.value(self._per_class(z, xp), 1.0, xp)

        return self._answer(X, activate)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. A row with several labels counts only if all of them are right."""
        self._require_fitted()
        if not self._multilabel:
            return super().score(X, y, sample_weight)
        predicted, Y = to_host(self.predict(X)), y.toarray() if is_sparse(y) else to_host(y)
        if np.shape(Y) != predicted.shape:
            raise InputError(f"y has shape {np.shape(Y)}; expected {predicted.shape}.")
        right = (predicted == np.asarray(Y)).all(axis=1)
        return metrics.accuracy(np.ones_like(right), right, to_host(sample_weight))


@estimator
class MLPRegressor(MLP, Regressor):
    """A network with a linear output for each target, and half the squared error as its loss."""

    _target: ClassVar[Any] = "numbers"
    _tags: ClassVar[dict[str, Any]] = {"target_tags.multi_output": True}

    def _labelled(self, X: Any, y: Any, weight: Any, resume: bool, classes: Any = None) -> Rows:
        rows = self._training_rows(X, y, weight, resume=resume)
        if resume and (outputs := rows.target_count) != self.sizes_[-1]:
            raise InputError(f"y has {outputs} columns, but the network has {self.sizes_[-1]}.")
        return rows

    def _outputs(self, rows: Rows, resume: bool) -> tuple[int, str]:
        y, earlier = rows.targets(), self.target_scaling_ if resume else None
        self.target_scaling_ = earlier.extended(y, self._settled) if earlier else Scaling.of(y)
        return rows.target_count, "identity"

    @fitting
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """One more epoch, over these rows."""
        return self._continue(X, y, sample_weight)

    def predict(self, X: Any) -> Array:
        def in_units(z: Array, xp: Any) -> Array:
            scaling = self.target_scaling_
            assert scaling
            y = z * beside(z, scaling.scale) + beside(z, scaling.centre)
            return y[:, 0] if y.shape[1] == 1 else y

        return self._answer(X, in_units)
