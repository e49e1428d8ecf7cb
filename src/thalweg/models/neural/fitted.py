"""A fitted network: its state, its predictions, and scikit-learn's view of it."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from thalweg.models.neural.network import ACTIVATIONS, Layer, Network
from thalweg.models.neural.parameters import MLPParameters
from thalweg.models.neural.scaling import Scaling, features
from thalweg.rows import Array, Block, Rows
from thalweg.rows.arrays import as_float
from thalweg.rows.base import tile_rows

WORTH_SHARING = 2**24  # rows × weights, from which a second thread pays
WORTH_FLOAT32 = 2**22  # rows × weights, from which its speed is worth its rounding


class FittedMLP(MLPParameters):
    _linear: ClassVar[bool] = True

    sizes_: tuple[int, ...]  # of the input, the hidden layers and the output
    out_activation_: str
    parameters_: Array  # every W and then every b, between the scaled inputs and scaled targets
    scaling_: Scaling | None
    target_scaling_: Scaling | None = None
    memory_: tuple[Any, ...] | None  # to go on from: the steps taken, then w, m and v
    loss_curve_: list[float]  # the mean cost of each epoch's batches
    validation_curve_: Any  # the loss on the validation rows after each epoch, or None
    validation_scores_: Any  # likewise their accuracy or R²
    best_epoch_: int | None  # the epoch whose parameters were kept, counting from 1
    n_iter_: int  # epochs in the last call
    t_: int  # rows seen

    @property
    def _network(self) -> Network:
        return Network(self.sizes_, ACTIVATIONS[self.activation], self.out_activation_)

    def _answer(self, X: Any, finish: Callable[[Array, Any], Array]) -> Array:
        """`finish(z, xp)` for each row, where z is the output layer before its activation."""
        rows, scaling, network = self._rows(X), self.scaling_, self._network
        work = max(rows.count, 256) * len(self.parameters_)  # widening the weights takes time too
        precision = "float32" if work > WORTH_FLOAT32 else "float64"
        w = self.parameters_.astype(precision, copy=False)

        def answer(block: Block) -> Array:
            X, xp = block.X, block.X.xp
            z, _, _ = network.forward(X.beside(w), features(X, scaling, precision), xp)
            return finish(as_float(z), xp)

        return rows.map(answer, tile=self._tile(rows))

    def _tile(self, rows: Rows) -> int:
        """How many rows to answer at a time: enough for their arithmetic to outweigh its calls."""
        inputs, widest = self.sizes_[0], max(self.sizes_[1:])
        tile = 2**19 // widest + 128
        unused = (inputs - rows.row_entries) * self.sizes_[1]  # weights that meet a sparse zero
        if rows.count * (len(self.parameters_) - unused) <= WORTH_SHARING:
            return tile
        tile = min(tile, max(rows.count // 2 + 1, 32))
        return min(tile, tile_rows(rows.glimpse)) if inputs > widest else tile

    def _in_units(self) -> list[Layer]:
        """The layers with the scalings folded in, so that they go from raw X to raw y."""
        layers = self._network.layers(self.parameters_.astype(np.float64), np)
        if self.scaling_:
            W, b = layers[0]
            W *= self.scaling_.gain[:, None]
            b -= self.scaling_.centre @ W
        if target := self.target_scaling_:
            W, b = layers[-1]
            layers[-1] = W * target.scale, b * target.scale + target.centre
        for W, b in layers:  # they are copies, so a change would have no effect
            W.flags.writeable = b.flags.writeable = False
        return layers

    def _rescaled(self, w: Array, inputs: Scaling | None, target: Scaling | None) -> Array:
        """Parameters that were learned under those scalings, for the present ones.

        They give the same answers, but for the slopes of columns that have spread. Those were
        learned from next to nothing, and would be magnified by as much.
        """
        layers = self._network.layers(w := w.copy(), np)
        if inputs and (now := self.scaling_) and (now.scale != inputs.scale).any():
            W, b = layers[0]
            b += (now.centre - inputs.centre) * now.gain @ W
        if target and (now := self.target_scaling_) and (now.scale != target.scale).any():
            W, b = layers[-1]
            W *= target.scale * now.gain
            b[:] = (b * target.scale + target.centre - now.centre) * now.gain
        return w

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
    def best_loss_(self) -> float:
        return min(self.loss_curve_)

    @property
    def best_validation_score_(self) -> float | None:
        """That of the parameters which were kept."""
        scores = self.validation_scores_
        return scores[self.best_epoch_ - 1] if scores and self.best_epoch_ else None
