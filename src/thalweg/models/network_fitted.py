"""A fitted network: its state, its predictions, and scikit-learn's view of it."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from thalweg.models.network import ACTIVATIONS, Layer, forward, unflatten
from thalweg.models.network_inputs import Scaling, features
from thalweg.models.network_parameters import NetworkParameters
from thalweg.models.network_source import TILE
from thalweg.rows import Array, Matrix
from thalweg.rows.arrays import as_float

LONG_PREDICTION = 2**24  # rows times weights, from which float32 is worth its rounding


class FittedNetwork(NetworkParameters):
    sizes_: tuple[int, ...]  # of the input, the hidden layers and the output
    parameters_: Array  # every W and then every b, between the scaled inputs and scaled targets
    scaling_: Scaling | None
    target_scaling_: Scaling | None = None
    memory_: tuple[Any, ...] | None  # after `partial_fit`: the steps taken, then w, m and v
    loss_curve_: list[float]  # the mean cost of each epoch's batches
    validation_curve_: Any  # the loss on the validation rows after each epoch, or None
    validation_scores_: Any  # likewise their accuracy or R²
    best_epoch_: int | None  # the epoch whose parameters were kept, counting from 1
    n_iter_: int  # epochs in the last call
    t_: int  # rows seen

    @cached_property
    def _layers(self) -> dict[str, list[Layer]]:
        w = self.parameters_
        return {kind: unflatten(w.astype(kind), self.sizes_, np) for kind in ("float32", "float64")}

    def _z(self, X: Matrix, precision: str = "float64") -> Array:
        """The output layer, before its activation."""
        layers = [(X.beside(W), X.beside(b)) for W, b in self._layers[precision]]
        a = features(X, self.scaling_, precision)
        return as_float(forward(layers, a, ACTIVATIONS[self.activation], X.xp)[0])

    def _answer(self, X: Any, finish: Callable[[Array, Any], Array]) -> Array:
        """`finish(z, xp)` for each row."""
        rows = self._rows(X)
        precision = "float32" if rows.count * len(self.parameters_) > LONG_PREDICTION else "float64"
        tile = min(TILE, math.ceil(2**19 / max(self.sizes_[1:])) + 64)
        return rows.map(lambda block: finish(self._z(block.X, precision), block.X.xp), tile=tile)

    def _in_units(self) -> list[Layer]:
        """The layers with the scalings folded in, so that they go from raw X to raw y."""
        layers = [(W.copy(), b.copy()) for W, b in self._layers["float64"]]
        if self.scaling_:
            W, b = layers[0]
            W *= self.scaling_.gain[:, None]
            b -= self.scaling_.centre @ W
        if target := self.target_scaling_:
            W, b = layers[-1]
            layers[-1] = W * target.scale, b * target.scale + target.centre
        return layers

    @property
    def coefs_(self) -> list[Array]:
        return [W for W, _ in self._in_units()]

    @property
    def intercepts_(self) -> list[Array]:
        return [b for _, b in self._in_units()]

    @property
    def n_layers_(self) -> int:
        return len(self.sizes_)

    @property
    def n_outputs_(self) -> int:
        return self.sizes_[-1]

    @property
    def loss_(self) -> float:
        return self.loss_curve_[-1]

    @property
    def best_loss_(self) -> float | None:
        return None if self.validation_scores_ else min(self.loss_curve_)

    @property
    def best_validation_score_(self) -> float | None:
        """That of the parameters which were kept."""
        scores = self.validation_scores_
        return scores[self.best_epoch_ - 1] if scores and self.best_epoch_ else None
