"""A neural network: the forward pass, and backpropagation.

Each row of `a` is one example, so the textbook's z = Wa + b is written z = a @ W + b. These lines
are the only implementation. They run on NumPy, on a GPU, and on the `Tape` that records them for
the compiled loop.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import Any, NamedTuple

import numpy as np

from thalweg.optimize.losses import CROSS_ENTROPY, LOG, SQUARED, sigmoid
from thalweg.rows import Array

Layer = tuple[Array, Array]  # W of shape (inputs, units) and b of shape (units,)


class Activation(NamedTuple):
    f: Callable[[Array, Any], Array]  # a = f(z), which may overwrite z
    slope: Callable[[Array, Any], Array]  # f′(z), in terms of a
    gain: float  # fan-in times the variance of W that keeps a signal's size from layer to layer
    steepest: float = 1.0  # the largest f′


ACTIVATIONS = {
    "relu": Activation(
        # NumPy is quickest at clip, but on CuPy the standard's clip waits for the GPU.
        f=lambda z, xp: z.clip(0.0, inf, out=z) if xp is np else xp.maximum(z, 0.0),
        slope=lambda a, xp: xp.astype(a > 0, a.dtype),
        gain=2,
    ),
    "logistic": Activation(f=sigmoid, slope=lambda a, xp: a * (1 - a), gain=8, steepest=0.25),
    "tanh": Activation(f=lambda z, xp: xp.tanh(z), slope=lambda a, xp: 1 - a * a, gain=1),
    "identity": Activation(f=lambda z, xp: z, slope=lambda a, xp: 1.0, gain=1),
}

# The loss that goes with each activation of the output. For each of them, ∂L/∂z is a − y.
LOSSES = {"identity": SQUARED, "logistic": LOG, "softmax": CROSS_ENTROPY}


@dataclass(frozen=True)
class Network:
    """The shape of a network. Its parameters are one flat array w: every W, and then every b."""

    sizes: tuple[int, ...]  # of the input, the hidden layers and the output
    activation: Activation  # of the hidden layers
    output: str  # the activation of the last layer, which decides the loss

    def forward(
        self, w: Array, X: Array, xp: Any, masks: Sequence[Array] = ()
    ) -> tuple[Array, list[Array], list[Array]]:
        """The last z, the input of every layer, and each hidden layer's a before dropout.

        Dropout has a mask for each hidden layer: 0 for a dropped unit, 1 / (1 − p) for the rest.
        """
        layers, inputs, hidden = self.layers(w, xp), [X], []
        for i, (W, b) in enumerate(layers[:-1]):
            z = inputs[i] @ W
            z += b
            a = self.activation.f(z, xp)
            hidden.append(a)
            inputs.append(a * masks[i] if masks else a)
        W, b = layers[-1]
        return inputs[-1] @ W + b, inputs, hidden

    def backpropagate(
        self, w: Array, X: Array, Y: Array, weight: Array, xp: Any, masks: Sequence[Array] = ()
    ) -> tuple[Array, list[Array]]:
        """J = Σᵢ weightᵢ·L(zᵢ, Yᵢ), and its gradient: every ∂J/∂W, then every ∂J/∂b."""
        z, inputs, hidden = self.forward(w, X, xp, masks)
        L, slope = LOSSES[self.output].value_and_slope(z, Y, xp)
        delta = weight * slope  # ∂J/∂z, of one layer after another
        dW: list[Array] = []
        db: list[Array] = []
        for i, (W, _) in reversed(list(enumerate(self.layers(w, xp)))):
            dW.insert(0, inputs[i].T @ delta)
            db.insert(0, xp.sum(delta, axis=0))
            if i > 0:
                delta = (delta @ W.T) * self.activation.slope(hidden[i - 1], xp)
                if masks:
                    delta = delta * masks[i - 1]
        return total(L, weight, xp), dW + db

    def targets(self, y: Array, classes: Array, xp: Any) -> Array:
        """Y for the loss: one-hot rows for a softmax. `classes` must be on the device of y."""
        return xp.astype(y == classes, y.dtype) if self.output == "softmax" else y

    @cached_property
    def weight_count(self) -> int:
        return sum(inputs * units for inputs, units in pairwise(self.sizes))

    @property
    def parameter_count(self) -> int:
        return self.weight_count + sum(self.sizes[1:])

    @cached_property
    def is_W(self) -> Array:
        """1 for each parameter that is a weight, and 0 for a bias."""
        return np.array([1, 0], np.float32).repeat([self.weight_count, sum(self.sizes[1:])])

    @cached_property
    def classes(self) -> Array:
        """0, 1, …: a number for each output."""
        return np.arange(self.sizes[-1], dtype=np.float32)

    def layers(self, w: Array, xp: Any) -> list[Layer]:
        """Each W and b, as a view of w."""
        layers, i, j = [], 0, self.weight_count
        for inputs, units in pairwise(self.sizes):
            W = xp.reshape(w[i : i + inputs * units], (inputs, units))
            layers.append((W, w[j : j + units]))
            i, j = i + inputs * units, j + units
        return layers

    def initial(self, rng: np.random.Generator) -> Array:
        """Random parameters, which break the symmetry between units."""
        w = 2 * rng.random(self.parameter_count, dtype=np.float32) - 1
        middle = self.activation.f(np.zeros(1), np).item()
        for i, (W, b) in enumerate(self.layers(w, np)):
            # Glorot and Bengio's compromise between the forward and the backward pass, which is
            # capped so that a few inputs still reach the bend of the activation.
            bound = np.sqrt(3 * self.activation.gain / min(sum(W.shape), 4 * len(W)))
            W *= bound
            b *= bound
            if i and middle:  # logistic units are ½ at rest, which would shift the next layer
                b -= middle * W.sum(axis=0)
        return w


def total(L: Array, weight: Array, xp: Any) -> Array:
    """The weighted sum of each row's loss, or of its losses where each output has its own."""
    return xp.sum(weight * xp.reshape(L, (weight.shape[0], -1)))
