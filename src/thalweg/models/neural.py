"""Neural networks for classification and regression.

Both minimise the mean loss plus alpha·ΣW² / (2·batch_size) by mini-batch descent. The passes are
in `network`, a step in `network_steps`, and the course of a fit in `network_estimator`.

Parameters with scikit-learn's names have its meanings. The others are:

    dropout       the chance that a hidden unit is left out of a step, for each row
    weight_decay  each step first multiplies every W by 1 − rate·weight_decay
    averaging     predictions use a moving average of the parameters, which keeps this share of
                  itself at each step; 0 gives the last parameters
    scale         whether the inputs are scaled inside
    learning_rate="cosine"  the rate warms up, then falls to zero over `max_iter` epochs
"""

from typing import Any, ClassVar, Self

import numpy as np

from thalweg.errors import InputError
from thalweg.models.base import Regressor, estimator, fitting
from thalweg.models.classifier import Classifier
from thalweg.models.inputs import Target
from thalweg.models.network_estimator import Network
from thalweg.models.network_inputs import Scaling
from thalweg.optimize import losses
from thalweg.optimize.losses import Loss
from thalweg.rows import Array, Block, Dense, Rows
from thalweg.rows.arrays import beside


@estimator
class MLPClassifier(Network, Classifier):
    """A network that ends in a sigmoid for two classes, or a softmax for more, with log loss."""

    def _labelled(self, X: Any, y: Any, weight: Any, resume: bool, classes: Any = None) -> Rows:
        rows = self._training_rows(X, y, weight, resume=resume)
        if resume and classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes must stay {self.classes_.tolist()}, as on the first call.")
        return self._numbered(rows, self.classes_ if resume else classes)

    def _outputs(self, rows: Rows, resume: bool) -> tuple[int, Loss]:
        count = len(self.classes_)
        return (1, losses.LOG) if count == 2 else (count, losses.CROSS_ENTROPY)

    @fitting
    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, classes: Any = None
    ) -> Self:
        """One more epoch, over these rows. The first call must list all the `classes`."""
        if classes is None and not self.__sklearn_is_fitted__():
            raise InputError("classes must be passed on the first call to partial_fit.")
        return self._continue(X, y, sample_weight, classes)

    def _logits(self, z: Array, xp: Any) -> Array:
        """A score for each class: sigmoid(z) is the softmax of (0, z)."""
        return xp.concat([xp.zeros_like(z), z], axis=1) if len(self.classes_) == 2 else z

    def predict(self, X: Any) -> Array:
        return self._answer(X, lambda z, xp: self._labels(xp.argmax(self._logits(z, xp), axis=1)))

    def predict_proba(self, X: Any) -> Array:
        return self._answer(X, self._probabilities)

    def _probabilities(self, z: Array, xp: Any) -> Array:
        if len(self.classes_) == 2:
            return losses.sigmoid(xp.concat([-z, z], axis=1), xp)
        return losses.softmax(z, xp)

    def predict_log_proba(self, X: Any) -> Array:
        return self._answer(X, lambda z, xp: losses.log_softmax(self._logits(z, xp), xp))

    @property
    def out_activation_(self) -> str:
        return "logistic" if len(self.classes_) == 2 else "softmax"


@estimator
class MLPRegressor(Network, Regressor):
    """A network with a linear output for each target, and half the squared error as its loss."""

    _target: ClassVar[Target] = "numbers"
    _tags: ClassVar[dict[str, Any]] = {"target_tags.multi_output": True}

    def _labelled(self, X: Any, y: Any, weight: Any, resume: bool, classes: Any = None) -> Rows:
        rows = self._training_rows(X, y, weight, resume=resume)
        if resume and (outputs := rows.glimpse.y[0].size) != self.sizes_[-1]:
            raise InputError(f"y has {outputs} columns, but the network has {self.sizes_[-1]}.")
        return rows

    def _outputs(self, rows: Rows, resume: bool) -> tuple[int, Loss]:
        outputs = rows.glimpse.y[0].size

        def targets(block: Block) -> Block:
            return Block(Dense(block.X.xp.reshape(block.y, (-1, outputs))), None, block.weight)

        earlier = self.target_scaling_ if resume else None
        self.target_scaling_ = Scaling.of(rows.through(targets, outputs), earlier)
        return outputs, losses.SQUARED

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

    @property
    def out_activation_(self) -> str:
        return "identity"
